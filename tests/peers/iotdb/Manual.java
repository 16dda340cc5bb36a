import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.isession.template.Template;
import org.apache.iotdb.session.Session;
import org.apache.iotdb.session.template.MeasurementNode;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.file.metadata.enums.CompressionType;
import org.apache.tsfile.file.metadata.enums.TSEncoding;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.schema.IMeasurementSchema;
import org.apache.tsfile.write.schema.MeasurementSchema;

/**
 * usage: Manual PORT
 *
 * <p>Takes the steps that IoTDB's manual teaches for writing through the Java session and through JDBC, and prints what
 * it is told on the way.
 */
public final class Manual {
    private static final String SESSION = "root.manual.java";
    private static final String JDBC = "root.manual.jdbc";
    private static final List<String> NAMES = Arrays.asList("s1", "s2");
    private static final List<TSDataType> TYPES = Arrays.asList(TSDataType.INT64, TSDataType.FLOAT);

    private Manual() {}

    private static Tablet tablet(String device) {
        List<IMeasurementSchema> schemas =
                List.of(new MeasurementSchema("s1", TYPES.get(0)), new MeasurementSchema("s2", TYPES.get(1)));
        Tablet tablet = new Tablet(device, schemas, 20);
        for (int row = 0; row < 20; row++) {
            tablet.addTimestamp(row, 100 + row);
            tablet.addValue("s1", row, (long) row);
            tablet.addValue("s2", row, row % 4 == 3 ? null : row / 8f);
        }
        return tablet;
    }

    private static void print(SessionDataSet rows) throws Exception {
        var lines = new TreeSet<String>();
        while (rows.hasNext()) {
            lines.add(rows.next().toString());
        }
        lines.forEach(System.out::println);
        rows.close();
    }

    private static void createSchema(Session session) throws Exception {
        for (int turn = 0; turn < 2; turn++) {
            boolean exists = session.checkTimeseriesExists(SESSION + ".d1.s1");
            System.out.println("exists " + exists);
            if (!exists) {
                session.createTimeseries(SESSION + ".d1.s1", TSDataType.INT64, TSEncoding.RLE, CompressionType.SNAPPY,
                        null, Map.of("unit", "kg"), Map.of("made", "2024"), "weight");
            }
        }
        session.createAlignedTimeseries(SESSION + ".aligned", NAMES, TYPES,
                List.of(TSEncoding.RLE, TSEncoding.GORILLA), List.of(CompressionType.LZ4, CompressionType.ZSTD), null);
        Template template = new Template("of_java", true);
        template.addToTemplate(new MeasurementNode("s1", TSDataType.INT64, TSEncoding.RLE, CompressionType.SNAPPY));
        template.addToTemplate(new MeasurementNode("s2", TSDataType.FLOAT, TSEncoding.RLE, CompressionType.GZIP));
        session.createSchemaTemplate(template);
        session.setSchemaTemplate("of_java", SESSION + ".fleet");
        session.createTimeseriesUsingSchemaTemplate(Arrays.asList(SESSION + ".fleet.a", SESSION + ".fleet.b"));
    }

    private static void useSession(int port) throws Exception {
        try (Session session = new Session.Builder().host("127.0.0.1").port(port).build()) {
            session.open(false);
            createSchema(session);
            session.insertRecord(SESSION + ".d1", 1, NAMES, TYPES, 1L, 0.5f);
            session.insertRecord(SESSION + ".d1", 2, new ArrayList<>(NAMES), new ArrayList<>(List.of("2", "1.5")));
            session.insertAlignedRecord(SESSION + ".aligned", 3, NAMES, TYPES, Arrays.asList(3L, 2.5f));
            session.insertTablets(Map.of(SESSION + ".d1", tablet(SESSION + ".d1"), SESSION + ".d2", tablet(SESSION + ".d2")));
            session.insertAlignedTablet(tablet(SESSION + ".fleet.a"));
            session.deleteData(List.of(SESSION + ".d1.s1"), 105, 110);
            session.deleteTimeseries(SESSION + ".d2.s2");
            print(session.executeLastDataQuery(List.of(SESSION + ".d1.s1", SESSION + ".fleet.*.s2")));
            print(session.executeLastDataQueryForOneDevice("root.manual", SESSION + ".aligned", NAMES, true));
        }
    }

    private static void useJdbc(int port) throws Exception {
        Class.forName("org.apache.iotdb.jdbc.IoTDBDriver");
        try (Connection connection = DriverManager.getConnection("jdbc:iotdb://127.0.0.1:" + port + "/", "root", "root");
                Statement statement = connection.createStatement()) {
            statement.execute("CREATE TIMESERIES " + JDBC + ".d.s1 WITH DATATYPE=INT64, ENCODING=RLE, COMPRESSOR=SNAPPY");
            for (int time = 0; time < 100; time++) {
                statement.addBatch("insert into " + JDBC + ".d(timestamp, s1, s2) values(" + time + ", " + time + ", 'x')");
            }
            System.out.println(Arrays.toString(statement.executeBatch()));
            statement.clearBatch();
            statement.addBatch("insert into " + JDBC + ".d(time) values (1)");
            statement.addBatch("delete from " + JDBC + ".d.s1 where time < 10");
            try {
                statement.executeBatch();
            } catch (BatchUpdateException refusal) {
                System.out.println(Arrays.toString(refusal.getUpdateCounts()));
            }
            try (PreparedStatement insert = connection.prepareStatement("insert into " + JDBC + ".d(time, s1, s2) values (?, ?, ?)")) {
                insert.setLong(1, 200);
                insert.setLong(2, -7);
                insert.setString(3, "prepared");
                insert.execute();
            }
            try (ResultSet rows = statement.executeQuery("select last s1 from " + JDBC + ".d")) {
                while (rows.next()) {
                    System.out.println(rows.getLong(1) + " " + rows.getString(2) + " " + rows.getString("Value"));
                }
            }
            try (ResultSet rows = statement.executeQuery("show timeseries " + JDBC + ".d.s1")) {
                while (rows.next()) {
                    System.out.println(rows.getString("Alias") + " " + rows.getString("Encoding"));
                }
            }
        }
    }

    public static void main(String[] arguments) throws Exception {
        useSession(Integer.parseInt(arguments[0]));
        useJdbc(Integer.parseInt(arguments[0]));
    }
}
