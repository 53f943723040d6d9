/* Drives two members through the multi-threaded C client: client HOST:PORT HOST:PORT.
 * Waits are unbounded, since the caller has a timeout. */
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zookeeper/zookeeper.h>

#define EQUAL(expected, actual) equal((expected), (actual), #actual, __LINE__)
#define OK(call) EQUAL(ZOK, call)
#define PIPELINE_DEPTH 200

static sem_t connected, notified, completed;
static int event_type;
static char event_path[64];

static void equal(long long expected, long long actual, const char *what, int line) {
  if (expected != actual) {
    fprintf(stderr, "line %d: %s is %lld, expected %lld\n", line, what, actual, expected);
    exit(1);
  }
}

static void on_event(zhandle_t *zh, int type, int state, const char *path, void *context) {
  (void)zh, (void)context;
  if (type == ZOO_SESSION_EVENT) {
    EQUAL(ZOO_CONNECTED_STATE, state);
    sem_post(&connected);
  } else {
    event_type = type;
    snprintf(event_path, sizeof event_path, "%s", path);
    sem_post(&notified);
  }
}

static void expect_event(int type, const char *path) {
  sem_wait(&notified);
  EQUAL(type, event_type);
  EQUAL(0, strcmp(path, event_path));
}

static zhandle_t *open_session(const char *address) {
  zhandle_t *zh = zookeeper_init(address, on_event, 30000, NULL, NULL, 0);
  EQUAL(1, zh != NULL);
  sem_wait(&connected);
  return zh;
}

static int create(zhandle_t *zh, const char *path, const struct ACL_vector *acl, int mode) {
  return zoo_create(zh, path, NULL, -1, acl, mode, NULL, 0);
}

static void reads_and_writes(zhandle_t *zh) {
  char text[64];
  int length = sizeof text;
  struct Stat stat;
  OK(create(zh, "/c", &ZOO_OPEN_ACL_UNSAFE, ZOO_PERSISTENT));
  EQUAL(ZNODEEXISTS, create(zh, "/c", &ZOO_OPEN_ACL_UNSAFE, ZOO_PERSISTENT));
  OK(zoo_get(zh, "/c", 0, text, &length, &stat));
  EQUAL(-1, length);

  OK(zoo_set(zh, "/c", "value", 5, 0));
  EQUAL(ZBADVERSION, zoo_set(zh, "/c", "stale", 5, 0));
  length = sizeof text;
  OK(zoo_get(zh, "/c", 0, text, &length, &stat));
  EQUAL(5, length);
  EQUAL(0, memcmp("value", text, 5));
  EQUAL(1, stat.version);

  OK(zoo_create2(zh, "/c/e", "", 0, &ZOO_OPEN_ACL_UNSAFE, ZOO_EPHEMERAL_SEQUENTIAL, text,
                 sizeof text, &stat));
  EQUAL(0, strcmp("/c/e0000000000", text));
  EQUAL(zoo_client_id(zh)->client_id, stat.ephemeralOwner);
  OK(create(zh, "/c/box", &ZOO_OPEN_ACL_UNSAFE, ZOO_CONTAINER));
  OK(zoo_create_ttl(zh, "/c/ttl", "", 0, &ZOO_OPEN_ACL_UNSAFE, ZOO_PERSISTENT_WITH_TTL, 600000,
                    NULL, 0));
  struct String_vector children;
  OK(zoo_get_children2(zh, "/c", 0, &children, &stat));
  EQUAL(3, children.count);
  deallocate_String_vector(&children);
  EQUAL(ZNOTEMPTY, zoo_delete(zh, "/c", -1));
}

static void transactions(zhandle_t *zh) {
  zoo_op_t ops[3];
  zoo_op_result_t results[3];
  struct Stat stat;
  zoo_create_op_init(&ops[0], "/multi", "", 0, &ZOO_OPEN_ACL_UNSAFE, ZOO_PERSISTENT, NULL, 0);
  zoo_check_op_init(&ops[1], "/multi", 7);
  zoo_set_op_init(&ops[2], "/multi", "x", 1, 0, &stat);
  EQUAL(ZBADVERSION, zoo_multi(zh, 3, ops, results));
  EQUAL(ZRUNTIMEINCONSISTENCY, results[2].err);
  EQUAL(ZNONODE, zoo_exists(zh, "/multi", 0, NULL));

  zoo_check_op_init(&ops[1], "/multi", 0);
  OK(zoo_multi(zh, 3, ops, results));
  EQUAL(1, stat.version);
  EQUAL(stat.czxid, stat.mzxid);
}

static void on_set(int code, const struct Stat *stat, const void *context) {
  static int replies;
  (void)context;
  OK(code);
  EQUAL(++replies, stat->version);
  sem_post(&completed);
}

static void pipeline(zhandle_t *zh) {
  OK(create(zh, "/pipeline", &ZOO_OPEN_ACL_UNSAFE, ZOO_PERSISTENT));
  for (int version = 0; version < PIPELINE_DEPTH; version++)
    OK(zoo_aset(zh, "/pipeline", "x", 1, version, on_set, NULL));
  for (int reply = 0; reply < PIPELINE_DEPTH; reply++) sem_wait(&completed);
}

static void on_auth(int code, const void *context) {
  (void)context;
  OK(code);
  sem_post(&completed);
}

static void acls(zhandle_t *owner, zhandle_t *stranger) {
  OK(zoo_add_auth(owner, "digest", "ann:secret", 10, on_auth, NULL));
  sem_wait(&completed);
  OK(create(owner, "/private", &ZOO_CREATOR_ALL_ACL, ZOO_PERSISTENT));
  EQUAL(ZNOAUTH, zoo_set(stranger, "/private", "x", 1, -1));
  OK(zoo_set_acl(owner, "/private", 0, &ZOO_OPEN_ACL_UNSAFE));
  OK(zoo_set(stranger, "/private", "x", 1, -1));
}

/* Closes the writer. */
static void watches(zhandle_t *writer, zhandle_t *watcher) {
  EQUAL(ZNONODE, zoo_exists(watcher, "/watched", 1, NULL));
  OK(create(writer, "/watched", &ZOO_OPEN_ACL_UNSAFE, ZOO_EPHEMERAL));
  expect_event(ZOO_CREATED_EVENT, "/watched");

  OK(zoo_exists(watcher, "/watched", 1, NULL));
  OK(zoo_set(writer, "/watched", "x", 1, -1));
  expect_event(ZOO_CHANGED_EVENT, "/watched");

  struct String_vector children;
  OK(zoo_get_children(watcher, "/c", 1, &children));
  deallocate_String_vector(&children);
  OK(zoo_delete(writer, "/c/ttl", -1));
  expect_event(ZOO_CHILD_EVENT, "/c");

  OK(zoo_exists(watcher, "/watched", 1, NULL));
  OK(zookeeper_close(writer));
  expect_event(ZOO_DELETED_EVENT, "/watched");
}

int main(int argc, char **argv) {
  EQUAL(3, argc);
  zoo_set_debug_level(ZOO_LOG_LEVEL_WARN);
  sem_init(&connected, 0, 0);
  sem_init(&notified, 0, 0);
  sem_init(&completed, 0, 0);
  zhandle_t *first = open_session(argv[1]);
  zhandle_t *second = open_session(argv[2]);
  reads_and_writes(first);
  transactions(first);
  pipeline(first);
  acls(first, second);
  watches(first, second);
  OK(zookeeper_close(second));
  return 0;
}
