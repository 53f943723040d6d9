import java.util.List;
import org.apache.zookeeper.AddWatchMode;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.Watcher.Event.KeeperState;
import org.apache.zookeeper.Watcher.WatcherType;
import org.apache.zookeeper.ZooKeeper;

/** Watches set on one member and fired by writes through another. */
final class Watches {
  private static final String ROOT = Harness.root;

  static void oneShot() throws Exception {
    ZooKeeper zk = Client.onFollower(0);
    ZooKeeper writer = Client.onFollower(1);
    Events events = new Events();

    zk.exists(ROOT, events);
    Client.create(writer, "");
    writer.setData(ROOT, null, -1);
    events.expect(zk, "NodeCreated");

    zk.getData(ROOT, events, null);
    zk.getChildren(ROOT, events);
    Client.create(writer, "/a");
    Client.create(writer, "/b");
    writer.setData(ROOT, null, -1);
    writer.setData(ROOT, null, -1);
    events.expect(zk, "NodeChildrenChanged", "NodeDataChanged");

    zk.getChildren(ROOT, events);
    zk.getData(ROOT + "/a", events, null);
    writer.delete(ROOT + "/a", -1);
    events.expect(zk, "NodeDeleted /a", "NodeChildrenChanged");

    zk.getData(ROOT, events, null);
    zk.removeWatches(ROOT, events, WatcherType.Data, false);
    zk.getChildren(ROOT, events);
    zk.removeAllWatches(ROOT, WatcherType.Children, false);
    Check.fails(Code.NOWATCHER, () -> zk.removeAllWatches(ROOT, WatcherType.Children, false));
    events.expect(zk, "DataWatchRemoved", "ChildWatchRemoved");
  }

  static void persistentAndRecursive() throws Exception {
    ZooKeeper zk = Client.onFollower(0);
    ZooKeeper writer = Client.onFollower(1);
    Events persistent = new Events();
    Events recursive = new Events();
    zk.addWatch(ROOT, persistent, AddWatchMode.PERSISTENT);
    zk.addWatch(ROOT, recursive, AddWatchMode.PERSISTENT_RECURSIVE);

    for (String path : List.of("", "/a", "/a/b")) {
      Client.create(writer, path);
    }
    writer.setData(ROOT, null, -1);
    writer.delete(ROOT + "/a/b", -1);
    persistent.expect(zk, "NodeCreated", "NodeChildrenChanged", "NodeDataChanged");
    recursive.expect(
        zk,
        "NodeCreated",
        "NodeCreated /a",
        "NodeCreated /a/b",
        "NodeDataChanged",
        "NodeDeleted /a/b");

    zk.removeAllWatches(ROOT, WatcherType.PersistentRecursive, false);
    writer.setData(ROOT, null, -1);
    recursive.expect(zk, "PersistentWatchRemoved");
    persistent.expect(zk, "NodeDataChanged");
  }

  static void restoredAfterReconnect() throws Exception {
    ZooKeeper writer = Client.onFollower(1);
    for (String path :
        List.of("", "/changed", "/deleted", "/parent", "/quiet", "/lasting", "/tree")) {
      Client.create(writer, path);
    }
    Gate gate = new Gate(Harness.followers.get(0));
    Client client = Client.open(gate.address(), Client.TIMEOUT_MS);
    ZooKeeper zk = client.zk;
    // The client resends its data watches in no fixed order, so they get two recorders.
    Events events = new Events();
    Events deletion = new Events();
    zk.getData(ROOT + "/changed", events, null);
    zk.getData(ROOT + "/deleted", deletion, null);
    zk.exists(ROOT + "/created", events);
    zk.getChildren(ROOT + "/parent", events);
    zk.getData(ROOT + "/quiet", events, null);
    zk.addWatch(ROOT + "/lasting", events, AddWatchMode.PERSISTENT);
    zk.addWatch(ROOT + "/tree", events, AddWatchMode.PERSISTENT_RECURSIVE);

    gate.shut();
    client.expect(KeeperState.Disconnected);
    writer.setData(ROOT + "/changed", null, -1);
    writer.delete(ROOT + "/deleted", -1);
    Client.create(writer, "/created");
    Client.create(writer, "/parent/child");
    Client.create(writer, "/tree/missed");
    gate.openTo(Harness.followers.get(1));
    client.expect(KeeperState.SyncConnected);
    events.expect(
        zk, "NodeDataChanged /changed", "NodeCreated /created", "NodeChildrenChanged /parent");
    deletion.expect(zk, "NodeDeleted /deleted");

    for (String path : List.of("/quiet", "/lasting", "/tree/missed")) {
      writer.setData(ROOT + path, null, -1);
    }
    events.expect(
        zk, "NodeDataChanged /quiet", "NodeDataChanged /lasting", "NodeDataChanged /tree/missed");
  }
}
