package shunt.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import io.shunt.pinot.ShuntBrokerStarter;
import java.io.IOException;
import java.io.PrintStream;
import java.net.HttpURLConnection;
import java.net.URL;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.apache.pinot.broker.broker.helix.HelixBrokerStarter;
import org.apache.pinot.spi.utils.JsonUtils;

/**
 * What a user of a whole broker sees, with and without the plug-in: pruned queries at a steady rate over HTTP, first on
 * a quiet cluster, and then while segments are added.
 *
 * <p>A query's time runs from when it was due, so a stall counts for every query that it holds up. The new segments
 * have a day to themselves, and a query on that day shows how many of them the broker routes.
 */
final class BrokerBench {
  private static final int QUERIES_PER_S = 100;
  private static final int WARM_UP_QUERIES = 15_000;
  private static final int CHANGES = 8;
  private static final int S_BETWEEN_CHANGES = 5;
  private static final int PROBE_MS = 10;
  private static final int PATIENCE_S = 300;

  private record Version(byte[] idealState, byte[] externalView) {}

  private final int days;
  private final PrintStream out;
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final ExecutorService clients = Executors.newFixedThreadPool(32);
  private final List<Version> versions = new ArrayList<>();
  private Cluster cluster;
  private BenchBroker broker;

  BrokerBench(int segments, PrintStream out) {
    days = (segments + BenchTable.PARTITIONS - 1) / BenchTable.PARTITIONS;
    this.out = out;
  }

  void run() throws Exception {
    System.setProperty("http.maxConnections", "64");
    try (ChildZooKeeper zooKeeper = new ChildZooKeeper(); Cluster made = new Cluster(zooKeeper.address, "bench")) {
      cluster = made;
      prepare();
      out.printf("%,d segments; %d queries a second; one segment added every %d s%n", days * BenchTable.PARTITIONS,
          QUERIES_PER_S, S_BETWEEN_CHANGES);
      for (Class<?> starter : List.of(HelixBrokerStarter.class, ShuntBrokerStarter.class)) {
        write(versions.get(0));
        try (BenchBroker started = new BenchBroker(starter.getName(), zooKeeper.address)) {
          broker = started;
          measure(starter.getSimpleName());
        }
      }
    }
  }

  /** Compressing a version takes seconds, so all are made beforehand. */
  private void prepare() throws Exception {
    BenchTable table = new BenchTable(cluster, days * BenchTable.PARTITIONS + CHANGES);
    table.putConfigs("balanced");
    for (int server = 0; server < BenchTable.SERVERS.length; server++) {
      table.putServer(server, EmptyServers.start());
    }
    table.put("CONFIGS/CLUSTER/", BenchTable.record("bench", Map.of("allowParticipantAutoJoin", "true")));
    table.put("IDEALSTATES/",
        BenchTable.record("brokerResource",
            Map.of("REBALANCE_MODE", "CUSTOMIZED", "REPLICAS", "0", "NUM_PARTITIONS", "0", "STATE_MODEL_DEF_REF",
                "BrokerResourceOnlineOfflineStateModel")));
    for (int missing = 0; missing <= CHANGES; missing++) {
      versions.add(0, new Version(table.assignment(false), table.assignment(true)));
      table.absent.add(table.segments - 1 - missing);
    }
  }

  private void write(Version version) throws Exception {
    cluster.put("IDEALSTATES/" + BenchTable.OFFLINE, version.idealState);
    cluster.put("EXTERNALVIEW/" + BenchTable.OFFLINE, version.externalView);
  }

  private void measure(String name) throws Exception {
    for (Future<Long> query : offer(WARM_UP_QUERIES, 0)) {
      query.get();
    }
    out.printf("%s: %.0f MB of live heap%n", name, broker.ask("heap") / 1e6);
    load("quiet");
    long[] written = new long[CHANGES];
    long[] routed = new long[CHANGES];
    List<Future<?>> changes = new ArrayList<>();
    Future<?> writer = threads.submit(() -> {
      for (int change = 0; change < CHANGES; change++) {
        long began = System.nanoTime();
        write(versions.get(change + 1));
        written[change] = System.nanoTime();
        changes.add(awaitRouting(change, changes.isEmpty() ? null : changes.get(change - 1), routed));
        TimeUnit.NANOSECONDS.sleep(began + TimeUnit.SECONDS.toNanos(S_BETWEEN_CHANGES) - System.nanoTime());
      }
      return null;
    });
    load("changing");
    writer.get();
    changes.get(CHANGES - 1).get(PATIENCE_S, TimeUnit.SECONDS);
    Arrays.setAll(routed, change -> routed[change] - written[change]);
    Arrays.sort(routed);
    out.printf("  from a write to the first query routed by it: median %,.0f ms, longest %,.0f ms%n",
        routed[CHANGES / 2] / 1e6, routed[CHANGES - 1] / 1e6);
  }

  /** It waits for the change before, so that only one probe runs at a time. */
  private Future<?> awaitRouting(int change, Future<?> before, long[] routed) {
    return threads.submit(() -> {
      if (before != null) {
        before.get();
      }
      while (countSegments("epochDay = " + (BenchTable.FIRST_DAY + days)) <= change) {
        Thread.sleep(PROBE_MS);
      }
      routed[change] = System.nanoTime();
      return null;
    });
  }

  private void load(String phase) throws Exception {
    int seconds = CHANGES * S_BETWEEN_CHANGES;
    long cpu = broker.ask("cpu");
    List<Future<Long>> queries = offer(seconds * QUERIES_PER_S, TimeUnit.SECONDS.toNanos(1) / QUERIES_PER_S);
    long[] times = new long[queries.size()];
    for (int i = 0; i < times.length; i++) {
      times[i] = queries.get(i).get();
    }
    Arrays.sort(times);
    out.printf("  %-9s median %7.2f ms, 99th percentile %8.2f ms, %5.1f s of CPU in %d s%n", phase,
        times[times.length / 2] / 1e6, times[times.length * 99 / 100] / 1e6, (broker.ask("cpu") - cpu) / 1e9, seconds);
  }

  private List<Future<Long>> offer(int count, long nsBetween) {
    List<Future<Long>> queries = new ArrayList<>();
    long start = System.nanoTime();
    for (int n = 0; n < count; n++) {
      long due = start + n * nsBetween;
      int day = BenchTable.FIRST_DAY + n * 37 % (days - 10);
      String filter = "memberId = " + n * 7919 + " AND epochDay BETWEEN " + day + " AND " + (day + 9);
      for (long left; (left = due - System.nanoTime()) > 0;) {
        LockSupport.parkNanos(left);
      }
      queries.add(clients.submit(() -> {
        Checks.expect(10, countSegments(filter));
        return System.nanoTime() - due;
      }));
    }
    return queries;
  }

  private int countSegments(String filter) throws IOException {
    HttpURLConnection http =
        (HttpURLConnection) new URL("http://127.0.0.1:" + broker.port + "/query/sql").openConnection();
    http.setDoOutput(true);
    http.setRequestProperty("Content-Type", "application/json");
    String sql = "SELECT COUNT(*) FROM " + BenchTable.OFFLINE + " WHERE " + filter + " OPTION(timeoutMs=60000)";
    http.getOutputStream().write(JsonUtils.objectToBytes(Map.of("sql", sql)));
    JsonNode answer = JsonUtils.bytesToJsonNode(http.getInputStream().readAllBytes());
    if (!answer.get("exceptions").isEmpty()) {
      throw new IOException(sql + ": " + answer.get("exceptions"));
    }
    return answer.get("numSegmentsQueried").asInt();
  }
}
