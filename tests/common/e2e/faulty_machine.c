/* Preloaded into a daemon, this stands in for a machine that loses power, or whose clock is stepped.
 *
 * With $SYNCED, that directory holds all that the disk has been made to store: for each file, its bytes as of its last
 * sync, and for each directory its entries, a line each. Both are named by inode. Every inode is also linked there, so
 * that its number is not used again.
 *
 * With $CLOCK_STEP, the target of that symbolic link is a number of seconds to add to the time of day. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static void pin(int directory, const char *name, ino_t inode)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/pin-%ju", getenv("SYNCED"), (uintmax_t)inode);
    (void)!linkat(directory, name, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

static void copy_entries(const char *path, int to)
{
    DIR *listing = opendir(path);
    if (listing == NULL) {
        abort();
    }
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        struct stat found;
        if (entry->d_name[0] != '.' && fstatat(dirfd(listing), entry->d_name, &found, 0) == 0) {
            pin(dirfd(listing), entry->d_name, found.st_ino);
            dprintf(to, "%c %ju %s\n", S_ISDIR(found.st_mode) ? 'd' : 'f', (uintmax_t)found.st_ino, entry->d_name);
        }
    }
    closedir(listing);
}

static void copy_bytes(const char *path, const struct stat *found, int to)
{
    pin(AT_FDCWD, path, found->st_ino);
    int from = open(path, O_RDONLY | O_CLOEXEC);
    if (from < 0 || (found->st_size > 0 && sendfile(to, from, NULL, (size_t)found->st_size) < 0)) {
        abort();
    }
    close(from);
}

static int faulty_sync(int fd)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const char *synced = getenv("SYNCED");
    if (synced == NULL) {
        return (int)syscall(SYS_fsync, fd);
    }
    pthread_mutex_lock(&lock);
    char path[PATH_MAX], draft[PATH_MAX];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    snprintf(draft, sizeof draft, "%s/draft", synced);
    struct stat found;
    int to = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (to < 0 || fstat(fd, &found) != 0) {
        abort();
    }
    if (S_ISDIR(found.st_mode)) {
        copy_entries(path, to);
    } else {
        copy_bytes(path, &found, to);
    }
    close(to);
    snprintf(path, sizeof path, "%s/%ju", synced, (uintmax_t)found.st_ino);
    int result = rename(draft, path);
    pthread_mutex_unlock(&lock);
    return result;
}

static int faulty_clock_gettime(clockid_t clock, struct timespec *now)
{
    char seconds[32] = "";
    const char *step = getenv("CLOCK_STEP");
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME && step != NULL && readlink(step, seconds, sizeof seconds - 1) > 0) {
        now->tv_sec += strtol(seconds, NULL, 10);
    }
    return result;
}

static int faulty_gettimeofday(struct timeval *now, void *zone)
{
    (void)zone;
    struct timespec fine;
    int result = faulty_clock_gettime(CLOCK_REALTIME, &fine);
    *now = (struct timeval){fine.tv_sec, fine.tv_nsec / 1000};
    return result;
}

extern __typeof__(faulty_sync) fsync __attribute__((alias("faulty_sync"), visibility("default")));
extern __typeof__(faulty_sync) fdatasync __attribute__((alias("faulty_sync"), visibility("default")));
extern __typeof__(faulty_clock_gettime) clock_gettime
    __attribute__((alias("faulty_clock_gettime"), visibility("default")));
extern __typeof__(faulty_gettimeofday) gettimeofday
    __attribute__((alias("faulty_gettimeofday"), visibility("default")));
