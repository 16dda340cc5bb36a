package io.shunt.pinot;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Znodes in a map. It notes what is read, and fails where it is told to. */
final class MemoryZnodes implements Znodes {
  /** The next read of this path fails. */
  String failsOnce;

  private final Map<String, byte[]> contents = new HashMap<>();
  private final Map<String, Long> versions = new HashMap<>();
  private final List<String> reads = new ArrayList<>();
  private long lastVersion;

  /** Single quotes stand for double ones. */
  void put(String path, String json) {
    contents.put(path, json.replace('\'', '"').getBytes(StandardCharsets.UTF_8));
    versions.put(path, ++lastVersion);
  }

  void delete(String path) {
    contents.remove(path);
    versions.remove(path);
  }

  /** The paths that have been read since the last call, in order. */
  List<String> takeReads() {
    List<String> taken = List.copyOf(reads);
    reads.clear();
    return taken;
  }

  @Override
  public List<String> children(String folder) {
    return contents.keySet().stream().filter(p -> p.startsWith(folder)).map(p -> p.substring(folder.length())).toList();
  }

  @Override
  public long[] versions(List<String> paths) {
    return paths.stream().mapToLong(path -> versions.getOrDefault(path, ABSENT)).toArray();
  }

  @Override
  public void read(List<String> paths, int window, Receiver receiver) {
    for (String path : paths) {
      if (path.equals(failsOnce)) {
        failsOnce = null;
        throw new UncheckedIOException(new IOException("Cannot read " + path));
      }
      reads.add(path);
      receiver.accept(path, contents.get(path), versions.getOrDefault(path, ABSENT));
    }
  }

  @Override
  public void readSmall(List<String> paths, Receiver receiver) {
    read(paths, 1, receiver);
  }
}
