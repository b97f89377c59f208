import com.fasterxml.jackson.databind.JsonNode;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;

/** Reads and writes files with Apache's own classes. */
public final class Oracle {
    static final Configuration CONF = new Configuration();

    public static void main(String[] arguments) {
        Requests.serve(() -> {
            FileSystem.getLocal(CONF).setWriteChecksum(false);
            FileSystem.getLocal(CONF).setVerifyChecksum(false);
            return Map.of(
                    "write_seq", SequenceFiles::write,
                    "read_seq", SequenceFiles::read,
                    "write_rc", RcFiles::write,
                    "read_rc", RcFiles::read,
                    "read_orc", OrcFiles::read);
        });
    }

    static Path path(JsonNode request) {
        return new Path(request.get("path").asText());
    }

    static CompressionCodec codec(JsonNode request) {
        if (!request.hasNonNull("codec")) {
            return null;
        }
        String name = request.get("codec").asText();
        var codec = new CompressionCodecFactory(CONF).getCodecByName(name.replace("zstd", "zstandard"));
        return java.util.Objects.requireNonNull(codec, "no codec is called " + name);
    }

    static String name(CompressionCodec codec) {
        if (codec == null) {
            return null;
        }
        return codec.getClass().getSimpleName().toLowerCase().replace("codec", "").replace("zstandard", "zstd");
    }
}
