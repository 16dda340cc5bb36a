package io.shunt.pinot;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.pinot.broker.routing.manager.BrokerRoutingManager;
import org.apache.pinot.common.metrics.BrokerMetrics;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.common.utils.config.QueryOptionsUtils;
import org.apache.pinot.core.routing.RoutingTable;
import org.apache.pinot.core.routing.timeboundary.TimeBoundaryInfo;
import org.apache.pinot.core.transport.server.routing.stats.ServerRoutingStatsManager;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.metrics.PinotMeter;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Pinot's own manager answers everything. shunt follows the same changes, and a thread of its own puts a sample of the
 * queries to it. No exception from shunt reaches the broker.
 */
final class ShadowRoutingManager extends BrokerRoutingManager {
  private static final Logger LOGGER = LoggerFactory.getLogger(ShadowRoutingManager.class);
  private static final int WAITING_CHECKS = Limits.WAITING_CHECKS;
  private static final int NAMES_SHOWN = 5;
  private static final long LOG_INTERVAL_NS = TimeUnit.SECONDS.toNanos(1);

  final Follower follower;
  final LossWatch losses;
  private final double percent;
  private final PinotMeter checks;
  private final PinotMeter differences;
  private final ExecutorService checker =
      new ThreadPoolExecutor(1, 1, 0, TimeUnit.SECONDS, new ArrayBlockingQueue<>(WAITING_CHECKS),
          Follower.daemon("shunt-shadow"), new ThreadPoolExecutor.DiscardPolicy());
  private final AtomicLong changesBegun = new AtomicLong();
  private final AtomicLong changesEnded = new AtomicLong();
  /** The checker's. */
  private long nextLogNs = System.nanoTime();

  ShadowRoutingManager(BrokerMetrics brokerMetrics, ServerRoutingStatsManager stats, PinotConfiguration config,
      Spectator spectator, LongSupplier clockMs, double percent) {
    super(brokerMetrics, stats, config);
    init(spectator);
    this.percent = percent;
    Metrics metrics = new Metrics(brokerMetrics, config, false);
    checks = metrics.meter("shuntShadowChecks");
    differences = metrics.meter("shuntShadowDifferences");
    follower = new Follower(spectator, config, metrics, new TableOwnership.Fallback() {}, clockMs);
    losses = new LossWatch(follower.publisher, metrics, clockMs, percent);
  }

  @Override
  public void processClusterChange(ChangeType change) {
    tellBoth(() -> super.processClusterChange(change), () -> follower.process(change));
  }

  @Override
  public void excludeServerFromRouting(String server) {
    tellBoth(() -> super.excludeServerFromRouting(server), () -> follower.exclude(server, true));
  }

  @Override
  public void includeServerToRouting(String server) {
    tellBoth(() -> super.includeServerToRouting(server), () -> follower.exclude(server, false));
  }

  @Override
  public void buildRouting(String table) {
    tellBoth(() -> super.buildRouting(table), () -> follower.build(table));
  }

  @Override
  public void removeRouting(String table) {
    tellBoth(() -> super.removeRouting(table), () -> follower.remove(table));
  }

  @Override
  public void refreshSegment(String table, String segment) {
    tellBoth(() -> super.refreshSegment(table, segment), () -> follower.refresh(table, List.of(segment)));
  }

  @Override
  public void buildRoutingForLogicalTable(String name) {
    tellBoth(() -> super.buildRoutingForLogicalTable(name), () -> follower.buildLogical(name));
  }

  @Override
  public void removeRoutingForLogicalTable(String name) {
    tellBoth(() -> super.removeRoutingForLogicalTable(name), () -> follower.removeLogical(name));
  }

  @Override
  public void stop() {
    checker.shutdownNow();
    losses.stop();
    follower.stop();
    super.stop();
  }

  /** Pinot goes first, so that its routing does not wait for shunt's. */
  private void tellBoth(Runnable pinot, Runnable shunt) {
    changesBegun.incrementAndGet();
    try {
      pinot.run();
    } finally {
      try {
        shunt.run();
      } catch (RuntimeException e) {
        LOGGER.warn("shunt failed to follow a change", e);
      } finally {
        changesEnded.incrementAndGet();
      }
    }
  }

  @Override
  public RoutingTable getRoutingTable(BrokerRequest query, String table, long requestId) {
    long ended = changesEnded.get();
    losses.onRouting(requestId);
    RoutingTable routed = super.getRoutingTable(query, table, requestId);
    if (routed != null && ThreadLocalRandom.current().nextDouble(100) < percent) {
      BrokerRequest copy = query.deepCopy();
      copy.getQuerySource().setTableName(table);
      List<String> unavailable = List.copyOf(routed.getUnavailableSegments());
      checker.execute(() -> check(copy, table, requestId, unavailable, ended));
    }
    return routed;
  }

  private void check(BrokerRequest query, String table, long requestId, List<String> unavailable, long ended) {
    View view = follower.publisher.acquire();
    if (view == null) {
      return;
    }
    List<String> found = new ArrayList<>();
    try {
      if (follower.ownership.leftToPinot().contains(table)) {
        return;
      }
      compare(view, query, requestId, unavailable, found);
    } catch (RuntimeException e) {
      found.add("the comparison failed: " + e);
    } finally {
      view.release();
    }
    // During a change the two stand at different points, and a difference says nothing.
    if (!found.isEmpty() && changesBegun.get() != ended) {
      return;
    }
    if (!found.isEmpty()) {
      log(table, requestId, found);
      differences.mark();
    }
    checks.mark();
  }

  /** Which replica is picked may differ by design, so that is not compared. */
  private void compare(View view, BrokerRequest query, long requestId, List<String> unavailable, List<String> found) {
    String name = query.getQuerySource().getTableName();
    TableView table = view.tables.get(name);
    if (table == null) {
      found.add("shunt has no routing for it");
      return;
    }
    String sampler = QueryOptionsUtils.getTableSampler(Request.optionsOf(query));
    RoutingTable routed = table.route(view, query, requestId, null);
    compare("segments", super.getSegments(query, sampler), table.prune(view, query, sampler), found);
    compare("unavailable segments", unavailable, routed.getUnavailableSegments(), found);
    compare("serving instances", super.getServingInstances(name), table.servingInstances(view), found);
    compare("time boundary", describe(super.getTimeBoundaryInfo(name)), describe(table.boundary), found);
  }

  private static List<String> describe(TimeBoundaryInfo boundary) {
    return boundary != null ? List.of(boundary.getTimeColumn() + " = " + boundary.getTimeValue()) : List.of();
  }

  private static void compare(String what, Collection<String> pinot, Collection<String> shunt, List<String> found) {
    addSurplus(what + " only in Pinot", pinot, shunt, found);
    addSurplus(what + " only in shunt", shunt, pinot, found);
  }

  private static void addSurplus(String what, Collection<String> these, Collection<String> those, List<String> found) {
    Set<String> surplus = new HashSet<>(these);
    those.forEach(surplus::remove);
    if (!surplus.isEmpty()) {
      String names = surplus.stream().sorted().limit(NAMES_SHOWN).collect(Collectors.joining(", "));
      found.add(what + ": " + names + (surplus.size() > NAMES_SHOWN ? " (" + surplus.size() + " in all)" : ""));
    }
  }

  /** The request id leads to the query in the broker's query log. */
  private void log(String table, long requestId, List<String> found) {
    if (System.nanoTime() - nextLogNs >= 0) {
      nextLogNs = System.nanoTime() + LOG_INTERVAL_NS;
      LOGGER.warn("shunt differs from Pinot on {} for requestId={}: {}", table, requestId, String.join("; ", found));
    }
  }
}
