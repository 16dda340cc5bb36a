package io.shunt.pinot;

import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * Answers all of one hybrid query's questions from one view.
 *
 * <p>The broker asks for the boundary and for each side in separate calls on one thread, and never says that a query is
 * over. So a thread keeps the view of its first such question, until a question belongs to another query or is late:
 *
 * <pre>
 *   single-stage   routingExists ... boundary, route(id), route(id)
 *   multi-stage    route(id), route(id), boundary       or segments or partitions in place of the routes
 * </pre>
 */
final class Pins {
  enum Question { BOUNDARY, ROUTE, SEGMENTS, PARTITIONS }

  /** For a route that is known to belong to the query, however long that has stalled. */
  static final long PATIENCE_MS = Limits.PATIENCE_MS;
  /** For a question that only may belong to it. This is how stale an answer can be. */
  static final long BRIEF_MS = Limits.BRIEF_MS;

  private final Supplier<View> newest;
  private final LongSupplier clockMs;
  private final ThreadLocal<Pin> own = ThreadLocal.withInitial(Pin::new);
  /** Has every pin that holds a view. */
  private final Set<Pin> watched = ConcurrentHashMap.newKeySet();

  /** {@code newest} gives a retained view, or null after shutdown. The clock must be steady. */
  Pins(Supplier<View> newest, LongSupplier clockMs) {
    this.newest = newest;
    this.clockMs = clockMs;
  }

  /** The calling thread is looking a query's tables up, which comes before all its other questions. */
  void beginQuery() {
    Pin pin = own.get();
    synchronized (pin) {
      pin.letGo();
      pin.queryBegan = true;
    }
  }

  /** The view that should answer, retained; null after shutdown. The id counts only for a route. */
  View acquire(Question question, String table, long requestId) {
    Pin pin = own.get();
    synchronized (pin) {
      long now = clockMs.getAsLong();
      if (!pin.covers(question, table, requestId, now)) {
        boolean awaitsRoutes = pin.queryBegan && question == Question.BOUNDARY;
        pin.letGo();
        View view = newest.get();
        if (view == null || question != Question.BOUNDARY && !isHybrid(view, table)) {
          return view;
        }
        pin.view = view;
        pin.sinceMs = now;
        pin.awaitsRoutes = awaitsRoutes;
        pin.isWatched = pin.isWatched || watched.add(pin);
      }
      pin.note(question, table, requestId);
      pin.view.retain();
      return pin.view;
    }
  }

  /** Takes the views from threads that have gone quiet, or with {@code all} from every thread. */
  void sweep(boolean all) {
    for (Pin pin : watched) {
      synchronized (pin) {
        if (all || clockMs.getAsLong() - pin.sinceMs > PATIENCE_MS) {
          boolean queryBegan = pin.queryBegan;
          pin.letGo();
          pin.queryBegan = queryBegan;
          pin.isWatched = !watched.remove(pin);
        }
      }
    }
  }

  private static boolean isHybrid(View view, String table) {
    TableView found = view.tables.get(table);
    return found != null && view.tables.containsKey(found.profile.sibling);
  }

  private static final class Pin {
    /** The tables of which the boundary has been asked, and of which anything else has. */
    final Set<String> boundaries = new HashSet<>();
    final Set<String> sides = new HashSet<>();
    View view;
    long sinceMs;
    boolean queryBegan;
    boolean awaitsRoutes;
    boolean hasRouted;
    long requestId;
    boolean isWatched;

    boolean covers(Question question, String table, long id, long nowMs) {
      if (view == null || !view.tables.containsKey(table)) {
        return false;
      }
      boolean isRecent = nowMs - sinceMs <= BRIEF_MS;
      if (question == Question.BOUNDARY) {
        return !boundaries.contains(table) && (isRecent || awaitsRoutes && !hasRouted);
      }
      if (sides.contains(table)) {
        return false;
      }
      if (question == Question.ROUTE) {
        return hasRouted ? id == requestId : sides.isEmpty() && (awaitsRoutes || isRecent);
      }
      return isRecent && !hasRouted && boundaries.isEmpty();
    }

    void note(Question question, String table, long id) {
      (question == Question.BOUNDARY ? boundaries : sides).add(table);
      if (question == Question.ROUTE) {
        hasRouted = true;
        requestId = id;
      }
    }

    void letGo() {
      queryBegan = false;
      if (view != null) {
        view.release();
        view = null;
        boundaries.clear();
        sides.clear();
        hasRouted = false;
      }
    }
  }
}
