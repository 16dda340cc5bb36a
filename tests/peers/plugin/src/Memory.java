package shunt.oracle;

import java.lang.management.ManagementFactory;

/** What this process holds. */
final class Memory {
  static {
    System.loadLibrary("malloc_in_use");
  }

  private Memory() {}

  /** Counts the JVM's own use of malloc too, so only differences mean anything. */
  static native long mallocInUse();

  static long liveHeap() {
    System.gc();
    System.gc();
    return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
  }
}
