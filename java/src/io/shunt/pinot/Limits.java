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
  /** Queries waiting for shadow mode to look for lost rows | {count} | The query is skipped */
  static final int WAITING_QUERIES = 256;
  /** The characters of such a query | {count} | It is skipped */
  static final int WATCHED_SQL_CHARS = 65536;
  /**
   * Shapes that it remembers, and shapes that it logs | {count} each | New ones are only sampled; no more are logged
   */
  static final int WATCHED_SHAPES = 10000;

  private Limits() {}
}
