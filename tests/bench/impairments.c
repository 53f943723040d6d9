// Preloaded into a member to give it a slow disk or a slow link, with its configuration unchanged.
//
//   FLUSH_DELAY_US   added to each fsync and fdatasync
//   PORT_DETOURS     "from:to,from:to,": connections to one port go to the other
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static int (*real_fsync)(int);
static int (*real_fdatasync)(int);
static int (*real_connect)(int, const struct sockaddr *, socklen_t);
static long flush_delay_us;
static const char *detours = "";

__attribute__((constructor)) static void set_up(void) {
    real_fsync = dlsym(RTLD_NEXT, "fsync");
    real_fdatasync = dlsym(RTLD_NEXT, "fdatasync");
    real_connect = dlsym(RTLD_NEXT, "connect");
    if (getenv("FLUSH_DELAY_US")) flush_delay_us = atol(getenv("FLUSH_DELAY_US"));
    if (getenv("PORT_DETOURS")) detours = getenv("PORT_DETOURS");
}

static void delay_flush(void) {
    struct timespec left = {flush_delay_us / 1000000, flush_delay_us % 1000000 * 1000};
    while (flush_delay_us && nanosleep(&left, &left) && errno == EINTR) {}
}

int fsync(int file) {
    delay_flush();
    return real_fsync(file);
}

int fdatasync(int file) {
    delay_flush();
    return real_fdatasync(file);
}

static in_port_t detour(in_port_t port) {
    unsigned from, to;
    int used;
    for (const char *rest = detours; sscanf(rest, "%u:%u,%n", &from, &to, &used) == 2; rest += used)
        if (from == ntohs(port)) return htons(to);
    return port;
}

int connect(int socket, const struct sockaddr *address, socklen_t length) {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } copy = {0};
    if (length > sizeof copy) return real_connect(socket, address, length);
    memcpy(&copy, address, length);
    if (copy.any.sa_family == AF_INET) copy.v4.sin_port = detour(copy.v4.sin_port);
    // The JVM reaches IPv4 addresses through IPv6 sockets.
    if (copy.any.sa_family == AF_INET6) copy.v6.sin6_port = detour(copy.v6.sin6_port);
    return real_connect(socket, &copy.any, length);
}
