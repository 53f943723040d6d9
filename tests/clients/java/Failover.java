import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.framework.state.SessionConnectionStateErrorPolicy;
import org.apache.curator.retry.RetryUntilElapsed;

/** Curator clients on all three members, and what the leader's death may do to them. */
final class Failover {
  private final List<ConnectionState> survivorsTroubles = new CopyOnWriteArrayList<>();

  final CuratorFramework first = survivor(0);
  final CuratorFramework second = survivor(1);

  /** Reaches the leader through a gate that leads to a follower once the leader is dead. */
  private final Gate gate = new Gate(Harness.leader);

  final CuratorFramework displaced = start(gate.address(), false);

  final List<CuratorFramework> all = List.of(first, second, displaced);

  Failover() throws Exception {}

  /** Returns once every client can write again, in the session that it had before. */
  void killLeader() throws Exception {
    List<Long> sessions = all.stream().map(Failover::sessionId).toList();
    gate.openTo(Harness.followers.get(0));
    Harness.kill(Harness.leader);
    for (CuratorFramework client : all) {
      client.create().orSetData().forPath(Harness.root + "-probe");
    }
    Check.equal(sessions, all.stream().map(Failover::sessionId).toList());
  }

  /** An election closes every connection in ZooKeeper, and must close none in Zookery. */
  void checkSurvivorsUndisturbed() {
    if (Harness.isZookery) {
      Check.equal(List.of(), survivorsTroubles);
    } else {
      Check.that(survivorsTroubles.contains(ConnectionState.SUSPENDED), "ZooKeeper suspends them");
    }
  }

  static long sessionId(CuratorFramework client) {
    try {
      return client.getZookeeperClient().getZooKeeper().getSessionId();
    } catch (Exception error) {
      throw new AssertionError(error);
    }
  }

  private CuratorFramework survivor(int index) throws InterruptedException {
    // The tracker is off because a new connect string makes the client rebalance, and so reconnect.
    CuratorFramework client = start(Harness.followers.get(index), false);
    client
        .getConnectionStateListenable()
        .addListener(
            (source, state) -> {
              if (!state.isConnected()) {
                survivorsTroubles.add(state);
              }
            });
    return client;
  }

  static CuratorFramework start(String address, boolean tracker) throws InterruptedException {
    CuratorFramework client =
        CuratorFrameworkFactory.builder()
            .connectString(address)
            .ensembleTracker(tracker)
            .sessionTimeoutMs(Client.TIMEOUT_MS)
            .connectionStateErrorPolicy(new SessionConnectionStateErrorPolicy())
            .retryPolicy(new RetryUntilElapsed(Check.PATIENCE_SECONDS * 1000, 20))
            .build();
    client.start();
    Check.that(client.blockUntilConnected(Check.PATIENCE_SECONDS, TimeUnit.SECONDS), "it connects");
    return client;
  }
}
