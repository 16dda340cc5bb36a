#include "routing/guard/guard.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "common/base/threads.h"
#include "routing/guard/store.h"
#include "routing/reservations/decision.h"
#include "routing/reservations/review.h"

enum { REVIEW_MS = 1000, GLANCE_MS = 10, WRITE_FAULT_HOLDS_MS = 60000 };

typedef STAILQ_HEAD(job_list, shunt_guard_job) job_list;

struct shunt_guard {
    shunt_cluster *cluster;
    shunt_offsets *offsets;
    shunt_guard_policy policy;
    shunt_board board;
    shunt_doorbell bell;
    pthread_t thread;
    bool runs;
    int settled_fd;

    /* The thread's own. */
    shunt_kubernetes api;
    shunt_ledger_store store;
    job_list waiting;       /* for the next round */
    int64_t review_ms;      /* when the pods are next looked at */
    int64_t fault_until_ms; /* a read says nothing of writes, so it does not clear the fault of one */
    bool is_closing;
    shunt_log_throttle pod_faults;

    pthread_mutex_t lock; /* for the rest */
    job_list arrived, settled;
    size_t job_count;
};

/* A new job ends the pause. */
static void pause_for(shunt_guard *guard, int64_t wait_ms)
{
    guard->is_closing = shunt_doorbell_wait(&guard->bell, wait_ms) == SHUNT_DOORBELL_CLOSED;
}

/* Jobs */

static void hand_back(shunt_guard *guard, shunt_guard_job *job)
{
    pthread_mutex_lock(&guard->lock);
    STAILQ_INSERT_TAIL(&guard->settled, job, link);
    eventfd_write(guard->settled_fd, 1);
    pthread_mutex_unlock(&guard->lock);
}

static void answer(shunt_guard *guard, shunt_guard_job *job)
{
    shunt_board_post_answer(&guard->board, &job->request);
    hand_back(guard, job);
}

static shunt_guard_job *take_first(job_list *list)
{
    shunt_guard_job *job = STAILQ_FIRST(list);
    if (job != NULL) {
        STAILQ_REMOVE_HEAD(list, link);
    }
    return job;
}

void shunt_guard_ask(shunt_guard *guard, shunt_guard_job *job)
{
    job->arrived_ms = shunt_clock_steady_ms();
    pthread_mutex_lock(&guard->lock);
    bool has_room = guard->job_count++ < SHUNT_MAX_GUARD_REQUESTS;
    if (has_room) {
        STAILQ_INSERT_TAIL(&guard->arrived, job, link);
    }
    pthread_mutex_unlock(&guard->lock);
    if (has_room) {
        shunt_doorbell_ring(&guard->bell, SHUNT_DOORBELL_RUNG);
        return;
    }
    shunt_request_settle(&job->request, SHUNT_REFUSED, "The limit of %d requests wait for the guard already.",
                         SHUNT_MAX_GUARD_REQUESTS);
    hand_back(guard, job);
}

shunt_guard_job *shunt_guard_take(shunt_guard *guard)
{
    pthread_mutex_lock(&guard->lock);
    shunt_guard_job *job = take_first(&guard->settled);
    if (job != NULL) {
        guard->job_count--;
    } else {
        eventfd_read(guard->settled_fd, &(eventfd_t){0});
    }
    pthread_mutex_unlock(&guard->lock);
    return job;
}

/* What the API server knows */

static shunt_status fetch_pod(shunt_guard *guard, shunt_pod *pod, shunt_arena *arena, shunt_error *err)
{
    json_t *object;
    shunt_object_path path = {pod->namespace, "pods", pod->name};
    shunt_status status = shunt_kubernetes_call(&guard->api, "GET", path, (shunt_str){0}, &object, err);
    if (status == SHUNT_OK) {
        status = shunt_pod_read(pod, object, arena, err);
    }
    json_decref(object);
    if (status != SHUNT_OK && status != SHUNT_ERR_NOT_FOUND && shunt_log_is_due(&guard->pod_faults, 60000)) {
        shunt_log(SHUNT_LOG_WARNING, "guard: cannot read pod %s/%s: %s", pod->namespace, pod->name, err->message);
    }
    return status;
}

static bool is_namespace_ending(shunt_guard *guard, const char *namespace)
{
    json_t *object;
    shunt_error ignored;
    bool is_ending = shunt_kubernetes_call(&guard->api, "GET", (shunt_object_path){.namespace = namespace},
                                           (shunt_str){0}, &object, &ignored) == SHUNT_OK &&
                     json_is_string(shunt_object_at(object, "metadata.deletionTimestamp"));
    json_decref(object);
    return is_ending;
}

/* An eviction tells nothing of its pod but the name, and a deletion nothing of its namespace. */
static void look_up(shunt_guard *guard, shunt_guard_job *job)
{
    shunt_request *request = &job->request;
    shunt_error fault = {0};
    if (shunt_clock_steady_ms() - job->arrived_ms >= SHUNT_GUARD_PATIENCE_MS) {
        shunt_error_set(&fault, SHUNT_ERR_UNAVAILABLE, "the API server is too slow");
    } else if (request->pod.is_known) {
        request->ends_namespace = is_namespace_ending(guard, request->pod.namespace);
    } else {
        request->pod_is_missing = fetch_pod(guard, &request->pod, &request->arena, &fault) == SHUNT_ERR_NOT_FOUND;
    }
    request->pod_fault = request->pod.is_known ? (shunt_error){0} : fault;
}

/* A pod can be replaced while its request waits for the view. The old pod's reservation would then have the new pod's
 * session, and wait for a restart that never comes. */
static void look_up_again(shunt_guard *guard, const job_list *jobs)
{
    for (shunt_guard_job *job = STAILQ_FIRST(jobs); job != NULL; job = STAILQ_NEXT(job, link)) {
        shunt_request *request = &job->request;
        if (!guard->policy.reads_pods || !request->pod.is_known) {
            continue;
        }
        shunt_error fault;
        shunt_status status = fetch_pod(guard, &request->pod, &request->arena, &fault);
        request->pod_is_missing = status == SHUNT_ERR_NOT_FOUND;
        if (status == SHUNT_ERR_UNAVAILABLE) {
            return;
        }
    }
}

static void review_pods(shunt_guard *guard, shunt_ledger *ledger)
{
    shunt_arena arena = {0};
    for (size_t i = ledger->count; i-- > 0;) {
        const shunt_reservation *r = &ledger->items[i];
        if (!shunt_review_awaits_pod(&guard->policy, r)) {
            continue;
        }
        int64_t asked_ms = shunt_clock_steady_ms();
        shunt_pod pod = shunt_pod_named(r->pod_namespace, r->pod_name);
        shunt_error fault;
        shunt_status status = fetch_pod(guard, &pod, &arena, &fault);
        if (status == SHUNT_ERR_UNAVAILABLE) {
            break;
        }
        if (status == SHUNT_OK || status == SHUNT_ERR_NOT_FOUND) {
            shunt_review_pod(&guard->policy, ledger, i, status == SHUNT_OK ? &pod : NULL, asked_ms);
        }
    }
    shunt_arena_fini(&arena);
}

/* The scene */

static const shunt_snapshot *pin(shunt_guard *guard)
{
    const shunt_snapshot *snapshot;
    return shunt_snapshot_acquire(shunt_cluster_router(guard->cluster), &snapshot, NULL) == SHUNT_OK ? snapshot : NULL;
}

/* Answers the new requests that need no round, so that they never wait for the source. */
static void take_arrivals(shunt_guard *guard)
{
    job_list arrived = STAILQ_HEAD_INITIALIZER(arrived);
    pthread_mutex_lock(&guard->lock);
    STAILQ_CONCAT(&arrived, &guard->arrived);
    pthread_mutex_unlock(&guard->lock);
    for (shunt_guard_job *job; (job = take_first(&arrived)) != NULL;) {
        shunt_scene scene = {.policy = &guard->policy};
        if (job->request.kind == SHUNT_ASK_ADMISSION && guard->policy.reads_pods &&
            !shunt_decide_at_once(&scene, &job->request)) {
            look_up(guard, job);
        }
        scene.snapshot = pin(guard);
        bool is_settled = shunt_decide_at_once(&scene, &job->request);
        shunt_snapshot_release(scene.snapshot);
        if (is_settled) {
            answer(guard, job);
        } else {
            STAILQ_INSERT_TAIL(&guard->waiting, job, link);
        }
    }
}

/* Until offsets have been asked for since a session began, only the settling time speaks of it, which may be short. */
static bool has_offsets(shunt_guard *guard, const shunt_state *state)
{
    int64_t asked_ms = shunt_offsets_current_ms(guard->offsets);
    if (asked_ms == INT64_MAX || asked_ms == 0) {
        return asked_ms != 0;
    }
    int64_t now_ms = shunt_cluster_now_ms(guard->cluster);
    int64_t asked_epoch_ms = now_ms - (shunt_clock_steady_ms() - asked_ms);
    for (uint32_t id = 1; id < state->server_limit; id++) {
        const shunt_server *server = shunt_server_get(state->servers, id);
        if (server->session != 0 && server->session_seen_ms > asked_epoch_ms && server->session_seen_ms <= now_ms) {
            return false;
        }
    }
    return true;
}

/* Pins the newest snapshot, and says why that is not enough, if it is not. Returns whether waiting may help. */
static bool look(shunt_guard *guard, int64_t since_ms, shunt_scene *scene, shunt_freshness *view)
{
    bool is_confirmed = shunt_cluster_is_confirmed(guard->cluster, since_ms);
    *view = shunt_cluster_freshness(guard->cluster);
    shunt_snapshot_release(scene->snapshot);
    scene->snapshot = pin(guard);
    if (scene->snapshot == NULL || view->stale) {
        scene->stale_cause = scene->snapshot == NULL ? "the cluster has not been read yet" : view->cause;
        return false;
    }
    scene->stale_cause = NULL;
    if (!is_confirmed) {
        scene->stale_cause = "the source is slow to confirm it";
    } else if (!has_offsets(guard, &scene->snapshot->state)) {
        scene->stale_cause = "the controller has yet to say how far the servers have consumed";
    }
    return scene->stale_cause != NULL;
}

static void await_view(shunt_guard *guard, const job_list *jobs, int64_t deadline_ms, shunt_scene *scene,
                       shunt_freshness *view)
{
    int64_t since_ms = shunt_clock_steady_ms();
    while (look(guard, since_ms, scene, view) && !guard->is_closing && shunt_clock_steady_ms() < deadline_ms) {
        if (!STAILQ_EMPTY(jobs)) {
            shunt_cluster_hurry(guard->cluster, since_ms);
        } else if (!STAILQ_EMPTY(&guard->waiting)) {
            return; /* their round will do the review too */
        }
        pause_for(guard, GLANCE_MS);
        take_arrivals(guard);
    }
}

/* A round */

static shunt_status read_ledger(shunt_guard *guard, shunt_ledger *ledger, shunt_error *err)
{
    if (shunt_ledger_store_read(&guard->store, err) != SHUNT_OK) {
        return err->status;
    }
    if (shunt_ledger_parse(ledger, shunt_buf_str(&guard->store.text), err) != SHUNT_OK) {
        shunt_error_wrap(err, "%s", guard->store.address);
        return err->status;
    }
    shunt_ledger_inherit(ledger, &guard->board.ledger, shunt_clock_steady_ms());
    return SHUNT_OK;
}

static shunt_status store_ledger(shunt_guard *guard, const shunt_ledger *ledger, shunt_error *err)
{
    shunt_buf text = {0};
    shunt_status status = shunt_ledger_write(ledger, &text, err);
    if (status == SHUNT_OK) {
        status = shunt_ledger_store_write(&guard->store, shunt_buf_str(&text), err);
    }
    shunt_buf_fini(&text);
    bool has_failed = status != SHUNT_OK && status != SHUNT_ERR_EXISTS;
    guard->fault_until_ms = has_failed ? shunt_clock_steady_ms() + WRITE_FAULT_HOLDS_MS : 0;
    return status;
}

static shunt_status decide(shunt_guard *guard, const job_list *jobs, int64_t deadline_ms, shunt_ledger *ledger,
                           shunt_error *err)
{
    shunt_scene scene = {.policy = &guard->policy};
    shunt_freshness view;
    if (shunt_advice_new(&scene.advice, err) != SHUNT_OK) {
        return err->status;
    }
    await_view(guard, jobs, deadline_ms, &scene, &view);
    look_up_again(guard, jobs);
    scene.evidence = shunt_offsets_evidence(guard->offsets, scene.advice);
    scene.epoch_ms = shunt_clock_epoch_ms();
    scene.steady_ms = shunt_clock_steady_ms();
    shunt_status status = scene.evidence != NULL ? shunt_review_ledger(&scene, ledger, err) : shunt_fail_memory(err);
    for (shunt_guard_job *job = STAILQ_FIRST(jobs); status == SHUNT_OK && job != NULL; job = STAILQ_NEXT(job, link)) {
        shunt_decide(&scene, ledger, &job->request);
    }
    shunt_advice_free(scene.advice);
    shunt_snapshot_release(scene.snapshot);
    return status;
}

/* If the ledger cannot be read, the jobs are still decided, on an empty one: some pods may go without it. */
static shunt_status try_round(shunt_guard *guard, const job_list *jobs, int64_t deadline_ms, shunt_error *err)
{
    shunt_ledger ledger = {0};
    shunt_status status = read_ledger(guard, &ledger, err);
    if (status != SHUNT_OK) {
        shunt_ledger_fini(&ledger);
    }
    if (shunt_clock_steady_ms() >= guard->review_ms) {
        review_pods(guard, &ledger);
        guard->review_ms = shunt_clock_steady_ms() + REVIEW_MS;
    }
    if ((ledger.count > 0 || !STAILQ_EMPTY(jobs)) && decide(guard, jobs, deadline_ms, &ledger, err) != SHUNT_OK) {
        status = err->status;
    }
    if (status == SHUNT_OK && ledger.changed) {
        status = store_ledger(guard, &ledger, err);
    }
    if (status == SHUNT_OK) {
        shunt_board_post_ledger(&guard->board, &ledger);
    }
    shunt_ledger_fini(&ledger);
    return status;
}

static void run_round(shunt_guard *guard)
{
    job_list jobs = STAILQ_HEAD_INITIALIZER(jobs);
    STAILQ_CONCAT(&jobs, &guard->waiting);
    /* Time spent behind the last round counts, since the API server gives up on a webhook, but each round gets some. */
    int64_t now_ms = shunt_clock_steady_ms();
    int64_t began_ms = STAILQ_EMPTY(&jobs) ? now_ms : STAILQ_FIRST(&jobs)->arrived_ms;
    int64_t deadline_ms = SHUNT_MAX(began_ms + SHUNT_GUARD_PATIENCE_MS, now_ms + REVIEW_MS);
    shunt_error fault = {0};
    shunt_status status = try_round(guard, &jobs, deadline_ms, &fault);
    while (status == SHUNT_ERR_EXISTS && !STAILQ_EMPTY(&jobs) && !guard->is_closing &&
           shunt_clock_steady_ms() < deadline_ms) {
        pause_for(guard, GLANCE_MS);
        status = try_round(guard, &jobs, deadline_ms, &fault);
    }
    if (status != SHUNT_OK && status != SHUNT_ERR_EXISTS) {
        shunt_board_post_fault(&guard->board, &fault);
    } else if (shunt_clock_steady_ms() >= guard->fault_until_ms) {
        shunt_board_post_fault(&guard->board, &(shunt_error){0});
    }
    for (shunt_guard_job *job; (job = take_first(&jobs)) != NULL;) {
        if (status != SHUNT_OK) {
            shunt_decide_without_ledger(&job->request, fault.message);
        }
        answer(guard, job);
    }
}

static void *work(void *context)
{
    shunt_guard *guard = context;
    while (!guard->is_closing) {
        take_arrivals(guard);
        if (!STAILQ_EMPTY(&guard->waiting) || shunt_clock_steady_ms() >= guard->review_ms) {
            run_round(guard);
        }
        take_arrivals(guard);
        pause_for(guard, STAILQ_EMPTY(&guard->waiting) ? guard->review_ms - shunt_clock_steady_ms() : 0);
    }
    return NULL;
}

/* Its life */

shunt_status shunt_guard_new(shunt_cluster *cluster, shunt_offsets *offsets, const shunt_guard_options *options,
                             shunt_guard **out, shunt_error *err)
{
    shunt_guard *guard = *out = calloc(1, sizeof *guard);
    if (guard == NULL) {
        return shunt_fail_memory(err);
    }
    guard->cluster = cluster;
    guard->offsets = offsets;
    guard->policy = options->policy;
    guard->policy.reads_pods = options->kubernetes.url != NULL;
    guard->api.options = options->kubernetes;
    guard->board.address = options->state;
    STAILQ_INIT(&guard->waiting);
    STAILQ_INIT(&guard->arrived);
    STAILQ_INIT(&guard->settled);
    pthread_mutex_init(&guard->lock, NULL);
    pthread_mutex_init(&guard->board.lock, NULL);
    shunt_doorbell_init(&guard->bell);
    guard->settled_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (guard->settled_fd < 0) {
        return shunt_fail_errno(err, "eventfd");
    }
    shunt_ledger ledger = {0};
    if (shunt_ledger_store_init(&guard->store, options->state, &guard->api, err) != SHUNT_OK ||
        read_ledger(guard, &ledger, err) != SHUNT_OK) {
        shunt_ledger_fini(&ledger);
        shunt_error_wrap(err, "--guard");
        return err->status;
    }
    shunt_board_post_ledger(&guard->board, &ledger);
    shunt_status status = shunt_thread_start(&guard->thread, "guard", work, guard, err);
    guard->runs = status == SHUNT_OK;
    return status;
}

void shunt_guard_stop(shunt_guard *guard)
{
    if (!guard->runs) {
        return;
    }
    shunt_doorbell_ring(&guard->bell, SHUNT_DOORBELL_CLOSED);
    pthread_join(guard->thread, NULL);
    guard->runs = false;
    STAILQ_CONCAT(&guard->waiting, &guard->arrived);
    for (shunt_guard_job *job; (job = take_first(&guard->waiting)) != NULL;) {
        shunt_request_settle(&job->request, SHUNT_REFUSED, "The guard is stopping.");
        hand_back(guard, job);
    }
}

void shunt_guard_free(shunt_guard *guard)
{
    if (guard == NULL) {
        return;
    }
    shunt_guard_stop(guard);
    shunt_ledger_store_fini(&guard->store);
    shunt_kubernetes_fini(&guard->api);
    shunt_ledger_fini(&guard->board.ledger);
    if (guard->settled_fd >= 0) {
        close(guard->settled_fd);
    }
    free(guard);
}

int shunt_guard_fd(const shunt_guard *guard)
{
    return guard->settled_fd;
}

shunt_board *shunt_guard_board(shunt_guard *guard)
{
    return &guard->board;
}
