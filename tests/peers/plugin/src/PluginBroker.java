package shunt.oracle;

import io.shunt.pinot.Rig;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.pinot.broker.routing.manager.BrokerRoutingManager;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.core.routing.RoutingTable;
import org.apache.pinot.core.routing.TablePartitionInfo;
import org.apache.pinot.core.routing.TablePartitionReplicatedServersInfo;
import org.apache.pinot.core.routing.timeboundary.TimeBoundaryInfo;

/** Pinot's request handler on top of the plug-in. A stock manager hears of the same changes, to compare with. */
final class PluginBroker extends Broker {
  final Rig rig;
  private final Broker stock;

  PluginBroker(Cluster cluster, Rig rig) {
    super(cluster);
    this.rig = rig;
    stock = new Broker(cluster);
  }

  private void tellBoth(Consumer<BrokerRoutingManager> change) {
    try {
      change.accept(stock);
    } catch (RuntimeException e) {
      System.err.println("the stock manager: " + e);
    }
    change.accept(rig.manager);
  }

  @Override
  public void processClusterChange(ChangeType type) {
    tellBoth(manager -> manager.processClusterChange(type));
  }

  @Override
  public void excludeServerFromRouting(String server) {
    tellBoth(manager -> manager.excludeServerFromRouting(server));
  }

  @Override
  public void buildRouting(String table) {
    tellBoth(manager -> manager.buildRouting(table));
  }

  @Override
  public void removeRouting(String table) {
    tellBoth(manager -> manager.removeRouting(table));
  }

  @Override
  public void refreshSegment(String table, String segment) {
    tellBoth(manager -> manager.refreshSegment(table, segment));
  }

  @Override
  public void buildRoutingForLogicalTable(String name) {
    tellBoth(manager -> manager.buildRoutingForLogicalTable(name));
  }

  @Override
  public void stop() {
    stock.stop();
    rig.close();
    super.stop();
  }

  @Override
  SelectorView selector(String table, String sampler) {
    return stock.selector(table, sampler);
  }

  @Override
  RoutingTable pick(BrokerRequest request, String table, long id) {
    return rig.manager.getRoutingTable(request, table, id);
  }

  @Override
  public boolean routingExists(String table) {
    return rig.manager.routingExists(table);
  }

  @Override
  public boolean isTableDisabled(String table) {
    return rig.manager.isTableDisabled(table);
  }

  @Override
  public TimeBoundaryInfo getTimeBoundaryInfo(String table) {
    return rig.manager.getTimeBoundaryInfo(table);
  }

  @Override
  public Set<String> getServingInstances(String table) {
    return rig.manager.getServingInstances(table);
  }

  @Override
  public TablePartitionReplicatedServersInfo getTablePartitionReplicatedServersInfo(String table) {
    return rig.manager.getTablePartitionReplicatedServersInfo(table);
  }

  /** Of the methods that only the multi-stage engine calls, those in which the plug-in differs for this request. */
  List<String> unlikeStock(Routed routed) {
    BrokerRequest request = routed.request().deepCopy();
    request.getQuerySource().setTableName(routed.table());
    List<String> methods = new ArrayList<>();
    if (!Objects.equals(sorted(stock.getSegments(request)), sorted(rig.manager.getSegments(request)))) {
      methods.add("getSegments");
    }
    if (!Objects.equals(stock.getServingInstances(routed.table()), getServingInstances(routed.table()))) {
      methods.add("getServingInstances");
    }
    if (!describePartitions(stock, routed.table()).equals(describePartitions(rig.manager, routed.table()))) {
      methods.add("getTablePartitionInfo");
    }
    if (!stock.getEnabledServerInstanceMap().equals(rig.manager.getEnabledServerInstanceMap())) {
      methods.add("getEnabledServerInstanceMap");
    }
    return methods;
  }

  private static List<Object> describePartitions(BrokerRoutingManager manager, String table) {
    TablePartitionInfo info = manager.getTablePartitionInfo(table);
    TablePartitionReplicatedServersInfo other = manager.getTablePartitionReplicatedServersInfo(table);
    if (info == null || other == null) {
      return List.of(info == null, other == null);
    }
    return List.of(info.getTableNameWithType(), info.getPartitionColumn(), info.getPartitionFunctionName(),
        info.getNumPartitions(), info.getSegmentsByPartition().stream().map(PluginBroker::sorted).toList(),
        sorted(info.getSegmentsWithInvalidPartition()), other.getTableNameWithType(), other.getPartitionColumn(),
        other.getPartitionFunctionName(), other.getNumPartitions());
  }

  private static List<String> sorted(Collection<String> names) {
    return names == null ? null : names.stream().sorted().toList();
  }
}
