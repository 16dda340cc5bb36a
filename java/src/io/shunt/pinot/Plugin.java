package io.shunt.pinot;

import org.apache.helix.HelixManager;
import org.apache.pinot.broker.routing.manager.BrokerRoutingManager;
import org.apache.pinot.common.metrics.BrokerMetrics;
import org.apache.pinot.core.transport.server.routing.stats.ServerRoutingStatsManager;
import org.apache.pinot.spi.env.PinotConfiguration;

/** The plug-in's settings, and the broker's parts that follow from them. Loaded only on the right version of Pinot. */
final class Plugin {
  static final String MODE = "shunt.mode";
  static final String SHADOW_PERCENT = "shunt.shadow.percent";

  final String mode;
  private final double shadowPercent;

  /** Throws IllegalArgumentException for a bad setting. */
  Plugin(PinotConfiguration config) {
    mode = config.getProperty(MODE, "active").trim();
    if (!mode.equalsIgnoreCase("active") && !mode.equalsIgnoreCase("shadow")) {
      throw new IllegalArgumentException(MODE + " is '" + mode + "', not active or shadow");
    }
    String percent = config.getProperty(SHADOW_PERCENT, "1").trim();
    shadowPercent = percent.matches("[0-9]*\\.?[0-9]+") ? Double.parseDouble(percent) : -1;
    if (shadowPercent < 0 || shadowPercent > 100) {
      throw new IllegalArgumentException(SHADOW_PERCENT + " is '" + percent + "', not a number from 0 to 100");
    }
  }

  HelixManager newSpectator(String cluster, String instance, String zkAddress) {
    return new Spectator(cluster, instance, zkAddress);
  }

  /** The spectator is one from {@link #newSpectator}, and connected. */
  BrokerRoutingManager newManager(
      BrokerMetrics metrics, ServerRoutingStatsManager stats, PinotConfiguration config, HelixManager spectator) {
    ForwardClock clock = new ForwardClock(System::currentTimeMillis, ForwardClock::steadyMs);
    if (mode.equalsIgnoreCase("shadow")) {
      ShadowRoutingManager manager =
          new ShadowRoutingManager(metrics, stats, config, (Spectator) spectator, clock, shadowPercent);
      ShadowListener.install(config, manager.losses::onCompletion);
      manager.follower.startTimer();
      return manager;
    }
    ShuntRoutingManager manager = new ShuntRoutingManager(metrics, stats, config, (Spectator) spectator, clock);
    manager.follower.startTimer();
    return manager;
  }
}
