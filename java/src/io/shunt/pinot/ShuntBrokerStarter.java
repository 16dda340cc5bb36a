package io.shunt.pinot;

import java.io.IOException;
import java.util.List;
import org.apache.pinot.broker.broker.helix.HelixBrokerStarter;
import org.apache.pinot.common.version.PinotVersion;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A Pinot broker that routes with shunt: set {@code pinot.broker.startable.class} to this class. Where shunt cannot
 * run, it logs why and is the stock broker.
 *
 * <p>This class must load on any version of Pinot, so whatever depends on the version is behind {@link Plugin}.
 */
public class ShuntBrokerStarter extends HelixBrokerStarter {
  private static final Logger LOGGER = LoggerFactory.getLogger(ShuntBrokerStarter.class);
  /** These differ only in their build files. */
  private static final List<String> PINOT_VERSIONS = List.of("1.5.0", "1.5.1");

  /** Null while the broker is the stock one. */
  private Plugin plugin;

  public ShuntBrokerStarter() {}

  static void checkVersion(String version) {
    if (!PINOT_VERSIONS.contains(String.valueOf(version))) {
      throw new IllegalStateException(
          "the jar is for Pinot " + String.join(" and ", PINOT_VERSIONS) + ", and this is " + version);
    }
  }

  @Override
  public void start() throws Exception {
    try {
      checkVersion(PinotVersion.VERSION);
      NativeLibrary.load();
      plugin = new Plugin(getConfig());
    } catch (IOException | RuntimeException | LinkageError e) {
      standDown(e);
    }
    super.start();
    getBrokerMetrics().setOrUpdateGauge("shuntLoaded", plugin != null ? 1 : 0);
  }

  @Override
  protected void initSpectatorHelixManager() throws Exception {
    if (plugin == null) {
      super.initSpectatorHelixManager();
      return;
    }
    _spectatorHelixManager = plugin.newSpectator(_clusterName, _instanceId, _zkServers);
    _spectatorHelixManager.connect();
    _helixAdmin = _spectatorHelixManager.getClusterManagmentTool();
    _propertyStore = _spectatorHelixManager.getHelixPropertyStore();
    _helixDataAccessor = _spectatorHelixManager.getHelixDataAccessor();
  }

  @Override
  protected void initRoutingManager() throws Exception {
    try {
      if (plugin != null) {
        _routingManager =
            plugin.newManager(_brokerMetrics, _serverRoutingStatsManager, _brokerConf, _spectatorHelixManager);
        LOGGER.info("shunt is loaded, in {} mode", plugin.mode);
        return;
      }
    } catch (RuntimeException | LinkageError e) {
      standDown(e);
    }
    super.initRoutingManager();
  }

  private void standDown(Throwable cause) {
    plugin = null;
    LOGGER.error("shunt is off, and Pinot's own routing is in charge: {}", cause.toString());
  }
}
