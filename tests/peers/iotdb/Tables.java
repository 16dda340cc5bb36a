import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.apache.iotdb.isession.ITableSession;
import org.apache.iotdb.isession.pool.ITableSessionPool;
import org.apache.iotdb.rpc.StatementExecutionException;
import org.apache.iotdb.session.TableSessionBuilder;
import org.apache.iotdb.session.pool.TableSessionPoolBuilder;
import org.apache.tsfile.enums.ColumnCategory;
import org.apache.tsfile.enums.TSDataType;
import org.apache.tsfile.write.record.Tablet;

/**
 * Plays programs of the table model through the official clients, with their default settings, and prints the status of
 * each step. A line of its input is words in hex, or "-" for null, after one of these:
 *
 * <pre>
 * open WAY PORT DATABASE     WAY is session, pool, or jdbc, which sends only statements through JDBC
 * sql STATEMENT
 * tablet TABLE COLUMNS (NAME TYPE CATEGORY)... (TIME CELL...)...
 * </pre>
 */
public class Tables {
  static final String ZONE = "Europe/Berlin";
  static ITableSession session;
  static ITableSessionPool pool;
  static Connection connection;

  static String text(String word) {
    return new String(HexFormat.of().parseHex(word), StandardCharsets.UTF_8);
  }

  static void close() throws Exception {
    if (session != null) session.close();
    if (pool != null) pool.close();
    if (connection != null) connection.close();
    session = null;
    pool = null;
    connection = null;
  }

  static void open(String way, String port, String database) throws Exception {
    close();
    List<String> nodes = List.of("127.0.0.1:" + port);
    if (way.equals("pool")) {
      pool = new TableSessionPoolBuilder().nodeUrls(nodes).database(database).maxSize(2).build();
    } else {
      session = new TableSessionBuilder().nodeUrls(nodes).database(way.equals("jdbc") ? database : null).build();
    }
    if (way.equals("jdbc")) {
      Class.forName("org.apache.iotdb.jdbc.IoTDBDriver");
      connection = DriverManager.getConnection("jdbc:iotdb://" + nodes.get(0) + "?sql_dialect=table", "root", "root");
    }
  }

  static Object cell(TSDataType type, String word) {
    if (word.equals("-")) return null;
    return switch (type) {
      case BOOLEAN -> Boolean.parseBoolean(text(word));
      case INT32 -> Integer.parseInt(text(word));
      case INT64, TIMESTAMP -> Long.parseLong(text(word));
      case FLOAT -> Float.parseFloat(text(word));
      case DOUBLE -> Double.parseDouble(text(word));
      case DATE -> LocalDate.parse(text(word));
      default -> new org.apache.tsfile.utils.Binary(HexFormat.of().parseHex(word));
    };
  }

  static Tablet tablet(String[] words) {
    int columns = Integer.parseInt(text(words[2])), at = 3;
    List<String> names = new ArrayList<>();
    List<TSDataType> types = new ArrayList<>();
    List<ColumnCategory> categories = new ArrayList<>();
    for (int i = 0; i < columns; i++) {
      names.add(text(words[at++]));
      types.add(TSDataType.valueOf(text(words[at++])));
      categories.add(ColumnCategory.valueOf(text(words[at++])));
    }
    Tablet tablet = new Tablet(text(words[1]), names, types, categories, (words.length - at) / (columns + 1));
    for (int row = 0; at < words.length; row++) {
      tablet.addTimestamp(row, Long.parseLong(text(words[at++])));
      for (int i = 0; i < columns; i++) {
        tablet.addValue(names.get(i), row, cell(types.get(i), words[at++]));
      }
    }
    return tablet;
  }

  static void play(ITableSession on, String[] words) throws Exception {
    if (words[0].equals("tablet")) {
      on.insert(tablet(words));
    } else if (connection == null) {
      on.executeNonQueryStatement(text(words[1]));
    } else {
      try (Statement statement = connection.createStatement()) {
        if (statement.execute(text(words[1]))) {
          try (ResultSet rows = statement.getResultSet()) {
            while (rows.next()) System.out.println("row " + rows.getString(1));
          }
        }
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    java.util.TimeZone.setDefault(java.util.TimeZone.getTimeZone(ZONE));
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = line.split(" ", -1);
      if (words[0].equals("open")) {
        open(text(words[1]), text(words[2]), text(words[3]));
        continue;
      }
      ITableSession on = pool != null ? pool.getSession() : session;
      try {
        play(on, words);
        System.out.println("status 200");
      } catch (StatementExecutionException | SQLException refusal) {
        System.out.println("status " + refusal.getMessage().split(":")[0]);
      } finally {
        if (pool != null) on.close();
      }
    }
    close();
  }
}
