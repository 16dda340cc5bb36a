package io.shunt.pinot;

import java.util.TimeZone;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongFunction;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.utils.CommonConstants.Broker;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Owns a native router and its reusable routes. They are freed once it is closed and its last snapshot is released.
 *
 * <p>Threads: one at a time writes; any may route and release.
 */
final class Router {
  private static final Logger LOGGER = LoggerFactory.getLogger(Router.class);

  private final long handle = Native.newRouter();
  private final AtomicInteger users = new AtomicInteger(1);
  /** A route grows to the size of its largest answer, so few are kept, however many threads the broker has. */
  private final BlockingQueue<Long> idleRoutes =
      new ArrayBlockingQueue<>(2 * Runtime.getRuntime().availableProcessors());
  private boolean broken;
  private long committedMs;

  Router(PinotConfiguration config) {
    try {
      configure(config);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /** The broker has already merged the cluster's settings into its own. */
  private void configure(PinotConfiguration config) {
    set(Broker.CONFIG_OF_NEW_SEGMENT_EXPIRATION_SECONDS,
        config.getProperty(
            Broker.CONFIG_OF_NEW_SEGMENT_EXPIRATION_SECONDS, Broker.DEFAULT_VALUE_OF_NEW_SEGMENT_EXPIRATION_SECONDS));
    set(Broker.CONFIG_OF_USE_FIXED_REPLICA,
        config.getProperty(Broker.CONFIG_OF_USE_FIXED_REPLICA, Broker.DEFAULT_USE_FIXED_REPLICA));
    set(Broker.CONFIG_OF_ENABLE_PARTITION_METADATA_MANAGER, TableProfile.keepsPartitionInfo(config));
    set("shunt.pinot.release", "1.5.1"); // The router is given no broker's config, so not this one's release either.
    TimeZone zone = TimeZone.getDefault();
    if (!zone.hasSameRules(TimeZone.getTimeZone("UTC"))) {
      set("shunt.time.zone", zone.getID());
    }
  }

  private void set(String key, Object value) {
    Native.set(handle, Native.encode(key), Native.encode(value.toString()));
  }

  /** Null bytes delete the znode. Throws if the bytes cannot be read. */
  void put(String path, byte[] bytes) {
    write(() -> Native.put(handle, Native.encode(path), bytes));
  }

  void exclude(String server, boolean excluded) {
    write(() -> Native.exclude(handle, Native.encode(server), excluded));
  }

  void commit(long nowMs, Native.MetadataReader reader) {
    if (nowMs < committedMs) {
      LOGGER.warn("The clock was set back; judging anew which segments are new");
      write(() -> Native.forgetTime(handle));
    }
    committedMs = nowMs;
    write(() -> Native.commit(handle, nowMs, reader));
  }

  void write(Runnable change) {
    try {
      if (!broken) {
        change.run();
      }
    } catch (ShuntException e) {
      if (!e.isOutOfMemory()) {
        throw e;
      }
      broken = true;
      LOGGER.error("shunt ran out of native memory, and routes no more until the broker restarts", e);
    }
  }

  /** Native memory ran out. Snapshots stay readable, but no change has any effect. */
  boolean isBroken() {
    return broken;
  }

  long acquire() {
    long snapshot = Native.acquire(handle);
    users.incrementAndGet();
    return snapshot;
  }

  void release(long snapshot) {
    Native.release(snapshot);
    close();
  }

  /** Lends out a native route. */
  <T> T withRoute(LongFunction<T> use) {
    Long route = idleRoutes.poll();
    if (route == null) {
      route = Native.newRoute();
    }
    try {
      return use.apply(route);
    } finally {
      if (!idleRoutes.offer(route)) {
        Native.freeRoute(route);
      }
    }
  }

  void close() {
    if (users.decrementAndGet() == 0) {
      idleRoutes.forEach(Native::freeRoute);
      Native.freeRouter(handle);
    }
  }
}
