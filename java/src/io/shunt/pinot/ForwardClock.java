package io.shunt.pinot;

import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Epoch ms that follow the wall clock forwards, and keep running when it is stepped back. A router's time never goes
 * back, so on the wall clock itself its timers would stand still. Threads: the writer's.
 */
final class ForwardClock implements LongSupplier {
  private final LongSupplier wallMs;
  private final LongSupplier steadyMs;
  private long offsetMs = Long.MIN_VALUE;

  ForwardClock(LongSupplier wallMs, LongSupplier steadyMs) {
    this.wallMs = wallMs;
    this.steadyMs = steadyMs;
  }

  static long steadyMs() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
  }

  @Override
  public long getAsLong() {
    long wall = wallMs.getAsLong(); // First, so that a pause between the two cannot raise the offset.
    long steady = steadyMs.getAsLong();
    offsetMs = Math.max(offsetMs, wall - steady);
    return steady + offsetMs;
  }
}
