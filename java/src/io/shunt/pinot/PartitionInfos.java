package io.shunt.pinot;

import io.shunt.pinot.TableState.Number;
import io.shunt.pinot.TableState.Text;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.apache.pinot.core.routing.TablePartitionInfo;
import org.apache.pinot.core.routing.TablePartitionReplicatedServersInfo;
import org.apache.pinot.core.routing.TablePartitionReplicatedServersInfo.PartitionInfo;

/** A table's two partition infos. Each is made when it is asked for, and kept for as long as its contents hold. */
final class PartitionInfos {
  private static final int SEGMENTS = 0;
  private static final int REPLICATED_SEGMENTS = 1;
  private static final int SERVERS = 2;

  private TablePartitionInfo plain;
  private long plainVersion;
  private TablePartitionReplicatedServersInfo replicated;
  private long replicatedVersion;

  synchronized TablePartitionInfo plain(View view, TableView table) {
    String column = table.state.get(Text.PARTITION_COLUMN);
    if (column == null || table.profile.partitionFunction == null) {
      return null;
    }
    if (plain == null || plainVersion != table.state.get(Number.PARTITION_VERSION)
        || !plain.getPartitionFunctionName().equals(table.profile.partitionFunction)) {
      List<List<String>> segments = new ArrayList<>();
      for (int id = 0; id < table.state.get(Number.PARTITION_COUNT); id++) {
        segments.add(segmentsOf(view, table, id));
      }
      TablePartitionInfo made = new TablePartitionInfo(table.profile.name, column, table.profile.partitionFunction,
          segments.size(), segments, segmentsOf(view, table, Native.INVALID_PARTITION));
      plain = plain != null && contents(plain).equals(contents(made)) ? plain : made;
      plainVersion = table.state.get(Number.PARTITION_VERSION);
    }
    return plain;
  }

  synchronized TablePartitionReplicatedServersInfo replicated(View view, TableView table) {
    String column = table.state.get(Text.PARTITION_COLUMN);
    if (column == null || table.profile.partitionFunction == null) {
      return null;
    }
    if (replicated == null || replicatedVersion != table.state.get(Number.REPLICATED_VERSION)
        || !replicated.getPartitionFunctionName().equals(table.profile.partitionFunction)) {
      PartitionInfo[] entries = new PartitionInfo[(int) table.state.get(Number.PARTITION_COUNT)];
      Arrays.setAll(entries, id -> entryOf(view, table, id));
      TablePartitionReplicatedServersInfo made = new TablePartitionReplicatedServersInfo(table.profile.name, column,
          table.profile.partitionFunction, entries.length, entries, segmentsOf(view, table, Native.INVALID_PARTITION));
      replicated = replicated != null && contents(replicated).equals(contents(made)) ? replicated : made;
      replicatedVersion = table.state.get(Number.REPLICATED_VERSION);
    }
    return replicated;
  }

  private static List<String> segmentsOf(View view, TableView table, int partition) {
    return table.names.list(Native.partition(view.snapshot, table.handle, partition)[SEGMENTS]);
  }

  private static PartitionInfo entryOf(View view, TableView table, int partition) {
    int[][] lists = Native.partition(view.snapshot, table.handle, partition);
    if (lists[REPLICATED_SEGMENTS] == null) {
      return null;
    }
    Set<String> servers = new HashSet<>();
    for (int id : Objects.requireNonNullElse(lists[SERVERS], new int[0])) {
      servers.add(view.serverNames[id]);
    }
    return new PartitionInfo(servers, table.names.list(lists[REPLICATED_SEGMENTS]));
  }

  // Pinot's classes have no equals().

  private static List<Object> contents(TablePartitionInfo info) {
    return List.of(info.getPartitionColumn(), info.getPartitionFunctionName(), info.getSegmentsByPartition(),
        info.getSegmentsWithInvalidPartition());
  }

  private static List<Object> contents(TablePartitionReplicatedServersInfo info) {
    List<Object> parts = new ArrayList<>(
        List.of(info.getPartitionColumn(), info.getPartitionFunctionName(), info.getSegmentsWithInvalidPartition()));
    for (PartitionInfo entry : info.getPartitionInfoMap()) {
      parts.add(entry == null ? null : List.of(entry._fullyReplicatedServers, entry._segments));
    }
    return parts;
  }
}
