/* usage: replay_memory SHUNT
 *
 * The peak memory of `shunt replay` on a history of 380,000 segments, with the assignments as gzip files and one put
 * for each segment's metadata. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "demo/sample/cluster.h"

/* Its files are numbered. The history is 0. */
typedef struct scratch {
    char directory[PATH_MAX];
    int files;
    FILE *history;
} scratch;

static void name_file(const scratch *s, int number, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%d%s", s->directory, number, number == 0 ? ".jsonl" : "");
}

static FILE *create_file(scratch *s)
{
    char path[PATH_MAX];
    name_file(s, s->files++, path);
    return fopen(path, "we");
}

static shunt_status write_put(void *context, const shunt_sample_znode *znode, shunt_error *err)
{
    scratch *s = context;
    const shunt_buf *bytes = &znode->bytes;
    if (strncmp(bytes->data, "{\"", 2) == 0) { /* a record on one line */
        fprintf(s->history, "{\"put\":\"%s\",\"record\":%.*s}\n", znode->path, (int)bytes->len, bytes->data);
        return SHUNT_OK;
    }
    fprintf(s->history, "{\"put\":\"%s\",\"file\":\"%d\"}\n", znode->path, s->files);
    FILE *file = create_file(s);
    bool written = file != NULL && fwrite(bytes->data, 1, bytes->len, file) == bytes->len;
    return file != NULL && fclose(file) == 0 && written ? SHUNT_OK : shunt_fail_errno(err, "%s", s->directory);
}

static shunt_status write_history(scratch *s, const shunt_sample_cluster *cluster, shunt_error *err)
{
    s->history = create_file(s);
    if (s->history == NULL) {
        return shunt_fail_errno(err, "%s", s->directory);
    }
    fprintf(s->history, "{\"at\":%" PRId64 "}\n", shunt_sample_now(cluster));
    shunt_status status = shunt_sample_write_all(cluster, write_put, s, err);
    fprintf(s->history, "{\"status\":\"%s_OFFLINE\"}\n{\"route\":\"SELECT * FROM %s\"}\n", cluster->table,
            cluster->table);
    bool failed = ferror(s->history) != 0;
    failed |= fclose(s->history) != 0;
    return failed && status == SHUNT_OK ? shunt_fail_errno(err, "%s", s->directory) : status;
}

static shunt_status replay(const char *shunt, const scratch *s, uint64_t *peak_bytes, shunt_error *err)
{
    char path[PATH_MAX];
    name_file(s, 0, path);
    pid_t child;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    errno = posix_spawn(&child, shunt, &actions, NULL, (char *[]){"shunt", "replay", path, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    int result;
    struct rusage usage;
    if (errno != 0 || wait4(child, &result, 0, &usage) < 0) {
        return shunt_fail_errno(err, "running shunt replay");
    }
    *peak_bytes = (uint64_t)usage.ru_maxrss * 1024;
    return result == 0 ? SHUNT_OK : shunt_fail(err, SHUNT_ERR_INVALID, "benchmark: shunt replay failed");
}

static shunt_status measure(const char *shunt, const shunt_sample_cluster *cluster, uint64_t *peak_bytes,
                            shunt_error *err)
{
    scratch s = {0};
    const char *parent = getenv("TMPDIR");
    snprintf(s.directory, sizeof s.directory, "%s/shunt-bench-XXXXXX", parent != NULL ? parent : "/tmp");
    if (mkdtemp(s.directory) == NULL) {
        return shunt_fail_errno(err, "%s", s.directory);
    }
    shunt_status status = write_history(&s, cluster, err);
    if (status == SHUNT_OK) {
        status = replay(shunt, &s, peak_bytes, err);
    }
    while (s.files-- > 0) {
        char path[PATH_MAX];
        name_file(&s, s.files, path);
        unlink(path);
    }
    rmdir(s.directory);
    return status;
}

int main(int count, char **words)
{
    shunt_error err = {.message = "usage: replay_memory SHUNT"};
    shunt_sample_cluster cluster = shunt_sample_large(380000);
    uint64_t peak_bytes = 0;
    if (count != 2 || measure(words[1], &cluster, &peak_bytes, &err) != SHUNT_OK) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    printf("Peak memory of shunt replay: %.1f MB\n", (double)peak_bytes / 1e6);
    return 0;
}
