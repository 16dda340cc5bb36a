package io.shunt.pinot;

import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.regex.Pattern;
import org.apache.pinot.spi.metrics.PinotMeter;
import org.apache.pinot.spi.query.QueryExecutionContext;
import org.apache.pinot.spi.query.QueryThreadContext;
import org.apache.pinot.spi.trace.RequestContext;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs each shape of query on which Pinot loses rows, once, with its SQL. The first query of a shape is always checked,
 * and later ones are sampled until one loses rows. A query's thread only hands over the text.
 */
final class LossWatch {
  private static final Logger LOGGER = LoggerFactory.getLogger(LossWatch.class);
  /** A string or a number. The unit of a dateTrunc belongs to the shape. */
  private static final Pattern VALUE = Pattern.compile("(trunc ?\\( ?'[a-z]++')|'[^']*+'|-?\\b[0-9][0-9.e]*+\\b");
  private static final Pattern LIST = Pattern.compile("\\?[?,]*\\?");
  private static final Pattern BLANKS = Pattern.compile("\\s++");

  private final Publisher publisher;
  private final LongSupplier clockMs;
  private final double percent;
  private final PinotMeter losingShapes;
  /** The id of the single-stage query that this thread routed last. Other engines plan in their own way. */
  private final ThreadLocal<Long> routed = new ThreadLocal<>();
  private final ExecutorService checker =
      new ThreadPoolExecutor(1, 1, 0, TimeUnit.SECONDS, new ArrayBlockingQueue<>(Limits.WAITING_QUERIES),
          Follower.daemon("shunt-losses"), new ThreadPoolExecutor.DiscardPolicy());
  /** The checker's: by a shape's digest, whether it has been logged. */
  private final Map<Long, Boolean> shapes = new HashMap<>();
  private int logged;

  LossWatch(Publisher publisher, Metrics metrics, LongSupplier clockMs, double percent) {
    this.publisher = publisher;
    this.clockMs = clockMs;
    this.percent = percent;
    losingShapes = metrics.meter("shuntShadowLosingShapes");
  }

  void stop() {
    checker.shutdownNow();
  }

  /** On the query's thread, as it is routed. */
  void onRouting(long requestId) {
    QueryThreadContext thread = QueryThreadContext.getIfAvailable();
    if (thread != null && thread.getExecutionContext().getQueryType() == QueryExecutionContext.QueryType.SSE) {
      routed.set(requestId);
    }
  }

  /** On the same thread, once the query is done. */
  void onCompletion(RequestContext request) {
    String sql = request.getQuery();
    String table = request.getTableName();
    long id = request.getRequestId();
    if (percent > 0 && Long.valueOf(id).equals(routed.get()) && sql != null && table != null
        && sql.length() <= Limits.WATCHED_SQL_CHARS) {
      long nowMs = clockMs.getAsLong();
      checker.execute(() -> check(sql, table, id, nowMs));
    }
  }

  /** The query with a ? for each value, and one for a whole list. */
  static String shapeOf(String sql) {
    String plain = BLANKS.matcher(sql.toLowerCase(Locale.ROOT)).replaceAll(" ");
    String masked = VALUE.matcher(plain).replaceAll(value -> value.group(1) != null ? "$1" : "?");
    return LIST.matcher(masked.replace(" ", "")).replaceAll("?");
  }

  private void check(String sql, String table, long requestId, long nowMs) {
    long shape = (table + ' ' + shapeOf(sql)).chars().asLongStream().reduce(0, (sum, c) -> (sum ^ c) * 0x100000001b3L);
    Boolean wasLogged = shapes.get(shape);
    boolean isNew = wasLogged == null && shapes.size() - logged < Limits.WATCHED_SHAPES;
    if (Boolean.TRUE.equals(wasLogged) || logged >= Limits.WATCHED_SHAPES
        || (!isNew && ThreadLocalRandom.current().nextDouble(100) >= percent)) {
      return;
    }
    String loss = findLoss(sql, table, nowMs);
    if (isNew || loss != null) {
      shapes.put(shape, loss != null);
    }
    if (loss != null) {
      logged++;
      LOGGER.warn("Pinot loses rows of requestId={}, and of queries like it. {} query={}", requestId,
          BLANKS.matcher(loss).replaceAll(" "), BLANKS.matcher(sql).replaceAll(" "));
      losingShapes.mark();
    }
  }

  /** Null if nothing is lost, or if shunt cannot tell. */
  private String findLoss(String sql, String table, long nowMs) {
    View view = publisher.acquire();
    if (view == null) {
      return null;
    }
    try {
      String database = table.substring(0, Math.max(table.indexOf('.'), 0));
      return Native.decode(Native.findLoss(view.snapshot, Native.encode(sql), Native.encode(database), nowMs));
    } catch (RuntimeException e) {
      LOGGER.debug("shunt cannot route {}", sql, e);
      return null;
    } finally {
      view.release();
    }
  }
}
