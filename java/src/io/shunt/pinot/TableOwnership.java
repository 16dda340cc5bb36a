package io.shunt.pinot;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Decides for each table whether shunt or Pinot's own manager routes it, and moves it between them.
 *
 * <p>A time boundary ties tables into a group: the halves of a hybrid table, and the tables from which a logical one
 * takes its boundary. A group has one owner. The new owner is ready before the old one lets go, and if it cannot get
 * ready, nothing moves.
 *
 * <p>Threads: the writer's, except where noted.
 */
final class TableOwnership {
  /** Pinot's own manager. */
  interface Fallback {
    default void build(String table) {}
    default void remove(String table) {}
    default void buildLogical(String name) {}
  }

  private static final Logger LOGGER = LoggerFactory.getLogger(TableOwnership.class);
  private static final String OUT_OF_MEMORY = "shunt ran out of native memory";

  private final Router router;
  private final Mirror mirror;
  private final Publisher publisher;
  private final Fallback fallback;
  private final LongSupplier clockMs;
  /** Every table that the broker serves. */
  private final Map<String, TableProfile> profiles = new HashMap<>();
  private final Set<String> leftToPinot = ConcurrentHashMap.newKeySet();
  /** By logical table: the tables from which it takes its boundary. */
  private final Map<String, List<String>> boundaryTables = new HashMap<>();

  TableOwnership(Router router, Mirror mirror, Publisher publisher, Fallback fallback, LongSupplier clockMs) {
    this.router = router;
    this.mirror = mirror;
    this.publisher = publisher;
    this.fallback = fallback;
    this.clockMs = clockMs;
  }

  /** Threads: any. */
  Set<String> leftToPinot() {
    return leftToPinot;
  }

  boolean serves(String table) {
    return profiles.containsKey(table);
  }

  /** Throws if neither can build the table, which then keeps the routing that it had. */
  void build(TableProfile profile) {
    TableProfile earlier = profiles.put(profile.name, profile);
    try {
      settle(profile.name, null);
    } catch (RuntimeException e) {
      if (earlier != null) {
        profiles.put(profile.name, earlier);
      } else {
        remove(profile.name);
      }
      throw e;
    }
  }

  void remove(String table) {
    profiles.remove(table);
    mirror.drop(table);
    takeFromPinot(List.of(table));
  }

  void link(String logicalTable, List<String> tables) {
    boundaryTables.put(logicalTable, tables);
    String lack = null;
    try {
      mirror.readLogicalTable(logicalTable);
    } catch (ShuntException e) {
      lack = e.getMessage();
    }
    for (String table : tables) {
      if (serves(table)) {
        settle(table, lack);
        return;
      }
    }
  }

  void unlink(String logicalTable) {
    boundaryTables.remove(logicalTable);
    mirror.dropLogicalTable(logicalTable);
  }

  /** Hands over the tables that an update has taken beyond what shunt can do. Returns whether there were any. */
  boolean review() {
    Map<String, String> lacks = new HashMap<>(mirror.lacks());
    mirror.lacks().clear();
    if (router.isBroken()) {
      mirror.tables().keySet().forEach(table -> lacks.put(table, OUT_OF_MEMORY));
    }
    lacks.forEach((table, lack) -> {
      try {
        if (mirror.tables().containsKey(table)) {
          settle(table, table + ": " + lack);
        }
      } catch (RuntimeException e) {
        LOGGER.error("{} keeps its last good routing: {}, and Pinot's manager cannot build it", table, lack, e);
      }
    });
    return !lacks.isEmpty();
  }

  /** Builds a table, and gives its group to Pinot if that is known or found to need something that shunt lacks. */
  private void settle(String table, String knownLack) {
    List<String> group = groupOf(table);
    try {
      String lack = knownLack != null ? knownLack : load(group, table);
      if (lack != null) {
        giveToPinot(group, table);
        LOGGER.warn("Pinot's own manager routes {}, because of {}", group, lack);
      } else {
        publisher.publish();
        takeFromPinot(group);
      }
    } finally {
      for (String member : group) {
        mirror.lacks().remove(member);
        if (leftToPinot.contains(member)) {
          mirror.drop(member);
        }
      }
    }
  }

  /** Reads the group into the router, cheapest checks first. Returns what shunt lacks for it, or null. */
  private String load(List<String> group, String rebuilt) {
    for (String table : group) {
      TableProfile profile = profiles.get(table);
      String lack = router.isBroken() ? OUT_OF_MEMORY : profile.lack;
      if (lack == null && (table.equals(rebuilt) || !mirror.tables().containsKey(table))) {
        mirror.configure(profile);
        lack = mirror.lacks().get(table);
      }
      if (lack != null) {
        return table + ": " + lack;
      }
    }
    mirror.readAssignments(group);
    mirror.commit(clockMs.getAsLong());
    long snapshot = router.acquire();
    try {
      for (String table : group) {
        String lack = lackIn(snapshot, profiles.get(table));
        if (lack != null) {
          return table + ": " + lack;
        }
      }
      return null;
    } finally {
      router.release(snapshot);
    }
  }

  private String lackIn(long snapshot, TableProfile profile) {
    long table = Native.findTable(snapshot, profile.nativeName);
    if (router.isBroken() || table == 0) {
      return OUT_OF_MEMORY; // Otherwise a table with a config is listed.
    }
    String lack = mirror.lacks().get(profile.name);
    return lack != null ? lack : new TableState(table).lack(profile);
  }

  private void giveToPinot(List<String> group, String rebuilt) {
    List<String> moved = new ArrayList<>(group);
    moved.removeAll(leftToPinot);
    leftToPinot.addAll(moved); // From here on, Helix parses their assignments.
    try {
      for (String table : group) {
        if (moved.contains(table) || table.equals(rebuilt)) {
          fallback.build(table);
        }
      }
      for (String logicalTable : List.copyOf(boundaryTables.keySet())) {
        if (!Collections.disjoint(boundaryTables.get(logicalTable), group)) {
          fallback.buildLogical(logicalTable);
        }
      }
    } catch (RuntimeException e) {
      takeFromPinot(moved);
      throw e;
    }
  }

  private void takeFromPinot(Collection<String> tables) {
    for (String table : tables) {
      if (leftToPinot.contains(table)) {
        fallback.remove(table);
        leftToPinot.remove(table);
      }
    }
  }

  /** The served tables that are tied to this one, and then itself. */
  private List<String> groupOf(String table) {
    List<String> group = new ArrayList<>(List.of(table));
    for (int i = 0; i < group.size(); i++) {
      List<String> tied = new ArrayList<>(List.of(profiles.get(group.get(i)).sibling));
      for (List<String> tables : boundaryTables.values()) {
        if (tables.contains(group.get(i))) {
          tied.addAll(tables);
        }
      }
      tied.stream().distinct().filter(other -> serves(other) && !group.contains(other)).forEach(group::add);
    }
    Collections.reverse(group);
    return group;
  }
}
