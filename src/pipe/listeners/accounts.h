/* The users file: each user's name, hashed password and rights. docs/pipe/users.md has the format.
 *
 * Invariant: a line without a role, as 0.1 wrote it, is an administrator's. Threads: one may change a list. */
#ifndef SHUNT_PIPE_LISTENERS_ACCOUNTS_H
#define SHUNT_PIPE_LISTENERS_ACCOUNTS_H

#include "common/base/map.h"
#include "pipe/core/rights.h"

enum { SHUNT_SALT_BYTES = 16, SHUNT_HASH_BYTES = 32 };

typedef struct shunt_account {
    shunt_rights rights; /* which hold the name */
    size_t place;        /* in the list */
    int rounds;          /* 0 if it has no hash */
    unsigned char salt[SHUNT_SALT_BYTES], hash[SHUNT_HASH_BYTES];
} shunt_account;

/* Zero-initialised, it is empty. Its values are the accounts, in the order of the file. */
typedef struct shunt_accounts {
    shunt_map by_name;
} shunt_accounts;

/* Adds the users of a file. Errors name the file and line. */
SHUNT_MUST_CHECK shunt_status shunt_accounts_read(shunt_accounts *accounts, const char *path, shunt_error *err);

/* Replaces the file, keeping its owner and mode; a new one is private. `left_out` may be NULL. */
SHUNT_MUST_CHECK shunt_status shunt_accounts_write(const shunt_accounts *accounts, const shunt_account *left_out,
                                                   const char *path, shunt_error *err);

/* Adds a user with no password. The first is an administrator, and any other a writer of everything. */
SHUNT_MUST_CHECK shunt_status shunt_accounts_add(shunt_accounts *accounts, shunt_str name, shunt_account **out,
                                                 shunt_error *err);
void shunt_accounts_fini(shunt_accounts *accounts);

/* Both are slow on purpose. */
SHUNT_MUST_CHECK shunt_status shunt_account_set_password(shunt_account *account, shunt_str password, shunt_error *err);
bool shunt_account_has_password(const shunt_account *account, shunt_str password);

#endif
