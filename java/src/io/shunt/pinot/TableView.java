package io.shunt.pinot;

import io.shunt.pinot.TableState.Number;
import io.shunt.pinot.TableState.Text;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.pinot.broker.routing.adaptiveserverselector.AdaptiveServerSelector;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.core.routing.RoutingTable;
import org.apache.pinot.core.routing.SegmentsToQuery;
import org.apache.pinot.core.routing.timeboundary.TimeBoundaryInfo;
import org.apache.pinot.core.transport.ServerInstance;

/** One table with routing. Views share it while it does not change; the methods take any retained view that has it. */
final class TableView {
  final long handle;
  final TableProfile profile;
  final TableState state;
  final Names names;
  final TimeBoundaryInfo boundary;
  final PartitionInfos partitions;

  private volatile Set<String> servingInstances;
  /** The routes that the native table shares between queries, by their ids. Its limit bounds these too. */
  private final Map<Integer, Routed> shared = new ConcurrentHashMap<>();

  /** What {@link Native#routeLists} gave. In a shared route, all lists but the first have been turned into names. */
  private static final class Routed {
    final int[][] lists;
    final String[][] spelled;

    Routed(int[][] lists, String[][] spelled) {
      this.lists = lists;
      this.spelled = spelled;
    }
  }

  private TableView(long handle, TableProfile profile, TableState state, TableView earlier) {
    this.handle = handle;
    this.profile = profile;
    this.state = state;
    names = earlier != null ? earlier.names.update(handle, earlier.handle) : Names.NONE.update(handle, 0);
    partitions = earlier != null ? earlier.partitions : new PartitionInfos();
    if (state.get(Text.TIME_VALUE) != null) {
      boundary = new TimeBoundaryInfo(state.get(Text.TIME_COLUMN), state.get(Text.TIME_VALUE));
    } else {
      // A schema that Pinot cannot use either leaves the boundary as it was. With none, offline rows would vanish.
      boundary = state.get(Text.TIME_FAULT) != null && earlier != null ? earlier.boundary : null;
    }
  }

  /** Null unless the native table exists and has routing. */
  static TableView of(long handle, TableProfile profile, TableView earlier) {
    if (earlier != null && earlier.handle == handle && earlier.profile == profile) {
      return earlier;
    }
    TableState state = handle != 0 ? new TableState(handle) : null;
    return state != null && state.is(Number.ROUTED) ? new TableView(handle, profile, state, earlier) : null;
  }

  /** The selector is null unless adaptive selection is on. */
  RoutingTable route(View view, BrokerRequest query, long requestId, AdaptiveServerSelector selector) {
    Request request = Request.toRoute(query, requestId, profile, selector, view);
    Routed routed = view.router.withRoute(route -> {
      int sharedId = Native.route(route, view.snapshot, handle, request.bytes(), request.size());
      Routed known = sharedId != 0 ? shared.get(sharedId) : new Routed(Native.routeLists(route), null);
      return known != null ? known : shared.computeIfAbsent(sharedId, id -> spellOut(Native.routeLists(route)));
    });
    int[] head = routed.lists[0];
    Map<ServerInstance, SegmentsToQuery> servers = new HashMap<>(2 * head.length);
    for (int i = 1; i < head.length; i++) {
      servers.put(view.servers[head[i]], new SegmentsToQuery(list(routed, 2 * i), list(routed, 2 * i + 1)));
    }
    return new RoutingTable(servers, list(routed, 1), head[0]);
  }

  private Routed spellOut(int[][] lists) {
    String[][] spelled = new String[lists.length][];
    for (int i = 1; i < lists.length; i++) {
      spelled[i] = names.spellOut(lists[i]);
      lists[i] = null;
    }
    return new Routed(lists, spelled);
  }

  private List<String> list(Routed routed, int index) {
    return routed.spelled != null ? Names.list(routed.spelled[index]) : names.list(routed.lists[index]);
  }

  List<String> prune(View view, BrokerRequest query, String sampler) {
    Request request = Request.toPrune(query, sampler, profile);
    return names.list(
        view.router.withRoute(route -> Native.prune(route, view.snapshot, handle, request.bytes(), request.size()))[0]);
  }

  Set<String> servingInstances(View view) {
    Set<String> serving = servingInstances;
    if (serving == null) {
      serving = new HashSet<>();
      for (int id = 1; id < view.serverNames.length; id++) {
        if (Native.segmentsOn(handle, id) > 0) {
          serving.add(view.serverNames[id]);
        }
      }
      servingInstances = serving;
    }
    return serving;
  }
}
