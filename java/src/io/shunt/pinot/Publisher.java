package io.shunt.pinot;

import java.util.Map;

/** Holds the view that queries see. Threads: one at a time publishes and closes; any may read, and never waits. */
final class Publisher {
  private final Router router;
  private final Mirror mirror;
  private final Metrics metrics;
  private volatile View current;

  Publisher(Router router, Mirror mirror, Metrics metrics) {
    this.router = router;
    this.mirror = mirror;
    this.metrics = metrics;
  }

  /** The newest view, retained; null once closed. */
  View acquire() {
    View view = current;
    while (view != null && !view.retain()) {
      view = current;
    }
    return view;
  }

  /** Null unless shunt routes the table now. Only its fields may be used. */
  TableView peek(String table) {
    View view = current;
    return view != null ? view.tables.get(table) : null;
  }

  /** Whether the router has committed a change that queries do not see yet. */
  boolean isBehind() {
    long snapshot = router.acquire();
    router.release(snapshot);
    return snapshot != current.snapshot;
  }

  /** Shows the router's last commit. */
  void publish() {
    replace(new View(router, mirror, current));
  }

  void close() {
    replace(null);
  }

  private void replace(View next) {
    View earlier = current;
    current = next;
    if (earlier != null) {
      earlier.release();
    }
    metrics.showChanges(earlier != null ? earlier.tables : Map.of(), next != null ? next.tables : Map.of());
  }
}
