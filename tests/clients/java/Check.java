import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.apache.zookeeper.KeeperException;

/** Assertions and waits for the scenarios. */
final class Check {
  static final int PATIENCE_SECONDS = 40;

  interface Action {
    void run() throws Exception;
  }

  static void that(boolean condition, String what) {
    if (!condition) {
      throw new AssertionError("expected that " + what);
    }
  }

  static void equal(Object expected, Object actual) {
    if (!Objects.equals(expected, actual)) {
      throw new AssertionError("expected " + expected + " but got " + actual);
    }
  }

  static KeeperException fails(KeeperException.Code code, Action action) throws Exception {
    try {
      action.run();
    } catch (KeeperException error) {
      equal(code, error.code());
      return error;
    }
    throw new AssertionError("expected " + code + " but the call succeeded");
  }

  static void eventually(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
    while (!condition.call()) {
      that(System.nanoTime() < deadline, "eventually " + what);
      Thread.sleep(20);
    }
  }

  static <T> T next(BlockingQueue<T> queue) throws InterruptedException {
    T item = queue.poll(PATIENCE_SECONDS, TimeUnit.SECONDS);
    that(item != null, "something arrives");
    return item;
  }

  static byte[] bytes(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }

  static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }
}
