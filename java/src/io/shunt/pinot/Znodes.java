package io.shunt.pinot;

import java.util.List;

/**
 * Reads a cluster's znodes as they are stored. Paths are relative to the cluster's root, and a folder's ends with a
 * slash. A read that fails for any cause but absence throws UncheckedIOException.
 */
interface Znodes {
  /** Stands for the version of a znode that does not exist. */
  long ABSENT = -1;

  interface Receiver {
    /** The bytes are null if the znode does not exist. */
    void accept(String path, byte[] bytes, long version);
  }

  List<String> children(String folder);

  /** A version changes with every write, also when the znode is made anew. */
  long[] versions(List<String> paths);

  /** Reads the znodes in order, with at most {@code window} of them on their way or waiting to be received. */
  void read(List<String> paths, int window, Receiver receiver);

  /** The same for znodes that are small, and may be very many. */
  void readSmall(List<String> paths, Receiver receiver);
}
