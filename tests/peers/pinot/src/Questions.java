package shunt.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.helix.HelixDataAccessor;
import org.apache.helix.model.IdealState;
import org.apache.pinot.broker.routing.adaptiveserverselector.ServerSelectionContext;
import org.apache.pinot.broker.routing.instanceselector.BalancedInstanceSelector;
import org.apache.pinot.broker.routing.instanceselector.ReplicaGroupInstanceSelector;
import org.apache.pinot.broker.routing.instanceselector.SegmentInstanceCandidate;
import org.apache.pinot.common.utils.config.QueryOptionsUtils;
import org.apache.pinot.core.routing.SegmentsToQuery;
import org.apache.pinot.core.routing.TablePartitionReplicatedServersInfo;
import org.apache.pinot.core.routing.timeboundary.TimeBoundaryInfo;
import org.apache.pinot.spi.utils.JsonUtils;
import org.apache.pinot.spi.utils.builder.TableNameBuilder;

/** Puts a history's three questions to a broker. */
class Questions {
  /** What Pinot answered, and the line for expected.jsonl, which leaves open what another router may vary. */
  record Answer(ObjectNode given, ObjectNode allowed) {
    Answer(ObjectNode exact) {
      this(exact, exact);
    }
  }

  final Cluster cluster;
  final Broker broker;

  Questions(Cluster cluster, Broker broker) {
    this.cluster = cluster;
    this.broker = broker;
  }

  Answer answer(JsonNode line) {
    try {
      if (line.has("route")) {
        return route(line.get("route").asText(), line.path("requestId").asLong());
      }
      return line.has("status") ? status(line.get("status").asText()) : partitions(line.get("partitions").asText());
    } catch (Exception e) {
      return new Answer(object().put("error", String.valueOf(e.getMessage()).lines().findFirst().orElse("failed")));
    }
  }

  Answer route(String sql, long requestId) throws Exception {
    ObjectNode given = object();
    ObjectNode allowed = object();
    for (Broker.Routed routed : broker.route(sql, requestId)) {
      ObjectNode rest = object();
      rest.set("unavailableSegments", sorted(routed.result().getUnavailableSegments()));
      rest.put("numPrunedSegments", routed.result().getNumPrunedSegments());
      ObjectNode picks = picks(routed);
      ObjectNode choices = choices(routed, requestId);
      given.set(routed.table(), picks.setAll(rest));
      allowed.set(routed.table(), choices == null ? picks : choices.setAll(rest));
    }
    return new Answer(object().set("tables", given), object().set("tables", allowed));
  }

  static ObjectNode picks(Broker.Routed routed) {
    Map<String, SegmentsToQuery> byName = new TreeMap<>();
    routed.result().getServerInstanceToSegmentsMap().forEach((server, to) -> byName.put(server.getInstanceId(), to));
    ObjectNode servers = object();
    byName.forEach((server, to) -> servers.putObject(server)
        .<ObjectNode>set("segments", sorted(to.getSegments()))
        .set("optionalSegments", sorted(to.getOptionalSegments())));
    return object().set("servers", servers);
  }

  /** Every server that some visiting order could give each segment, or null if the order changes nothing. */
  private ObjectNode choices(Broker.Routed routed, long requestId) {
    Map<String, String> options = routed.request().getPinotQuery().getQueryOptions();
    SelectorView view = broker.selector(routed.table(), QueryOptionsUtils.getTableSampler(options));
    List<String> segments = broker.afterPruning(routed);
    segments.removeIf(segment -> view.candidates(segment).isEmpty());
    if (segments.isEmpty()) {
      return null;
    }
    boolean fixed = new ServerSelectionContext(options, view.config()).isUseFixedReplica();
    boolean balanced = view.selector instanceof BalancedInstanceSelector;
    int width = balanced && !fixed ? Integer.MAX_VALUE : 1;
    if (view.selector instanceof ReplicaGroupInstanceSelector) {
      Integer groups = QueryOptionsUtils.getNumReplicaGroupsToQuery(options);
      width = groups == null ? 1 : groups;
    }
    long first = fixed ? view.fixedReplicaHash() : requestId % 1_000_000_000;

    segments.sort(null);
    Map<ObjectNode, List<String>> byServers = new LinkedHashMap<>();
    int fewest = Integer.MAX_VALUE;
    int most = 0;
    for (String segment : segments) {
      List<SegmentInstanceCandidate> candidates = view.candidates(segment);
      int reach = Math.min(width, candidates.size());
      List<String> required = new ArrayList<>();
      List<String> optional = new ArrayList<>();
      for (int offset = 0; offset < reach; offset++) {
        SegmentInstanceCandidate candidate = candidates.get((int) ((first + offset) % candidates.size()));
        (candidate.isOnline() ? required : optional).add(candidate.getInstance());
      }
      ObjectNode servers = object().set("requiredOn", sorted(required));
      if (!optional.isEmpty()) {
        servers.set("optionalOn", sorted(optional));
      }
      byServers.computeIfAbsent(servers, key -> new ArrayList<>()).add(segment);
      fewest = Math.min(fewest, reach);
      most = Math.max(most, reach);
    }
    if (most == 1) {
      return null;
    }
    ObjectNode result = object();
    ArrayNode choices = result.putArray("choices");
    byServers.forEach((on, names) -> choices.addObject().<ObjectNode>set("segments", sorted(names)).setAll(on));
    // One short candidate list narrows a replica-group query from that segment on, so its load need not be even.
    return result.put("spread", balanced || fewest == most);
  }

  Answer status(String table) {
    SelectorView view = broker.selector(table, null);
    if (view == null) {
      throw new IllegalArgumentException("no routing for " + table);
    }
    return status(table, gauges(table, view));
  }

  Answer status(String table, ObjectNode gauges) {
    ObjectNode answer = object().put("table", table);
    if (broker.isTableDisabled(table)) {
      gauges.fieldNames().forEachRemaining(answer::putNull);
    } else {
      answer.setAll(gauges);
    }
    answer.set("servingInstances", sorted(broker.getServingInstances(table)));
    TimeBoundaryInfo boundary = broker.getTimeBoundaryInfo(table);
    answer.set("timeBoundary", boundary == null ? null
        : object().put("timeColumn", boundary.getTimeColumn()).put("timeValue", boundary.getTimeValue()));

    // A router is free to show the boundary on the realtime half of a hybrid table too.
    String offline = TableNameBuilder.OFFLINE.tableNameWithType(TableNameBuilder.extractRawTableName(table));
    boolean open = !offline.equals(table) && broker.getTimeBoundaryInfo(offline) != null;
    return new Answer(answer, open ? answer.deepCopy().without("timeBoundary") : answer);
  }

  /** Release 1.5.1 has no health gauges. These are worked out as later Pinot does, from its selector's candidates. */
  private ObjectNode gauges(String table, SelectorView view) {
    HelixDataAccessor helix = cluster.spectator.getHelixDataAccessor();
    IdealState ideal = helix.getProperty(helix.keyBuilder().idealStates(table));
    TreeMap<Integer, Integer> segmentsByPercent = new TreeMap<>();
    int withoutRedundancy = 0;
    int unavailable = 0;
    for (String segment : view.oldSegments()) {
      int serving = view.candidates(segment).size();
      int expected = (int) ideal.getRecord().getMapFields().getOrDefault(segment, Map.of()).values().stream()
          .filter(state -> "ONLINE".equals(state) || "CONSUMING".equals(state)).count();
      unavailable += serving == 0 ? 1 : 0;
      if (expected >= 2) {
        segmentsByPercent.merge(100 * serving / expected, 1, Integer::sum);
        withoutRedundancy += serving <= 1 ? 1 : 0;
      }
    }
    var lowest = segmentsByPercent.isEmpty() ? Map.entry(100, 0) : segmentsByPercent.firstEntry();
    return object().put("percentOfReplicas", lowest.getKey()).put("segmentsAtMinPercentOfReplicas", lowest.getValue())
        .put("segmentsWithoutRedundancy", withoutRedundancy).put("unavailableSegments", unavailable);
  }

  private Answer partitions(String table) {
    TablePartitionReplicatedServersInfo info = broker.getTablePartitionReplicatedServersInfo(table);
    if (info == null) {
      throw new IllegalArgumentException("no partition metadata for " + table);
    }
    ObjectNode answer = object().put("table", table);
    answer.set("invalidSegments", sorted(info.getSegmentsWithInvalidPartition()));
    ObjectNode partitions = answer.putObject("partitions");
    TablePartitionReplicatedServersInfo.PartitionInfo[] entries = info.getPartitionInfoMap();
    for (int id = 0; id < entries.length; id++) {
      if (entries[id] != null) {
        partitions.putObject(Integer.toString(id))
            .<ObjectNode>set("segments", sorted(entries[id]._segments))
            .set("fullyReplicatedServers", sorted(entries[id]._fullyReplicatedServers));
      }
    }
    return new Answer(answer);
  }

  static ObjectNode object() {
    return JsonUtils.newObjectNode();
  }

  static ArrayNode sorted(Collection<String> names) {
    ArrayNode array = JsonUtils.newArrayNode();
    names.stream().sorted().forEach(array::add);
    return array;
  }
}
