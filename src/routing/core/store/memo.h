/* Answers that the readers of one immutable object share, in bounded memory.
 *
 * An answer is kept from the second time that it is made, so one that nobody asks for again costs no copy. Nothing is
 * evicted: a reader may hold an answer for as long as it holds the object, and the memo goes with that.
 *
 * Threads: any, without locks, but for shunt_memo_fini(). Failure: whatever finds no room is simply not kept. */
#ifndef SHUNT_ROUTING_CORE_STORE_MEMO_H
#define SHUNT_ROUTING_CORE_STORE_MEMO_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It has no padding, and is compared as bytes. */
typedef struct shunt_memo_key {
    uint64_t words[3];
} shunt_memo_key;

/* The first member of an answer, which is one block from malloc(). */
typedef struct shunt_memo_entry {
    shunt_memo_key key;
    uint32_t number; /* above 0, and its own within the memo */
} shunt_memo_entry;

/* Zero-initialised but for `room`, it is empty. */
typedef struct shunt_memo {
    _Atomic(struct shunt_memo_slots *) slots;
    atomic_size_t room; /* in bytes */
} shunt_memo;

const shunt_memo_entry *shunt_memo_find(const shunt_memo *memo, const shunt_memo_key *key);

/* For an answer that was not found, and has just been made: returns a block to fill if it should be kept, or NULL. */
shunt_memo_entry *shunt_memo_admit(shunt_memo *memo, const shunt_memo_key *key, size_t size);

/* Takes over that block, once it is filled. */
void shunt_memo_keep(shunt_memo *memo, shunt_memo_entry *entry, size_t size);

void shunt_memo_fini(shunt_memo *memo);

#endif
