#include "routing/advice/doctor/processes.h"

#include "routing/advice/doctor/cure.h"

static const shunt_server *instance_at(const shunt_exam *exam, uint32_t id)
{
    return shunt_server_get(exam->state->servers, id);
}

/* The controller */

void shunt_examine_controller(shunt_exam *exam)
{
    static const char effect[] = "Brokers go on using servers that have died, and new segments are not loaded.";
    const shunt_liveness *liveness = &exam->state->liveness;
    if (liveness->controller_paused) {
        shunt_advice_say(exam->advice, "Helix is paused (CONTROLLER/PAUSE), so nobody updates the external views. %s",
                         effect);
        shunt_cure(exam, shunt_exam_add(exam, SHUNT_FINDING_CONTROLLER_PAUSED, "controller"),
                   SHUNT_CURE_FIND_ROOT "<DELETE /zk/delete?path=/$root/CONTROLLER/PAUSE>");
    }
    if (!liveness->knows_controller || liveness->leader != NULL) {
        return;
    }
    shunt_advice_say(exam->advice, "No controller leads, so nobody updates the external views. %s", effect);
    shunt_finding *finding = shunt_exam_add(exam, SHUNT_FINDING_NO_CONTROLLER, "controller");
    shunt_id_list controllers = shunt_exam_instances(exam, "Controller_");
    if (controllers.count == 0) {
        shunt_cure(exam, finding, "<GET /health>");
        return;
    }
    uint32_t last_gone = controllers.ids[0];
    for (size_t i = 0; i < controllers.count; i++) {
        const shunt_server *each = instance_at(exam, controllers.ids[i]);
        if (each->session == 0 && each->session_seen_ms > finding->since_ms) {
            finding->since_ms = each->session_seen_ms;
            last_gone = controllers.ids[i];
        }
    }
    shunt_cure_by_restart(exam, finding, last_gone);
}

/* Brokers */

typedef struct tenant {
    struct tenant *next;
    shunt_str name;
    shunt_table_list tables; /* that have no broker, though none of its brokers is to blame */
} tenant;

typedef struct brokers {
    shunt_exam *exam;
    shunt_id_list all;
    shunt_table_list *unserved; /* by position in `all`: the tables that it leaves without a broker */
    tenant *tenants;
} brokers;

static bool is_up(const shunt_exam *exam, uint32_t broker)
{
    const shunt_server_labels *labels = instance_at(exam, broker)->labels;
    return shunt_is_alive(exam->state, broker) && (labels == NULL || labels->disabled_ms == 0);
}

static bool is_of_tenant(const shunt_exam *exam, uint32_t broker, shunt_str name)
{
    const shunt_server_labels *labels = instance_at(exam, broker)->labels;
    for (size_t at = 0; labels != NULL && at < labels->tags_size; at += strlen(labels->tags + at) + 1) {
        shunt_str tag = shunt_str_of(labels->tags + at);
        if (shunt_str_strip_suffix(&tag, "_BROKER") && shunt_str_equal(tag, name)) {
            return true;
        }
    }
    return false;
}

/* The first broker that is up, and of that tenant unless the name is absent; or 0. */
static uint32_t first_up(const brokers *b, shunt_str name)
{
    for (size_t i = 0; i < b->all.count; i++) {
        if (is_up(b->exam, b->all.ids[i]) && (name.ptr == NULL || is_of_tenant(b->exam, b->all.ids[i], name))) {
            return b->all.ids[i];
        }
    }
    return 0;
}

static void lay_to_tenant(brokers *b, const shunt_table *table)
{
    tenant **at = &b->tenants;
    while (*at != NULL && !shunt_str_equal((*at)->name, table->config->broker_tenant)) {
        at = &(*at)->next;
    }
    if (*at != NULL || (*at = shunt_advice_scratch(b->exam->advice, 1, sizeof **at)) != NULL) {
        (*at)->name = table->config->broker_tenant;
        shunt_exam_list_table(b->exam, &(*at)->tables, table);
    }
}

/* While no broker at all is up, the tags do not matter yet. */
static void lay_blame(brokers *b, const shunt_table *table)
{
    shunt_str name = table->config->broker_tenant;
    bool any_tagged = false;
    for (size_t i = 0; i < b->all.count; i++) {
        any_tagged |= is_of_tenant(b->exam, b->all.ids[i], name);
    }
    if (b->all.count == 0 || first_up(b, any_tagged ? name : (shunt_str){0}) != 0) {
        lay_to_tenant(b, table);
        return;
    }
    for (size_t i = 0; i < b->all.count; i++) {
        if (!any_tagged || is_of_tenant(b->exam, b->all.ids[i], name)) {
            shunt_exam_list_table(b->exam, &b->unserved[i], table);
        }
    }
}

static void report_broker(shunt_exam *exam, uint32_t id, shunt_table_list unserved)
{
    const shunt_server *broker = instance_at(exam, id);
    bool is_dead = !shunt_is_alive(exam->state, id);
    shunt_advice_say(exam->advice, "It %s. ", is_dead ? "has no session in ZooKeeper" : "is disabled in Helix");
    if (unserved.count > 0) {
        shunt_advice_say(exam->advice, "No broker is left for ");
        shunt_exam_say_tables(exam, unserved);
        shunt_advice_say(exam->advice, ", so every query there fails.");
    } else {
        shunt_advice_say(exam->advice, "Only the queries that are still sent to it fail.");
    }
    shunt_finding *finding = shunt_exam_add_for_instance(exam, SHUNT_FINDING_BROKER_DOWN, id, unserved);
    finding->severity = unserved.count > 0 ? SHUNT_CRITICAL : finding->severity;
    finding->weight = unserved.count;
    finding->since_ms = is_dead ? broker->session_seen_ms : SHUNT_MAX(broker->labels->disabled_ms, 0);
    (is_dead ? shunt_cure_by_restart : shunt_cure_by_enabling)(exam, finding, id);
}

/* The broker keeps the tenants that it has. */
static void cure_by_tagging(shunt_exam *exam, shunt_finding *finding, uint32_t broker, shunt_str name)
{
    const shunt_server_labels *labels = instance_at(exam, broker)->labels;
    shunt_buf tags = {0};
    for (size_t at = 0; labels != NULL && at < labels->tags_size; at += strlen(labels->tags + at) + 1) {
        if (strcmp(labels->tags + at, "broker_untagged") != 0) {
            shunt_buf_printf(&tags, "%s,", shunt_cure_word(exam, shunt_str_of(labels->tags + at)));
        }
    }
    shunt_cure(exam, finding, "<PUT /instances/%s/updateTags?tags=%s%s_BROKER&updateBrokerResource=true>",
               broker != 0 ? shunt_cure_word(exam, shunt_names_get(exam->state->server_names, broker)) : "${BROKER:?}",
               shunt_buf_str(&tags).ptr, shunt_cure_word(exam, name));
    exam->advice->failed |= tags.failed;
    shunt_buf_fini(&tags);
}

static void report_tenant(const brokers *b, const tenant *t)
{
    shunt_exam *exam = b->exam;
    bool has_broker = t->name.ptr == NULL || first_up(b, t->name) != 0;
    if (has_broker) {
        shunt_advice_say(exam->advice,
                         "Every query fails, because brokerResource has the table ONLINE on no live broker.");
    } else {
        shunt_advice_say(exam->advice, "Every query fails, because no broker has the tag %s_BROKER.", t->name.ptr);
    }
    shunt_finding *finding = shunt_exam_add_for_tables(exam, SHUNT_FINDING_NO_BROKER, t->tables);
    if (has_broker) {
        shunt_cure(exam, finding, "<POST /tables/{table}/rebuildBrokerResourceFromHelixTags>");
    } else {
        cure_by_tagging(exam, finding, first_up(b, (shunt_str){0}), t->name);
    }
}

void shunt_examine_brokers(shunt_exam *exam)
{
    brokers b = {.exam = exam, .all = shunt_exam_instances(exam, "Broker_")};
    b.unserved = shunt_advice_scratch(exam->advice, b.all.count + 1, sizeof *b.unserved);
    if (b.unserved == NULL) {
        return;
    }
    for (size_t i = 0; i < exam->table_count; i++) {
        if (shunt_find_problem(exam->healths[i], "no-broker") != NULL) {
            lay_blame(&b, exam->healths[i]->table);
        }
    }
    for (size_t i = 0; i < b.all.count; i++) {
        if (!is_up(exam, b.all.ids[i]) && (b.unserved[i].count > 0 || !shunt_exam_is_narrow(exam))) {
            report_broker(exam, b.all.ids[i], b.unserved[i]);
        }
    }
    for (const tenant *t = b.tenants; t != NULL; t = t->next) {
        report_tenant(&b, t);
    }
}

/* Releases */

/* NULL unless the instance is alive, and names one. */
static const char *release_of(const shunt_exam *exam, uint32_t id)
{
    const shunt_server_labels *labels = instance_at(exam, id)->labels;
    bool is_known = labels != NULL && labels->release[0] >= '0' && labels->release[0] <= '9';
    return is_known && shunt_is_alive(exam->state, id) ? labels->release : NULL;
}

/* Pinot is upgraded in this order. */
static int turn_of(shunt_str name)
{
    return shunt_str_strip_prefix(&name, "Controller_") ? 0
           : shunt_str_strip_prefix(&name, "Broker_")   ? 1
           : shunt_str_strip_prefix(&name, "Minion_")   ? 3
                                                        : 2;
}

void shunt_examine_releases(shunt_exam *exam)
{
    shunt_names names = exam->state->server_names;
    shunt_id_list all = shunt_exam_instances(exam, "");
    const char *newest = "", *oldest = NULL;
    for (size_t i = 0; i < all.count; i++) {
        const char *release = release_of(exam, all.ids[i]);
        newest = release != NULL && strverscmp(release, newest) > 0 ? release : newest;
        oldest = release != NULL && (oldest == NULL || strverscmp(release, oldest) < 0) ? release : oldest;
    }
    shunt_id_list older = {0};
    size_t capacity = 0;
    uint32_t next = 0;
    for (size_t i = 0; i < all.count; i++) {
        const char *release = release_of(exam, all.ids[i]);
        if (release != NULL && strcmp(release, newest) != 0) {
            shunt_advice_append(exam->advice, &older, &capacity, (shunt_id_list){&all.ids[i], 1});
            bool is_earlier =
                next == 0 || turn_of(shunt_names_get(names, all.ids[i])) < turn_of(shunt_names_get(names, next));
            next = is_earlier ? all.ids[i] : next;
        }
    }
    if (next == 0) {
        return;
    }
    shunt_advice_say(exam->advice,
                     "Releases from %s to %s run side by side, so a query can fail or differ by which processes it "
                     "reaches. Install %s for ",
                     oldest, newest, newest);
    shunt_advice_say_names(exam->advice, names, older);
    shunt_advice_say(exam->advice, ", and restart one at a time.");
    shunt_finding *finding = shunt_exam_add(exam, SHUNT_FINDING_MIXED_RELEASES, "cluster");
    finding->instances = older;
    shunt_cure_by_restart(exam, finding, next);
}
