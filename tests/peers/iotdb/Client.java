import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.iotdb.isession.SessionDataSet;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.Session;
import org.apache.iotdb.session.pool.SessionPool;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.file.metadata.enums.CompressionType;
import org.apache.tsfile.file.metadata.enums.TSEncoding;
import org.apache.tsfile.utils.Binary;
import org.apache.tsfile.write.record.Tablet;
import org.apache.tsfile.write.schema.MeasurementSchema;

/**
 * usage: Client PORT DATABASE
 *
 * <p>Writes the same 300 rows to four devices, each in another way, then prints the pipes and the answer to a query.
 * It compiles against the clients 1.3.3 and 2.0.7.
 */
public final class Client {
    private static final int ROWS = 300;
    private static final List<String> NAMES = List.of("b", "i", "l", "f", "d", "t", "ts", "day", "bytes", "s");
    private static final List<TSDataType> TYPES = List.of(
            TSDataType.BOOLEAN, TSDataType.INT32, TSDataType.INT64, TSDataType.FLOAT, TSDataType.DOUBLE,
            TSDataType.TEXT, TSDataType.TIMESTAMP, TSDataType.DATE, TSDataType.BLOB, TSDataType.STRING);

    private Client() {}

    /** In each row one of the first seven columns is null. The older client cannot send a null date. */
    private static List<Object> row(int n) {
        List<Object> values = new ArrayList<>(List.of(
                n % 3 == 0, n * n - 5000, -7L * n * n * n * n, n / 4f, n / 10.0, "t" + n, 1000L * n,
                LocalDate.of(2024, 1, 1).plusDays(n), new Binary(new byte[] {(byte) n}), "s" + n));
        values.set(n % 7, null);
        return values;
    }

    private static Tablet tablet(String device) {
        List<MeasurementSchema> schemas = new ArrayList<>();
        for (int i = 0; i < NAMES.size(); i++) {
            schemas.add(new MeasurementSchema(NAMES.get(i), TYPES.get(i)));
        }
        Tablet tablet = new Tablet(device, new ArrayList<>(schemas), ROWS);
        for (int n = 0; n < ROWS; n++) {
            tablet.addTimestamp(n, n);
            for (int i = 0; i < NAMES.size(); i++) {
                tablet.addValue(NAMES.get(i), n, row(n).get(i));
            }
        }
        return tablet;
    }

    /** The older client counts a tablet's rows in a field, and the newer by itself. */
    private static Tablet full(Tablet tablet) throws ReflectiveOperationException {
        var size = Tablet.class.getDeclaredField("rowSize");
        size.setAccessible(true);
        size.setInt(tablet, ROWS);
        return tablet;
    }

    private static void insertRecords(Session session, String device) throws Exception {
        List<Long> times = new ArrayList<>();
        List<List<String>> names = new ArrayList<>();
        List<List<TSDataType>> types = new ArrayList<>();
        List<List<Object>> values = new ArrayList<>();
        for (int n = 0; n < ROWS; n++) {
            times.add((long) n);
            names.add(new ArrayList<>(NAMES));
            types.add(new ArrayList<>(TYPES));
            values.add(row(n));
        }
        session.insertRecords(new ArrayList<>(Collections.nCopies(ROWS, device)), times, names, types, values);
    }

    public static void main(String[] arguments) throws Exception {
        int port = Integer.parseInt(arguments[0]);
        String database = arguments[1];
        try (Session built = new Session.Builder().host("127.0.0.1").port(port).build();
                Session constructed = new Session("127.0.0.1", port)) {
            built.open();
            constructed.open();
            built.setStorageGroup(database);
            built.createTimeseries(database + ".built.i", TSDataType.INT32, TSEncoding.RLE, CompressionType.GZIP);
            built.insertTablet(full(tablet(database + ".built")));
            constructed.insertAlignedTablet(full(tablet(database + ".constructed")));
            insertRecords(built, database + ".records");

            SessionPool pool = new SessionPool.Builder().host("127.0.0.1").port(port).maxSize(2).build();
            pool.insertTablet(full(tablet(database + ".pooled")));
            pool.close();

            try (SessionDataSet pipes = built.executeQueryStatement("SHOW PIPES")) {
                for (var row = pipes.iterator(); row.next(); ) {
                    System.out.println(row.getString("ID") + " " + row.getString("State"));
                }
            }
            try {
                built.executeQueryStatement("SELECT * FROM root.**");
            } catch (StatementExecutionException refusal) {
                System.out.println(refusal.getMessage());
            }
        }
    }
}
