/* Preloaded into a gateway, this makes its journal's disk misbehave for as long as a file exists in the directory
 * $FAULTS: "full" fails writes, "broken" fails syncs, and "slow" holds them. */
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool has_fault(int fd, const char *name)
{
    char path[PATH_MAX], target[PATH_MAX] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    bool is_segment = readlink(path, target, sizeof target - 1) > 0 && strstr(target, "/journal/") != NULL;
    snprintf(path, sizeof path, "%s/%s", getenv("FAULTS"), name);
    return is_segment && access(path, F_OK) == 0;
}

static ssize_t faulty_pwrite(int fd, const void *bytes, size_t len, off_t offset)
{
    bool full = has_fault(fd, "full");
    long wrote = syscall(SYS_pwrite64, fd, bytes, full ? len / 2 : len, offset);
    errno = full ? ENOSPC : errno;
    return full ? -1 : wrote;
}

static int faulty_fdatasync(int fd)
{
    while (has_fault(fd, "slow")) {
        usleep(1000);
    }
    bool broken = has_fault(fd, "broken");
    errno = EIO;
    return broken ? -1 : (int)syscall(SYS_fdatasync, fd);
}

extern __typeof__(faulty_pwrite) pwrite __attribute__((alias("faulty_pwrite"), visibility("default")));
extern __typeof__(faulty_fdatasync) fdatasync __attribute__((alias("faulty_fdatasync"), visibility("default")));
