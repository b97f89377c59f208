import com.fasterxml.jackson.databind.JsonNode;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.hadoop.hive.ql.exec.vector.BytesColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.ColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.DecimalColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.DoubleColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.ListColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.LongColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.MapColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.MultiValuedColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.StructColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.TimestampColumnVector;
import org.apache.orc.OrcFile;
import org.apache.orc.TypeDescription;

final class OrcFiles {
    static Object read(JsonNode request) throws Exception {
        var options = OrcFile.readerOptions(Oracle.CONF).useUTCTimestamp(true).convertToProlepticGregorian(true);
        try (var reader = OrcFile.createReader(Oracle.path(request), options); var records = reader.rows()) {
            TypeDescription schema = reader.getSchema();
            List<Object> rows = new ArrayList<>();
            for (var batch = schema.createRowBatch(); records.nextBatch(batch); ) {
                for (int row = 0; row < batch.size; row++) {
                    rows.add(new ArrayList<>(fields(schema, batch.cols, row).values()));
                }
            }
            return Map.of(
                    "schema", schema.toString(),
                    "compression", reader.getCompressionKind().name().toLowerCase(),
                    "stripes", reader.getStripes().size(),
                    "rows", rows);
        }
    }

    private static Map<String, Object> fields(TypeDescription type, ColumnVector[] columns, int row) {
        Map<String, Object> fields = new LinkedHashMap<>();
        for (int field = 0; field < columns.length; field++) {
            fields.put(type.getFieldNames().get(field), value(type.getChildren().get(field), columns[field], row));
        }
        return fields;
    }

    private static Object value(TypeDescription type, ColumnVector column, int position) {
        int row = column.isRepeating ? 0 : position;
        if (!column.noNulls && column.isNull[row]) {
            return null;
        }
        List<TypeDescription> parts = type.getChildren();
        return switch (type.getCategory()) {
            case BOOLEAN -> ((LongColumnVector) column).vector[row] != 0;
            case BYTE, SHORT, INT, LONG -> ((LongColumnVector) column).vector[row];
            case FLOAT -> (float) ((DoubleColumnVector) column).vector[row];
            case DOUBLE -> ((DoubleColumnVector) column).vector[row];
            case DECIMAL -> ((DecimalColumnVector) column).vector[row].toFormatString(type.getScale());
            case STRING, CHAR, VARCHAR -> ((BytesColumnVector) column).toString(row);
            case BINARY -> hex((BytesColumnVector) column, row);
            case DATE -> LocalDate.ofEpochDay(((LongColumnVector) column).vector[row]).toString();
            case TIMESTAMP -> instant((TimestampColumnVector) column, row).replace('T', ' ').replace("Z", "");
            case TIMESTAMP_INSTANT -> instant((TimestampColumnVector) column, row);
            case STRUCT -> fields(type, ((StructColumnVector) column).fields, row);
            case LIST -> items(column, row, item -> value(parts.get(0), ((ListColumnVector) column).child, item));
            case MAP -> items(column, row, item -> Arrays.asList(
                    value(parts.get(0), ((MapColumnVector) column).keys, item),
                    value(parts.get(1), ((MapColumnVector) column).values, item)));
            default -> throw new IllegalArgumentException("cannot read " + type);
        };
    }

    private static List<Object> items(ColumnVector column, int row, IntFunction<Object> item) {
        var lists = (MultiValuedColumnVector) column;
        int start = (int) lists.offsets[row];
        return IntStream.range(start, start + (int) lists.lengths[row]).mapToObj(item).toList();
    }

    private static String hex(BytesColumnVector column, int row) {
        int start = column.start[row], length = column.length[row];
        return length == 0 ? "" : HexFormat.of().formatHex(column.vector[row], start, start + length);
    }

    private static String instant(TimestampColumnVector column, int row) {
        return Instant.ofEpochSecond(Math.floorDiv(column.time[row], 1000), column.nanos[row]).toString();
    }
}
