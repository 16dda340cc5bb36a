package io.shunt.pinot;

import io.shunt.pinot.Pins.Question;
import io.shunt.pinot.TableState.Number;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.pinot.broker.routing.adaptiveserverselector.AdaptiveServerSelector;
import org.apache.pinot.broker.routing.adaptiveserverselector.AdaptiveServerSelectorFactory;
import org.apache.pinot.broker.routing.manager.BrokerRoutingManager;
import org.apache.pinot.common.metrics.BrokerMetrics;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.core.routing.RoutingTable;
import org.apache.pinot.core.routing.TablePartitionInfo;
import org.apache.pinot.core.routing.TablePartitionReplicatedServersInfo;
import org.apache.pinot.core.routing.timeboundary.TimeBoundaryInfo;
import org.apache.pinot.core.transport.server.routing.stats.ServerRoutingStatsManager;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.metrics.PinotMeter;

/**
 * Routes with shunt. The superclass is Pinot's own manager: it keeps the map of enabled servers, and routes the tables
 * that shunt cannot. Its overloads that find the table or sampler in the request call the methods here.
 */
final class ShuntRoutingManager extends BrokerRoutingManager {
  final Follower follower;
  private final AdaptiveServerSelector selector;
  private final Metrics metrics;
  private final PinotMeter routes;

  ShuntRoutingManager(BrokerMetrics brokerMetrics, ServerRoutingStatsManager stats, PinotConfiguration config,
      Spectator spectator, LongSupplier clockMs) {
    super(brokerMetrics, stats, config);
    init(spectator);
    selector = AdaptiveServerSelectorFactory.getAdaptiveServerSelector(stats, config);
    metrics = new Metrics(brokerMetrics, config, true);
    routes = metrics.meter("shuntRoutes");
    follower = new Follower(spectator, config, metrics, new OwnManager(), clockMs);
    spectator.parseAssignmentsOnlyOf(follower.ownership.leftToPinot()::contains);
  }

  private final class OwnManager implements TableOwnership.Fallback {
    @Override
    public void build(String table) {
      ShuntRoutingManager.super.buildRouting(table);
      // It skips a build that starts in the same millisecond as the last, even if that one failed.
      if (!ShuntRoutingManager.super.routingExists(table)) {
        throw new IllegalStateException("Pinot's own manager did not build " + table);
      }
    }

    @Override
    public void remove(String table) {
      ShuntRoutingManager.super.removeRouting(table);
    }

    @Override
    public void buildLogical(String name) {
      ShuntRoutingManager.super.buildRoutingForLogicalTable(name);
    }
  }

  // Changes

  @Override
  public void processClusterChange(ChangeType change) {
    try {
      follower.process(change);
    } finally {
      super.processClusterChange(change);
    }
  }

  @Override
  public void excludeServerFromRouting(String server) {
    super.excludeServerFromRouting(server);
    follower.exclude(server, true);
  }

  @Override
  public void includeServerToRouting(String server) {
    super.includeServerToRouting(server);
    follower.exclude(server, false);
  }

  @Override
  public void buildRouting(String table) {
    follower.build(table);
  }

  @Override
  public void removeRouting(String table) {
    follower.remove(table);
  }

  @Override
  public void refreshSegment(String table, String segment) {
    follower.refresh(table, List.of(segment));
    if (super.routingExists(table)) {
      super.refreshSegment(table, segment);
    }
  }

  @Override
  public void buildRoutingForLogicalTable(String name) {
    follower.buildLogical(name);
  }

  @Override
  public void removeRoutingForLogicalTable(String name) {
    follower.removeLogical(name);
  }

  @Override
  public void stop() {
    follower.stop();
    super.stop();
  }

  // Questions

  @Override
  public boolean routingExists(String table) {
    follower.pins.beginQuery();
    return routes(table) || super.routingExists(table) || routes(table);
  }

  @Override
  public boolean isTableDisabled(String table) {
    TableView found = follower.publisher.peek(table);
    return found != null ? found.state.is(Number.DISABLED) : super.isTableDisabled(table);
  }

  @Override
  public Long getQueryTimeoutMs(String table) {
    TableView found = follower.publisher.peek(table);
    if (found == null) {
      return super.getQueryTimeoutMs(table);
    }
    return found.state.is(Number.QUERY_TIMEOUT_MS) ? Long.valueOf(found.state.get(Number.QUERY_TIMEOUT_MS)) : null;
  }

  @Override
  public TimeBoundaryInfo getTimeBoundaryInfo(String table) {
    return ask(table, pinned(Question.BOUNDARY, table, 0),
        (view, found) -> found.boundary, () -> super.getTimeBoundaryInfo(table));
  }

  @Override
  public RoutingTable getRoutingTable(BrokerRequest query, String table, long requestId) {
    return ask(table, pinned(Question.ROUTE, table, requestId),
        (view, found) -> route(view, found, query, requestId), () -> super.getRoutingTable(query, table, requestId));
  }

  private RoutingTable route(View view, TableView table, BrokerRequest query, long requestId) {
    RoutingTable routed = table.route(view, query, requestId, selector);
    routes.mark();
    metrics.countPools(query, routed);
    return routed;
  }

  @Override
  public List<String> getSegments(BrokerRequest query, String sampler) {
    String table = query.getQuerySource().getTableName();
    return ask(table, pinned(Question.SEGMENTS, table, 0),
        (view, found) -> found.prune(view, query, sampler), () -> super.getSegments(query, sampler));
  }

  @Override
  public TablePartitionInfo getTablePartitionInfo(String table) {
    return ask(table, pinned(Question.PARTITIONS, table, 0),
        (view, found) -> found.partitions.plain(view, found), () -> super.getTablePartitionInfo(table));
  }

  @Override
  public TablePartitionReplicatedServersInfo getTablePartitionReplicatedServersInfo(String table) {
    return ask(table, pinned(Question.PARTITIONS, table, 0),
        (view, found)
            -> found.partitions.replicated(view, found),
        () -> super.getTablePartitionReplicatedServersInfo(table));
  }

  @Override
  public Set<String> getServingInstances(String table) {
    return ask(table, follower.publisher::acquire,
        (view, found) -> found.servingInstances(view), () -> super.getServingInstances(table));
  }

  private boolean routes(String table) {
    return follower.publisher.peek(table) != null;
  }

  private Supplier<View> pinned(Question question, String table, long requestId) {
    return () -> follower.pins.acquire(question, table, requestId);
  }

  /** Asks the table's owner. The table may change hands meanwhile, but one of the two has it at every moment. */
  private <T> T ask(String table, Supplier<View> views, BiFunction<View, TableView, T> shunt, Supplier<T> pinot) {
    while (true) {
      View view = routes(table) ? views.get() : null;
      try {
        if (view != null && view.tables.containsKey(table)) {
          return shunt.apply(view, view.tables.get(table));
        }
      } finally {
        if (view != null) {
          view.release();
        }
      }
      T answer = pinot.get();
      if (answer != null || !routes(table)) {
        return answer;
      }
    }
  }
}
