import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.io.BooleanWritable;
import org.apache.hadoop.io.ByteWritable;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.FloatWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.ShortWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.VIntWritable;
import org.apache.hadoop.io.VLongWritable;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableFactories;

final class SequenceFiles {
    private static final String PACKAGE = "org.apache.hadoop.io.";

    static Object write(JsonNode request) throws Exception {
        Class<?> keys = named(request.get("key_class").asText());
        Class<?> values = named(request.get("value_class").asText());
        var type = CompressionType.valueOf(request.get("compression").asText().toUpperCase());
        var compression = Writer.compression(type, type == CompressionType.NONE ? null : Oracle.codec(request));
        var file = Writer.file(Oracle.path(request));
        int syncEvery = request.get("sync_every").asInt();
        try (var writer = SequenceFile.createWriter(
                Oracle.CONF, file, Writer.keyClass(keys), Writer.valueClass(values), compression)) {
            int written = 0;
            for (JsonNode row : request.get("rows")) {
                if (syncEvery > 0 && written > 0 && written % syncEvery == 0) {
                    writer.sync();
                }
                writer.append(writable(keys, row.get(0)), writable(values, row.get(1)));
                written++;
            }
        }
        return null;
    }

    static Object read(JsonNode request) throws Exception {
        try (var reader = new SequenceFile.Reader(Oracle.CONF, SequenceFile.Reader.file(Oracle.path(request)))) {
            Writable key = WritableFactories.newInstance(reader.getKeyClass().asSubclass(Writable.class));
            Writable value = WritableFactories.newInstance(reader.getValueClass().asSubclass(Writable.class));
            List<Object> rows = new ArrayList<>();
            while (reader.next(key, value)) {
                rows.add(Arrays.asList(plain(key), plain(value)));
            }
            Map<String, Object> file = new HashMap<>();
            file.put("key_class", reader.getKeyClassName().replace(PACKAGE, ""));
            file.put("value_class", reader.getValueClassName().replace(PACKAGE, ""));
            file.put("compression", reader.getCompressionType().name().toLowerCase());
            file.put("codec", Oracle.name(reader.getCompressionCodec()));
            file.put("rows", rows);
            return file;
        }
    }

    private static Class<?> named(String name) throws Exception {
        return Class.forName(name.contains(".") ? name : PACKAGE + name);
    }

    private static Writable writable(Class<?> type, JsonNode value) {
        return switch (type.getSimpleName()) {
            case "NullWritable" -> NullWritable.get();
            case "Text" -> new Text(value.asText());
            case "BytesWritable" -> new BytesWritable(HexFormat.of().parseHex(value.asText()));
            case "BooleanWritable" -> new BooleanWritable(value.asBoolean());
            case "ByteWritable" -> new ByteWritable((byte) value.asInt());
            case "ShortWritable" -> new ShortWritable((short) value.asInt());
            case "IntWritable" -> new IntWritable(value.asInt());
            case "VIntWritable" -> new VIntWritable(value.asInt());
            case "LongWritable" -> new LongWritable(value.asLong());
            case "VLongWritable" -> new VLongWritable(value.asLong());
            case "FloatWritable" -> new FloatWritable((float) value.asDouble());
            case "DoubleWritable" -> new DoubleWritable(value.asDouble());
            default -> throw new IllegalArgumentException("cannot write " + type);
        };
    }

    private static Object plain(Writable value) throws Exception {
        if (value instanceof NullWritable) {
            return null;
        } else if (value instanceof Text) {
            return value.toString();
        } else if (value instanceof BytesWritable bytes) {
            return HexFormat.of().formatHex(bytes.copyBytes());
        }
        // The numbers and the boolean share this method's name, but no interface.
        return value.getClass().getMethod("get").invoke(value);
    }
}
