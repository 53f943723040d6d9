import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.LongAdder;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.RetryNTimes;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.ZooKeeper;

/**
 * Load through the stock Java client. Prints operations per second, and exits with 1 on any error.
 *
 * <p>Arguments: sync|async|lock HOSTS CLIENTS WARMUP_SECONDS SECONDS
 */
public class JavaLoad {
    static final String ROOT = "/java-load";
    static final int KEYS = 1000;
    static final int VALUE_BYTES = 100;
    static final int ASYNC_DEPTH = 32;

    static final LongAdder done = new LongAdder();
    static volatile boolean running = true;

    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((thread, error) -> fail(error));
        String[] hosts = args[1].split(",");
        CuratorFramework owner = connect(hosts[0]);
        for (int key = 0; key < KEYS; key++) {
            owner.create().creatingParentsIfNeeded().forPath(ROOT + "/" + key, value());
        }

        List<CuratorFramework> clients = new ArrayList<>();
        for (int index = 0; index < Integer.parseInt(args[2]); index++) {
            clients.add(connect(hosts[index % hosts.length]));
        }
        List<Thread> threads = clients.stream().map(client -> new Thread(() -> work(args[0], client))).toList();
        threads.forEach(Thread::start);

        sleep(args[3]);
        long before = done.sum(), start = System.nanoTime();
        sleep(args[4]);
        double rate = (done.sum() - before) * 1e9 / (System.nanoTime() - start);

        running = false;
        for (Thread thread : threads) {
            thread.join();
        }
        owner.delete().deletingChildrenIfNeeded().forPath(ROOT);
        clients.add(owner);
        clients.parallelStream().forEach(CuratorFramework::close);
        System.out.println(rate);
    }

    static void work(String mode, CuratorFramework client) {
        try {
            ZooKeeper stock = client.getZookeeperClient().getZooKeeper();
            // This member may not have applied the creates yet.
            stock.sync(ROOT, (code, path, context) -> {}, null);
            switch (mode) {
                case "sync" -> setOneByOne(stock);
                case "async" -> setPipelined(stock);
                case "lock" -> contend(new InterProcessMutex(client, ROOT + "/lock"));
                default -> throw new IllegalArgumentException(mode);
            }
        } catch (Exception error) {
            fail(error);
        }
    }

    static void setOneByOne(ZooKeeper client) throws Exception {
        while (running) {
            client.setData(anyKey(), value(), -1);
            done.increment();
        }
    }

    static void setPipelined(ZooKeeper client) throws Exception {
        Semaphore room = new Semaphore(ASYNC_DEPTH);
        while (running) {
            room.acquire();
            client.setData(anyKey(), value(), -1, (code, path, context, stat) -> {
                if (code != 0) {
                    fail(KeeperException.create(KeeperException.Code.get(code), path));
                }
                done.increment();
                room.release();
            }, null);
        }
        room.acquire(ASYNC_DEPTH);
    }

    static void contend(InterProcessMutex lock) throws Exception {
        while (running) {
            lock.acquire();
            lock.release();
            done.increment();
        }
    }

    static CuratorFramework connect(String host) throws InterruptedException {
        // Tracking the ensemble would move clients off the members that they were spread over.
        CuratorFramework client = CuratorFrameworkFactory.builder()
                .connectString(host).ensembleTracker(false).retryPolicy(new RetryNTimes(0, 0)).build();
        client.start();
        client.blockUntilConnected();
        return client;
    }

    static String anyKey() {
        return ROOT + "/" + ThreadLocalRandom.current().nextInt(KEYS);
    }

    static byte[] value() {
        byte[] value = new byte[VALUE_BYTES];
        ThreadLocalRandom.current().nextBytes(value);
        return value;
    }

    static void sleep(String seconds) throws InterruptedException {
        Thread.sleep((long) (Double.parseDouble(seconds) * 1000));
    }

    static void fail(Throwable error) {
        System.err.println(error);
        Runtime.getRuntime().halt(1);
    }
}
