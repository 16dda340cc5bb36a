package io.shunt.pinot;

import io.shunt.pinot.TableState.Number;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.pinot.common.metrics.BrokerGauge;
import org.apache.pinot.common.metrics.BrokerMeter;
import org.apache.pinot.common.metrics.BrokerMetrics;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.core.routing.RoutingTable;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.metrics.PinotMeter;
import org.apache.pinot.spi.metrics.PinotMetricUtils;
import org.apache.pinot.spi.utils.CommonConstants.Broker;
import org.apache.pinot.spi.utils.builder.TableNameBuilder;

/** Writes to the broker's own registry: shunt's metrics, and those that Pinot's routing would have written. */
final class Metrics {
  private static final Map<String, Number> HEALTH_GAUGES =
      Map.ofEntries(Map.entry("percentOfReplicas", Number.PERCENT_OF_REPLICAS),
          Map.entry("segmentsAtMinPercentOfReplicas", Number.SEGMENTS_AT_MIN_PERCENT),
          Map.entry("segmentsWithoutRedundancy", Number.SEGMENTS_WITHOUT_REDUNDANCY),
          Map.entry("unavailableSegments", Number.UNAVAILABLE_SEGMENTS));

  private final BrokerMetrics broker;
  private final String prefix;
  private final boolean inCharge;
  private final boolean showsAllTables;
  private final Set<String> shownTables = new HashSet<>();

  /** Unless shunt is in charge, Pinot's routing writes its own. */
  Metrics(BrokerMetrics broker, PinotConfiguration config, boolean inCharge) {
    this.broker = broker;
    this.inCharge = inCharge;
    prefix = config.getProperty(Broker.CONFIG_OF_METRICS_NAME_PREFIX, Broker.DEFAULT_METRICS_NAME_PREFIX);
    showsAllTables =
        config.getProperty(Broker.CONFIG_OF_ENABLE_TABLE_LEVEL_METRICS, Broker.DEFAULT_ENABLE_TABLE_LEVEL_METRICS);
    for (String table : config.getProperty(Broker.CONFIG_OF_ALLOWED_TABLES_FOR_EMITTING_METRICS, List.of())) {
      shownTables.addAll(TableNameBuilder.getTableNameVariations(table));
    }
  }

  PinotMeter meter(String name) {
    return PinotMetricUtils.makePinotMeter(broker.getMetricsRegistry(),
        PinotMetricUtils.makePinotMetricName(BrokerMetrics.class, prefix + name), "queries", TimeUnit.SECONDS);
  }

  void showFallbacks(int tables) {
    broker.setOrUpdateGauge("shuntFallbackTables", tables);
  }

  void showChanges(Map<String, TableView> before, Map<String, TableView> after) {
    before.forEach((name, table) -> {
      if (!after.containsKey(name)) {
        show(name, table, null);
      }
    });
    after.forEach((name, table) -> {
      TableView earlier = before.get(name);
      if (earlier == null || earlier.state.get(Number.VERSION) != table.state.get(Number.VERSION)) {
        show(name, earlier, table);
      }
    });
  }

  private void show(String name, TableView earlier, TableView table) {
    if (showsAllTables || shownTables.contains(name)) {
      HEALTH_GAUGES.forEach((gauge, number) -> {
        if (table != null && !table.state.is(Number.DISABLED)) {
          broker.setOrUpdateGauge(gauge + "." + name, table.state.get(number));
        } else {
          broker.removeGauge(gauge + "." + name);
        }
      });
    }
    if (!inCharge) {
      return;
    }
    if (table != null && table.boundary != null) {
      broker.setValueOfTableGauge(name, BrokerGauge.TIME_BOUNDARY_DIFFERENCE,
          table.state.get(Number.MAX_END_MS) - table.state.get(Number.TIME_VALUE_MS));
    } else if (earlier != null && earlier.boundary != null) {
      broker.removeTableGauge(name, BrokerGauge.TIME_BOUNDARY_DIFFERENCE);
    }
    if (table != null && table.state.is(Number.UNAVAILABLE_SEGMENTS)) {
      broker.addMeteredTableValue(
          name, BrokerMeter.NO_SERVING_HOST_FOR_SEGMENT, table.state.get(Number.UNAVAILABLE_SEGMENTS));
    }
  }

  void countPools(BrokerRequest query, RoutingTable routed) {
    Map<Integer, Integer> segmentsByPool = new HashMap<>();
    routed.getServerInstanceToSegmentsMap().forEach((server, to) -> {
      segmentsByPool.merge(server.getPool(), to.getSegments().size() + to.getOptionalSegments().size(), Integer::sum);
    });
    String tag = BrokerMetrics.getTagForPreferredPool(Request.optionsOf(query));
    segmentsByPool.forEach(
        (pool, segments) -> broker.addMeteredValue(BrokerMeter.POOL_SEG_QUERIES, segments, tag, pool.toString()));
  }
}
