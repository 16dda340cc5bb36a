package io.shunt.pinot;

import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.function.LongSupplier;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.helix.HelixManager;
import org.apache.pinot.broker.routing.manager.BrokerRoutingManager;
import org.apache.pinot.common.metrics.BrokerMetrics;
import org.apache.pinot.core.transport.server.routing.stats.ServerRoutingStatsManager;
import org.apache.pinot.spi.env.PinotConfiguration;

/** The plug-in's routing manager without a broker around it, on a clock and a timer that the test drives. */
public final class Rig implements AutoCloseable {
  public final HelixManager spectator;
  public final ServerRoutingStatsManager stats;
  public final BrokerRoutingManager manager;
  private final Follower follower;

  /** In shadow mode, every query is checked. */
  public Rig(String zkAddress, String cluster, Map<String, Object> settings, LongSupplier clockMs) throws Exception {
    NativeLibrary.load();
    PinotConfiguration config = new PinotConfiguration(settings);
    Spectator own = new Spectator(cluster, "Broker_plugin_0", zkAddress);
    own.connect();
    spectator = own;
    stats = new ServerRoutingStatsManager(config, BrokerMetrics.get());
    stats.init();
    if (new Plugin(config).mode.equals("shadow")) {
      ShadowRoutingManager shadow = new ShadowRoutingManager(BrokerMetrics.get(), stats, config, own, clockMs, 100);
      manager = shadow;
      follower = shadow.follower;
    } else {
      ShuntRoutingManager active = new ShuntRoutingManager(BrokerMetrics.get(), stats, config, own, clockMs);
      manager = active;
      follower = active.follower;
    }
    manager.processClusterChange(ChangeType.INSTANCE_CONFIG);
  }

  public void tick() {
    follower.tick();
  }

  public boolean shuntRoutes(String table) {
    return follower.publisher.peek(table) != null;
  }

  /** What a thread that has gone quiet would lose in time. */
  public void dropPins() {
    follower.pins.sweep(true);
  }

  /** Has a write fail as it does when malloc returns NULL. */
  public void runOutOfMemory() {
    follower.router.write(() -> { throw new ShuntException(1, "out of memory".getBytes(StandardCharsets.UTF_8)); });
  }

  @Override
  public void close() {
    manager.stop();
    spectator.disconnect();
  }
}
