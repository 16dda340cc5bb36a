#include "pipe/journal/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/array.h"

enum { STEP_BYTES = 256 << 10 };

shunt_status shunt_reserve_open(shunt_reserve *reserve, const char *directory, shunt_error *err)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/reserve", directory);
    *reserve = (shunt_reserve){.lock = PTHREAD_MUTEX_INITIALIZER, .fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)};
    off_t size = reserve->fd >= 0 ? lseek(reserve->fd, 0, SEEK_END) : -1;
    reserve->held = (uint64_t)SHUNT_MAX(size, 0);
    return size >= 0 ? SHUNT_OK : shunt_fail_errno(err, "%s", path);
}

void shunt_reserve_close(shunt_reserve *reserve)
{
    if (reserve->fd >= 0) {
        close(reserve->fd);
    }
}

void shunt_reserve_fill(shunt_reserve *reserve, uint64_t bytes)
{
    pthread_mutex_lock(&reserve->lock);
    if (bytes < reserve->held && ftruncate(reserve->fd, (off_t)bytes) == 0) {
        reserve->held = bytes;
    }
    int failure = 0;
    while (reserve->held < bytes && failure == 0) {
        uint64_t step = SHUNT_MIN(bytes - reserve->held, STEP_BYTES);
        failure = posix_fallocate(reserve->fd, (off_t)reserve->held, (off_t)step);
        reserve->held += failure == 0 ? step : 0;
    }
    reserve->is_short = failure == ENOSPC || failure == EDQUOT;
    pthread_mutex_unlock(&reserve->lock);
}

bool shunt_reserve_spend(shunt_reserve *reserve)
{
    pthread_mutex_lock(&reserve->lock);
    reserve->is_short = true;
    bool spent = reserve->held > 0 && ftruncate(reserve->fd, 0) == 0;
    reserve->held = spent ? 0 : reserve->held;
    pthread_mutex_unlock(&reserve->lock);
    return spent;
}
