package io.shunt.pinot;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.Op;
import org.apache.zookeeper.OpResult;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.client.ZKClientConfig;
import org.apache.zookeeper.common.ZKConfig;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads many small znodes in few requests. One batch is on its way while the last is being received.
 *
 * <p>A reply beyond {@code jute.maxbuffer} would cost the broker its connection, so batches start small and aim at a
 * quarter of that, by the largest znode so far. Threads: the writer's. Failure: after a batch has failed, as it does
 * on a ZooKeeper before 3.6, it reads no more, and leaves the znodes to be read one by one.
 */
final class BatchReader {
  private static final int MOST_READS = 500;
  /** Of each result, and more than that of each read. */
  private static final int FRAMING_BYTES = 81;
  private static final Logger LOGGER = LoggerFactory.getLogger(BatchReader.class);

  private final String root;
  private final Supplier<ZooKeeper> client;
  private boolean hasFailed;

  /** The supplier gives the client of the present session, or null if there is none to use. */
  BatchReader(String root, Supplier<ZooKeeper> client) {
    this.root = root;
    this.client = client;
  }

  /** Returns how many of the paths it has passed to the receiver. */
  int read(List<String> paths, Znodes.Receiver receiver) {
    ZooKeeper zooKeeper = hasFailed ? null : client.get();
    if (zooKeeper == null || paths.isEmpty()) {
      return 0;
    }
    int budget =
        zooKeeper.getClientConfig().getInt(ZKConfig.JUTE_MAXBUFFER, ZKClientConfig.CLIENT_MAX_PACKET_LENGTH_DEFAULT)
        / 4;
    int largest = root.length() + paths.get(0).length();
    int received = 0;
    CompletableFuture<List<OpResult>> next = ask(zooKeeper, paths.subList(0, 1));
    while (received < paths.size()) {
      List<OpResult> results = next.join();
      if (results == null) {
        hasFailed = true;
        LOGGER.warn("A batched read from ZooKeeper failed; reading znodes one by one from now on");
        break;
      }
      for (OpResult result : results) {
        largest = Math.max(largest, result instanceof OpResult.GetDataResult ? dataOf(result).length : 0);
      }
      int asked = received + results.size();
      int count = Math.max(1, Math.min(Math.min(2 * results.size(), MOST_READS), budget / (largest + FRAMING_BYTES)));
      next = asked < paths.size() ? ask(zooKeeper, paths.subList(asked, Math.min(paths.size(), asked + count))) : null;
      for (OpResult result : results) {
        boolean exists = result instanceof OpResult.GetDataResult;
        receiver.accept(paths.get(received++), exists ? dataOf(result) : null,
            exists ? ((OpResult.GetDataResult) result).getStat().getMzxid() : Znodes.ABSENT);
      }
    }
    return received;
  }

  private static byte[] dataOf(OpResult result) {
    byte[] data = ((OpResult.GetDataResult) result).getData();
    return data != null ? data : new byte[0];
  }

  /** The results are null unless each read found its znode, or found it absent. */
  private CompletableFuture<List<OpResult>> ask(ZooKeeper zooKeeper, List<String> paths) {
    List<Op> reads = new ArrayList<>(paths.size());
    for (String path : paths) {
      reads.add(Op.getData(root + path));
    }
    CompletableFuture<List<OpResult>> reply = new CompletableFuture<>();
    zooKeeper.multi(reads, (code, path, context, results) -> {
      boolean isWhole =
          results != null && results.size() == reads.size() && results.stream().allMatch(BatchReader::isAnswer);
      reply.complete(isWhole ? results : null);
    }, null);
    return reply;
  }

  private static boolean isAnswer(OpResult result) {
    return !(result instanceof OpResult.ErrorResult)
        || ((OpResult.ErrorResult) result).getErr() == Code.NONODE.intValue();
  }
}
