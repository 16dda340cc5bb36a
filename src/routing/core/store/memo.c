#include "routing/core/store/memo.h"

#include <stdlib.h>
#include <string.h>

#include "common/base/hash.h"

enum { LEAST_SLOTS = 16, MOST_SLOTS = 1 << 14, BYTES_PER_SLOT = 2048, PROBES = 8 };

/* A key takes the first free slot near its home by writing its hash there. Slots are never given back. */
typedef struct slot {
    _Atomic uint64_t hash;
    _Atomic(shunt_memo_entry *) entry;
} slot;

typedef struct shunt_memo_slots {
    size_t count; /* a power of two */
    slot items[];
} slots;

static uint64_t hash_of(const shunt_memo_key *key)
{
    return shunt_hash(key, sizeof *key) | UINT64_C(1) << 63;
}

/* The slot that has this hash, or else the first free one; NULL if there is neither. */
static slot *probe(slots *all, uint64_t hash)
{
    for (size_t i = 0; all != NULL && i < PROBES; i++) {
        slot *at = &all->items[(hash + i) & (all->count - 1)];
        uint64_t held = atomic_load(&at->hash);
        if (held == hash || held == 0) {
            return at;
        }
    }
    return NULL;
}

const shunt_memo_entry *shunt_memo_find(const shunt_memo *memo, const shunt_memo_key *key)
{
    slot *at = probe(atomic_load(&memo->slots), hash_of(key));
    const shunt_memo_entry *entry = at != NULL ? atomic_load(&at->entry) : NULL;
    return entry != NULL && memcmp(&entry->key, key, sizeof *key) == 0 ? entry : NULL;
}

static slots *make_slots(shunt_memo *memo)
{
    slots *present = atomic_load(&memo->slots);
    if (present != NULL) {
        return present;
    }
    size_t count = LEAST_SLOTS;
    while (count < MOST_SLOTS && count * BYTES_PER_SLOT < atomic_load(&memo->room)) {
        count *= 2;
    }
    slots *made = calloc(1, sizeof *made + count * sizeof(slot));
    if (made == NULL) {
        return NULL;
    }
    made->count = count;
    if (atomic_compare_exchange_strong(&memo->slots, &present, made)) {
        return made;
    }
    free(made);
    return present;
}

static bool take_room(shunt_memo *memo, size_t size)
{
    size_t room = atomic_load(&memo->room);
    while (room >= size && !atomic_compare_exchange_weak(&memo->room, &room, room - size)) {
    }
    return room >= size;
}

shunt_memo_entry *shunt_memo_admit(shunt_memo *memo, const shunt_memo_key *key, size_t size)
{
    uint64_t hash = hash_of(key);
    slots *all = make_slots(memo);
    slot *at = probe(all, hash);
    uint64_t held = 0;
    if (at == NULL || atomic_compare_exchange_strong(&at->hash, &held, hash) || held != hash ||
        atomic_load(&at->entry) != NULL || !take_room(memo, size)) {
        return NULL;
    }
    shunt_memo_entry *entry = malloc(size);
    if (entry != NULL) {
        *entry = (shunt_memo_entry){*key, (uint32_t)(at - all->items) + 1};
    }
    return entry;
}

void shunt_memo_keep(shunt_memo *memo, shunt_memo_entry *entry, size_t size)
{
    shunt_memo_entry *none = NULL;
    if (!atomic_compare_exchange_strong(&atomic_load(&memo->slots)->items[entry->number - 1].entry, &none, entry)) {
        free(entry); /* another thread was faster */
        atomic_fetch_add(&memo->room, size);
    }
}

void shunt_memo_fini(shunt_memo *memo)
{
    slots *all = atomic_load(&memo->slots);
    for (size_t i = 0; all != NULL && i < all->count; i++) {
        free(atomic_load(&all->items[i].entry));
    }
    free(all);
}
