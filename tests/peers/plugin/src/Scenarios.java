package shunt.oracle;

import static shunt.oracle.Checks.expect;
import static shunt.oracle.Checks.expectFailure;

import static shunt.oracle.SmallCluster.OFFLINE;
import static shunt.oracle.SmallCluster.PRUNERS;
import static shunt.oracle.SmallCluster.REALTIME;
import static shunt.oracle.SmallCluster.SERVERS;
import static shunt.oracle.SmallCluster.partitionedBy;
import static shunt.oracle.SmallCluster.query;
import static shunt.oracle.SmallCluster.record;
import static shunt.oracle.SmallCluster.segments;
import static shunt.oracle.SmallCluster.servers;

import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.helix.HelixDataAccessor;
import org.apache.helix.zookeeper.datamodel.ZNRecord;
import org.apache.pinot.broker.routing.instanceselector.BalancedInstanceSelector;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.common.request.Expression;
import org.apache.pinot.common.utils.request.RequestUtils;
import org.apache.pinot.core.routing.RoutingTable;

/** What a history cannot show. Each public method is a scenario, and gets a fresh cluster with the hybrid table t. */
public final class Scenarios {
  /** A selector class that Pinot can load and shunt cannot. */
  public static final class OwnSelector extends BalancedInstanceSelector {}

  static final Map<String, String> OWN_SELECTOR =
      Map.of("routing", "{'instanceSelectorType':'" + OwnSelector.class.getName() + "'," + PRUNERS + "}");
  private static final String ADAPTIVE = "pinot.broker.adaptive.server.selector.";
  private static final String ALL_OFFLINE = "SELECT * FROM " + OFFLINE;
  private static final String ALL_REALTIME = "SELECT * FROM " + REALTIME;

  private final SmallCluster c;

  private Scenarios(SmallCluster cluster) {
    c = cluster;
  }

  static void runAll(String zkAddress, PrintStream out) throws Exception {
    for (Method scenario : Scenarios.class.getMethods()) {
      if (scenario.getDeclaringClass() == Scenarios.class) {
        try (SmallCluster cluster = new SmallCluster(zkAddress, scenario.getName(), settingsFor(scenario.getName()))) {
          cluster.addHybridTable();
          scenario.invoke(new Scenarios(cluster));
          out.println("passed " + scenario.getName());
        } catch (InvocationTargetException e) {
          out.println("failed " + scenario.getName());
          e.getCause().printStackTrace();
        }
      }
    }
  }

  private static Map<String, Object> settingsFor(String scenario) {
    if (scenario.startsWith("adaptive")) {
      return Map.of(ADAPTIVE + "type", "NUM_INFLIGHT_REQ", ADAPTIVE + "enable.stats.collection", "true");
    }
    return scenario.startsWith("shadow") ? Map.of("shunt.mode", "shadow") : Map.of();
  }

  // Large tables

  public void metadataThatIsReadInBatchesPrunes() throws Exception {
    c.putTable("large_OFFLINE", 100, 399);
    c.cluster.delete("PROPERTYSTORE/SEGMENTS/large_OFFLINE/d250");
    long requests = c.zooKeeperRequests();
    c.build("large_OFFLINE");
    expect(true, c.zooKeeperRequests() - requests < 100);
    for (int day : List.of(100, 101, 251, 399)) {
      String expected = day < 250 ? "d" + day + " d250" : "d250 d" + day;
      expect(expected, segments(c.route("SELECT * FROM large_OFFLINE WHERE d = " + day, 0)));
    }
  }

  public void aSharedRouteIsNotChangedByItsReadersAndEndsWithItsSnapshot() throws Exception {
    c.putTable("large_OFFLINE", 100, 399);
    c.build("large_OFFLINE");
    String all = segments(c.route("SELECT * FROM large_OFFLINE", 0));
    for (int id = 0; id < 12; id++) {
      RoutingTable routed = c.route("SELECT * FROM large_OFFLINE", id);
      expect(all, segments(routed));
      routed.getServerInstanceToSegmentsMap().values().forEach(to -> to.getSegments().set(0, "changed"));
    }
    c.move("large_OFFLINE", 100, 400);
    expect(all + " d400", segments(c.route("SELECT * FROM large_OFFLINE", 0)));
  }

  // One snapshot for one query

  public void aSingleStageQueryKeepsItsSnapshot() throws Exception {
    c.manager.routingExists(OFFLINE);
    expect("11", boundary(OFFLINE));
    c.move(OFFLINE, 7, 9);
    Thread.sleep(1100); // longer than a question that only may belong to the query would get
    c.rig.tick();
    expect("d10 d11 d12", segments(c.route(ALL_OFFLINE, 5)));
    c.move(REALTIME, 20, 21);
    expect("d11 d12 d13 d14", segments(c.route(ALL_REALTIME, 5)));

    c.manager.routingExists(OFFLINE);
    expect("8", boundary(OFFLINE));
    expect("d20 d21", segments(c.route(ALL_REALTIME, 5)));
  }

  public void aMultiStageQueryKeepsItsSnapshot() throws Exception {
    BrokerRequest offline = query(ALL_OFFLINE);
    BrokerRequest realtime = query(ALL_REALTIME);
    // The snapshot is kept for a second, so on a busy machine this may take several tries.
    for (long id = 1, tookMs = Long.MAX_VALUE; tookMs >= 900; id++) {
      c.move(OFFLINE, 10, 12);
      c.putSegments(OFFLINE, 10, 13);
      long start = System.nanoTime();
      expect("d10 d11 d12", segments(c.manager.getRoutingTable(offline, id)));
      c.manager.processClusterChange(ChangeType.IDEAL_STATE);
      c.manager.getRoutingTable(realtime, id);
      String boundary = boundary(OFFLINE);
      tookMs = (System.nanoTime() - start) / 1_000_000;
      expect(true, boundary.equals("11") || tookMs >= 900);
    }
    expect("12", boundary(OFFLINE));
  }

  public void anotherQueryGetsTheNewestSnapshot() throws Exception {
    c.route(ALL_OFFLINE, 1);
    c.move(REALTIME, 20, 20);
    expect("d20", segments(c.route(ALL_REALTIME, 2)));
    c.move(REALTIME, 21, 21);
    expect("d21", segments(c.route(ALL_REALTIME, 2)));
    boundary(OFFLINE);
    c.move(OFFLINE, 30, 30);
    Thread.sleep(1100);
    expect("d30", segments(c.route(ALL_OFFLINE, 3)));
  }

  // Java objects

  public void whatHasNotChangedIsTheSameObject() throws Exception {
    Object plain = c.manager.getTablePartitionInfo(OFFLINE);
    Object replicated = c.manager.getTablePartitionReplicatedServersInfo(OFFLINE);
    BrokerRequest oneDay = query(ALL_OFFLINE + " WHERE d = 10");
    String name = c.manager.getSegments(oneDay).get(0);
    c.putConfig(OFFLINE, Map.of("routing", "{'instanceSelectorType':'strictReplicaGroup'," + PRUNERS + "}"));
    c.build(OFFLINE);
    c.move(REALTIME, 11, 15);
    c.manager.excludeServerFromRouting("Server_a_1");
    expect(true, plain == c.manager.getTablePartitionInfo(OFFLINE));
    expect(true, replicated == c.manager.getTablePartitionReplicatedServersInfo(OFFLINE));

    c.putAssignment("EXTERNALVIEW/", OFFLINE, 10, 12, SERVERS.subList(0, 2));
    c.manager.processClusterChange(ChangeType.EXTERNAL_VIEW);
    expect(true, plain == c.manager.getTablePartitionInfo(OFFLINE));
    expect(false, replicated == c.manager.getTablePartitionReplicatedServersInfo(OFFLINE));
    c.move(OFFLINE, 10, 14);
    expect(List.of("d10", "d14"), c.manager.getTablePartitionInfo(OFFLINE).getSegmentsByPartition().get(2));
    expect(true, name == c.manager.getSegments(oneDay).get(0));
  }

  public void anAnswerOutlivesItsSnapshotAndCanBeChanged() throws Exception {
    List<String> names = c.manager.getSegments(query(ALL_OFFLINE));
    c.move(OFFLINE, 20, 22);
    c.move(OFFLINE, 30, 32); // These take the ids of the first three.
    c.manager.stop();
    names.add("d1");
    names.remove("d11");
    names.add("d2");
    names.removeIf("d2" ::equals);
    names.sort(null);
    expect(List.of("d1", "d10", "d12"), names);
    expect(null, c.route(ALL_OFFLINE, 1));
  }

  // Queries

  public void aNativeErrorIsAnException() {
    expectFailure("ShuntException: partition column k", () -> c.route(ALL_OFFLINE + " WHERE k = 'seven'", 1));
    expectFailure("NumberFormatException", () -> c.route("SET orderedPreferredPools='x'; " + ALL_OFFLINE, 1));
    expect("d11", segments(c.route(ALL_OFFLINE + " WHERE k = 7", 1)));
  }

  public void aHugeFilterIsRouted() {
    BrokerRequest request = query(ALL_OFFLINE + " WHERE d = 10");
    Expression deep = request.getPinotQuery().getFilterExpression();
    for (int i = 0; i < 500; i++) {
      deep = RequestUtils.getFunctionExpression("NOT", deep);
    }
    List<Expression> values = new ArrayList<>(List.of(RequestUtils.getIdentifierExpression("k")));
    for (int i = 0; i < 100_000; i++) {
      values.add(RequestUtils.getLiteralExpression(Integer.toString(2 * i)));
    }
    request.getPinotQuery().setFilterExpression(
        RequestUtils.getFunctionExpression("AND", deep, RequestUtils.getFunctionExpression("IN", values)));
    expect("d10 d12", segments(c.manager.getRoutingTable(request, 1)));
  }

  public void anExcludedServerGetsNoQueries() {
    c.manager.excludeServerFromRouting("Server_b_1");
    expect("ac", servers(c.route(ALL_OFFLINE, 1)));
    expect(66L, MeteredBroker.metric("percentOfReplicas." + OFFLINE));
    c.manager.includeServerToRouting("Server_b_1");
    expect("abc", servers(c.route(ALL_OFFLINE, 2)));
  }

  public void aServerThatMovesIsFound() throws Exception {
    c.put("CONFIGS/PARTICIPANT/", record("Server_b_1", Map.of("HELIX_HOST", "x", "HELIX_PORT", "2")));
    c.put("CONFIGS/PARTICIPANT/", record("Server_c_1", Map.of("HELIX_HOST", "portless")));
    c.manager.processClusterChange(ChangeType.INSTANCE_CONFIG);
    RoutingTable routed = c.route(ALL_OFFLINE, 1);
    expect("ax d10 d11 d12", servers(routed) + " " + segments(routed));
  }

  public void adaptiveSelectionTakesTheIdlestServerOfTheBestPool() throws Exception {
    for (String server : List.of("a", "a", "b", "c", "c", "c")) {
      c.rig.stats.recordStatsForQuerySubmission(1, "Server_" + server + "_1");
    }
    eventually(6L, c.rig.stats::getCompletedTaskCount);
    for (String selector : List.of("balanced", "replicaGroup")) {
      c.putConfig(OFFLINE, Map.of("routing", "{'instanceSelectorType':'" + selector + "'}"));
      c.build(OFFLINE);
      for (int id = 0; id < 3; id++) {
        expect("b", servers(c.route(ALL_OFFLINE, id)));
        expect("c", servers(c.route("SET orderedPreferredPools='9|2|0'; " + ALL_OFFLINE, id)));
      }
    }
    expect(18L, MeteredBroker.metric("poolSegQueries.preferredPoolOptSet.2"));
  }

  // Changes

  public void theConfigGivesTheTimeOutAndMayUseVariables() throws Exception {
    expect(null, c.manager.getQueryTimeoutMs(OFFLINE));
    System.setProperty("SELECTOR", "replicaGroup");
    c.putConfig(
        OFFLINE, Map.of("query", "{'timeoutMs':1234}", "routing", "{'instanceSelectorType':'${SELECTOR:balanced}'}"));
    c.build(OFFLINE);
    expect(1234L, c.manager.getQueryTimeoutMs(OFFLINE));
    expect("b", servers(c.route(ALL_OFFLINE, 1)));
    expect(true, c.rig.shuntRoutes(OFFLINE));
  }

  public void aRebuildReadsMetadataAgain() throws Exception {
    c.putMetadata(OFFLINE, "d10", 50);
    c.build(OFFLINE);
    expect("d10", segments(c.route(ALL_OFFLINE + " WHERE d = 50", 1)));
    c.manager.refreshSegment(OFFLINE, "no/such\1segment");
    c.manager.refreshSegment("none_OFFLINE", "d10");
    expect("49", boundary(OFFLINE));
  }

  public void aFailedBuildChangesNothing() throws Exception {
    expectFailure("no readable table config", () -> c.manager.buildRouting("none_OFFLINE"));
    c.putConfig("none_OFFLINE", Map.of());
    expectFailure("no ideal state", () -> c.manager.buildRouting("none_OFFLINE"));
    expect(false, c.manager.routingExists("none_OFFLINE"));

    c.putConfig(OFFLINE, Map.of("routing", "{'instanceSelectorType':'no.such.Class'}"));
    expectFailure("no.such.Class", () -> c.manager.buildRouting(OFFLINE));
    c.cluster.put("EXTERNALVIEW/" + REALTIME, "{\"mapFields\":{\"d".getBytes(StandardCharsets.UTF_8));
    c.move(OFFLINE, 10, 13);
    expect(true, c.rig.shuntRoutes(OFFLINE) && c.rig.shuntRoutes(REALTIME));
    expect("d13", segments(c.route(ALL_OFFLINE + " WHERE d = 13", 1)));
    expect("d11 d12 d13 d14", segments(c.route(ALL_REALTIME, 1)));

    c.cluster.delete("PROPERTYSTORE/SCHEMAS/t");
    c.putConfig(OFFLINE, Map.of());
    expectFailure("schema", () -> c.manager.buildRouting(OFFLINE));
    c.rig.tick();
    expect("12", boundary(OFFLINE));
  }

  // Fallback

  public void pinotRoutesWhatShuntCannot() throws Exception {
    String sampler = "[{'name':'s','type':'org.apache.pinot.broker.routing.tablesampler.FirstNSegmentsTableSampler'}]";
    int last = 12;
    for (Map<String, String> config : List.of(OWN_SELECTOR, Map.of("tableSamplers", sampler),
             Map.of("tableIndexConfig", partitionedBy("'functionName':'own.Function'")),
             Map.of("tableIndexConfig", partitionedBy("'functionName':'Modulo'").replace("4", "100000")))) {
      expect("0 parsed, 0 fallbacks", owners());
      c.putConfig(REALTIME, config);
      c.build(REALTIME);
      expect("2 parsed, 2 fallbacks", owners());
      c.move(OFFLINE, 10, ++last);
      expect("d" + last, segments(c.route(ALL_OFFLINE + " WHERE d = " + last, 1)));
      expect(Integer.toString(last - 1), boundary(OFFLINE));
      expect(null, MeteredBroker.metric("percentOfReplicas." + OFFLINE));

      c.putConfig(REALTIME, Map.of());
      c.build(REALTIME);
      expect(Integer.toString(last - 1), boundary(OFFLINE));
      expect(100L, MeteredBroker.metric("percentOfReplicas." + OFFLINE));
    }
  }

  public void pinotTakesOverWhenMemoryRunsOut() throws Exception {
    c.rig.runOutOfMemory();
    c.move(OFFLINE, 10, 13);
    expect("2 parsed, 2 fallbacks", owners());
    expect("12", boundary(OFFLINE));
    c.putTable("u_OFFLINE", 1, 2);
    c.build("u_OFFLINE");
    expect("d1 d2", segments(c.route("SELECT * FROM u_OFFLINE", 1)));
    c.manager.removeRouting("u_OFFLINE");
    expect(false, c.manager.routingExists("u_OFFLINE"));
  }

  public void aLogicalTableHasOneBoundaryWhoeverRoutes() throws Exception {
    c.putTable("u_OFFLINE", 5, 8);
    c.putSchema("l", "1:DAYS:EPOCH");
    ZNRecord logical = record("l",
        Map.of("tableName", "l", "brokerTenant", "x", "refOfflineTableName", OFFLINE, "refRealtimeTableName", REALTIME,
            "timeBoundaryConfig",
            "{'boundaryStrategy':'min','parameters':{'includedTables':['t_OFFLINE','u_OFFLINE']}}"));
    logical.setMapField("physicalTableConfigMap", Map.of(OFFLINE, "{}", REALTIME, "{}", "u_OFFLINE", "{}"));
    c.put("PROPERTYSTORE/LOGICAL/TABLE/", logical);
    c.manager.buildRoutingForLogicalTable("l");
    Broker broker = new PluginBroker(c.cluster, c.rig);
    for (Map<String, String> config : List.of(Map.<String, String>of(), OWN_SELECTOR, Map.<String, String>of())) {
      c.putConfig(REALTIME, config);
      c.build(REALTIME);
      c.build("u_OFFLINE");
      expect(config.isEmpty(), c.rig.shuntRoutes("u_OFFLINE"));
      List<String> routes = new ArrayList<>();
      broker.route("SELECT k FROM l", 1)
          .forEach(routed -> routes.add(routed.table() + ":" + segments(routed.result())));
      routes.sort(null);
      expect(List.of("t_OFFLINE:", "t_REALTIME:d11 d12 d13 d14", "u_OFFLINE:d5 d6 d7"), routes);
    }
    c.manager.removeRoutingForLogicalTable("l");
    expect(null, c.manager.getTimeBoundaryInfo("u_OFFLINE"));
    expect("11", boundary(OFFLINE));
  }

  public void shadowModeCountsDifferences() throws Exception {
    expect("2 parsed, 0 fallbacks", owners());
    expect("d10 d11 d12", segments(c.route(ALL_OFFLINE, 1)));
    eventually(1L, () -> MeteredBroker.metric("shuntShadowChecks"));
    expect(0L, MeteredBroker.metric("shuntShadowDifferences"));
    // Pinot's answer stands, though it is wrong.
    expect("", segments(c.route(ALL_OFFLINE + " WHERE d IN (12, 10) AND d <= 11", 2)));
    eventually(2L, () -> MeteredBroker.metric("shuntShadowChecks"));
    expect(1L, MeteredBroker.metric("shuntShadowDifferences"));

    c.putConfig(OFFLINE, OWN_SELECTOR);
    c.build(OFFLINE);
    expect("2 parsed, 2 fallbacks", owners());
    expect("d10 d11 d12", segments(c.route(ALL_OFFLINE, 3)));
  }

  /** For how many halves of t Helix parses both assignments, and the gauge of tables that shunt does not route. */
  private String owners() {
    HelixDataAccessor helix = c.rig.spectator.getHelixDataAccessor();
    double parsed = 0;
    for (String table : List.of(OFFLINE, REALTIME)) {
      for (var key : List.of(helix.keyBuilder().idealStates(table), helix.keyBuilder().externalView(table))) {
        parsed += helix.getProperty(key).getRecord().getMapFields().isEmpty() ? 0 : 0.5;
      }
    }
    return (parsed + " parsed, ").replace(".0", "") + MeteredBroker.metric("shuntFallbackTables") + " fallbacks";
  }

  private String boundary(String table) {
    return c.manager.getTimeBoundaryInfo(table).getTimeValue();
  }

  private static void eventually(Object expected, Callable<Object> get) throws Exception {
    for (int tries = 0; tries < 6000 && !expected.equals(get.call()); tries++) {
      Thread.sleep(10);
    }
    expect(expected, get.call());
  }
}
