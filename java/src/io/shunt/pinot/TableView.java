package io.shunt.pinot;

import io.shunt.pinot.TableState.Number;
import io.shunt.pinot.TableState.Text;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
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
    int[][] lists =
        view.router.route(view.snapshot, handle, Request.toRoute(query, requestId, profile, selector, view));
    int[] head = lists[0];
    Map<ServerInstance, SegmentsToQuery> servers = new HashMap<>(2 * head.length);
    for (int i = 1; i < head.length; i++) {
      servers.put(view.servers[head[i]], new SegmentsToQuery(names.list(lists[2 * i]), names.list(lists[2 * i + 1])));
    }
    return new RoutingTable(servers, names.list(lists[1]), head[0]);
  }

  List<String> prune(View view, BrokerRequest query, String sampler) {
    return names.list(view.router.route(view.snapshot, handle, Request.toPrune(query, sampler, profile))[0]);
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
