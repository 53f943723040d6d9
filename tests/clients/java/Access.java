import java.util.ArrayList;
import java.util.List;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException.Code;
import org.apache.zookeeper.ZooDefs.Ids;
import org.apache.zookeeper.ZooDefs.Perms;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.data.ACL;
import org.apache.zookeeper.data.Id;
import org.apache.zookeeper.server.auth.DigestAuthenticationProvider;

/** ACLs and identities. */
final class Access {
  private static final String ROOT = Harness.root;

  static void digestAndSuper() throws Exception {
    ZooKeeper owner = Client.onFollower(0);
    owner.addAuthInfo("digest", Check.bytes("ann:secret"));
    owner.create(ROOT, Check.bytes("private"), Ids.CREATOR_ALL_ACL, CreateMode.PERSISTENT);
    String digest = DigestAuthenticationProvider.generateDigest("ann:secret");
    Check.equal(acl(Perms.ALL, "digest", digest), owner.getACL(ROOT, null));
    Check.equal(List.of("digest ann", "ip 127.0.0.1"), identities(owner));

    ZooKeeper stranger = Client.onFollower(1);
    stranger.addAuthInfo("digest", Check.bytes("ann:guess"));
    Check.fails(Code.NOAUTH, () -> stranger.getData(ROOT, false, null));
    Check.fails(Code.NOAUTH, () -> stranger.exists(ROOT, false));
    Check.fails(Code.NOAUTH, () -> stranger.setData(ROOT, null, 99));
    Check.fails(Code.NOAUTH, () -> Client.create(stranger, "/child"));

    List<ACL> shared = acl(Perms.ALL, "digest", digest);
    shared.addAll(Ids.READ_ACL_UNSAFE);
    Check.fails(Code.BADVERSION, () -> owner.setACL(ROOT, shared, 1));
    Check.equal(1, owner.setACL(ROOT, shared, 0).getAversion());
    Check.fails(Code.NOAUTH, () -> stranger.setACL(ROOT, Ids.OPEN_ACL_UNSAFE, -1));
    Check.equal("private", Check.text(stranger.getData(ROOT, false, null)));
    Check.equal("ann:x", stranger.getACL(ROOT, null).get(0).getId().getId());

    stranger.addAuthInfo("digest", Check.bytes("super:test"));
    Check.equal(1, stranger.setData(ROOT, null, 0).getVersion());
    Check.equal(shared, stranger.getACL(ROOT, null));
  }

  static void ipAndInvalid() throws Exception {
    ZooKeeper zk = Client.onFollower(0);
    zk.create(ROOT, null, acl(Perms.ALL, "ip", "127.0.0.0/8"), CreateMode.PERSISTENT);
    Check.fails(Code.INVALIDACL, () -> zk.setACL(ROOT, Ids.CREATOR_ALL_ACL, -1));
    Check.fails(Code.INVALIDACL, () -> zk.setACL(ROOT, acl(Perms.ALL, "ip", "nonsense"), -1));
    Check.fails(Code.INVALIDACL, () -> zk.setACL(ROOT, acl(Perms.ALL, "unknown", "x"), -1));
    zk.setACL(ROOT, acl(Perms.ALL, "ip", "192.0.2.0/24"), 0);
    Check.fails(Code.NOAUTH, () -> zk.getChildren(ROOT, false));
    // Deleting asks the parent's permission only.
    zk.delete(ROOT, -1);
  }

  /** Mutable, because the client asks the list whether it contains null. */
  private static List<ACL> acl(int perms, String scheme, String id) {
    return new ArrayList<>(List.of(new ACL(perms, new Id(scheme, id))));
  }

  private static List<String> identities(ZooKeeper zk) throws InterruptedException {
    return zk.whoAmI().stream()
        .map(id -> id.getAuthScheme() + " " + id.getUser())
        .sorted()
        .toList();
  }
}
