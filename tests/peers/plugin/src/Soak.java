package shunt.oracle;

import static shunt.oracle.SmallCluster.OFFLINE;
import static shunt.oracle.SmallCluster.PRUNERS;
import static shunt.oracle.SmallCluster.REALTIME;
import static shunt.oracle.SmallCluster.query;
import static shunt.oracle.SmallCluster.segments;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.core.routing.RoutingTable;

/** Rebuilds tables in every way while other threads check that each hybrid query is whole. */
final class Soak {
  private static final int READERS = 2;
  private static final int SAMPLES = 25;
  private static final int FIRST_DAY = 10;
  private static final int LAST_DAY = 19;
  private static final String OTHER = "u_OFFLINE";
  private static final Map<String, String> PLAIN = Map.of("routing", "{}", "tableIndexConfig", "{}");

  private final SmallCluster c;
  private volatile boolean done;

  Soak(String zkAddress) throws Exception {
    c = new SmallCluster(zkAddress, "soak", Map.of("pinot.broker.enableTableLevelMetrics", "false"));
  }

  /** Prints the bytes in use at even intervals, and then how many queries were checked. */
  void run(int rebuilds, PrintStream out) throws Exception {
    c.putTable(OFFLINE, FIRST_DAY, LAST_DAY);
    c.putTable(REALTIME, LAST_DAY, LAST_DAY);
    c.putTable(OTHER, FIRST_DAY, LAST_DAY);
    c.build(OFFLINE);
    c.build(REALTIME);
    ExecutorService pool = Executors.newFixedThreadPool(READERS);
    List<Future<Long>> readers = new ArrayList<>();
    for (int i = 0; i < READERS; i++) {
      readers.add(pool.submit(this::read));
    }
    for (int round = 1; round <= rebuilds; round++) {
      rebuild(round);
      if (round % (rebuilds / SAMPLES) == 0) {
        Memory.liveHeap(); // The JVM frees some memory of its own only after a collection.
        out.println("native " + Memory.mallocInUse());
      }
    }
    done = true;
    for (Future<Long> reader : readers) {
      out.println("queries " + reader.get());
    }
    c.close();
  }

  /** Mostly a table is dropped and built afresh. Some rounds move the hybrid table, and a few switch owners. */
  private void rebuild(int round) throws Exception {
    if (round % 20 == 0) {
      int turn = round / 20;
      String selector = turn % 2 == 0 ? "balanced" : "strictReplicaGroup";
      c.putConfig(OFFLINE, Map.of("routing", "{'instanceSelectorType':'" + selector + "'," + PRUNERS + "}"));
      c.putAssignment("IDEALSTATES/", OFFLINE, FIRST_DAY, LAST_DAY - turn % 5, SmallCluster.SERVERS);
      c.manager.buildRouting(OFFLINE);
    } else if (round % 100 == 1) {
      c.putConfig(OTHER, Scenarios.OWN_SELECTOR);
      c.build(OTHER);
      c.putConfig(OTHER, PLAIN);
      c.build(OTHER);
    } else {
      c.manager.removeRouting(OTHER);
      c.manager.buildRouting(OTHER);
    }
  }

  private long read() {
    BrokerRequest offline = query("SELECT * FROM " + OFFLINE + " WHERE d > 0 AND k IN (0, 1, 2, 3)");
    BrokerRequest realtime = query("SELECT * FROM " + REALTIME);
    BrokerRequest other = query("SELECT * FROM " + OTHER);
    long id = 0;
    for (; !done; id++) {
      Checks.expect(true, c.manager.routingExists(OFFLINE));
      int lastDay = Integer.parseInt(c.manager.getTimeBoundaryInfo(OFFLINE).getTimeValue()) + 1;
      LockSupport.parkNanos(10_000_000); // Time for the table to change, and for the writer to get a core.
      String routed = segments(c.manager.getRoutingTable(offline, id));
      Checks.expect("d" + lastDay, routed.substring(routed.lastIndexOf('d')));
      Checks.expect(lastDay - FIRST_DAY + 1, routed.split(" ").length);
      Checks.expect("d" + LAST_DAY, segments(c.manager.getRoutingTable(realtime, id)));
      Checks.expect(4, c.manager.getTablePartitionReplicatedServersInfo(OFFLINE).getNumPartitions());
      RoutingTable comingAndGoing = c.manager.getRoutingTable(other, id);
      if (comingAndGoing != null) {
        Checks.expect(LAST_DAY - FIRST_DAY + 1, segments(comingAndGoing).split(" ").length);
      }
    }
    return id;
  }
}
