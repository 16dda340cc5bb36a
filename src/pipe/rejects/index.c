#include "pipe/rejects/index.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "pipe/model/change.h"
#include "pipe/model/path.h"
#include "pipe/model/rows.h"
#include "pipe/model/table.h"

typedef struct tombstone {
    struct {
        uint64_t series;
        int64_t time;
    } key;
    uint64_t number;
} tombstone;

typedef struct shunt_erasure {
    struct shunt_erasure *next;
    shunt_pattern *pattern;
    shunt_span times;
    uint64_t number;
} erasure;

shunt_status shunt_matching_parse(shunt_str text, shunt_pattern **out, shunt_error *err)
{
    shunt_status status = shunt_pattern_new(out, err);
    for (shunt_str one; status == SHUNT_OK && shunt_path_split(&text, ',', &one);) {
        one = shunt_str_trim(one);
        if (shunt_is_table_path(one)) {
            shunt_str_strip_suffix(&one, ".**");
            status =
                shunt_path_is_wild(one)
                    ? shunt_fail(err, SHUNT_ERR_INVALID,
                                 "%.*s: a path of the table model takes all that lies below it, and has no wildcards",
                                 SHUNT_STR_ARG(one))
                    : shunt_pattern_add_selector(*out, one, err);
        } else {
            status = shunt_pattern_add(*out, SHUNT_PATTERN_INCLUDE, one.ptr, one.len, err);
        }
    }
    return status;
}

bool shunt_matching_takes(const shunt_pattern *pattern, shunt_str device, shunt_str name)
{
    shunt_binding binding;
    shunt_reach reach = pattern != NULL ? shunt_pattern_bind(pattern, device, &binding) : SHUNT_REACH_ALL;
    return reach == SHUNT_REACH_ALL ||
           (reach == SHUNT_REACH_SOME && name.len > 0 && shunt_binding_takes(pattern, &binding, name));
}

static shunt_span joined(shunt_span a, shunt_span b)
{
    return (shunt_span){SHUNT_MIN(a.first, b.first), SHUNT_MAX(a.last, b.last)};
}

shunt_span shunt_entry_times(const shunt_entry *entry)
{
    shunt_span times = {INT64_MAX, INT64_MIN};
    for (uint32_t row = 0; row < entry->rows; row++) {
        times = joined(times, (shunt_span){shunt_entry_time(entry, row), shunt_entry_time(entry, row)});
    }
    return times;
}

/* Series */

static shunt_str path_of(shunt_reject_index *index, shunt_str device, shunt_str name)
{
    shunt_buf_clear(&index->path);
    shunt_buf_put(&index->path, device.ptr, device.len);
    shunt_buf_put(&index->path, ".", name.len > 0);
    shunt_buf_put(&index->path, name.ptr, name.len);
    return shunt_buf_str(&index->path);
}

const shunt_rejected_series *shunt_reject_index_find(shunt_reject_index *index, shunt_str device, shunt_str name,
                                                     uint64_t *hash)
{
    shunt_str path = path_of(index, device, name);
    const shunt_rejected_series *series = shunt_map_get(&index->series, path);
    series = series != NULL || index->others.span_count == 0 ? series : &index->others;
    *hash = series != NULL ? XXH3_64bits(path.ptr, path.len) : 0;
    return series;
}

bool shunt_rejected_series_spans(const shunt_rejected_series *series, shunt_span times)
{
    bool overlaps = false;
    for (size_t i = 0; i < series->span_count; i++) {
        overlaps |= series->spans[i].first <= times.last && times.first <= series->spans[i].last;
    }
    return overlaps;
}

/* Keeps the spans in order, and joins the two nearest when there are too many. One reject far from the others then does
 * not make every write look as if it replaced one. */
static void widen(shunt_rejected_series *series, shunt_span times)
{
    shunt_span *spans = series->spans;
    size_t at = series->span_count++;
    for (; at > 0 && spans[at - 1].first > times.first; at--) {
        spans[at] = spans[at - 1];
    }
    spans[at] = times;
    size_t nearest = 0;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i + 1 < series->span_count; i++) {
        uint64_t gap = spans[i + 1].first > spans[i].last ? (uint64_t)spans[i + 1].first - (uint64_t)spans[i].last : 0;
        nearest = gap < least ? i : nearest;
        least = SHUNT_MIN(least, gap);
    }
    if (least == 0 || series->span_count > SHUNT_REJECT_SPANS) {
        spans[nearest] = joined(spans[nearest], spans[nearest + 1]);
        memmove(spans + nearest + 1, spans + nearest + 2, (--series->span_count - nearest - 1) * sizeof *spans);
    }
}

/* No series gets a place of its own while `others` has rejects, so all of one series' rejects are counted together. */
static shunt_rejected_series *place(shunt_reject_index *index, const shunt_item *reject, uint64_t position)
{
    shunt_str device = reject->entry.device, name = shunt_reject_name(reject), path = path_of(index, device, name);
    shunt_rejected_series *series = shunt_map_get(&index->series, path);
    if (series == NULL && (index->series.count == SHUNT_MAX_REJECT_SERIES || index->others.span_count > 0)) {
        series = &index->others;
    } else if (series == NULL && !index->path.failed && (series = malloc(sizeof *series + path.len)) != NULL) {
        const char *kept = memcpy(series + 1, path.ptr, path.len);
        *series = (shunt_rejected_series){
            {kept, path.len}, {kept, device.len}, {kept + path.len - name.len, name.len}, .position = position};
        if (!shunt_map_put(&index->series, series->path, series)) {
            free(series);
            return NULL;
        }
    }
    if (series != NULL && (reject->kind == SHUNT_ITEM_POINTS || series->span_count == 0)) {
        widen(series, reject->kind == SHUNT_ITEM_POINTS ? shunt_entry_times(&reject->entry)
                                                        : (shunt_span){INT64_MIN, INT64_MIN});
    }
    return series;
}

bool shunt_reject_index_expect(shunt_reject_index *index, const shunt_item *reject, uint64_t position)
{
    return place(index, reject, position) != NULL &&
           shunt_carried_attributes_add(&index->attributes, &reject->entry, 0);
}

static shunt_cause **find_cause(shunt_rejected_series *series, const shunt_reason *reason)
{
    shunt_cause **link = &series->causes;
    while (*link != NULL && ((*link)->reason.code != reason->code || (*link)->reason.may_pass != reason->may_pass)) {
        link = &(*link)->next;
    }
    return link;
}

/* A negative number of points wraps around, and so subtracts. */
static void add_to_counts(shunt_reject_index *index, const shunt_reason *reason, uint64_t points)
{
    *(reason->code == SHUNT_CODE_OK ? &index->counts.delivered : &index->counts.kept) += points;
    index->counts.may_pass += reason->may_pass ? points : 0;
}

static bool count_reject(shunt_reject_index *index, const shunt_item *reject, uint64_t position)
{
    shunt_rejected_series *series = place(index, reject, position);
    if (series == NULL || !shunt_carried_attributes_add(&index->attributes, &reject->entry, 1)) {
        return false;
    }
    shunt_cause **link = find_cause(series, &reject->reason);
    shunt_str message = reject->reason.message;
    if (*link == NULL) {
        if ((*link = malloc(sizeof **link + message.len)) == NULL) {
            return false;
        }
        **link = (shunt_cause){.times = {INT64_MAX, INT64_MIN}, .reason = reject->reason};
        (*link)->reason.message.ptr = memcpy(*link + 1, message.ptr, message.len);
    }
    (*link)->points += reject->entry.points;
    (*link)->times = joined((*link)->times, shunt_entry_times(&reject->entry));
    add_to_counts(index, &reject->reason, reject->entry.points);
    return true;
}

static void forget_reject(shunt_reject_index *index, const shunt_item *reject)
{
    shunt_rejected_series *series =
        shunt_map_get(&index->series, path_of(index, reject->entry.device, shunt_reject_name(reject)));
    series = series != NULL ? series : &index->others;
    shunt_cause **link = find_cause(series, &reject->reason), *cause = *link;
    if (cause == NULL) {
        return;
    }
    uint64_t points = SHUNT_MIN(cause->points, reject->entry.points), erased = SHUNT_MIN(cause->erased, points);
    add_to_counts(index, &cause->reason, erased - points);
    cause->erased -= erased;
    if ((cause->points -= points) == 0) {
        *link = cause->next;
        free(cause);
    }
    if (series->causes == NULL && series == &index->others) {
        series->span_count = 0;
    } else if (series->causes == NULL) {
        free(shunt_map_remove(&index->series, series->path));
    }
}

/* What cancels rejects */

static shunt_str key_of(const tombstone *stone)
{
    return (shunt_str){(const char *)&stone->key, sizeof stone->key};
}

static tombstone *find_tombstone(const shunt_reject_index *index, uint64_t series, int64_t time)
{
    return shunt_map_get(&index->tombstones, key_of(&(tombstone){{series, time}, 0}));
}

static bool count_tombstone(shunt_reject_index *index, const shunt_item *item)
{
    tombstone *stone = find_tombstone(index, item->series, item->times.first);
    if (stone == NULL && (stone = malloc(sizeof *stone)) != NULL) {
        *stone = (tombstone){{item->series, item->times.first}, 0};
        if (!shunt_map_put(&index->tombstones, key_of(stone), stone)) {
            free(stone);
            return false;
        }
    }
    if (stone != NULL) {
        stone->number = item->number;
    }
    return stone != NULL;
}

static bool count_erasure(shunt_reject_index *index, const shunt_item *item)
{
    erasure **link = &index->erasures;
    while (*link != NULL) {
        link = &(*link)->next;
    }
    shunt_pattern *pattern = NULL;
    if (shunt_matching_parse(item->text, &pattern, &(shunt_error){0}) != SHUNT_OK ||
        (*link = malloc(sizeof **link)) == NULL) {
        shunt_pattern_free(pattern);
        return false;
    }
    **link = (erasure){NULL, pattern, item->times, item->number};
    index->counts.erasures++;
    for (size_t i = 0; i < index->series.count && shunt_is_all_time(item->times); i++) {
        const shunt_rejected_series *series = index->series.entries[i].value;
        for (shunt_cause *cause = series->causes;
             cause != NULL && shunt_matching_takes(pattern, series->device, series->name); cause = cause->next) {
            add_to_counts(index, &cause->reason, cause->erased - cause->points);
            cause->erased = cause->points;
        }
    }
    return true;
}

static void forget_erasures(shunt_reject_index *index, uint64_t last_number)
{
    for (erasure *oldest; (oldest = index->erasures) != NULL && oldest->number <= last_number;
         index->counts.erasures--) {
        index->erasures = oldest->next;
        shunt_pattern_free(oldest->pattern);
        free(oldest);
    }
}

bool shunt_reject_index_cancels(shunt_reject_index *index, const shunt_item *reject, int64_t time)
{
    shunt_str device = reject->entry.device, name = shunt_reject_name(reject);
    for (const erasure *one = index->erasures; one != NULL; one = one->next) {
        if (one->number > reject->number &&
            (name.len > 0 ? shunt_span_holds(one->times, time) : shunt_is_all_time(one->times)) &&
            shunt_matching_takes(one->pattern, device, name)) {
            return true;
        }
    }
    if (index->tombstones.count == 0 || name.len == 0) {
        return false;
    }
    shunt_str path = path_of(index, device, name);
    const tombstone *stone = find_tombstone(index, XXH3_64bits(path.ptr, path.len), time);
    return stone != NULL && stone->number > reject->number;
}

void shunt_reject_index_labels(shunt_reject_index *index, const shunt_item *reject, shunt_buf *out)
{
    shunt_table_label label;
    for (shunt_reader labels = shunt_reader_over(reject->entry.labels); shunt_label_next(&labels, &label);) {
        const tombstone *stone = find_tombstone(
            index, shunt_attribute_hash(&index->attributes, reject->entry.device, &label), SHUNT_ATTRIBUTE_TIME);
        label.value = stone != NULL && stone->number > reject->number ? (shunt_str){0} : label.value;
        shunt_label_write(out, &label);
    }
}

bool shunt_reject_index_count(shunt_reject_index *index, const shunt_item *item, uint64_t position)
{
    bool counted = item->kind == SHUNT_ITEM_TOMBSTONE ? count_tombstone(index, item)
                   : item->kind == SHUNT_ITEM_ERASURE ? count_erasure(index, item)
                                                      : count_reject(index, item, position);
    index->counts.tombstones = index->tombstones.count;
    return counted;
}

void shunt_reject_index_forget(shunt_reject_index *index, const shunt_item *item)
{
    const tombstone *stone =
        item->kind == SHUNT_ITEM_TOMBSTONE ? find_tombstone(index, item->series, item->times.first) : NULL;
    if (stone != NULL && stone->number == item->number) {
        free(shunt_map_remove(&index->tombstones, key_of(stone)));
    } else if (item->kind <= SHUNT_ITEM_STATEMENT) {
        forget_reject(index, item);
        shunt_carried_attributes_remove(&index->attributes, &item->entry);
    }
    forget_erasures(index, item->number);
    index->counts.tombstones = index->tombstones.count;
}

static void free_causes(shunt_rejected_series *series)
{
    for (shunt_cause *cause; (cause = series->causes) != NULL; free(cause)) {
        series->causes = cause->next;
    }
}

void shunt_reject_index_fini(shunt_reject_index *index)
{
    for (size_t i = 0; i < index->series.count; i++) {
        free_causes(index->series.entries[i].value);
        free(index->series.entries[i].value);
    }
    for (size_t i = 0; i < index->tombstones.count; i++) {
        free(index->tombstones.entries[i].value);
    }
    free_causes(&index->others);
    forget_erasures(index, UINT64_MAX);
    shunt_carried_attributes_fini(&index->attributes);
    shunt_map_fini(&index->series);
    shunt_map_fini(&index->tombstones);
    shunt_buf_fini(&index->path);
    *index = (shunt_reject_index){0};
}
