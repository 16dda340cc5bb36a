package io.shunt.pinot;

import static shunt.oracle.Checks.expect;
import static shunt.oracle.Checks.expectFailure;

import io.shunt.pinot.Pins.Question;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.apache.pinot.common.metadata.ZKMetadataProvider;
import org.apache.pinot.common.utils.helix.FakePropertyStore;
import org.apache.pinot.core.routing.RoutingTable;
import org.apache.pinot.spi.config.table.TableType;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.utils.builder.TableConfigBuilder;
import org.apache.pinot.sql.parsers.CalciteSqlCompiler;
import org.apache.pinot.sql.parsers.CalciteSqlParser;

/** The plug-in's classes without ZooKeeper, Helix or a broker. Each public method is a test, on a hybrid table. */
public final class Units {
  private static final String OFFLINE = "t_OFFLINE";
  private static final String REALTIME = "t_REALTIME";
  private static final String SERVER = "Server_a_1";
  private static final String SERVER_CONFIG = "CONFIGS/PARTICIPANT/" + SERVER;
  private static final String IDEAL_STATE = Mirror.IDEAL_STATES + OFFLINE;
  private static final String EXTERNAL_VIEW = Mirror.EXTERNAL_VIEWS + OFFLINE;
  private static final String LINEAGE = "PROPERTYSTORE/SEGMENT_LINEAGE/" + OFFLINE;
  private static final long DAY_MS = 86_400_000;

  private final PinotConfiguration config = new PinotConfiguration();
  private final MemoryZnodes znodes = new MemoryZnodes();
  private final Router router = new Router(config);
  private final Mirror mirror = new Mirror(znodes, router);
  private long nowMs = 20_000 * DAY_MS;
  private View view;
  private final Pins pins = new Pins(() -> view.retain() ? view : null, () -> nowMs);

  private Units() {
    znodes.put(SERVER_CONFIG, "{'id':'" + SERVER + "','simpleFields':{'HELIX_HOST':'a','HELIX_PORT':'1'}}");
    FakePropertyStore store = new FakePropertyStore();
    for (TableType type : TableType.values()) {
      String table = "t_" + type;
      ZKMetadataProvider.setTableConfig(store, new TableConfigBuilder(type).setTableName("t").build());
      znodes.put("PROPERTYSTORE/SEGMENTS/" + table + "/s0", "{'id':'s0'}");
      assign(Mirror.IDEAL_STATES + table, "s0");
      assign(Mirror.EXTERNAL_VIEWS + table, "s0");
      mirror.configure(new TableProfile(table, store, config));
    }
    update();
    znodes.takeReads();
  }

  public static void runAll(PrintStream out) throws Exception {
    NativeLibrary.load();
    for (Method test : Units.class.getMethods()) {
      if (test.getDeclaringClass() == Units.class && test.getParameterCount() == 0) {
        Units units = new Units();
        try {
          test.invoke(units);
          out.println("passed " + test.getName());
        } catch (InvocationTargetException e) {
          out.println("failed " + test.getName());
          e.getCause().printStackTrace();
        } finally {
          units.pins.sweep(true);
          units.view.release();
          units.router.close();
        }
      }
    }
  }

  // Mirror

  public void onlyWhatChangedIsRead() {
    update();
    expect(List.of(), znodes.takeReads());
    assign(EXTERNAL_VIEW, "s0");
    update();
    expect(List.of(EXTERNAL_VIEW), znodes.takeReads());
  }

  public void lineageIsReadAfterTheIdealState() {
    znodes.put(LINEAGE, "{'id':'t','listFields':{'entry':['s0','s1','IN_PROGRESS','1']}}");
    assign(IDEAL_STATE, "s0", "s1");
    assign(EXTERNAL_VIEW, "s0", "s1");
    update();
    expect(List.of(IDEAL_STATE, EXTERNAL_VIEW, LINEAGE), znodes.takeReads().subList(0, 3));
    expect(List.of("s0"), routed());
  }

  public void aFailedReadIsMadeUpFor() {
    assign(IDEAL_STATE, "s1");
    assign(EXTERNAL_VIEW, "s1");
    znodes.failsOnce = EXTERNAL_VIEW;
    expectFailure("Cannot read", this::update);
    update();
    expect(List.of("s1"), routed());
  }

  public void aCutZnodeLeavesTheLastGoodRouting() {
    znodes.put(EXTERNAL_VIEW, "{'mapFields':{'s");
    update();
    expect(List.of("s0"), routed());
    expect(Map.of(), mirror.lacks());
  }

  public void aServerWithoutAReadableConfigGetsNoQueries() {
    znodes.put(SERVER_CONFIG, "{");
    update();
    expect(List.of("s0"), route().getUnavailableSegments());
    znodes.delete(SERVER_CONFIG);
    update();
    expect(Map.of(), mirror.servers());
  }

  public void aNameThatZooKeeperForbidsIsNeverAskedFor() {
    expect(List.of("s9"), mirror.readMetadata(OFFLINE, List.of("a/b", "\1", "s9")));
    expect(1, znodes.takeReads().size());
  }

  public void aDroppedTableLeavesItsSibling() {
    mirror.drop(OFFLINE);
    update();
    expect(Set.of(REALTIME), view.tables.keySet());
  }

  // Time

  public void theClockHidesOnlyASmallStepBack() {
    expect(List.of(9000L, 9010L, 20_000L, 3000L),
        readClock(LongStream.of(9000, 8500, 20_000, 3000), LongStream.of(0, 0, 10, 10, 20, 20, 30, 30), 4));
  }

  public void aPauseIsNoStepBack() {
    expect(List.of(9000L, 14_000L), readClock(LongStream.of(9000, 9000), LongStream.of(0, 0, 0, 5000), 2));
  }

  public void aNewSegmentHasItsGraceAfterTheClockIsSetBack() {
    nowMs -= DAY_MS;
    znodes.put("PROPERTYSTORE/SEGMENTS/" + OFFLINE + "/s1",
        "{'id':'s1','simpleFields':{'segment.push.time':'" + nowMs + "'}}");
    assign(IDEAL_STATE, "s0", "s1");
    update();
    expect(List.of(), route().getUnavailableSegments());
    nowMs += DAY_MS / 24;
    update();
    expect(List.of("s1"), route().getUnavailableSegments());
  }

  // Pins

  public void aQueryKeepsItsViewAndTheNextGetsTheNewest() {
    pins.beginQuery();
    View first = ask(Question.BOUNDARY, OFFLINE, 0);
    update();
    nowMs += Pins.BRIEF_MS + 1;
    expect(first, ask(Question.ROUTE, OFFLINE, 7));
    expect(first, ask(Question.ROUTE, REALTIME, 7));
    expect(view, ask(Question.ROUTE, OFFLINE, 8));
  }

  public void aQuietThreadLosesItsView() {
    pins.beginQuery();
    View first = ask(Question.BOUNDARY, OFFLINE, 0);
    update();
    nowMs += Pins.PATIENCE_MS + 1;
    pins.sweep(false);
    expect(false, first.retain());
  }

  // Filter

  public void onlyPrunedColumnsAreSpelledOut() {
    expect("AND IN INTEGER TEXT OTHER", kinds("d IN (1, 'x') AND other = 2"));
    expect("NOT AND AT_LEAST INTEGER AT_MOST REAL", kinds("NOT d BETWEEN 1 AND 2.5"));
    expect("OTHER", kinds("abs(d) = 1"));
  }

  public void aValueThatShuntCannotTakeMakesItsPredicateOpaque() {
    expect("OR OTHER LESS INTEGER", kinds("d IN (1, '\ud800') OR d < 3"));
  }

  // Settings

  public void aBadSettingIsNamed() {
    expectFailure("shunt.mode is 'shadw'", () -> plugin(Map.of("shunt.mode", "shadw")));
    for (String percent : List.of("101", "-1", "NaN", "5%")) {
      expectFailure("percent is '" + percent, () -> plugin(Map.of("shunt.shadow.percent", percent)));
    }
    plugin(Map.of("shunt.mode", " Shadow ", "shunt.shadow.percent", "0.5"));
  }

  public void onlyKnownReleasesAreTaken() {
    ShuntBrokerStarter.checkVersion("1.5.0");
    ShuntBrokerStarter.checkVersion("1.5.1");
    expectFailure("this is 1.4.0", () -> ShuntBrokerStarter.checkVersion("1.4.0"));
    expectFailure("this is null", () -> ShuntBrokerStarter.checkVersion(null));
  }

  private void assign(String path, String... segments) {
    List<String> entries = new ArrayList<>();
    for (String segment : segments) {
      entries.add("'" + segment + "':{'" + SERVER + "':'ONLINE'}");
    }
    znodes.put(path, "{'id':'t','mapFields':{" + String.join(",", entries) + "}}");
  }

  private void update() {
    mirror.readServers();
    mirror.readAssignments(mirror.tables().keySet());
    mirror.commit(nowMs);
    View earlier = view;
    view = new View(router, mirror, earlier);
    if (earlier != null) {
      earlier.release();
    }
  }

  private RoutingTable route() {
    return view.tables.get(OFFLINE).route(view, CalciteSqlCompiler.compileToBrokerRequest("SELECT * FROM t"), 0, null);
  }

  private List<String> routed() {
    return route().getServerInstanceToSegmentsMap().get(mirror.servers().get(SERVER)).getSegments();
  }

  private View ask(Question question, String table, long requestId) {
    View answering = pins.acquire(question, table, requestId);
    answering.release();
    return answering;
  }

  private static List<Long> readClock(LongStream wallMs, LongStream steadyMs, int times) {
    ForwardClock clock = new ForwardClock(wallMs.iterator()::nextLong, steadyMs.iterator()::nextLong);
    return LongStream.generate(clock).limit(times).boxed().toList();
  }

  private static String kinds(String condition) {
    var where = CalciteSqlParser.compileToPinotQuery("SELECT * FROM t WHERE " + condition).getFilterExpression();
    return new Filter(where, Set.of("d")).nodes.stream().map(node -> node.kind.name()).collect(Collectors.joining(" "));
  }

  private static void plugin(Map<String, Object> settings) {
    new Plugin(new PinotConfiguration(settings));
  }
}
