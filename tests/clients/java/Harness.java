import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** Runs one scenario for scenarios.py: {@code Harness Class.method server leader follower...}. */
final class Harness {
  private static final BufferedReader ANSWERS =
      new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));

  static boolean isZookery;
  static String leader;
  static List<String> followers;

  /** A path that no other scenario uses. */
  static String root;

  public static void main(String[] args) throws ReflectiveOperationException {
    root = "/" + args[0];
    isZookery = args[1].equals("zookery");
    leader = args[2];
    followers = List.of(args).subList(3, args.length);
    String[] name = args[0].split("\\.");
    // Exiting explicitly spares the scenarios from stopping their clients' threads.
    try {
      Class.forName(name[0]).getDeclaredMethod(name[1]).invoke(null);
    } catch (InvocationTargetException failure) {
      failure.getCause().printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  /** Returns once the member at this address has died of SIGKILL. */
  static void kill(String address) throws IOException {
    System.out.println("@kill " + address);
    Check.equal("killed", ANSWERS.readLine());
  }
}
