/* Preloaded into a member, to make its disk, clock and resolver misbehave.
 * Each fault lasts while a file of its name is in the folder $FAULTS. shim.rs says what they hold. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define VALUE_BYTES 128

static int is_on(const char *fault, char value[VALUE_BYTES]) {
    char path[PATH_MAX];
    int saved = errno;
    snprintf(path, sizeof path, "%s/%s", getenv("FAULTS"), fault);
    int file = openat(AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        ssize_t length = read(file, value, VALUE_BYTES - 1);
        value[length > 0 ? length : 0] = 0;
        close(file);
    }
    errno = saved;
    return file >= 0;
}

static int fail(int error) {
    errno = error;
    return -1;
}

/* Counts the calls whose "PATH CALL" holds the text in the file, and says whether this is the chosen one. */
static int is_last_call(const char *path, const char *call) {
    static long seen;
    char value[VALUE_BYTES], described[PATH_MAX + 32], *text;
    if (!is_on("crash", value)) return 0;
    long chosen = strtol(value, &text, 10);
    snprintf(described, sizeof described, "%s %s", path, call);
    return strstr(described, text + 1) && __atomic_add_fetch(&seen, 1, __ATOMIC_SEQ_CST) == chosen;
}

static int is_last_call_on(int file, const char *call) {
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && is_last_call(path, call);
}

/* Members write their data, and nothing else, at an offset. */
ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
    char value[VALUE_BYTES];
    if (is_on("disk-full", value)) return fail(ENOSPC);
    if (is_last_call_on(file, "write")) {
        REAL(pwrite64)(file, bytes, count / 2, offset);
        raise(SIGKILL);
    }
    return REAL(pwrite64)(file, bytes, count, offset);
}

static int flush(int file, int (*real)(int)) {
    char value[VALUE_BYTES];
    if (is_last_call_on(file, "flush")) raise(SIGKILL);
    if (is_on("flush-fails", value)) return fail(EIO);
    while (is_on("flush-hangs", value)) usleep(10000);
    return real(file);
}

int fsync(int file) { return flush(file, REAL(fsync)); }

int fdatasync(int file) { return flush(file, REAL(fdatasync)); }

int unlink(const char *path) {
    if (is_last_call(path, "unlink")) raise(SIGKILL);
    return REAL(unlink)(path);
}

/* A folder's mode would not stop root. */
int open64(const char *path, int flags, ...) {
    char value[VALUE_BYTES];
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if ((flags & O_ACCMODE) != O_RDONLY && is_on("read-only", value) && strstr(path, value)) return fail(EROFS);
    return REAL(open64)(path, flags, mode);
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    static __typeof__(&clock_gettime) real;
    char value[VALUE_BYTES];
    if (!real) real = REAL(clock_gettime);
    int result = real(clock, now);
    if (clock == CLOCK_REALTIME && is_on("clock-offset", value)) now->tv_sec += atol(value);
    return result;
}

/* No name ever reaches a real resolver. */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
    char address[VALUE_BYTES];
    return name && is_on(name, address) ? REAL(getaddrinfo)(address, service, hints, found) : EAI_NONAME;
}
