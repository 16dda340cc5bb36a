package io.shunt.pinot;

import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Epoch ms that follow the wall clock, but keep running through a small step back. A router's time goes back only at
 * the cost of judging every segment anew. Threads: the writer's.
 */
final class ForwardClock implements LongSupplier {
  private static final long HIDDEN_STEP_MS = 1000;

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
    // The wall clock is read between two others, so that a pause of this thread never looks like a step.
    long before = steadyMs.getAsLong();
    long wall = wallMs.getAsLong();
    long steady = steadyMs.getAsLong();
    boolean wasSetBack = wall - before + HIDDEN_STEP_MS < offsetMs;
    offsetMs = wasSetBack ? wall - steady : Math.max(offsetMs, wall - steady);
    return steady + offsetMs;
  }
}
