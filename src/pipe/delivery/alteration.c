#include "pipe/delivery/alteration.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/base/clock.h"

#define TIME_KEYS "start-time|end-time|history.start-time|history.end-time|sliding.boundary-time"

/* The keys that say who is sent a sink's secrets, and how. */
static const char *const address_keys[] = {"node-urls",
                                           "ip",
                                           "host",
                                           "port",
                                           "ssl.trust-store-path",
                                           "bootstrap-servers",
                                           "kafka.bootstrap.servers",
                                           "kafka.metadata.broker.list",
                                           "kafka.security.protocol",
                                           "kafka.sasl.mechanism",
                                           "kafka.sasl.mechanisms",
                                           "kafka.ssl.ca.location",
                                           "kafka.ssl.ca.pem",
                                           "kafka.enable.ssl.certificate.verification",
                                           "kafka.ssl.endpoint.identification.algorithm",
                                           "kafka.sasl.oauthbearer.token.endpoint.url",
                                           "sink"};

static bool moves_sink(const shunt_attributes *old, const shunt_attributes *given)
{
    bool moves = false;
    for (size_t i = 0; i < SHUNT_COUNT(address_keys); i++) {
        shunt_str value = shunt_attributes_get(given, address_keys[i]),
                  before = shunt_attributes_get(old, address_keys[i]);
        moves |= value.ptr != NULL && (before.ptr == NULL || !shunt_str_equal(value, before));
    }
    return moves;
}

/* Anyone who may alter a pipe could otherwise have its password sent to a host of their own. */
static shunt_status check_secrets(const shunt_attributes *old, const shunt_attributes *given, shunt_error *err)
{
    for (size_t i = 0; i < old->count && moves_sink(old, given); i++) {
        const char *key = shunt_attribute_below(&old->items[i], "").ptr;
        if (shunt_attribute_is_secret(&old->items[i]) && shunt_attributes_get(given, key).ptr == NULL) {
            return shunt_fail(err, SHUNT_ERR_DENIED,
                              "this changes where or how the sink connects, so '%s' must be given again", key);
        }
    }
    return SHUNT_OK;
}

static bool is_relative(const shunt_attribute *item)
{
    return shunt_is_one_of(shunt_attribute_below(item, ""), TIME_KEYS) && strcasestr(item->value.ptr, "now") != NULL;
}

/* "now" stays the moment at which it was written. A clause has one such moment, so where a new one is given beside a
 * kept one, the kept one becomes a number. */
static shunt_status modify(const shunt_pipe *old, shunt_clause clause, const shunt_attributes *given,
                           shunt_pipe_definition *definition, shunt_arena *arena, shunt_error *err)
{
    const shunt_attributes *kept = &old->definition.clauses[clause];
    shunt_time_context then = {old->dir->precision, old->dir->zone, old->definition.given_ns[clause]};
    bool gives_now = false;
    for (size_t i = 0; i < given->count; i++) {
        gives_now |= is_relative(&given->items[i]);
    }
    definition->given_ns[clause] = gives_now ? definition->given_ns[clause] : old->definition.given_ns[clause];
    for (size_t i = 0; i < kept->count; i++) {
        shunt_str value = kept->items[i].value;
        char number[24];
        int64_t time;
        if (gives_now && is_relative(&kept->items[i]) && shunt_time_parse(value, &then, &time)) {
            value = (shunt_str){number, (size_t)snprintf(number, sizeof number, "%" PRId64, time)};
        }
        if (shunt_attributes_set(&definition->clauses[clause], arena, kept->items[i].key, value, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return clause == SHUNT_SINK ? check_secrets(kept, given, err) : SHUNT_OK;
}

/* Whether each "now" of an edited CREATE PIPE was there before, and so still means the pipe's first start. */
static bool has_same_now(const shunt_attributes *old, const shunt_attributes *given)
{
    bool same = true;
    for (size_t i = 0; i < given->count; i++) {
        const shunt_attribute *item = &given->items[i];
        same &= !is_relative(item) ||
                shunt_str_equal(shunt_attributes_get(old, shunt_attribute_below(item, "").ptr), item->value);
    }
    return same;
}

/* Anyone may change how fast a sink sends, and leave the rest of it the operator's. */
static bool only_paces(const shunt_statement *statement)
{
    const shunt_attributes *given = &statement->clauses[SHUNT_SINK];
    bool paces = statement->edits[SHUNT_SINK] == SHUNT_EDIT_MODIFY;
    for (size_t i = 0; i < given->count; i++) {
        paces &= shunt_is_one_of(shunt_attribute_below(&given->items[i], ""), SHUNT_BATCH_KEYS);
    }
    return paces;
}

static shunt_status edit(const shunt_pipe *old, const shunt_statement *statement, shunt_pipe_definition *definition,
                         shunt_arena *arena, shunt_error *err)
{
    int64_t now = shunt_clock_ns(CLOCK_REALTIME);
    definition->created_ms = now / 1000000;
    for (shunt_clause clause = 0; clause < SHUNT_CLAUSES; clause++) {
        const shunt_attributes *given = &statement->clauses[clause];
        if (statement->edits[clause] == SHUNT_EDIT_NONE) {
            continue;
        }
        definition->clauses[clause] = (shunt_attributes){0};
        bool keeps_now = statement->verb == SHUNT_CREATE_PIPE && has_same_now(&old->definition.clauses[clause], given);
        definition->given_ns[clause] = keeps_now ? old->definition.given_ns[clause] : now;
        if ((statement->edits[clause] == SHUNT_EDIT_MODIFY &&
             modify(old, clause, given, definition, arena, err) != SHUNT_OK) ||
            shunt_attributes_add_all(&definition->clauses[clause], arena, given, err) != SHUNT_OK) {
            return err->status;
        }
    }
    return SHUNT_OK;
}

shunt_status shunt_alteration_prepare(const shunt_pipe *old, const shunt_statement *statement, bool trusted,
                                      shunt_buf *notes, shunt_pipe **out, shunt_error *err)
{
    shunt_pipe_definition definition = old->definition;
    if (statement->edits[SHUNT_SINK] != SHUNT_EDIT_NONE && !only_paces(statement)) {
        definition.trusted = trusted && (definition.trusted || statement->edits[SHUNT_SINK] == SHUNT_EDIT_REPLACE);
    }
    shunt_arena arena = {0};
    shunt_pipe *pipe = NULL;
    bool made = edit(old, statement, &definition, &arena, err) == SHUNT_OK &&
                shunt_pipe_new(old->dir, &definition, notes, &pipe, err) == SHUNT_OK &&
                shunt_pipe_vet(pipe, notes, err) == SHUNT_OK;
    shunt_arena_fini(&arena);
    if (!made) {
        shunt_pipe_free(pipe);
        return err->status;
    }
    *out = pipe;
    return SHUNT_OK;
}

static bool differs(const shunt_pipe *a, const shunt_pipe *b, shunt_clause clause)
{
    return a->definition.given_ns[clause] != b->definition.given_ns[clause] ||
           !shunt_attributes_equal(&a->definition.clauses[clause], &b->definition.clauses[clause]);
}

void shunt_alteration_apply(shunt_pipe_set *set, size_t place, shunt_pipe *pipe)
{
    shunt_pipe *old = set->pipes[place];
    assert(!old->has_worker);
    shunt_consumer_state *from = &old->consumer.state, *to = &pipe->consumer.state; /* no other thread has either */
    *to = (shunt_consumer_state){.progress = from->progress,
                                 .stopped = from->stopped,
                                 .saved_rewinds = from->saved_rewinds,
                                 .resend_request = from->resend_request,
                                 .nudges = from->nudges};
    from->progress.mark_count = 0;
    pipe->consumer.resend = old->consumer.resend;
    old->consumer.resend = (shunt_buf){0};
    pipe->rejects = old->rejects;
    old->rejects = NULL;
    pipe->rated_points = old->rated_points;

    uint64_t end = shunt_pipe_set_totals(set).end;
    shunt_progress_float(&to->progress, end);
    if (differs(old, pipe, SHUNT_SOURCE)) {
        shunt_progress_recount(&to->progress, end);
        shunt_progress_count(&to->progress, to->progress.cursor, 0, 0);
    }
    bool is_new = differs(old, pipe, SHUNT_SOURCE) || differs(old, pipe, SHUNT_PROCESSOR);
    shunt_recipe **kept = is_new ? &old->recipe : &old->recipe->former;
    pipe->recipe->from = is_new ? to->progress.cursor : old->recipe->from;
    pipe->recipe->former = *kept;
    *kept = NULL;
    shunt_recipe_prune(pipe->recipe, to->progress.marks[0].position);
    set->pipes[place] = pipe;
    shunt_pipe_free(old);
}
