package io.shunt.pinot;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.commons.lang3.tuple.Pair;
import org.apache.pinot.broker.routing.adaptiveserverselector.AdaptiveServerSelector;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.common.utils.config.QueryOptionsUtils;

/** A shunt_route_request, packed into one array so that it crosses JNI in one copy. jni/route.c unpacks it. */
final class Request {
  // Where the members of the head lie.
  private static final int REQUEST_ID = 0;
  private static final int FIXED_REPLICA = 8;
  private static final int REPLICA_GROUPS = 12;
  private static final int SAMPLER = 16;
  private static final int POOLS = 20;
  private static final int SCORES = 24;
  private static final int NODES = 28;
  private static final int POOL_COUNT = 32;
  private static final int SCORE_COUNT = 36;
  private static final int NODE_COUNT = 40;
  private static final int HEAD_BYTES = 48;
  private static final int NODE_BYTES = 24;

  private ByteBuffer buffer = ByteBuffer.allocate(512).order(ByteOrder.nativeOrder());
  private int size = HEAD_BYTES;

  private Request(BrokerRequest query, String sampler, TableProfile table) {
    if (sampler != null) {
      int at = add(Native.encode(sampler.trim().toLowerCase(Locale.ROOT)));
      buffer.putInt(SAMPLER, at);
    }
    if (query.isSetPinotQuery()) {
      addFilter(new Filter(query.getPinotQuery().getFilterExpression(), table.prunedColumns).nodes);
    }
  }

  static Request toPrune(BrokerRequest query, String sampler, TableProfile table) {
    return new Request(query, sampler, table);
  }

  /** Pinot's own code reads the query options, and throws for a bad one. */
  static Request toRoute(BrokerRequest query, long id, TableProfile table, AdaptiveServerSelector selector, View view) {
    Map<String, String> options = optionsOf(query);
    Request request = new Request(query, QueryOptionsUtils.getTableSampler(options), table);
    Boolean fixed = QueryOptionsUtils.isUseFixedReplica(options);
    Integer groups = table.usesReplicaGroups ? QueryOptionsUtils.getNumReplicaGroupsToQuery(options) : null;
    List<Integer> pools = QueryOptionsUtils.getOrderedPreferredPools(options);
    request.buffer.putLong(REQUEST_ID, id);
    if (fixed != null) {
      request.buffer.putInt(FIXED_REPLICA, fixed ? 1 : -1);
    }
    if (groups != null) {
      request.buffer.putInt(REPLICA_GROUPS, groups);
    }
    if (selector != null) {
      request.addPools(pools);
      request.addScores(selector, view);
    }
    return request;
  }

  static Map<String, String> optionsOf(BrokerRequest query) {
    boolean given = query.isSetPinotQuery() && query.getPinotQuery().isSetQueryOptions();
    return given ? query.getPinotQuery().getQueryOptions() : Map.of();
  }

  byte[] bytes() {
    return buffer.array();
  }

  int size() {
    return size;
  }

  private void addFilter(List<Filter.Node> nodes) {
    int at = reserve(Math.multiplyExact(nodes.size(), NODE_BYTES));
    buffer.putInt(NODES, at).putInt(NODE_COUNT, nodes.size());
    for (Filter.Node node : nodes) {
      long value = node.text != null ? add(node.text) : node.number;
      buffer.putInt(at, node.kind.ordinal()).putInt(at + 4, node.children).putLong(at + 8, value);
      buffer.putLong(at + 16, node.text != null ? node.text.length : 0);
      at += NODE_BYTES;
    }
  }

  private void addPools(List<Integer> pools) {
    int at = reserve(pools.size() * Integer.BYTES);
    buffer.putInt(POOLS, at).putInt(POOL_COUNT, pools.size());
    for (int i = 0; i < pools.size(); i++) {
      buffer.putInt(at + i * Integer.BYTES, pools.get(i));
    }
  }

  private void addScores(AdaptiveServerSelector selector, View view) {
    int at = reserve(view.servers.length * Double.BYTES);
    buffer.putInt(SCORES, at).putInt(SCORE_COUNT, view.servers.length);
    for (int id = 0; id < view.servers.length; id++) {
      buffer.putDouble(at + id * Double.BYTES, -1);
    }
    for (Pair<String, Double> score : selector.fetchAllServerRankingsWithScores()) {
      Integer id = view.serverIds.get(score.getLeft());
      if (id != null) {
        buffer.putDouble(at + id * Double.BYTES, score.getRight());
      }
    }
  }

  private int add(byte[] bytes) {
    int at = reserve(bytes.length);
    System.arraycopy(bytes, 0, buffer.array(), at, bytes.length);
    return at;
  }

  /** Returns the offset of that many zeros, aligned for any type. It may replace the buffer. */
  private int reserve(int bytes) {
    int at = size;
    size = Math.addExact(at, Math.addExact(bytes, 7) & ~7);
    if (size > buffer.capacity()) {
      buffer = ByteBuffer.wrap(Arrays.copyOf(buffer.array(), Math.max(size, 2 * buffer.capacity())))
                   .order(ByteOrder.nativeOrder());
    }
    return at;
  }
}
