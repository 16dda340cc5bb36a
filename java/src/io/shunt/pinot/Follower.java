package io.shunt.pinot;

import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;
import org.apache.helix.HelixConstants.ChangeType;
import org.apache.pinot.common.metadata.ZKMetadataProvider;
import org.apache.pinot.core.routing.timeboundary.TimeBoundaryStrategyService;
import org.apache.pinot.spi.data.LogicalTableConfig;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns what the broker hears from Helix into views. Any thread may call it: they take turns at being the router's one
 * writer, and a change is visible to queries when its call returns.
 */
final class Follower {
  private static final Logger LOGGER = LoggerFactory.getLogger(Follower.class);
  private static final long TICK_MS = 1000;
  /** How much metadata a rebuild reads again before it lets other updates in. */
  private static final int REFRESH_BATCH = 10_000;

  final Router router;
  final Publisher publisher;
  final TableOwnership ownership;
  final Pins pins;

  private final Spectator spectator;
  private final PinotConfiguration config;
  private final Metrics metrics;
  private final LongSupplier clockMs;
  private final Mirror mirror;
  private final ReentrantLock turn = new ReentrantLock(true);
  private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor(daemon("shunt-timer"));
  /** An update has failed, so some change may not have been read. */
  private boolean hasFailed;
  private boolean isStopped;

  /** The clock gives epoch ms. */
  Follower(Spectator spectator, PinotConfiguration config, Metrics metrics, TableOwnership.Fallback fallback,
      LongSupplier clockMs) {
    this.spectator = spectator;
    this.config = config;
    this.metrics = metrics;
    this.clockMs = clockMs;
    router = new Router(config);
    mirror = new Mirror(spectator, router);
    publisher = new Publisher(router, mirror, metrics);
    ownership = new TableOwnership(router, mirror, publisher, fallback, clockMs);
    pins = new Pins(publisher::acquire, ForwardClock::steadyMs);
    try {
      update(mirror::readServers);
    } catch (RuntimeException e) {
      stop();
      throw e;
    }
  }

  static ThreadFactory daemon(String name) {
    return task -> {
      Thread thread = new Thread(task, name);
      thread.setDaemon(true);
      return thread;
    };
  }

  void startTimer() {
    timer.scheduleWithFixedDelay(this::tick, TICK_MS, TICK_MS, TimeUnit.MILLISECONDS);
  }

  /** Ends the grace of new segments, frees what queries have let go of, and makes up for a failed update. */
  void tick() {
    pins.sweep(false);
    turn.lock();
    try {
      if (isStopped) {
        return;
      }
      if (hasFailed) {
        update(this::readEverything);
        hasFailed = false;
      }
      mirror.commit(clockMs.getAsLong());
      if (publisher.isBehind() || router.isBroken() && !mirror.tables().isEmpty()) {
        update(() -> {});
      }
    } catch (RuntimeException e) {
      LOGGER.warn("Cannot bring routing up to date; trying again", e);
    } finally {
      turn.unlock();
    }
  }

  private void readEverything() {
    mirror.readServers();
    mirror.readAssignments(mirror.tables().keySet());
  }

  void process(ChangeType change) {
    if (change == ChangeType.INSTANCE_CONFIG) {
      update(mirror::readServers);
    } else {
      update(() -> mirror.readAssignments(mirror.tables().keySet()));
    }
  }

  void exclude(String server, boolean excluded) {
    update(() -> router.exclude(server, excluded));
  }

  void build(String table) {
    TableView earlier = publisher.peek(table);
    update(() -> buildInTurn(table));
    // Like Pinot's, a rebuild picks up metadata that was rewritten without a message to the brokers.
    if (earlier != null && (earlier.profile.readsAllMetadata || earlier.boundary != null)) {
      List<String> segments = earlier.names.all();
      for (int start = 0; start < segments.size(); start += REFRESH_BATCH) {
        refresh(table, segments.subList(start, Math.min(segments.size(), start + REFRESH_BATCH)));
      }
    }
  }

  private void buildInTurn(String table) {
    TableProfile profile = new TableProfile(table, spectator.getHelixPropertyStore(), config);
    if (!mirror.hasIdealState(table)) {
      throw new IllegalStateException(table + " has no ideal state");
    }
    ownership.build(profile);
  }

  void remove(String table) {
    update(() -> ownership.remove(table));
  }

  void refresh(String table, List<String> segments) {
    update(() -> {
      if (mirror.tables().containsKey(table)) {
        mirror.readMetadata(table, segments);
      }
    });
  }

  void buildLogical(String name) {
    update(() -> {
      List<String> tables = boundaryTablesOf(name);
      for (String table : tables) {
        try {
          if (!ownership.serves(table)) {
            buildInTurn(table);
          }
        } catch (RuntimeException e) {
          LOGGER.error("The logical table {} gets no time boundary from {}", name, table, e);
        }
      }
      ownership.link(name, tables);
    });
  }

  private List<String> boundaryTablesOf(String name) {
    LogicalTableConfig logical = ZKMetadataProvider.getLogicalTableConfig(spectator.getHelixPropertyStore(), name);
    if (logical == null) {
      throw new IllegalStateException(name + " has no readable logical table config");
    }
    if (!logical.isHybridLogicalTable()) {
      return List.of();
    }
    return TimeBoundaryStrategyService.getInstance()
        .getTimeBoundaryStrategy(logical.getTimeBoundaryConfig().getBoundaryStrategy())
        .getTimeBoundaryTableNames(logical);
  }

  void removeLogical(String name) {
    update(() -> ownership.unlink(name));
  }

  /** Queries that are under way finish on their views. */
  void stop() {
    timer.shutdownNow();
    turn.lock();
    try {
      if (!isStopped) {
        isStopped = true;
        publisher.close();
        pins.sweep(true);
        router.close();
      }
    } finally {
      turn.unlock();
    }
  }

  private void update(Runnable change) {
    turn.lock();
    try {
      if (isStopped) {
        return;
      }
      change.run();
      commitAndPublish();
      if (ownership.review()) {
        commitAndPublish();
      }
      metrics.showFallbacks(ownership.leftToPinot().size());
    } catch (RuntimeException e) {
      hasFailed = true;
      throw e;
    } finally {
      turn.unlock();
    }
  }

  private void commitAndPublish() {
    mirror.commit(clockMs.getAsLong());
    publisher.publish();
  }
}
