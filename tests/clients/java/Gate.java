import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;

/** A TCP relay that holds a client away from the ensemble for as long as a scenario needs. */
final class Gate {
  private final ServerSocket listener = new ServerSocket(0, 8, InetAddress.getByName("127.0.0.1"));
  private final List<Socket> sockets = new ArrayList<>();
  private String member;

  Gate(String member) throws IOException {
    this.member = member;
    new Thread(this::acceptForever).start();
  }

  String address() {
    return "127.0.0.1:" + listener.getLocalPort();
  }

  synchronized void shut() throws IOException {
    member = null;
    for (Socket socket : sockets) {
      socket.close();
    }
  }

  synchronized void openTo(String address) {
    member = address;
    notifyAll();
  }

  private void acceptForever() {
    try {
      while (true) {
        relay(listener.accept());
      }
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    } catch (InterruptedException stop) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized void relay(Socket client) throws IOException, InterruptedException {
    while (member == null) {
      wait();
    }
    String[] hostAndPort = member.split(":");
    Socket server = new Socket(hostAndPort[0], Integer.parseInt(hostAndPort[1]));
    sockets.addAll(List.of(client, server));
    new Thread(() -> copy(client, server)).start();
    new Thread(() -> copy(server, client)).start();
  }

  private static void copy(Socket from, Socket to) {
    try (from; to) {
      from.getInputStream().transferTo(to.getOutputStream());
    } catch (IOException cut) {
      // Closing both sockets passes the news on.
    }
  }
}
