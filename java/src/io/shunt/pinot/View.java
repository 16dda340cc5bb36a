package io.shunt.pinot;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.pinot.core.transport.ServerInstance;

/**
 * A native snapshot, with the Java objects for its names. It never changes. Whatever reaches into the snapshot needs
 * the view to be retained; the fields do not.
 */
final class View {
  final Router router;
  final long snapshot;
  /** Those that have routing. */
  final Map<String, TableView> tables = new HashMap<>();
  /** By server id, with gaps. */
  final String[] serverNames;
  final ServerInstance[] servers;
  final Map<String, Integer> serverIds = new HashMap<>();

  private final AtomicInteger users = new AtomicInteger(1);

  /** Takes the router's newest snapshot, retained once. The earlier view, if any, must still be retained. */
  View(Router router, Mirror mirror, View earlier) {
    this.router = router;
    snapshot = router.acquire();
    serverNames = new String[Native.serverLimit(snapshot)];
    servers = new ServerInstance[serverNames.length];
    for (int id = 1; id < serverNames.length; id++) {
      String name = Native.decode(Native.serverName(snapshot, id));
      if (name != null) {
        servers[id] = mirror.servers().get(name);
        serverNames[id] = name;
        serverIds.put(name, id);
      }
    }
    for (TableProfile profile : mirror.tables().values()) {
      long handle = Native.findTable(snapshot, profile.nativeName);
      TableView table = TableView.of(handle, profile, earlier != null ? earlier.tables.get(profile.name) : null);
      if (table != null) {
        tables.put(profile.name, table);
      }
    }
  }

  /** False if the last user has let go, and the snapshot is gone. */
  boolean retain() {
    return users.getAndUpdate(count -> count > 0 ? count + 1 : 0) > 0;
  }

  void release() {
    if (users.decrementAndGet() == 0) {
      router.release(snapshot);
    }
  }
}
