package io.shunt.pinot;

// The plug-in's limits, from which tools/limits prints docs/limits.md.
final class Limits {
  /* Section: The Pinot plug-in */
  /** Nested AND, OR and NOT | {count} levels | Deeper conditions prune nothing */
  static final int MAX_DEPTH = 99;
  /** One snapshot for a single-stage query | {seconds} from its boundary to its last route | The newest snapshot */
  static final long PATIENCE_MS = 60000;
  /** One snapshot for any other caller, such as `/debug` | {seconds} | The newest snapshot */
  static final long BRIEF_MS = 1000;
  /** Shadow comparisons waiting | {count} | The sample is skipped */
  static final int WAITING_CHECKS = 16;

  private Limits() {}
}
