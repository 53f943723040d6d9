import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.zookeeper.WatchedEvent;
import org.apache.zookeeper.Watcher;
import org.apache.zookeeper.ZooKeeper;

/** Records node events as "Type path", with paths relative to the scenario's root. */
final class Events implements Watcher {
  private final BlockingQueue<String> seen = new LinkedBlockingQueue<>();

  @Override
  public void process(WatchedEvent event) {
    if (event.getType() != Event.EventType.None) {
      seen.add((event.getType() + " " + event.getPath().replace(Harness.root, "")).trim());
    }
  }

  /** Checks that exactly these events arrived since the last check, for every write so far. */
  void expect(ZooKeeper client, String... expected) throws InterruptedException {
    // Callbacks share a thread with watchers, so this one runs after all earlier events.
    BlockingQueue<Integer> synced = new LinkedBlockingQueue<>();
    client.sync("/", (code, path, context) -> synced.add(code), null);
    Check.equal(0, Check.next(synced));
    List<String> actual = new ArrayList<>();
    seen.drainTo(actual);
    Check.equal(List.of(expected), actual);
  }
}
