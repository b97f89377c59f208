import com.fasterxml.jackson.databind.JsonNode;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.IntStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.io.RCFile;
import org.apache.hadoop.hive.ql.io.RCFileOutputFormat;
import org.apache.hadoop.hive.serde2.columnar.BytesRefArrayWritable;
import org.apache.hadoop.hive.serde2.columnar.ColumnarSerDe;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.primitive.PrimitiveObjectInspectorFactory;
import org.apache.hadoop.io.LongWritable;

final class RcFiles {
    static Object write(JsonNode request) throws Exception {
        int width = request.get("rows").path(0).size();
        Configuration conf = new Configuration(Oracle.CONF);
        RCFileOutputFormat.setColumnNumber(conf, width);
        if (request.hasNonNull("group_rows")) {
            conf.setInt("hive.io.rcfile.record.interval", request.get("group_rows").asInt());
        }
        List<String> names = IntStream.range(0, width).mapToObj(column -> "c" + column).toList();
        Properties table = new Properties();
        table.setProperty("columns", String.join(",", names));
        table.setProperty("columns.types", String.join(",", Collections.nCopies(width, "string")));
        ColumnarSerDe serde = new ColumnarSerDe();
        serde.initialize(conf, table, null);
        var strings = ObjectInspectorFactory.getStandardStructObjectInspector(
                names, Collections.nCopies(width, PrimitiveObjectInspectorFactory.javaStringObjectInspector));

        Path path = Oracle.path(request);
        var writer = new RCFile.Writer(path.getFileSystem(conf), conf, path, null, Oracle.codec(request));
        for (JsonNode row : request.get("rows")) {
            List<String> cells = new ArrayList<>();
            row.forEach(cell -> cells.add(cell.isNull() ? null : cell.asText()));
            writer.append(serde.serialize(cells, strings));
        }
        writer.close();
        return null;
    }

    static Object read(JsonNode request) throws Exception {
        Path path = Oracle.path(request);
        boolean asHex = request.get("as_hex").asBoolean();
        var reader = new RCFile.Reader(path.getFileSystem(Oracle.CONF), path, Oracle.CONF);
        try {
            List<Object> rows = new ArrayList<>();
            BytesRefArrayWritable row = new BytesRefArrayWritable();
            while (reader.next(new LongWritable())) {
                reader.getCurrentRow(row);
                List<String> cells = new ArrayList<>();
                for (int column = 0; column < row.size(); column++) {
                    byte[] cell = row.get(column).getBytesCopy();
                    cells.add(asHex ? HexFormat.of().formatHex(cell) : text(cell));
                }
                rows.add(cells);
            }
            Map<String, Object> file = new HashMap<>();
            Map<String, String> metadata = new HashMap<>();
            reader.getMetadata().getMetadata().forEach((key, value) -> metadata.put(key.toString(), value.toString()));
            file.put("metadata", metadata);
            file.put("codec", Oracle.name(reader.getCompressionCodec()));
            file.put("rows", rows);
            return file;
        } finally {
            reader.close();
        }
    }

    private static String text(byte[] cell) {
        String text = new String(cell, StandardCharsets.UTF_8);
        return text.equals("\\N") ? null : text;
    }
}
