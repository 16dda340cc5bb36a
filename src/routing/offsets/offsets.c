#include "routing/offsets/offsets.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "common/base/map.h"
#include "common/base/threads.h"
#include "routing/offsets/race.h"

enum {
    ROUND_MS = 1000,
    LOOKS = 5, /* at a replica that is short of its mark */
    LOOK_MS = 500,
    RETRY_MS = 5000,        /* for a table whose offsets told nothing */
    BEHIND_HOLDS_MS = 60000 /* without a round that confirms it */
};

typedef struct finding {
    uint32_t server;
    int64_t session_start_ms;
    shunt_race_standing standing; /* caught up, unknown or behind */
    int64_t found_ms;
} finding;

typedef struct table_findings {
    finding *items; /* by server id */
    size_t count;
    int64_t retry_ms;
    char table[];
} table_findings;

struct shunt_offsets {
    shunt_cluster *cluster;
    shunt_offsets_options options;
    shunt_doorbell bell;
    pthread_t thread;
    bool follows;
    atomic_bool closing;

    /* Of whoever runs the rounds. */
    shunt_controller controller;
    shunt_buf answer;

    pthread_mutex_t lock; /* Only the rounds write what follows, so they read it without the lock. */
    shunt_map tables;     /* of table_findings */
    int64_t current_ms;
    shunt_error fault;
};

typedef struct round_of_asking {
    shunt_offsets *offsets;
    const shunt_state *state;
    shunt_evidence evidence;
    const shunt_id_list *servers;
    bool all; /* settled servers matter too */
    shunt_race *races;
    size_t count, capacity;
    shunt_error fault;
} round_of_asking;

static shunt_evidence plain_evidence(const shunt_offsets *offsets)
{
    return (shunt_evidence){.size = sizeof(shunt_evidence),
                            .now_ms = shunt_cluster_now_ms(offsets->cluster),
                            .settle_ms = offsets->options.settle_ms};
}

/* Findings */

static int compare_findings(const void *a, const void *b)
{
    return SHUNT_ORDER(((const finding *)a)->server, ((const finding *)b)->server);
}

/* NULL unless there is one for the server's present session. */
static const finding *find(const table_findings *known, const shunt_state *state, uint32_t server)
{
    const finding *found = known != NULL ? bsearch(&(finding){.server = server}, known->items, known->count,
                                                   sizeof *found, compare_findings)
                                         : NULL;
    return found != NULL && found->session_start_ms == shunt_server_get(state->servers, server)->session_start_ms
               ? found
               : NULL;
}

static bool is_still_behind(const finding *found, int64_t now_ms)
{
    return found->standing == SHUNT_RACE_BEHIND && now_ms - found->found_ms < BEHIND_HOLDS_MS;
}

static finding conclude(const finding *before, finding now)
{
    now.standing = now.standing == SHUNT_RACE_SHORT_OF_STREAM ? SHUNT_RACE_UNKNOWN : now.standing;
    bool stands = before != NULL && (before->standing == SHUNT_RACE_CAUGHT_UP ||
                                     (now.standing == SHUNT_RACE_UNKNOWN && is_still_behind(before, now.found_ms)));
    return stands ? *before : now;
}

static void free_findings(table_findings *known)
{
    if (known != NULL) {
        free(known->items);
        free(known);
    }
}

/* If memory runs out the table keeps its last findings, and is asked about again. */
static void keep_findings(shunt_offsets *offsets, const shunt_race *race)
{
    const shunt_state *state = race->state;
    shunt_str name = shunt_str_of(race->table->name);
    table_findings *before = shunt_map_get(&offsets->tables, name);
    table_findings *after = calloc(1, sizeof *after + name.len + 1);
    uint8_t *standings = calloc(state->server_limit, 1);
    if (after == NULL || standings == NULL || (after->items = calloc(race->count, sizeof(finding))) == NULL) {
        goto done;
    }
    int64_t now_ms = shunt_clock_steady_ms();
    shunt_race_standings(race, standings);
    after->retry_ms = now_ms + RETRY_MS;
    for (uint32_t id = 1; id < state->server_limit; id++) {
        if (standings[id] != SHUNT_RACE_ABSENT) {
            finding now = {id, shunt_server_get(state->servers, id)->session_start_ms, standings[id], now_ms};
            after->items[after->count++] = conclude(find(before, state, id), now);
            after->retry_ms = standings[id] != SHUNT_RACE_UNKNOWN ? 0 : after->retry_ms;
        }
    }
    pthread_mutex_lock(&offsets->lock);
    if (shunt_map_put(&offsets->tables, (shunt_str){memcpy(after->table, name.ptr, name.len), name.len}, after)) {
        after = before;
    }
    pthread_mutex_unlock(&offsets->lock);
done:
    free_findings(after);
    free(standings);
}

static void forget_deleted_tables(shunt_offsets *offsets, const shunt_snapshot *snapshot)
{
    pthread_mutex_lock(&offsets->lock);
    for (size_t i = offsets->tables.count; i-- > 0;) {
        const shunt_table *table;
        shunt_str name = offsets->tables.entries[i].key;
        if (shunt_snapshot_find_table(snapshot, name.ptr, &table, NULL) != SHUNT_OK) {
            free_findings(shunt_map_remove(&offsets->tables, name));
        }
    }
    pthread_mutex_unlock(&offsets->lock);
}

/* A round */

static bool is_listed(const shunt_id_list *servers, uint32_t server)
{
    for (size_t i = 0; i < servers->count; i++) {
        if (servers->ids[i] == server) {
            return true;
        }
    }
    return false;
}

static bool is_in_doubt(const round_of_asking *r, const shunt_race *race)
{
    const table_findings *known = shunt_map_get(&r->offsets->tables, shunt_str_of(race->table->name));
    int64_t now_ms = shunt_clock_steady_ms();
    for (size_t i = 0; i < race->count; i++) {
        const shunt_racer *racer = &race->racers[i];
        const finding *found = find(known, r->state, racer->server);
        if (found == NULL ? r->all || (r->servers != NULL ? is_listed(r->servers, racer->server) : !racer->is_settled)
                          : is_still_behind(found, now_ms) || (found->standing != SHUNT_RACE_CAUGHT_UP &&
                                                               !racer->is_settled && now_ms >= known->retry_ms)) {
            return true;
        }
    }
    return false;
}

static void choose_races(round_of_asking *r, const shunt_snapshot *snapshot)
{
    for (size_t i = 0; i < shunt_snapshot_table_count(snapshot); i++) {
        const shunt_table *table = shunt_snapshot_table_at(snapshot, i);
        if (table->config == NULL || table->disabled || table->side != SHUNT_REALTIME ||
            !SHUNT_RESERVE(r->races, r->capacity, r->count + 1)) {
            continue;
        }
        shunt_race *race = &r->races[r->count];
        if (shunt_race_init(race, r->state, table, &r->evidence) && is_in_doubt(r, race)) {
            r->count++;
        } else {
            shunt_race_fini(race);
        }
    }
}

/* Asks once about each table, or each whose race is open. Returns whether another look is worth taking. */
static bool look(round_of_asking *r, bool is_first)
{
    shunt_offsets *offsets = r->offsets;
    bool is_open = false;
    for (size_t i = 0; i < r->count && !atomic_load(&offsets->closing); i++) {
        shunt_race *race = &r->races[i];
        shunt_error fault = {0};
        if (!is_first && !shunt_race_is_open(race)) {
            continue;
        }
        if (shunt_controller_get_offsets(&offsets->controller, r->state->liveness.leader, race->table->name,
                                         &offsets->answer, &fault) != SHUNT_OK) {
            r->fault = fault;
        } else if (shunt_race_take(race, shunt_buf_str(&offsets->answer), &fault) != SHUNT_OK) {
            shunt_error_wrap(&fault, "the controller");
            r->fault = fault;
        }
        if (fault.status == SHUNT_ERR_UNAVAILABLE) {
            return false;
        }
        is_open |= shunt_race_is_open(race);
    }
    return is_open;
}

static void run_round(shunt_offsets *offsets, const shunt_snapshot *snapshot, const shunt_id_list *servers, bool all,
                      int64_t began_ms)
{
    shunt_evidence plain = plain_evidence(offsets);
    round_of_asking r = {offsets, &snapshot->state, shunt_evidence_complete(&snapshot->state, &plain), servers,
                         .all = all};
    if (offsets->options.controller.url != NULL || snapshot->state.liveness.leader != NULL) {
        choose_races(&r, snapshot);
    }
    for (int looks = 1; look(&r, looks == 1) && looks < LOOKS; looks++) {
        shunt_doorbell_wait(&offsets->bell, LOOK_MS);
    }
    for (size_t i = 0; i < r.count; i++) {
        keep_findings(offsets, &r.races[i]);
        shunt_race_fini(&r.races[i]);
    }
    free(r.races);
    shunt_buf_fini(&offsets->answer);
    forget_deleted_tables(offsets, snapshot);
    pthread_mutex_lock(&offsets->lock);
    offsets->current_ms = began_ms;
    offsets->fault = r.count > 0 ? r.fault : offsets->fault;
    pthread_mutex_unlock(&offsets->lock);
}

void shunt_offsets_ask(shunt_offsets *offsets, const shunt_snapshot *snapshot, const shunt_id_list *servers)
{
    if (offsets->options.ask) {
        run_round(offsets, snapshot, servers, false, shunt_clock_steady_ms());
    }
}

static void *follow(void *context)
{
    shunt_offsets *offsets = context;
    do {
        int64_t began_ms = shunt_clock_steady_ms();
        const shunt_snapshot *snapshot;
        if (shunt_snapshot_acquire(shunt_cluster_router(offsets->cluster), &snapshot, NULL) == SHUNT_OK) {
            run_round(offsets, snapshot, NULL, true, began_ms);
            shunt_snapshot_release(snapshot);
        }
    } while (shunt_doorbell_wait(&offsets->bell, ROUND_MS) != SHUNT_DOORBELL_CLOSED);
    return NULL;
}

shunt_status shunt_offsets_follow(shunt_offsets *offsets, shunt_error *err)
{
    if (!offsets->options.ask) {
        return SHUNT_OK;
    }
    shunt_status status = shunt_thread_start(&offsets->thread, "offsets", follow, offsets, err);
    offsets->follows = status == SHUNT_OK;
    return status;
}

/* Reading */

int64_t shunt_offsets_current_ms(shunt_offsets *offsets)
{
    pthread_mutex_lock(&offsets->lock);
    int64_t current_ms = offsets->options.ask ? offsets->current_ms : INT64_MAX;
    pthread_mutex_unlock(&offsets->lock);
    return current_ms;
}

static bool add_progress(shunt_advice *advice, const table_findings *known, shunt_evidence *evidence)
{
    int64_t now_ms = shunt_clock_steady_ms();
    shunt_table_progress *table = shunt_advice_alloc(advice, 1, sizeof *table);
    shunt_server_progress *servers = shunt_advice_alloc(advice, known->count, sizeof *servers);
    if (table == NULL || servers == NULL) {
        return false;
    }
    *table = (shunt_table_progress){.next = evidence->progress, .table = shunt_advice_text(advice, "%s", known->table)};
    evidence->progress = table;
    for (const finding *each = known->items; each < known->items + known->count; each++) {
        if (each->standing == SHUNT_RACE_CAUGHT_UP || is_still_behind(each, now_ms)) {
            *servers = (shunt_server_progress){table->servers, each->server, each->session_start_ms,
                                               each->standing == SHUNT_RACE_CAUGHT_UP};
            table->servers = servers++;
        }
    }
    return !advice->failed;
}

const shunt_evidence *shunt_offsets_evidence(shunt_offsets *offsets, shunt_advice *advice)
{
    shunt_evidence *evidence = shunt_advice_alloc(advice, 1, sizeof *evidence);
    if (evidence == NULL) {
        return NULL;
    }
    *evidence = plain_evidence(offsets);
    bool ok = true;
    pthread_mutex_lock(&offsets->lock);
    for (size_t i = 0; ok && i < offsets->tables.count; i++) {
        ok = add_progress(advice, offsets->tables.entries[i].value, evidence);
    }
    pthread_mutex_unlock(&offsets->lock);
    return ok ? evidence : NULL;
}

const char *shunt_offsets_fault(shunt_offsets *offsets, shunt_advice *advice)
{
    pthread_mutex_lock(&offsets->lock);
    const char *text =
        offsets->fault.status != SHUNT_OK ? shunt_advice_text(advice, "%s", offsets->fault.message) : NULL;
    pthread_mutex_unlock(&offsets->lock);
    return text;
}

shunt_status shunt_offsets_new(shunt_cluster *cluster, const shunt_offsets_options *options, shunt_offsets **out,
                               shunt_error *err)
{
    shunt_offsets *offsets = *out = calloc(1, sizeof *offsets);
    if (offsets == NULL) {
        return shunt_fail_memory(err);
    }
    offsets->cluster = cluster;
    offsets->options = *options;
    offsets->controller.options = options->controller;
    shunt_doorbell_init(&offsets->bell);
    pthread_mutex_init(&offsets->lock, NULL);
    shunt_status status = options->ask ? shunt_controller_check(&offsets->controller, err) : SHUNT_OK;
    if (status != SHUNT_OK) {
        shunt_offsets_free(offsets);
        *out = NULL;
    }
    return status;
}

void shunt_offsets_free(shunt_offsets *offsets)
{
    if (offsets == NULL) {
        return;
    }
    atomic_store(&offsets->closing, true);
    shunt_doorbell_ring(&offsets->bell, SHUNT_DOORBELL_CLOSED);
    if (offsets->follows) {
        pthread_join(offsets->thread, NULL);
    }
    for (size_t i = 0; i < offsets->tables.count; i++) {
        free_findings(offsets->tables.entries[i].value);
    }
    shunt_map_fini(&offsets->tables);
    shunt_controller_fini(&offsets->controller);
    pthread_mutex_destroy(&offsets->lock);
    free(offsets);
}
