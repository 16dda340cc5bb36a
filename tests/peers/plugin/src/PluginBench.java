package shunt.oracle;

import com.sun.management.ThreadMXBean;
import io.shunt.pinot.Rig;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.ToDoubleFunction;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.pinot.broker.routing.manager.BrokerRoutingManager;
import org.apache.pinot.common.metrics.BrokerMetrics;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.core.routing.RoutingTable;
import org.apache.pinot.core.routing.SegmentsToQuery;
import org.apache.pinot.spi.env.PinotConfiguration;

/**
 * Times the stock manager and the plug-in in turn, in one JVM, and fails if their answers differ.
 *
 * <p>ZooKeeper runs in a child process. Znodes are written before each measurement, and reading them is part of it.
 * A query's time includes reading each name in its answer. Rows are medians of wall time, and of the bytes that all
 * threads allocate on the heap.
 */
final class PluginBench {
  private static final int CHANGES = 3;
  private static final int QUERY_BATCHES = 5;
  private static final long WARM_UP_NS = 1_200_000_000;
  private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

  private interface Step {
    void run(BrokerRoutingManager manager, int round) throws Exception;
  }

  private record Cost(double ns, double bytes) {}

  private final int segments;
  private final PrintStream out;
  private BenchTable table;
  private BrokerRoutingManager stock;
  private Rig rig;
  /** Keeps the compiler from dropping the reading of answers. */
  private long checksum;

  PluginBench(int segments, PrintStream out) {
    this.segments = segments;
    this.out = out;
  }

  void run(String selector) throws Exception {
    try (ChildZooKeeper zooKeeper = new ChildZooKeeper(); Cluster cluster = new Cluster(zooKeeper.address, "bench")) {
      table = new BenchTable(cluster, segments);
      for (int round = 0; round < CHANGES; round++) {
        table.absent.add(segments / 3 + round);
      }
      table.putConfigs(selector);
      table.putIdealState();
      table.putExternalView();
      rig = new Rig(zooKeeper.address, "bench", Map.of(), System::currentTimeMillis);
      stock = new BrokerRoutingManager(BrokerMetrics.get(), rig.stats, new PinotConfiguration());
      stock.init(cluster.spectator);
      stock.processClusterChange(ChangeType.INSTANCE_CONFIG);

      out.printf("%,d segments, %s; Java %s, %d cores%n", segments, selector, Runtime.version(),
          Runtime.getRuntime().availableProcessors());
      out.printf(
          "%-26s %10s %10s %8s %10s %10s %8s%n", "", "Pinot ms", "shunt ms", "faster", "Pinot MB", "shunt MB", "share");
      measure("cold build", 1, (none, round) -> {}, (manager, round) -> {
        manager.buildRouting(BenchTable.REALTIME);
        manager.buildRouting(BenchTable.OFFLINE);
      });
      queries();
      changes();
      memory();
    }
  }

  private void queries() throws Exception {
    List<BrokerRequest> pruned = new ArrayList<>();
    for (int n = 0; n < 200; n++) {
      int day = BenchTable.FIRST_DAY + n * 37 % (segments / BenchTable.PARTITIONS - 10);
      pruned.add(query(" WHERE memberId = " + n * 7919 + " AND epochDay BETWEEN " + day + " AND " + (day + 9)));
    }
    measureQueries("query pruned to 10", pruned, this::read);
    measureQueries("query unpruned", List.of(query("")), this::read);
    measureQueries("  its names left unread", List.of(query("")),
        routed -> checksum += routed.getServerInstanceToSegmentsMap().size());
  }

  private static BrokerRequest query(String filter) {
    return SmallCluster.query("SELECT COUNT(*) FROM " + BenchTable.OFFLINE + filter);
  }

  private void measureQueries(String name, List<BrokerRequest> requests, Consumer<RoutingTable> use) throws Exception {
    requests.forEach(this::agree);
    Step step = (manager, id) -> use.accept(manager.getRoutingTable(requests.get(id % requests.size()), id));
    int stockTimes = warmUp(stock, step);
    int shuntTimes = warmUp(rig.manager, step);
    List<Cost> pinot = new ArrayList<>();
    List<Cost> shunt = new ArrayList<>();
    for (int batch = 0; batch < QUERY_BATCHES; batch++) {
      pinot.add(cost(stock, step, stockTimes));
      shunt.add(cost(rig.manager, step, shuntTimes));
    }
    report(name, pinot, shunt);
  }

  private void read(RoutingTable routed) {
    for (SegmentsToQuery to : routed.getServerInstanceToSegmentsMap().values()) {
      int found = 0;
      for (String name : to.getSegments()) {
        found += name != null ? 1 : 0;
      }
      checksum += found;
    }
  }

  /** Returns the size of a batch. It counts CPU time, so that the compiler gets its turn on a busy machine. */
  private static int warmUp(BrokerRoutingManager manager, Step step) throws Exception {
    int times = 0;
    long start = THREADS.getCurrentThreadCpuTime();
    for (; THREADS.getCurrentThreadCpuTime() - start < WARM_UP_NS; times++) {
      step.run(manager, times);
    }
    return Math.max(2, times / 5);
  }

  private void changes() throws Exception {
    Step change = (manager, round) -> manager.processClusterChange(ChangeType.EXTERNAL_VIEW);
    measure("one replica offline", CHANGES, (none, round) -> {
      table.degraded.add(segments / 2 + round);
      table.putExternalView();
    }, change);
    measure("one segment added", CHANGES, (none, round) -> {
      table.absent.remove(segments / 3 + round);
      table.putIdealState();
      table.putExternalView();
    }, change);
    agree(query(""));
    // Pinot logs and swallows a failed update, which would pass for a fast one.
    for (BrokerRoutingManager manager : List.of(stock, rig.manager)) {
      var partitions = manager.getTablePartitionReplicatedServersInfo(BenchTable.OFFLINE).getPartitionInfoMap();
      Checks.expect(2, partitions[(segments / 2 + CHANGES - 1) % BenchTable.PARTITIONS]._fullyReplicatedServers.size());
      Checks.expect(segments,
          manager.getTablePartitionInfo(BenchTable.OFFLINE)
              .getSegmentsByPartition()
              .stream()
              .mapToInt(List::size)
              .sum());
    }
  }

  /** What each gives back when it is stopped, once both partition infos have been asked for. */
  private void memory() {
    long all = Memory.liveHeap();
    stock.stop();
    stock = null;
    long withoutStock = Memory.liveHeap();
    long malloced = Memory.mallocInUse();
    rig.manager.stop();
    malloced -= Memory.mallocInUse();
    rig.close();
    rig = null;
    long heap = withoutStock - Memory.liveHeap();
    out.printf("held: Pinot %.1f MB of heap; shunt %.1f MB of heap and %.1f MB native, which is %.1f%%%n",
        (all - withoutStock) / 1e6, heap / 1e6, malloced / 1e6, 100.0 * (heap + malloced) / (all - withoutStock));
  }

  private void agree(BrokerRequest request) {
    String expected = SmallCluster.segments(stock.getRoutingTable(request, 0));
    if (expected.isEmpty() || !expected.equals(SmallCluster.segments(rig.manager.getRoutingTable(request, 0)))) {
      throw new IllegalStateException("the answers differ for " + request);
    }
  }

  private void measure(String name, int rounds, Step prepare, Step step) throws Exception {
    List<Cost> pinot = new ArrayList<>();
    List<Cost> shunt = new ArrayList<>();
    for (int round = 0; round < rounds; round++) {
      prepare.run(null, round);
      shunt.add(cost(rig.manager, step, 1));
      pinot.add(cost(stock, step, 1));
    }
    report(name, pinot, shunt);
  }

  private static Cost cost(BrokerRoutingManager manager, Step step, int times) throws Exception {
    long bytes = allocated();
    long start = System.nanoTime();
    for (int round = 0; round < times; round++) {
      step.run(manager, round);
    }
    double ns = System.nanoTime() - start;
    return new Cost(ns / times, (double) (allocated() - bytes) / times);
  }

  private static long allocated() {
    return Arrays.stream(THREADS.getThreadAllocatedBytes(THREADS.getAllThreadIds())).filter(bytes -> bytes > 0).sum();
  }

  private void report(String name, List<Cost> pinot, List<Cost> shunt) {
    double[] ms = {median(pinot, Cost::ns) / 1e6, median(shunt, Cost::ns) / 1e6};
    double[] mb = {median(pinot, Cost::bytes) / 1e6, median(shunt, Cost::bytes) / 1e6};
    out.printf("%-26s %10.4f %10.4f %7.1fx %10.3f %10.3f %7.2f%%%n", name, ms[0], ms[1], ms[0] / ms[1], mb[0], mb[1],
        100 * mb[1] / mb[0]);
  }

  private static double median(List<Cost> costs, ToDoubleFunction<Cost> part) {
    return costs.stream().mapToDouble(part).sorted().toArray()[costs.size() / 2];
  }
}
