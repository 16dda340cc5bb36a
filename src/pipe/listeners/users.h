/* Who may log in, and checking their passwords.
 *
 * Hashing is slow on purpose, so a password that has passed is remembered as a quick digest. Each host gets only a few
 * wrong guesses at a user's password, and until one has passed, so do all hosts together. Threads: one. */
#ifndef SHUNT_PIPE_LISTENERS_USERS_H
#define SHUNT_PIPE_LISTENERS_USERS_H

#include "pipe/core/rights.h"

typedef struct shunt_users shunt_users;

/* Free *out even if these two fail. Errors name the file and line. */
SHUNT_MUST_CHECK shunt_status shunt_users_single(shunt_str name, shunt_str password, shunt_users **out,
                                                 shunt_error *err);
SHUNT_MUST_CHECK shunt_status shunt_users_load(const char *path, shunt_users **out, shunt_error *err);
void shunt_users_free(shunt_users *users);

/* Whether the one password, or that of the user root, is IoTDB's default, which anyone knows. */
bool shunt_users_are_default(const shunt_users *users);
bool shunt_users_are_all_administrators(const shunt_users *users);

/* NULL if there is no such user. They last as long as the users do. */
const shunt_rights *shunt_users_rights(const shunt_users *users, shunt_str name);

/* Whether the next check of this login will be quick. If not, a thread makes its hash, and then adds to the eventfd;
 * ask again then. */
bool shunt_users_prepare(shunt_users *users, const char *host, shunt_str name, shunt_str password);
int shunt_users_news_fd(shunt_users *users);

/* SHUNT_CODE_OK or SHUNT_CODE_WRONG_PASSWORD. */
SHUNT_MUST_CHECK shunt_code shunt_users_check(shunt_users *users, const char *host, shunt_str name, shunt_str password,
                                              shunt_error *err);

#endif
