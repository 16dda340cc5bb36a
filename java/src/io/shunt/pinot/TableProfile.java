package io.shunt.pinot;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.helix.store.zk.ZkHelixPropertyStore;
import org.apache.helix.zookeeper.datamodel.ZNRecord;
import org.apache.helix.zookeeper.datamodel.serializer.ZNRecordJacksonSerializer;
import org.apache.pinot.broker.routing.segmentpruner.SegmentPrunerFactory;
import org.apache.pinot.broker.routing.tablesampler.TableSamplerFactory;
import org.apache.pinot.common.metadata.ZKMetadataProvider;
import org.apache.pinot.common.utils.config.TableConfigSerDeUtils;
import org.apache.pinot.spi.config.table.ColumnPartitionConfig;
import org.apache.pinot.spi.config.table.RoutingConfig;
import org.apache.pinot.spi.config.table.SegmentPartitionConfig;
import org.apache.pinot.spi.config.table.TableConfig;
import org.apache.pinot.spi.config.table.sampler.TableSamplerConfig;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.utils.CommonConstants.Broker;
import org.apache.pinot.spi.utils.builder.TableNameBuilder;

/**
 * What the plug-in takes from a table's config. This one small znode goes through Pinot's parser first, because that
 * fills in the broker's environment variables.
 */
final class TableProfile {
  /** Those that shunt and Pinot 1.5.1 both have. */
  private static final Set<String> PARTITION_FUNCTIONS =
      Set.of("modulo", "murmur", "murmur2", "murmur3", "hashcode", "bytearray", "boundedcolumnvalue");

  final String name;
  final byte[] nativeName;
  /** The other half, if the table is hybrid. */
  final String sibling;
  final byte[] configBytes;
  /** A predicate on any other column prunes nothing. */
  final Set<String> prunedColumns = new HashSet<>();
  final boolean readsAllMetadata;
  final boolean usesReplicaGroups;
  /** As the config spells it; null unless Pinot would keep partition infos. */
  final String partitionFunction;
  /** What the config asks for that shunt lacks, or null. The router finds more such things. */
  final String lack;

  TableProfile(String name, ZkHelixPropertyStore<ZNRecord> store, PinotConfiguration brokerConfig) {
    TableConfig config = ZKMetadataProvider.getTableConfig(store, name);
    if (config == null) {
      throw new IllegalStateException(name + " has no readable table config");
    }
    this.name = name;
    nativeName = Native.encode(name);
    sibling = (TableNameBuilder.isOfflineTableResource(name) ? TableNameBuilder.REALTIME : TableNameBuilder.OFFLINE)
                  .tableNameWithType(TableNameBuilder.extractRawTableName(name));
    configBytes = serialize(config);

    SegmentPartitionConfig partitioning = config.getIndexingConfig().getSegmentPartitionConfig();
    Map<String, ColumnPartitionConfig> columns = partitioning != null ? partitioning.getColumnPartitionMap() : Map.of();
    partitionFunction = columns.size() == 1 && keepsPartitionInfo(brokerConfig)
        ? columns.values().iterator().next().getFunctionName()
        : null;
    readsAllMetadata = !columns.isEmpty() || !SegmentPrunerFactory.getSegmentPruners(config, store).isEmpty();
    prunedColumns.addAll(columns.keySet());
    prunedColumns.add(config.getValidationConfig().getTimeColumnName());
    usesReplicaGroups = usesReplicaGroups(config.getRoutingConfig());
    lack = findLack(columns, Objects.requireNonNullElse(config.getTableSamplers(), List.of()));
  }

  static boolean keepsPartitionInfo(PinotConfiguration brokerConfig) {
    return brokerConfig.getProperty(
        Broker.CONFIG_OF_ENABLE_PARTITION_METADATA_MANAGER, Broker.DEFAULT_ENABLE_PARTITION_METADATA_MANAGER);
  }

  private static byte[] serialize(TableConfig config) {
    try {
      return new ZNRecordJacksonSerializer().serialize(TableConfigSerDeUtils.toZNRecord(config));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static boolean usesReplicaGroups(RoutingConfig routing) {
    String selector = routing != null ? routing.getInstanceSelectorType() : null;
    if (selector == null) {
      return routing != null && routing.getRoutingTableBuilderName() != null;
    }
    selector = selector.toLowerCase(Locale.ROOT);
    return selector.contains("replicagroup") && !selector.contains("multistage");
  }

  private static String findLack(Map<String, ColumnPartitionConfig> columns, List<TableSamplerConfig> samplers) {
    for (ColumnPartitionConfig column : columns.values()) {
      if (!PARTITION_FUNCTIONS.contains(column.getFunctionName().toLowerCase(Locale.ROOT))) {
        return "it uses the partition function " + column.getFunctionName();
      }
    }
    for (TableSamplerConfig sampler : samplers) {
      if (sampler != null && isCustomSampler(sampler.getType())) {
        return "it has a sampler of type " + sampler.getType();
      }
    }
    return null;
  }

  /** Both skip a sampler that Pinot cannot load. */
  private static boolean isCustomSampler(String type) {
    try {
      return type != null && !type.trim().equalsIgnoreCase("firstN") && TableSamplerFactory.create(type) != null;
    } catch (RuntimeException e) {
      return false;
    }
  }
}
