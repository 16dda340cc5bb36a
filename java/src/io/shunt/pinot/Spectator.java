package io.shunt.pinot;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.function.Predicate;
import org.apache.helix.InstanceType;
import org.apache.helix.manager.zk.ZKHelixManager;
import org.apache.helix.zookeeper.datamodel.ZNRecord;
import org.apache.helix.zookeeper.zkclient.ZkClient;
import org.apache.helix.zookeeper.zkclient.ZkConnection;
import org.apache.helix.zookeeper.zkclient.callback.ZkAsyncCallbacks.DefaultCallback;
import org.apache.helix.zookeeper.zkclient.callback.ZkAsyncCallbacks.ExistsCallbackHandler;
import org.apache.helix.zookeeper.zkclient.callback.ZkAsyncCallbacks.GetDataCallbackHandler;
import org.apache.helix.zookeeper.zkclient.serialize.PathBasedZkSerializer;
import org.apache.pinot.spi.utils.builder.TableNameBuilder;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.common.PathUtils;

/** The broker's Helix spectator, which also reads znodes as they are stored, in the same session. */
final class Spectator extends ZKHelixManager implements Znodes {
  /** How many reads of small znodes may be under way, and how many are worth the rounds in which batches grow. */
  private static final int SMALL_READS = 1000;
  private static final int LEAST_BATCHED = 64;

  private final String root;
  private final BatchReader batches;

  Spectator(String cluster, String instance, String zkAddress) {
    super(cluster, instance, InstanceType.SPECTATOR, zkAddress);
    root = "/" + cluster + "/";
    batches = new BatchReader(root, this::zooKeeper);
  }

  /** Helix has no batched read of its own. Null where it hides its connection, as it does over several ensembles. */
  private ZooKeeper zooKeeper() {
    Object connection = _zkclient instanceof ZkClient ? ((ZkClient) _zkclient).getConnection() : null;
    return connection instanceof ZkConnection ? ((ZkConnection) connection).getZookeeper() : null;
  }

  /**
   * Helix parses every ideal state and external view whenever it renews its watches, only to learn their names. From
   * now on those of a table read as empty, unless Pinot's own manager needs them.
   */
  void parseAssignmentsOnlyOf(Predicate<String> needed) {
    PathBasedZkSerializer stock = _zkclient.getZkSerializer();
    List<String> folders = List.of(root + Mirror.IDEAL_STATES, root + Mirror.EXTERNAL_VIEWS);
    _zkclient.setZkSerializer(new PathBasedZkSerializer() {
      @Override
      public byte[] serialize(Object data, String path) {
        return stock.serialize(data, path);
      }

      @Override
      public Object deserialize(byte[] bytes, String path) {
        int start = path.lastIndexOf('/') + 1;
        String name = path.substring(start);
        boolean skipped =
            folders.contains(path.substring(0, start)) && TableNameBuilder.isTableResource(name) && !needed.test(name);
        return skipped ? new ZNRecord(name) : stock.deserialize(bytes, path);
      }
    });
  }

  @Override
  public List<String> children(String folder) {
    return _zkclient.getChildren(root + folder.substring(0, folder.length() - 1));
  }

  /** A version is the id of the last transaction that wrote the znode, so it tells one that was made anew. */
  @Override
  public long[] versions(List<String> paths) {
    List<ExistsCallbackHandler> replies = new ArrayList<>();
    for (String path : paths) {
      ExistsCallbackHandler reply = new ExistsCallbackHandler();
      _zkclient.asyncExists(root + path, reply);
      replies.add(reply);
    }
    long[] versions = new long[paths.size()];
    for (int i = 0; i < versions.length; i++) {
      versions[i] = exists(paths.get(i), replies.get(i)) ? replies.get(i).getStat().getMzxid() : ABSENT;
    }
    return versions;
  }

  @Override
  public void read(List<String> paths, int window, Receiver receiver) {
    Queue<GetDataCallbackHandler> replies = new ArrayDeque<>();
    int asked = 0;
    for (String path : paths) {
      for (; asked < paths.size() && replies.size() < window; asked++) {
        GetDataCallbackHandler reply = new GetDataCallbackHandler();
        _zkclient.asyncGetData(root + paths.get(asked), reply);
        replies.add(reply);
      }
      GetDataCallbackHandler reply = replies.remove();
      if (exists(path, reply)) {
        receiver.accept(path, reply.getData() != null ? reply.getData() : new byte[0], reply.getStat().getMzxid());
      } else {
        receiver.accept(path, null, ABSENT);
      }
    }
  }

  /** Where there are many, it reads them in batches. */
  @Override
  public void readSmall(List<String> paths, Receiver receiver) {
    int received = paths.size() >= LEAST_BATCHED ? batches.read(paths, receiver) : 0;
    read(paths.subList(received, paths.size()), SMALL_READS, receiver);
  }

  /** Whether ZooKeeper allows a znode of this name. */
  static boolean canExist(String name) {
    try {
      PathUtils.validatePath("/" + name);
      return !name.isEmpty() && name.indexOf('/') < 0;
    } catch (IllegalArgumentException e) {
      return false;
    }
  }

  private boolean exists(String path, DefaultCallback reply) {
    reply.waitForSuccess();
    int code = reply.getRc();
    if (code != Code.OK.intValue() && code != Code.NONODE.intValue()) {
      throw new UncheckedIOException(new IOException("Cannot read " + root + path + ": ZooKeeper error " + code));
    }
    return code == Code.OK.intValue();
  }
}
