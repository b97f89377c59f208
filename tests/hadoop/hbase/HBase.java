import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hbase.Cell;
import org.apache.hadoop.hbase.CellUtil;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.LocalHBaseCluster;
import org.apache.hadoop.hbase.NamespaceDescriptor;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.ColumnFamilyDescriptorBuilder;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.Put;
import org.apache.hadoop.hbase.client.Result;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.client.TableDescriptorBuilder;
import org.apache.hadoop.hbase.thrift.ThriftServer;
import org.apache.hadoop.hbase.zookeeper.MiniZooKeeperCluster;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;

/** A standalone HBase, set up by hbase-site.xml, and two Thrift gateways. Keys, columns and values go as hex. */
public final class HBase {
    private static final HexFormat HEX = HexFormat.of();

    public static void main(String[] arguments) {
        Requests.serve(() -> {
            DefaultMetricsSystem.setMiniClusterMode(true);
            Configuration conf = HBaseConfiguration.create();
            var zookeeper = new MiniZooKeeperCluster(conf);
            zookeeper.addClientPort(Requests.freePort());
            conf.setInt("hbase.zookeeper.property.clientPort", zookeeper.startup(new File("zookeeper")));
            var cluster = new LocalHBaseCluster(conf, 1);
            cluster.startup();
            while (!cluster.getMaster(0).isInitialized()) {
                if (cluster.getLiveMasters().isEmpty()) {
                    throw new IllegalStateException("the master has stopped");
                }
                Thread.sleep(100);
            }
            List<String> addresses = List.of(gateway(conf, false), gateway(conf, true));
            Connection connection = ConnectionFactory.createConnection(conf);
            return Map.of(
                    "addresses", request -> addresses,
                    "create", request -> create(connection, request),
                    "put", request -> put(connection, request),
                    "scan", request -> scan(connection, request));
        });
    }

    private static String gateway(Configuration shared, boolean compact) throws Exception {
        int port = Requests.freePort();
        Configuration conf = new Configuration(shared);
        conf.setInt("hbase.regionserver.thrift.port", port);
        conf.setBoolean("hbase.regionserver.thrift.framed", compact);
        conf.setBoolean("hbase.regionserver.thrift.compact", compact);
        return Requests.listening(port, () -> new ThriftServer(conf).run(new String[] {"-threadpool", "start"}));
    }

    private static TableName name(JsonNode request) {
        return TableName.valueOf(request.get("table").asText());
    }

    private static Object create(Connection connection, JsonNode request) throws Exception {
        var table = TableDescriptorBuilder.newBuilder(name(request));
        for (JsonNode family : request.get("families")) {
            table.setColumnFamily(ColumnFamilyDescriptorBuilder.of(family.asText()));
        }
        try (var admin = connection.getAdmin()) {
            String namespace = name(request).getNamespaceAsString();
            if (!List.of(admin.listNamespaces()).contains(namespace)) {
                admin.createNamespace(NamespaceDescriptor.create(namespace).build());
            }
            admin.createTable(table.build());
        }
        return null;
    }

    private static Object put(Connection connection, JsonNode request) throws Exception {
        List<Put> puts = new ArrayList<>();
        request.get("rows").fields().forEachRemaining(row -> {
            Put put = new Put(HEX.parseHex(row.getKey()));
            row.getValue().fields().forEachRemaining(cell -> {
                byte[][] column = CellUtil.parseColumn(HEX.parseHex(cell.getKey()));
                put.addColumn(column[0], column[1], HEX.parseHex(cell.getValue().asText()));
            });
            puts.add(put);
        });
        try (var table = connection.getTable(name(request))) {
            table.put(puts);
        }
        return null;
    }

    private static Object scan(Connection connection, JsonNode request) throws Exception {
        Map<String, Object> rows = new LinkedHashMap<>();
        try (var table = connection.getTable(name(request)); var scanner = table.getScanner(new Scan())) {
            for (Result row : scanner) {
                Map<String, String> cells = new LinkedHashMap<>();
                for (Cell cell : row.rawCells()) {
                    byte[] column = CellUtil.makeColumn(CellUtil.cloneFamily(cell), CellUtil.cloneQualifier(cell));
                    cells.put(HEX.formatHex(column), HEX.formatHex(CellUtil.cloneValue(cell)));
                }
                rows.put(HEX.formatHex(row.getRow()), cells);
            }
        }
        return rows;
    }
}
