#include "rig.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zookeeper/zookeeper.h>

#include "common/base/arena.h"
#include "common/base/clock.h"
#include "common/base/map.h"
#include "common/net/link.h"

enum { START_MS = 120000, ATTEMPT_MS = 3000, SESSION_MS = 3600000, BATCH = 1000 };

static struct {
    const char *shunt;
    char directory[PATH_MAX / 2];
    shunt_endpoint endpoint;
    pid_t pid;
    zhandle_t *client;
    shunt_map made; /* the paths that exist, or are in the batch */
    zoo_op_t batch[BATCH];
    int batch_count;
    shunt_arena paths, batch_bytes;
    bool answered;
    int code; /* of the answer */
    shunt_buf data;
} rig = {.endpoint = {.host = "127.0.0.1"}};

void rig_die(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("bench_serve: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

static void check(int code, const char *what)
{
    if (code != ZOK) {
        rig_die("%s: %s", what, zerror(code));
    }
}

static void drive_client(void)
{
    struct pollfd socket = {0};
    struct timeval due = {0};
    int interest = 0;
    if (zookeeper_interest(rig.client, &socket.fd, &interest, &due) == ZOK) {
        socket.events = (short)(POLLIN | (interest & ZOOKEEPER_WRITE ? POLLOUT : 0));
        if (poll(&socket, 1, 100) > 0) {
            zookeeper_process(rig.client, (socket.revents & ~POLLOUT ? ZOOKEEPER_READ : 0) |
                                              (socket.revents & ~POLLIN ? ZOOKEEPER_WRITE : 0));
        }
    }
}

static void on_done(int code, const void *context)
{
    (void)context;
    rig.answered = true;
    rig.code = code;
}

static void on_set(int code, const struct Stat *stat, const void *context)
{
    (void)stat;
    on_done(code, context);
}

static void on_data(int code, const char *bytes, int len, const struct Stat *stat, const void *context)
{
    shunt_buf_clear(&rig.data);
    shunt_buf_append(&rig.data, bytes, code == ZOK ? (size_t)len : 0);
    on_set(code, stat, context);
}

/* Takes the result of sending a request, and waits for its answer. */
static void finish(int code, const char *what)
{
    check(code, what);
    for (rig.answered = false; !rig.answered;) {
        drive_client();
    }
    check(rig.code, what);
}

static pid_t spawn(const char *const *words, int output_fd)
{
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(output_fd, STDOUT_FILENO);
        execvp(words[0], (char *const *)words);
        perror(words[0]);
        _exit(1);
    }
    if (pid < 0) {
        rig_die("cannot start %s", words[0]);
    }
    return pid;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *where)
{
    (void)about;
    (void)type;
    (void)where;
    return remove(path);
}

static void clean_up(void)
{
    if (rig.pid > 0) {
        kill(rig.pid, SIGKILL);
        waitpid(rig.pid, NULL, 0);
    }
    nftw(rig.directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void write_settings(char path[PATH_MAX])
{
    const char *temporary = getenv("TMPDIR");
    snprintf(rig.directory, sizeof rig.directory, "%s/shunt-bench-XXXXXX", temporary != NULL ? temporary : "/tmp");
    int fd = -1;
    if (mkdtemp(rig.directory) == NULL || atexit(clean_up) != 0 ||
        shunt_endpoint_listen(&rig.endpoint, true, &fd, NULL) != SHUNT_OK) {
        rig_die("cannot make %s, or find a free port", rig.directory);
    }
    close(fd);
    snprintf(path, PATH_MAX, "%s/zoo.cfg", rig.directory);
    FILE *file = fopen(path, "we");
    /* ZooKeeper's own snapshots would take a core for seconds, at random moments. */
    if (file == NULL ||
        fprintf(file,
                "dataDir=%s\nclientPortAddress=%s\nclientPort=%u\nadmin.enableServer=false\nforceSync=no\n"
                "snapCount=100000000\nmaxSessionTimeout=%d\n",
                rig.directory, rig.endpoint.host, rig.endpoint.port, SESSION_MS) < 0 ||
        fclose(file) != 0) {
        rig_die("cannot write %s", path);
    }
}

/* With so long a session, the client would never give up on a connection that a starting server leaves unanswered. */
static bool connect_client(void)
{
    rig.client = zookeeper_init(shunt_endpoint_format(&rig.endpoint).text, NULL, SESSION_MS, NULL, NULL, 0);
    if (rig.client == NULL) {
        rig_die("cannot start the ZooKeeper client");
    }
    for (int64_t deadline = shunt_clock_steady_ms() + ATTEMPT_MS; zoo_state(rig.client) != ZOO_CONNECTED_STATE;) {
        if (shunt_clock_steady_ms() > deadline) {
            zookeeper_close(rig.client);
            return false;
        }
        drive_client();
    }
    return true;
}

void rig_start(const char *shunt)
{
    char settings[PATH_MAX];
    write_settings(settings);
    rig.shunt = shunt;
    rig.pid = spawn((const char *[]){"java", "-Xms3g", "-Xmx3g", "-Djute.maxbuffer=16777216",
                                     "-Dorg.slf4j.simpleLogger.defaultLogLevel=error", "-cp",
                                     "/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar",
                                     "org.apache.zookeeper.server.ZooKeeperServerMain", settings, NULL},
                    STDERR_FILENO);
    zoo_set_debug_level((ZooLogLevel)0);
    for (int64_t deadline = shunt_clock_steady_ms() + START_MS; !connect_client();) {
        if (shunt_clock_steady_ms() > deadline) {
            rig_die("ZooKeeper did not start; it needs Debian's package zookeeper");
        }
    }
}

static void commit_creates(void)
{
    static zoo_op_result_t results[BATCH];
    if (rig.batch_count > 0) {
        finish(zoo_amulti(rig.client, rig.batch_count, rig.batch, results, on_done, NULL), "create");
    }
    rig.batch_count = 0;
    shunt_arena_reset(&rig.batch_bytes);
}

static void create_once(shunt_str path, shunt_str bytes)
{
    if (shunt_map_get(&rig.made, path) != NULL) {
        return;
    }
    path = shunt_arena_copy(&rig.paths, path);
    bytes = shunt_arena_copy(&rig.batch_bytes, bytes);
    if (path.ptr == NULL || bytes.ptr == NULL || !shunt_map_put(&rig.made, path, &rig)) {
        rig_die("out of memory");
    }
    zoo_create_op_init(&rig.batch[rig.batch_count++], path.ptr, bytes.ptr, (int)bytes.len, &ZOO_OPEN_ACL_UNSAFE, 0,
                       NULL, 0);
    if (rig.batch_count == BATCH) {
        commit_creates();
    }
}

static const char *spell(const char *cluster, const char *path)
{
    static char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "/%s/%s", cluster, path);
    return whole;
}

void rig_create(const char *cluster, const char *path, const shunt_buf *bytes)
{
    const char *whole = spell(cluster, path);
    for (const char *slash = whole; (slash = strchr(slash + 1, '/')) != NULL;) {
        create_once((shunt_str){whole, (size_t)(slash - whole)}, SHUNT_STR(""));
    }
    create_once(shunt_str_of(whole), (shunt_str){bytes->data, bytes->len});
}

void rig_set(const char *cluster, const char *path, const shunt_buf *bytes)
{
    finish(zoo_aset(rig.client, spell(cluster, path), bytes->data, (int)bytes->len, -1, on_set, NULL), path);
}

shunt_str rig_get(const char *cluster, const char *path)
{
    finish(zoo_aget(rig.client, spell(cluster, path), 0, on_data, NULL), path);
    return shunt_buf_str(&rig.data);
}

void rig_serve(rig_daemon *daemon, const char *cluster)
{
    commit_creates();
    char source[PATH_MAX];
    snprintf(source, sizeof source, "zk://%s/%s", shunt_endpoint_format(&rig.endpoint).text, cluster);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        rig_die("out of file descriptors");
    }
    *daemon = (rig_daemon){0};
    daemon->pid = spawn(
        (const char *[]){rig.shunt, "serve", source, "--listen", "127.0.0.1:0", "--zk-session-timeout", "6s", NULL},
        ends[1]);
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    if (output == NULL || fscanf(output, "ready http=%63s", daemon->url) != 1) {
        rig_die("%s serve did not start", rig.shunt);
    }
    fclose(output);
    shunt_error err;
    shunt_http_client_options options = {.url = daemon->url, .timeout_s = START_MS / 1000};
    if (shunt_http_client_new(&options, &daemon->client, &err) != SHUNT_OK) {
        rig_die("%s", err.message);
    }
}

void rig_stop(rig_daemon *daemon)
{
    shunt_http_client_free(daemon->client);
    shunt_buf_fini(&daemon->answer);
    kill(daemon->pid, SIGTERM);
    waitpid(daemon->pid, NULL, 0);
}

double rig_ask(rig_daemon *daemon, const char *path, const char *label)
{
    shunt_error err;
    int status = 0;
    if (shunt_http_client_get(daemon->client, path, "", &status, &daemon->answer, &err) != SHUNT_OK) {
        rig_die("%s", err.message);
    }
    const char *found = memmem(daemon->answer.data, daemon->answer.len, label, strlen(label));
    if (status != 200 || found == NULL) {
        rig_die("%s: status %d, and no %s", path, status, label);
    }
    return strtod(found + strlen(label), NULL);
}

int64_t rig_cpu_ns(const rig_daemon *daemon)
{
    clockid_t clock = 0;
    if (clock_getcpuclockid(daemon->pid, &clock) != 0) {
        rig_die("cannot read the daemon's CPU time");
    }
    return shunt_clock_ns(clock);
}

int rig_ask_and_stall(const rig_daemon *daemon, const char *path)
{
    char request[512];
    snprintf(request, sizeof request, "GET %s HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n", path);
    shunt_error err;
    shunt_endpoint endpoint;
    shunt_link link = {.cancel_fd = -1, .timeout_ms = START_MS};
    if (shunt_endpoint_parse(shunt_str_of(daemon->url), 0, &endpoint, &err) != SHUNT_OK ||
        shunt_link_open(&link, &endpoint, &err) != SHUNT_OK ||
        shunt_link_send(&link, shunt_str_of(request), &err) != SHUNT_OK) {
        rig_die("%s", err.message);
    }
    return link.fd;
}

double rig_memory_bytes(const rig_daemon *daemon, const char *label)
{
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", (int)daemon->pid);
    FILE *file = fopen(line, "re");
    while (file != NULL && fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, label, strlen(label)) == 0) {
            fclose(file);
            return 1024 * strtod(line + strlen(label), NULL);
        }
    }
    rig_die("cannot read the daemon's %s", label);
}
