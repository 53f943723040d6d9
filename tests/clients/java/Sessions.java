import java.util.List;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.Watcher.Event.KeeperState;
import org.apache.zookeeper.ZooDefs.Ids;
import org.apache.zookeeper.ZooKeeper;

/** How sessions move and end. */
final class Sessions {
  private static final String ROOT = Harness.root;
  private static final int TWO_TICKS_MS = 4000;

  static void closeRemovesEphemerals() throws Exception {
    ZooKeeper owner = Client.onFollower(0);
    Client.create(owner, "", CreateMode.EPHEMERAL);
    ZooKeeper observer = Client.onFollower(1);
    Events events = new Events();
    observer.getData(ROOT, events, null);
    long id = owner.getSessionId();
    byte[] password = owner.getSessionPasswd();
    owner.close();
    events.expect(observer, "NodeDeleted");
    new Client(Harness.leader, Client.TIMEOUT_MS, id, password).expect(KeeperState.Expired);
  }

  static void expiry() throws Exception {
    // Opened first and only pinging, this one would expire first if pings did not count.
    ZooKeeper idle = Client.open(Harness.followers.get(1), TWO_TICKS_MS).zk;
    Client.create(idle, "-idle", CreateMode.EPHEMERAL);
    Gate gate = new Gate(Harness.followers.get(0));
    Client lost = Client.open(gate.address(), 3000);
    Check.equal(TWO_TICKS_MS, lost.zk.getSessionTimeout());
    ZooKeeper observer = Client.onFollower(1);
    long lastContact = System.nanoTime();
    Client.create(lost.zk, "", CreateMode.EPHEMERAL);
    long id = lost.zk.getSessionId();
    byte[] password = lost.zk.getSessionPasswd();
    gate.shut();

    Events events = new Events();
    events.expect(observer);
    observer.getData(ROOT, events, null);
    Check.eventually("the ephemeral goes", () -> observer.exists(ROOT, false) == null);
    long silentMs = (System.nanoTime() - lastContact) / 1_000_000;
    Check.that(silentMs >= TWO_TICKS_MS, "it outlasts its timeout, not " + silentMs + " ms");
    events.expect(observer, "NodeDeleted");
    Check.equal(List.of(ROOT + "-idle"), idle.getEphemerals());
    // A new client, since the old one may have declared itself expired without asking.
    new Client(Harness.leader, Client.TIMEOUT_MS, id, password).expect(KeeperState.Expired);
  }

  static void resumeOnAnotherMember() throws Exception {
    Gate gate = new Gate(Harness.followers.get(0));
    Client client = Client.open(gate.address(), Client.TIMEOUT_MS);
    ZooKeeper zk = client.zk;
    long id = zk.getSessionId();
    zk.addAuthInfo("digest", Check.bytes("ann:secret"));
    zk.create(ROOT, null, Ids.CREATOR_ALL_ACL, CreateMode.EPHEMERAL);
    new Client(Harness.leader, Client.TIMEOUT_MS, id, new byte[16]).expect(KeeperState.Expired);

    gate.openTo(Harness.followers.get(1));
    Harness.kill(Harness.followers.get(0));
    client.expect(KeeperState.Disconnected);
    client.expect(KeeperState.SyncConnected);
    Check.equal(id, zk.getSessionId());
    Check.equal(id, zk.setData(ROOT, null, 0).getEphemeralOwner());
    Check.equal(List.of(ROOT), zk.getEphemerals());
    Check.fails(Code.NOAUTH, () -> Client.onFollower(1).getData(ROOT, false, null));
  }
}
