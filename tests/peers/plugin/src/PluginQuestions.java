package shunt.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.List;

/** Puts a history's questions to the plug-in. Each table of a route also says who routed it. */
final class PluginQuestions extends Questions {
  private static final List<String> GAUGES = List.of(
      "percentOfReplicas", "segmentsAtMinPercentOfReplicas", "segmentsWithoutRedundancy", "unavailableSegments");

  private final PluginBroker plugin;

  PluginQuestions(Cluster cluster, PluginBroker plugin) {
    super(cluster, plugin);
    this.plugin = plugin;
  }

  @Override
  Answer answer(JsonNode line) {
    plugin.rig.tick();
    plugin.rig.dropPins(); // A history's time passes at once.
    return super.answer(line);
  }

  @Override
  Answer route(String sql, long requestId) throws Exception {
    ObjectNode tables = object();
    for (Broker.Routed routed : broker.route(sql, requestId)) {
      ObjectNode table = picks(routed).put("numPrunedSegments", routed.result().getNumPrunedSegments());
      table.set("unavailableSegments", sorted(routed.result().getUnavailableSegments()));
      table.set("unlikeStock", sorted(plugin.unlikeStock(routed)));
      tables.set(routed.table(), table.put("byShunt", plugin.rig.shuntRoutes(routed.table())));
    }
    return new Answer(object().set("tables", tables));
  }

  @Override
  Answer status(String table) {
    if (!broker.routingExists(table)) {
      throw new IllegalArgumentException("no routing for " + table);
    }
    ObjectNode gauges = object();
    GAUGES.forEach(gauge -> gauges.put(gauge, MeteredBroker.metric(gauge + "." + table)));
    Answer answer = status(table, gauges);
    answer.given().setAll(gauges); // Those of a disabled table must really be gone.
    return answer;
  }
}
