/* Preloaded, it fails one call: the FAIL_AT-th of FAIL_KIND, which is `allocation`, `read`,
 * `write`, `open` or `remove`. With FAIL_AT=0 it fails none, and prints how many there were.
 *
 * FAIL_PATH is a glob, and only the calls on such files count. With FAIL_STOPS, the process stops
 * before the call, which then succeeds. With PLAIN_RENAME, renaming takes no flags, as on NFS. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

/* By the errno that a failure gives. */
static int kind;
static long failing;
static atomic_long calls;
static const char *pattern;

__attribute__((constructor)) static void start(void)
{
    const char *at = getenv("FAIL_AT"), *name = getenv("FAIL_KIND");
    pattern = getenv("FAIL_PATH");
    failing = at ? strtol(at, NULL, 10) : 0;
    kind = !name || strcmp(name, "allocation") == 0 ? ENOMEM
           : strcmp(name, "read") == 0              ? EIO
           : strcmp(name, "open") == 0              ? EMFILE
           : strcmp(name, "remove") == 0            ? EROFS
                                                    : ENOSPC;
}

__attribute__((destructor)) static void finish(void)
{
    if (failing == 0)
        fprintf(stderr, "calls: %ld\n", (long)calls);
}

static bool fails(int as)
{
    if (as != kind || ++calls != failing)
        return false;
    if (getenv("FAIL_STOPS"))
        return raise(SIGSTOP) != 0;
    errno = as;
    return true;
}

static int on_path(const char *path, int as)
{
    return as == kind && (!pattern || fnmatch(pattern, path, 0) == 0) ? as : -1;
}

static int on_file(int fd, int as)
{
    char link[32], path[PATH_MAX] = "";
    if (as != kind || !pattern)
        return as;
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 ? on_path(path, as) : -1;
}

#define FAILING(type, name, parameters, arguments, as, failure) \
    type name parameters                                        \
    {                                                           \
        static __typeof__(&name) _Atomic next;                  \
        if (!next)                                              \
            next = NEXT(name);                                  \
        return fails(as) ? failure : next arguments;            \
    }

FAILING(void *, malloc, (size_t size), (size), ENOMEM, NULL)
FAILING(void *, calloc, (size_t count, size_t size), (count, size), ENOMEM, NULL)
FAILING(void *, realloc, (void *old, size_t size), (old, size), size ? ENOMEM : -1, NULL)
FAILING(void *, aligned_alloc, (size_t unit, size_t size), (unit, size), ENOMEM, NULL)
FAILING(int, posix_memalign, (void **to, size_t unit, size_t size), (to, unit, size), ENOMEM,
        ENOMEM)

FAILING(ssize_t, pread64, (int fd, void *to, size_t size, off64_t at), (fd, to, size, at),
        on_file(fd, EIO), -1)

/* Messages must get through, and a thread's wake-up cannot find the disk full. */
static int disk_full(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? on_file(fd, ENOSPC) : -1;
}

FAILING(ssize_t, write, (int fd, const void *from, size_t size), (fd, from, size), disk_full(fd),
        -1)
FAILING(ssize_t, writev, (int fd, const struct iovec *from, int count), (fd, from, count),
        disk_full(fd), -1)
FAILING(ssize_t, pwrite64, (int fd, const void *from, size_t size, off64_t at),
        (fd, from, size, at), on_file(fd, ENOSPC), -1)
FAILING(int, ftruncate64, (int fd, off64_t size), (fd, size), on_file(fd, ENOSPC), -1)
FAILING(int, fsync, (int fd), (fd), on_file(fd, ENOSPC), -1)
FAILING(int, fdatasync, (int fd), (fd), on_file(fd, ENOSPC), -1)
FAILING(int, mkdir, (const char *path, mode_t mode), (path, mode), on_path(path, ENOSPC), -1)
FAILING(int, rename, (const char *from, const char *to), (from, to), on_path(to, ENOSPC), -1)
FAILING(int, renameat, (int here, const char *from, int there, const char *to),
        (here, from, there, to), on_path(to, ENOSPC), -1)

int renameat2(int here, const char *from, int there, const char *to, unsigned flags)
{
    if (flags && getenv("PLAIN_RENAME")) {
        errno = EINVAL;
        return -1;
    }
    return fails(on_path(to, ENOSPC)) ? -1 : NEXT(renameat2)(here, from, there, to, flags);
}

FAILING(int, unlink, (const char *path), (path), on_path(path, EROFS), -1)
FAILING(int, rmdir, (const char *path), (path), on_path(path, EROFS), -1)
FAILING(int, truncate64, (const char *path, off64_t size), (path, size), on_path(path, EROFS), -1)

FAILING(DIR *, opendir, (const char *path), (path), on_path(path, EMFILE), NULL)
FAILING(FILE *, fopen64, (const char *path, const char *mode), (path, mode), on_path(path, EMFILE),
        NULL)

int open64(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return fails(on_path(path, EMFILE)) ? -1 : openat(AT_FDCWD, path, flags, mode);
}

/* The C library's own writes cannot be replaced, so the stream is pointed at /dev/full. */
int fflush(FILE *stream)
{
    if (!stream || __fpending(stream) == 0 || !fails(disk_full(fileno(stream))))
        return NEXT(fflush)(stream);
    int fd = fileno(stream), kept = dup(fd), full = open("/dev/full", O_WRONLY);
    dup2(full, fd);
    int result = NEXT(fflush)(stream);
    dup2(kept, fd);
    close(kept);
    close(full);
    return result;
}

int fclose(FILE *stream)
{
    bool flushed = __fpending(stream) == 0 || fflush(stream) == 0;
    int result = NEXT(fclose)(stream);
    return flushed ? result : EOF;
}
