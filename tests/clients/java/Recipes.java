import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.recipes.atomic.DistributedAtomicLong;
import org.apache.curator.framework.recipes.cache.CuratorCache;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.nodes.PersistentNode;
import org.apache.curator.retry.RetryNTimes;
import org.apache.zookeeper.CreateMode;

/** Curator's recipes, each with the leader killed part-way through. */
final class Recipes {
  private static final String ROOT = Harness.root;

  static void mutex() throws Exception {
    Failover clients = new Failover();
    AtomicInteger holders = new AtomicInteger();
    repeatAcrossFailover(
        clients,
        clients.all,
        client -> {
          InterProcessMutex lock = new InterProcessMutex(client, ROOT);
          Check.that(lock.acquire(Check.PATIENCE_SECONDS, TimeUnit.SECONDS), "the lock comes free");
          Check.equal(1, holders.incrementAndGet());
          // A round trip gives a second holder the time to show itself.
          client.checkExists().forPath(ROOT);
          holders.decrementAndGet();
          lock.release();
          return true;
        });
    clients.checkSurvivorsUndisturbed();
  }

  static void leaderLatch() throws Exception {
    Failover clients = new Failover();
    List<LeaderLatch> latches = new ArrayList<>();
    for (CuratorFramework client : List.of(clients.displaced, clients.first, clients.second)) {
      LeaderLatch latch = new LeaderLatch(client, ROOT);
      latch.start();
      Check.eventually("the latch is in line", () -> latch.getOurPath() != null);
      latches.add(latch);
    }
    Check.eventually("the first in line leads", latches.get(0)::hasLeadership);
    clients.killLeader();
    while (!latches.isEmpty()) {
      LeaderLatch next = latches.remove(0);
      Check.eventually("the next in line leads", next::hasLeadership);
      Check.that(latches.stream().noneMatch(LeaderLatch::hasLeadership), "nobody else leads");
      next.close();
    }
    clients.checkSurvivorsUndisturbed();
  }

  static void atomicLong() throws Exception {
    Failover clients = new Failover();
    List<CuratorFramework> survivors = List.of(clients.first, clients.second);
    int acknowledged =
        repeatAcrossFailover(clients, survivors, client -> counter(client).increment().succeeded());
    // An increment is a write, so unlike a read it cannot be stale.
    long total = counter(clients.first).increment().preValue();
    // A client that loses its connection cannot know whether its last increment was applied.
    int inDoubt = Harness.isZookery ? 0 : survivors.size();
    Check.that(
        acknowledged <= total && total <= acknowledged + inDoubt,
        acknowledged + " acknowledged increments make " + total);
    clients.checkSurvivorsUndisturbed();
  }

  static void cache() throws Exception {
    Failover clients = new Failover();
    CuratorFramework writer = clients.second;
    for (String name : List.of("/changed", "/deleted", "/deep/kept")) {
      writer.create().creatingParentsIfNeeded().forPath(ROOT + name, Check.bytes("old"));
    }
    List<Map<String, String>> views = List.of(mirror(clients.first), mirror(clients.displaced));
    awaitViews(views, Map.of("/changed", "old", "/deleted", "old", "/deep/kept", "old"));
    clients.killLeader();
    writer.setData().forPath(ROOT + "/changed", Check.bytes("new"));
    writer.delete().forPath(ROOT + "/deleted");
    writer.create().forPath(ROOT + "/deep/added", Check.bytes("new"));
    awaitViews(views, Map.of("/changed", "new", "/deep/added", "new", "/deep/kept", "old"));
    clients.checkSurvivorsUndisturbed();
  }

  static void persistentNode() throws Exception {
    Failover clients = new Failover();
    CuratorFramework owner = clients.displaced;
    PersistentNode node = new PersistentNode(owner, CreateMode.EPHEMERAL, false, ROOT, new byte[0]);
    node.start();
    Check.that(node.waitForInitialCreate(Check.PATIENCE_SECONDS, TimeUnit.SECONDS), "it appears");
    long czxid = owner.checkExists().forPath(ROOT).getCzxid();
    clients.killLeader();
    CuratorFramework other = clients.second;
    Check.equal(czxid, other.checkExists().forPath(ROOT).getCzxid());
    other.delete().forPath(ROOT);
    Check.eventually("it is created again", () -> other.checkExists().forPath(ROOT) != null);
    Check.equal(Failover.sessionId(owner), other.checkExists().forPath(ROOT).getEphemeralOwner());
    clients.checkSurvivorsUndisturbed();
  }

  /** A client that was given only the leader's address learns the others from /zookeeper/config. */
  static void ensembleTracker() throws Exception {
    CuratorFramework client = Failover.start(Harness.leader, true);
    Set<String> members =
        Set.of(Harness.leader, Harness.followers.get(0), Harness.followers.get(1));
    Callable<String> hosts = client.getZookeeperClient()::getCurrentConnectionString;
    Check.eventually(
        "the connect string lists " + members,
        () -> members.equals(Set.of(hosts.call().split(","))));
    client.create().orSetData().withMode(CreateMode.EPHEMERAL).forPath(ROOT);
    Check.equal(3, client.getCurrentConfig().getVotingMembers().size());
    long session = Failover.sessionId(client);
    Harness.kill(Harness.leader);
    Check.equal(session, client.setData().forPath(ROOT).getEphemeralOwner());
  }

  private interface Round {
    boolean succeeds(CuratorFramework client) throws Exception;
  }

  /** Keeps all workers busy before, during and after the kill, and counts the good rounds. */
  private static int repeatAcrossFailover(
      Failover clients, List<CuratorFramework> workers, Round round) throws Exception {
    AtomicInteger successes = new AtomicInteger();
    AtomicBoolean stop = new AtomicBoolean();
    List<Future<Void>> threads = new ArrayList<>();
    for (CuratorFramework client : workers) {
      Callable<Void> work =
          () -> {
            while (!stop.get()) {
              successes.addAndGet(round.succeeds(client) ? 1 : 0);
            }
            return null;
          };
      threads.add(Executors.newSingleThreadExecutor().submit(work));
    }
    Check.Action fiftyMore =
        () -> {
          int goal = successes.get() + 50;
          // A thread that is done has failed, and get() below says why.
          Check.eventually(
              "work proceeds",
              () -> successes.get() >= goal || threads.stream().anyMatch(Future::isDone));
        };
    fiftyMore.run();
    clients.killLeader();
    fiftyMore.run();
    stop.set(true);
    for (Future<Void> thread : threads) {
      thread.get();
    }
    return successes.get();
  }

  private static DistributedAtomicLong counter(CuratorFramework client) {
    return new DistributedAtomicLong(client, ROOT, new RetryNTimes(100, 1));
  }

  /** The nodes that have data, as a CuratorCache's listener hears of them. */
  private static Map<String, String> mirror(CuratorFramework client) {
    Map<String, String> view = new ConcurrentHashMap<>();
    CuratorCache cache = CuratorCache.build(client, ROOT);
    cache
        .listenable()
        .addListener(
            (type, before, after) -> {
              if (after == null) {
                view.remove(before.getPath().replace(ROOT, ""));
              } else if (after.getStat().getDataLength() > 0) {
                view.put(after.getPath().replace(ROOT, ""), Check.text(after.getData()));
              }
            });
    cache.start();
    return view;
  }

  private static void awaitViews(List<Map<String, String>> views, Map<String, String> expected)
      throws Exception {
    Check.eventually(
        "the caches hold " + expected, () -> views.stream().allMatch(expected::equals));
  }
}
