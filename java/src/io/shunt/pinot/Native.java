package io.shunt.pinot;

import java.nio.charset.StandardCharsets;

/**
 * libshunt's public API, call for call; its headers give the rules for threads and lifetimes. Text is UTF-8, from
 * {@link #encode}. A failure is a {@link ShuntException}. In a result of type {@code int[][]}, an empty list is null.
 */
final class Native {
  static final int INVALID_PARTITION = -1;

  interface MetadataReader {
    /** Each of the segments' names ends with a NUL. */
    void read(byte[] table, byte[] segments);
  }

  private Native() {}

  static byte[] encode(String text) {
    return (text + '\0').getBytes(StandardCharsets.UTF_8);
  }

  static String decode(byte[] text) {
    return text == null ? null : new String(text, StandardCharsets.UTF_8);
  }

  static native long newRouter();
  static native void freeRouter(long router);
  static native void set(long router, byte[] key, byte[] value);
  /** Null bytes delete the znode. */
  static native void put(long router, byte[] path, byte[] bytes);
  static native void exclude(long router, byte[] server, boolean excluded);
  static native void commit(long router, long nowMs, MetadataReader reader);
  static native void forgetTime(long router);

  static native long acquire(long router);
  static native void release(long snapshot);
  /** 0 if there is none. */
  static native long findTable(long snapshot, byte[] name);
  static native int serverLimit(long snapshot);
  static native byte[] serverName(long snapshot, int server);
  static native byte[] segmentName(long table, int segment);
  static native int nextRenamed(long table, long earlier, int after);
  static native int segmentsOn(long table, int server);
  static native long[] tableNumbers(long table);
  static native byte[] tableText(long table, int which);
  /** The segments, the replicated segments and the servers. */
  static native int[][] partition(long snapshot, long table, int partition);

  static native long newRoute();
  static native void freeRoute(long route);
  /** Fills a route from a packed {@link Request}, and returns its shared id. */
  static native int route(long route, long snapshot, long table, byte[] request, int size);
  /**
   * A filled route. The first list is the pruned count followed by the servers, and the second the unavailable
   * segments; then come each server's required and optional segments.
   */
  static native int[][] routeLists(long route);
  /** One list, of the segments that survive pruning. */
  static native int[][] prune(long route, long snapshot, long table, byte[] request, int size);

  /** What a stock broker loses of a query, and what to write instead, in words; null if it loses nothing. */
  static native byte[] findLoss(long snapshot, byte[] sql, byte[] database, long nowMs);
}
