import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.Watcher;
import org.apache.zookeeper.Watcher.Event.EventType;
import org.apache.zookeeper.Watcher.Event.KeeperState;
import org.apache.zookeeper.ZooDefs.Ids;
import org.apache.zookeeper.ZooKeeper;

/** A stock client and the connection states that it has gone through. */
final class Client {
  static final int TIMEOUT_MS = 30_000;

  final ZooKeeper zk;
  private final BlockingQueue<KeeperState> states = new LinkedBlockingQueue<>();

  /** Resumes a session, or opens one if the id is 0. Does not wait for the outcome. */
  Client(String hosts, int timeoutMs, long sessionId, byte[] password) throws IOException {
    Watcher recorder =
        event -> {
          if (event.getType() == EventType.None) {
            states.add(event.getState());
          }
        };
    zk = new ZooKeeper(hosts, timeoutMs, recorder, sessionId, password);
  }

  static Client open(String hosts, int timeoutMs) throws Exception {
    Client client = new Client(hosts, timeoutMs, 0, new byte[16]);
    client.expect(KeeperState.SyncConnected);
    return client;
  }

  /** A session on a follower, so that its writes have to be forwarded. */
  static ZooKeeper onFollower(int index) throws Exception {
    return open(Harness.followers.get(index), TIMEOUT_MS).zk;
  }

  /** Creates an open node at a path relative to the scenario's root. */
  static String create(ZooKeeper zk, String path, CreateMode mode) throws Exception {
    return zk.create(Harness.root + path, new byte[0], Ids.OPEN_ACL_UNSAFE, mode);
  }

  static String create(ZooKeeper zk, String path) throws Exception {
    return create(zk, path, CreateMode.PERSISTENT);
  }

  void expect(KeeperState state) throws InterruptedException {
    Check.equal(state, Check.next(states));
  }
}
