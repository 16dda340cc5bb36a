#include "pipe/catalogue/scan.h"

#include "pipe/catalogue/last_values.h"

/* Making a mask costs as much as applying the record, so where nothing repeats, few are tried. */
enum { LEAST_ROWS = 16, MAX_BYTES = 256 << 10, TRY_EVERY = 16 };

static shunt_span times_of(const shunt_insert *rows)
{
    shunt_span times = SHUNT_NO_TIME;
    for (size_t i = 0; i < rows->count; i++) {
        times.first = SHUNT_MIN(times.first, rows->entries[i].time);
        times.last = SHUNT_MAX(times.last, rows->entries[i].time);
    }
    return times;
}

static bool has_same_shape(const shunt_scan *scan, shunt_str payload)
{
    if (payload.len != scan->payload.len) {
        return false;
    }
    typedef uint64_t block __attribute__((vector_size(16), aligned(1), may_alias));
    const char *kept = scan->payload.data, *mask = scan->mask.data;
    block differences = {0};
    size_t at = 0;
    for (; at + sizeof(block) <= payload.len; at += sizeof(block)) {
        differences |= (*(const block *)(payload.ptr + at) ^ *(const block *)(kept + at)) & *(const block *)(mask + at);
    }
    for (; at < payload.len; at++) {
        differences[0] |= (uint8_t)((payload.ptr[at] ^ kept[at]) & mask[at]);
    }
    return (differences[0] | differences[1]) == 0;
}

static void keep(shunt_scan *scan, shunt_str payload, int64_t latest)
{
    shunt_buf_clear(&scan->payload);
    shunt_buf_append(&scan->payload, payload.ptr, payload.len);
    scan->latest = latest;
}

void shunt_scan_insert(shunt_scan *scan, shunt_store *store, shunt_str payload, const shunt_insert *insert)
{
    shunt_span times = has_same_shape(scan, payload) ? times_of(insert) : SHUNT_NO_TIME;
    if (times.first <= times.last && times.first >= scan->latest) {
        keep(scan, payload, times.last);
        scan->is_due = true;
        return;
    }
    shunt_scan_settle(scan, store);
    shunt_buf_clear(&scan->payload);
    /* A value that had to be converted says nothing of the next, which its series may not be able to hold. */
    bool had_its_types = shunt_store_insert(store, insert);
    if (had_its_types && insert->count >= LEAST_ROWS && payload.len <= MAX_BYTES && scan->others++ % TRY_EVERY == 0 &&
        shunt_record_mask_readings(payload, insert, &scan->mask)) {
        keep(scan, payload, times_of(insert).last);
    }
}

void shunt_scan_settle(shunt_scan *scan, shunt_store *store)
{
    if (!scan->is_due) {
        return;
    }
    shunt_record record = {0};
    if (shunt_record_read(&record, shunt_buf_str(&scan->payload), NULL) == SHUNT_OK) {
        shunt_store_insert(store, &record.insert);
    } else {
        store->has_gap = true;
    }
    shunt_record_fini(&record);
    scan->is_due = false;
}

void shunt_scan_end(shunt_scan *scan, shunt_store *store)
{
    shunt_scan_settle(scan, store);
    shunt_buf_fini(&scan->payload);
    shunt_buf_fini(&scan->mask);
    *scan = (shunt_scan){0};
}
