import static org.apache.zookeeper.ZooDefs.Ids.OPEN_ACL_UNSAFE;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.Op;
import org.apache.zookeeper.OpResult;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.data.Stat;

/** Reads and writes, one at a time, in transactions and pipelined. */
final class Nodes {
  private static final String ROOT = Harness.root;

  static void dataAndStat() throws Exception {
    ZooKeeper zk = Client.onFollower(0);
    Stat created = new Stat();
    zk.create(ROOT, null, OPEN_ACL_UNSAFE, CreateMode.PERSISTENT, created);
    Check.equal(null, zk.getData(ROOT, false, null));
    Check.equal(created, zk.exists(ROOT, false));
    Check.equal(created.getCzxid(), created.getMzxid());
    Check.that(Math.abs(created.getCtime() - System.currentTimeMillis()) < 60_000, "ctime is now");

    byte[] large = new byte[1_000_000];
    Arrays.fill(large, (byte) 7);
    Stat changed = zk.setData(ROOT, large, 0);
    Check.equal(1, changed.getVersion());
    Check.equal(large.length, changed.getDataLength());
    Check.that(changed.getMzxid() > created.getMzxid(), "mzxid grows");
    ZooKeeper other = Client.onFollower(1);
    other.sync(ROOT, (code, path, context) -> {}, null);
    Check.that(Arrays.equals(large, other.getData(ROOT, false, null)), "sync shows the write");

    for (String path : List.of("/a", "/a/deep", "/b", "/gone")) {
      Client.create(zk, path);
    }
    zk.delete(ROOT + "/gone", 0);
    Stat parent = new Stat();
    Check.equal(Set.of("a", "b"), Set.copyOf(zk.getChildren(ROOT, false, parent)));
    Check.equal(4, parent.getCversion());
    Check.equal(2, parent.getNumChildren());
    Check.equal(3, zk.getAllChildrenNumber(ROOT));

    Check.fails(Code.BADVERSION, () -> zk.setData(ROOT, null, 0));
    Check.fails(Code.NODEEXISTS, () -> Client.create(zk, "/a"));
    Check.fails(Code.NONODE, () -> Client.create(zk, "/gone/child"));
    Check.fails(Code.NOTEMPTY, () -> zk.delete(ROOT + "/a", -1));
  }

  static void createModes() throws Exception {
    ZooKeeper zk = Client.onFollower(0);
    Client.create(zk, "");
    int counter = 0;
    for (CreateMode mode : CreateMode.values()) {
      String asked = ROOT + "/" + mode;
      Stat stat = new Stat();
      long ttl = mode.isTTL() ? 600_000 : -1;
      String path = zk.create(asked, null, OPEN_ACL_UNSAFE, mode, stat, ttl);
      Check.equal(mode.isSequential() ? asked + "%010d".formatted(counter) : asked, path);
      Check.equal(mode.isEphemeral() ? zk.getSessionId() : 0L, stat.getEphemeralOwner());
      counter++;
    }
    Check.equal(2, zk.getEphemerals().size());
    Check.equal(1, zk.getEphemerals(ROOT + "/EPHEMERAL_SEQ").size());
    Check.fails(Code.NOCHILDRENFOREPHEMERALS, () -> Client.create(zk, "/EPHEMERAL/child"));

    Client.create(zk, "/used", CreateMode.CONTAINER);
    zk.delete(Client.create(zk, "/used/child"), -1);
    zk.create(ROOT + "/brief", null, OPEN_ACL_UNSAFE, CreateMode.PERSISTENT_WITH_TTL, null, 100);
    Check.eventually("the container goes", () -> zk.exists(ROOT + "/used", false) == null);
    Check.eventually("the TTL node goes", () -> zk.exists(ROOT + "/brief", false) == null);
    // The unused container and the long TTLs are still there.
    Check.equal(counter, zk.getChildren(ROOT, false).size());
  }

  static void multi() throws Exception {
    ZooKeeper zk = Client.onFollower(0);
    List<OpResult> results =
        zk.multi(
            List.of(
                Op.create(ROOT, null, OPEN_ACL_UNSAFE, CreateMode.PERSISTENT),
                Op.create(ROOT + "/s", null, OPEN_ACL_UNSAFE, CreateMode.PERSISTENT_SEQUENTIAL),
                Op.create(ROOT + "/box", null, OPEN_ACL_UNSAFE, CreateMode.CONTAINER),
                Op.setData(ROOT, Check.bytes("kept"), 0),
                Op.check(ROOT, 1),
                Op.delete(ROOT + "/s0000000000", 0)));
    Check.equal(ROOT + "/s0000000000", ((OpResult.CreateResult) results.get(1)).getPath());
    Stat stat = ((OpResult.SetDataResult) results.get(3)).getStat();
    Check.equal(stat.getMzxid(), ((OpResult.CreateResult) results.get(2)).getStat().getCzxid());

    Stat before = zk.exists(ROOT, false);
    List<Op> doomed =
        List.of(Op.setData(ROOT, null, -1), Op.check(ROOT, 1), Op.delete(ROOT + "/box", -1));
    KeeperException failure = Check.fails(Code.BADVERSION, () -> zk.multi(doomed));
    Check.equal(
        List.of(Code.OK, Code.BADVERSION, Code.RUNTIMEINCONSISTENCY),
        failure.getResults().stream().map(Nodes::code).toList());
    Check.equal(before, zk.exists(ROOT, false));
    Check.equal("kept", Check.text(zk.getData(ROOT, false, null)));
  }

  static void multiRead() throws Exception {
    ZooKeeper zk = Client.onFollower(0);
    zk.create(ROOT, Check.bytes("top"), OPEN_ACL_UNSAFE, CreateMode.PERSISTENT);
    Client.create(zk, "/a");
    List<OpResult> results =
        zk.multi(List.of(Op.getData(ROOT), Op.getData(ROOT + "/none"), Op.getChildren(ROOT)));
    Check.equal("top", Check.text(((OpResult.GetDataResult) results.get(0)).getData()));
    Check.equal(Code.NONODE, code(results.get(1)));
    Check.equal(List.of("a"), ((OpResult.GetChildrenResult) results.get(2)).getChildren());
  }

  /** Each read must see the write just before it and none after, with all of them in flight. */
  static void asyncPipeline() throws Exception {
    ZooKeeper zk = Client.onFollower(0);
    BlockingQueue<String> replies = new LinkedBlockingQueue<>();
    int rounds = 500;
    zk.create(
        ROOT,
        null,
        OPEN_ACL_UNSAFE,
        CreateMode.PERSISTENT,
        (code, path, context, name) -> replies.add("create " + code),
        null);
    for (int round = 0; round < rounds; round++) {
      byte[] value = Check.bytes("v" + round);
      zk.setData(
          ROOT, value, round, (code, path, context, stat) -> replies.add("set " + code), null);
      zk.delete(ROOT, round, (code, path, context) -> replies.add("delete " + code), null);
      zk.getData(
          ROOT,
          false,
          (code, path, context, data, stat) -> replies.add(code == 0 ? Check.text(data) : "failed"),
          null);
    }
    zk.multi(
        List.of(Op.delete(ROOT, rounds)),
        (code, path, context, results) -> replies.add("multi " + code),
        null);
    zk.exists(ROOT, false, (code, path, context, stat) -> replies.add("exists " + code), null);

    Check.equal("create 0", Check.next(replies));
    for (int round = 0; round < rounds; round++) {
      Check.equal("set 0", Check.next(replies));
      Check.equal("delete " + Code.BADVERSION.intValue(), Check.next(replies));
      Check.equal("v" + round, Check.next(replies));
    }
    Check.equal("multi 0", Check.next(replies));
    Check.equal("exists " + Code.NONODE.intValue(), Check.next(replies));
  }

  private static Code code(OpResult result) {
    return Code.get(((OpResult.ErrorResult) result).getErr());
  }
}
