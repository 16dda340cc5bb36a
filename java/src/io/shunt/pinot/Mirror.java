package io.shunt.pinot;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import org.apache.helix.model.InstanceConfig;
import org.apache.helix.zookeeper.datamodel.ZNRecord;
import org.apache.helix.zookeeper.datamodel.serializer.ZNRecordSerializer;
import org.apache.pinot.core.transport.ServerInstance;
import org.apache.pinot.spi.utils.InstanceTypeUtils;
import org.apache.pinot.spi.utils.builder.TableNameBuilder;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Copies znodes into the router: those of the servers, and of the tables that it is told to follow. Only a znode whose
 * version has changed is read.
 *
 * <p>Threads: the writer's. Failure: after a failed read, calling the same method again catches up.
 */
final class Mirror {
  static final String IDEAL_STATES = "IDEALSTATES/";
  static final String EXTERNAL_VIEWS = "EXTERNALVIEW/";
  private static final String INSTANCES = "CONFIGS/PARTICIPANT/";
  private static final String TABLE_CONFIGS = "PROPERTYSTORE/CONFIGS/TABLE/";
  private static final String SCHEMAS = "PROPERTYSTORE/SCHEMAS/";
  private static final String LOGICAL_TABLES = "PROPERTYSTORE/LOGICAL/TABLE/";
  private static final String SEGMENTS = "PROPERTYSTORE/SEGMENTS/";
  private static final String LINEAGES = "PROPERTYSTORE/SEGMENT_LINEAGE/";
  private static final String INSTANCE_PARTITIONS = "PROPERTYSTORE/INSTANCE_PARTITIONS/";

  /** How many reads of znodes that can have megabytes may be under way. */
  private static final int LARGE_READS = 16;

  private static final Logger LOGGER = LoggerFactory.getLogger(Mirror.class);

  private final Znodes znodes;
  private final Router router;
  private final Map<String, TableProfile> tables = new HashMap<>();
  private final Map<String, Long> versions = new HashMap<>();
  /** Tables whose lineage and instance partitions must be read before the next commit. */
  private final Set<String> incomplete = new HashSet<>();
  /** By table: segments whose metadata the router asked for in vain since its assignments were last read. */
  private final Map<String, Set<String>> missed = new HashMap<>();
  private final Map<String, String> lacks = new HashMap<>();
  private final Set<String> instancePaths = new HashSet<>();
  private final Map<String, ServerInstance> servers = new HashMap<>();

  Mirror(Znodes znodes, Router router) {
    this.znodes = znodes;
    this.router = router;
  }

  Map<String, TableProfile> tables() {
    return tables;
  }

  /** Has every server that the router may pick, with the address from the same version of its config. */
  Map<String, ServerInstance> servers() {
    return servers;
  }

  /** By table: what it needs that shunt lacks. The caller removes the entries that it has dealt with. */
  Map<String, String> lacks() {
    return lacks;
  }

  boolean hasIdealState(String table) {
    return znodes.versions(List.of(IDEAL_STATES + table))[0] != Znodes.ABSENT;
  }

  /** Starts to follow a table, or takes its new config and schema. Its assignments are not read yet. */
  void configure(TableProfile profile) {
    String table = profile.name;
    tables.putIfAbsent(table, profile);
    incomplete.add(table);
    try {
      router.put(TABLE_CONFIGS + table, profile.configBytes);
      tables.put(table, profile);
      znodes.read(List.of(schemaOf(table)), 1, (path, bytes, version) -> router.put(path, bytes));
    } catch (ShuntException e) {
      lacks.put(table, e.getMessage());
    }
  }

  void drop(String table) {
    TableProfile profile = tables.remove(table);
    if (profile == null) {
      return;
    }
    incomplete.remove(table);
    missed.remove(table);
    lacks.remove(table);
    for (String path : List.of(TABLE_CONFIGS + table, IDEAL_STATES + table, EXTERNAL_VIEWS + table, LINEAGES + table,
             instancePartitionsOf(table))) {
      versions.remove(path);
      router.put(path, null);
    }
    if (!tables.containsKey(profile.sibling)) {
      router.put(schemaOf(table), null);
    }
  }

  void readAssignments(Collection<String> names) {
    Map<String, String> owners = new LinkedHashMap<>();
    for (String table : names) {
      owners.put(IDEAL_STATES + table, table);
      owners.put(EXTERNAL_VIEWS + table, table);
    }
    readChanged(owners.keySet(), (path, bytes) -> {
      incomplete.add(owners.get(path));
      put(owners.get(path), path, bytes);
    });
    // Nothing announces late metadata, and the router takes a rewrite with the same entries for no news.
    for (String table : incomplete) {
      if (missed.containsKey(table)) {
        readMetadata(table, List.copyOf(missed.remove(table)));
      }
    }
  }

  /** Lineage is read after the ideal state. In the other order, a replacement's new segments could show too early. */
  private void complete() {
    Map<String, String> owners = new LinkedHashMap<>();
    for (String table : incomplete) {
      owners.put(LINEAGES + table, table);
      owners.put(instancePartitionsOf(table), table);
    }
    readChanged(owners.keySet(), (path, bytes) -> put(owners.get(path), path, bytes));
    incomplete.clear();
  }

  /** Returns the segments that have none. */
  List<String> readMetadata(String table, List<String> segments) {
    List<String> absent = new ArrayList<>();
    List<String> paths = new ArrayList<>();
    for (String segment : segments) {
      if (Spectator.canExist(segment)) {
        paths.add(SEGMENTS + table + "/" + segment);
      }
    }
    znodes.readSmall(paths, (path, bytes, version) -> {
      // Like Pinot, take metadata that cannot be read as missing: such a segment is never pruned.
      if (!tryPut(path, bytes)) {
        router.put(path, null);
      }
      if (bytes == null) {
        absent.add(path.substring(path.lastIndexOf('/') + 1));
      }
    });
    return absent;
  }

  private void answerRouter(String table, List<String> segments) {
    for (String segment : readMetadata(table, segments)) {
      missed.computeIfAbsent(table, key -> new HashSet<>()).add(segment);
    }
  }

  /** Throws a ShuntException if the router cannot use it. */
  void readLogicalTable(String name) {
    znodes.read(List.of(LOGICAL_TABLES + name), 1, (path, bytes, version) -> router.put(path, bytes));
  }

  void dropLogicalTable(String name) {
    router.put(LOGICAL_TABLES + name, null);
  }

  void readServers() {
    for (String name : znodes.children(INSTANCES)) {
      if (InstanceTypeUtils.isServer(name)) {
        instancePaths.add(INSTANCES + name);
      }
    }
    readChanged(instancePaths, this::putServer);
    instancePaths.retainAll(versions.keySet());
    incomplete.addAll(tables.keySet()); // Pinot too reads instance partitions again when servers change.
  }

  private void putServer(String path, byte[] bytes) {
    String name = path.substring(INSTANCES.length());
    servers.remove(name);
    try {
      if (bytes != null) {
        ZNRecord record = (ZNRecord) new ZNRecordSerializer().deserialize(bytes);
        servers.put(name, new ServerInstance(new InstanceConfig(record)));
      }
    } catch (RuntimeException e) {
      LOGGER.warn("{} gets no queries: its config cannot be read: {}", name, e.toString());
    }
    tryPut(path, servers.containsKey(name) ? bytes : null);
  }

  void commit(long nowMs) {
    complete();
    router.commit(
        nowMs, (table, segments) -> answerRouter(Native.decode(table), List.of(Native.decode(segments).split("\0"))));
  }

  private void readChanged(Collection<String> candidates, BiConsumer<String, byte[]> receiver) {
    List<String> paths = new ArrayList<>(candidates);
    long[] latest = znodes.versions(paths);
    List<String> changed = new ArrayList<>();
    for (int i = 0; i < latest.length; i++) {
      if (latest[i] != versions.getOrDefault(paths.get(i), Znodes.ABSENT)) {
        changed.add(paths.get(i));
      }
    }
    znodes.read(changed, LARGE_READS, (path, bytes, version) -> {
      receiver.accept(path, bytes);
      versions.compute(path, (key, old) -> bytes != null ? version : null);
    });
  }

  private void put(String table, String path, byte[] bytes) {
    try {
      router.put(path, bytes);
    } catch (ShuntException e) {
      LOGGER.warn("{} keeps its last good routing: {}", table, e.getMessage());
      if (e.isBeyondShunt()) {
        lacks.put(table, e.getMessage());
      }
    }
  }

  private boolean tryPut(String path, byte[] bytes) {
    try {
      router.put(path, bytes);
      return true;
    } catch (ShuntException e) {
      LOGGER.warn("Ignoring a znode: {}", e.getMessage());
      return false;
    }
  }

  private static String schemaOf(String table) {
    return SCHEMAS + TableNameBuilder.extractRawTableName(table);
  }

  private static String instancePartitionsOf(String table) {
    return INSTANCE_PARTITIONS + TableNameBuilder.extractRawTableName(table)
        + (TableNameBuilder.isOfflineTableResource(table) ? "_OFFLINE" : "_CONSUMING");
  }
}
