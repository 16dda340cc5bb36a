package shunt.oracle;

import io.shunt.pinot.Rig;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.helix.zookeeper.datamodel.ZNRecord;
import org.apache.helix.zookeeper.datamodel.serializer.ZNRecordSerializer;
import org.apache.pinot.broker.routing.manager.BrokerRoutingManager;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.core.routing.RoutingTable;
import org.apache.pinot.spi.utils.builder.TableNameBuilder;
import org.apache.pinot.sql.parsers.CalciteSqlCompiler;
import org.apache.zookeeper.client.FourLetterWordMain;

/**
 * A cluster with the plug-in and the servers a, b and c, in pools 0, 1 and 2. Segment "d12" holds day 12 of the column
 * d, and partition 12 % 4 of the column k. JSON is written with ' for ".
 */
final class SmallCluster implements AutoCloseable {
  static final String OFFLINE = "t_OFFLINE";
  static final String REALTIME = "t_REALTIME";
  static final String PRUNERS = "'segmentPrunerTypes':['time','partition']";
  static final List<String> SERVERS = List.of("Server_a_1", "Server_b_1", "Server_c_1");

  final Cluster cluster;
  final Rig rig;
  final BrokerRoutingManager manager;
  private final int zkPort;

  SmallCluster(String zkAddress, String name, Map<String, Object> settings) throws Exception {
    cluster = new Cluster(zkAddress, name);
    zkPort = Integer.parseInt(zkAddress.substring(zkAddress.indexOf(':') + 1));
    for (int pool = 0; pool < SERVERS.size(); pool++) {
      ZNRecord server = new ZNRecord(SERVERS.get(pool));
      server.setMapField("pool", Map.of("tag", Integer.toString(pool)));
      put("CONFIGS/PARTICIPANT/", server);
    }
    rig = new Rig(zkAddress, name, settings, System::currentTimeMillis);
    manager = rig.manager;
  }

  void put(String folder, ZNRecord record) throws Exception {
    cluster.put(folder + record.getId(), new ZNRecordSerializer().serialize(record));
  }

  static ZNRecord record(String id, Map<String, String> fields) {
    ZNRecord record = new ZNRecord(id);
    fields.forEach((key, value) -> record.setSimpleField(key, value.replace('\'', '"')));
    return record;
  }

  void putSchema(String name, String timeFormat) throws Exception {
    String json = "{'schemaName':'%s','dimensionFieldSpecs':[{'name':'k','dataType':'LONG'}],"
        + "'dateTimeFieldSpecs':[{'name':'d','dataType':'INT','format':'%s','granularity':'1:DAYS'}]}";
    put("PROPERTYSTORE/SCHEMAS/", record(name, Map.of("schemaJSON", json.formatted(name, timeFormat))));
  }

  static String partitionedBy(String function) {
    return "{'segmentPartitionConfig':{'columnPartitionMap':{'k':{'numPartitions':4," + function + "}}}}";
  }

  /** The given simple fields replace the usual ones. */
  void putConfig(String table, Map<String, String> changes) throws Exception {
    Map<String, String> fields = new HashMap<>(Map.of("tableName", table, "tenants", "{}", "metadata", "{}"));
    fields.put("tableType", TableNameBuilder.getTableTypeFromTableName(table).name());
    fields.put("segmentsConfig", "{'timeColumnName':'d'}");
    fields.put("routing", "{" + PRUNERS + "}");
    fields.put("tableIndexConfig", partitionedBy("'functionName':'modulo'"));
    fields.putAll(changes);
    put("PROPERTYSTORE/CONFIGS/TABLE/", record(table, fields));
  }

  void putMetadata(String table, String segment, int day) throws Exception {
    String partitions = "{'columnPartitionMap':{'k':{'functionName':'Modulo','numPartitions':4,'partitions':[%d]}}}";
    put("PROPERTYSTORE/SEGMENTS/" + table + "/",
        record(segment,
            Map.of("segment.start.time", "" + day, "segment.end.time", "" + day, "segment.time.unit", "DAYS",
                "segment.partition.metadata", partitions.formatted(day % 4))));
  }

  /** Puts the segments of those days on those servers. */
  void putAssignment(String folder, String table, int firstDay, int lastDay, List<String> servers) throws Exception {
    ZNRecord record = new ZNRecord(table);
    for (int day = firstDay; day <= lastDay; day++) {
      Map<String, String> states = new HashMap<>();
      servers.forEach(server -> states.put(server, "ONLINE"));
      record.setMapField("d" + day, states);
    }
    put(folder, record);
  }

  void putSegments(String table, int firstDay, int lastDay) throws Exception {
    for (int day = firstDay; day <= lastDay; day++) {
      putMetadata(table, "d" + day, day);
    }
    putAssignment("IDEALSTATES/", table, firstDay, lastDay, SERVERS);
    putAssignment("EXTERNALVIEW/", table, firstDay, lastDay, SERVERS);
  }

  /** Writes a table, and does not tell the broker. */
  void putTable(String table, int firstDay, int lastDay) throws Exception {
    putSchema(TableNameBuilder.extractRawTableName(table), "1:DAYS:EPOCH");
    putConfig(table, Map.of());
    putSegments(table, firstDay, lastDay);
  }

  /** The hybrid table t, with days 10 to 12 offline and 11 to 14 realtime. Its boundary is day 11. */
  void addHybridTable() throws Exception {
    putTable(OFFLINE, 10, 12);
    putTable(REALTIME, 11, 14);
    build(OFFLINE);
    build(REALTIME);
  }

  void build(String table) throws InterruptedException {
    Thread.sleep(2); // as in Broker.build()
    manager.buildRouting(table);
  }

  void move(String table, int firstDay, int lastDay) throws Exception {
    putSegments(table, firstDay, lastDay);
    manager.processClusterChange(ChangeType.EXTERNAL_VIEW);
  }

  /** How many requests ZooKeeper has had, from all its clients. */
  long zooKeeperRequests() throws Exception {
    String report = FourLetterWordMain.send4LetterWord("127.0.0.1", zkPort, "srvr");
    return Long.parseLong(report.replaceFirst("(?s).*Received: (\\d+).*", "$1"));
  }

  static BrokerRequest query(String sql) {
    return CalciteSqlCompiler.compileToBrokerRequest(sql);
  }

  RoutingTable route(String sql, long requestId) {
    return manager.getRoutingTable(query(sql), requestId);
  }

  /** The required segments, sorted, as in "d10 d11". */
  static String segments(RoutingTable routed) {
    List<String> names = new ArrayList<>();
    routed.getServerInstanceToSegmentsMap().values().forEach(to -> names.addAll(to.getSegments()));
    names.sort(null);
    return String.join(" ", names);
  }

  /** The servers, sorted, as in "ac". */
  static String servers(RoutingTable routed) {
    List<String> names = new ArrayList<>();
    routed.getServerInstanceToSegmentsMap().keySet().forEach(server -> names.add(server.getHostname()));
    names.sort(null);
    return String.join("", names);
  }

  @Override
  public void close() throws InterruptedException {
    rig.close();
    cluster.close();
  }
}
