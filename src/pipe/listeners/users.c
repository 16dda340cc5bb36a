#include "pipe/listeners/users.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdlib.h>

#include "common/base/clock.h"
#include "common/base/hash.h"
#include "pipe/listeners/accounts.h"
#include "pipe/listeners/background.h"

enum { HASH_BYTES = SHUNT_HASH_BYTES, GUESS_MS = 5000, GUESSERS = 1024 };

typedef struct user {
    const shunt_account *account;
    bool is_known; /* `digest` is that of the password */
    unsigned char digest[HASH_BYTES];
    int64_t guessed_until_ms;
    struct trial *trial; /* or NULL */
} user;

/* A password whose slow hash is made on the hasher's thread. */
typedef struct trial {
    shunt_job job;
    user *who;
    bool is_right;
    unsigned char digest[HASH_BYTES];
    size_t len;
    char password[];
} trial;

/* Shared by the pairs of a host and a user that hash to it. */
typedef struct guesser {
    int64_t guessed_until_ms;
    uint64_t last_guess;
} guesser;

struct shunt_users {
    guesser guessers[GUESSERS];
    shunt_background hasher;
    shunt_accounts accounts;
    user *items; /* one for each account */
    bool has_default_login, are_all_administrators;
};

static user *find(const shunt_users *users, shunt_str name)
{
    const shunt_account *account = shunt_map_get(&users->accounts.by_name, name);
    return account != NULL ? &users->items[account->place] : NULL;
}

static bool quick_digest(const user *who, shunt_str password, unsigned char out[HASH_BYTES])
{
    const char *bytes = password.ptr != NULL ? password.ptr : "";
    return HMAC(EVP_sha256(), who->account->salt, SHUNT_SALT_BYTES, (const unsigned char *)bytes, password.len, out,
                NULL) != NULL;
}

void shunt_users_free(shunt_users *users)
{
    if (users != NULL) {
        shunt_background_fini(&users->hasher);
        for (size_t i = 0; users->items != NULL && i < users->accounts.by_name.count; i++) {
            free(users->items[i].trial);
        }
        free(users->items);
        shunt_accounts_fini(&users->accounts);
        free(users);
    }
}

/* Call this once it has all its accounts. */
static shunt_status start(shunt_users *users, shunt_error *err)
{
    const shunt_map *accounts = &users->accounts.by_name;
    if ((users->items = calloc(accounts->count, sizeof *users->items)) == NULL) {
        return shunt_fail_memory(err);
    }
    users->are_all_administrators = true;
    for (size_t i = 0; i < accounts->count; i++) {
        users->items[i].account = accounts->entries[i].value;
        users->are_all_administrators &= users->items[i].account->rights.role == SHUNT_ROLE_ADMINISTRATOR;
    }
    return SHUNT_OK;
}

shunt_status shunt_users_single(shunt_str name, shunt_str password, shunt_users **out, shunt_error *err)
{
    shunt_users *users = *out = calloc(1, sizeof *users);
    if (users == NULL) {
        return shunt_fail_memory(err);
    }
    shunt_account *account = NULL;
    if (shunt_accounts_add(&users->accounts, name, &account, err) != SHUNT_OK || start(users, err) != SHUNT_OK) {
        return err->status;
    }
    user *who = users->items;
    who->is_known = RAND_bytes(account->salt, SHUNT_SALT_BYTES) == 1 && quick_digest(who, password, who->digest);
    users->has_default_login = shunt_str_is(password, "root");
    return who->is_known ? SHUNT_OK : shunt_fail_memory(err);
}

shunt_status shunt_users_load(const char *path, shunt_users **out, shunt_error *err)
{
    shunt_users *users = *out = calloc(1, sizeof *users);
    if (users == NULL) {
        return shunt_fail_memory(err);
    }
    if (shunt_accounts_read(&users->accounts, path, err) != SHUNT_OK) {
        return err->status;
    }
    if (users->accounts.by_name.count == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s: it has no user; add one with 'shunt user'", path);
    }
    return start(users, err);
}

bool shunt_users_are_default(const shunt_users *users)
{
    const user *root = find(users, SHUNT_STR("root"));
    return users->has_default_login || (root != NULL && shunt_account_has_password(root->account, SHUNT_STR("root")));
}

bool shunt_users_are_all_administrators(const shunt_users *users)
{
    return users->are_all_administrators;
}

const shunt_rights *shunt_users_rights(const shunt_users *users, shunt_str name)
{
    const user *who = find(users, name);
    return who != NULL ? &who->account->rights : NULL;
}

static void try_password(shunt_job *job)
{
    trial *one = (trial *)job;
    one->is_right = shunt_account_has_password(one->who->account, (shunt_str){one->password, one->len});
    OPENSSL_cleanse(one->password, one->len);
}

static bool may_guess(int64_t guessed_until_ms, int64_t now_ms)
{
    return guessed_until_ms - now_ms <= (SHUNT_FREE_GUESSES - 1) * GUESS_MS;
}

static guesser *guesser_of(shunt_users *users, const char *host, shunt_str name)
{
    return &users->guessers[(shunt_hash_str(shunt_str_of(host)) ^ shunt_hash_str(name)) % GUESSERS];
}

/* Returns whether the user's trial is done, and was of this password. */
static bool take_trial(user *who, const unsigned char *digest)
{
    bool is_done = who->trial != NULL && who->trial->job.is_done;
    if (is_done && who->trial->is_right) {
        who->is_known = true;
        memcpy(who->digest, who->trial->digest, HASH_BYTES);
    }
    return is_done && memcmp(who->trial->digest, digest, HASH_BYTES) == 0;
}

bool shunt_users_prepare(shunt_users *users, const char *host, shunt_str name, shunt_str password)
{
    user *who = find(users, name);
    unsigned char digest[HASH_BYTES];
    if (who == NULL || who->is_known || !quick_digest(who, password, digest)) {
        return true;
    }
    if (who->trial != NULL && !who->trial->job.is_done) {
        return false;
    }
    const guesser *from = guesser_of(users, host, name);
    int64_t now = shunt_clock_steady_ms();
    if (take_trial(who, digest) || who->is_known || shunt_hash(digest, sizeof digest) == from->last_guess ||
        !may_guess(from->guessed_until_ms, now) || !may_guess(who->guessed_until_ms, now)) {
        return true;
    }
    free(who->trial);
    if ((who->trial = malloc(sizeof(trial) + password.len + 1)) == NULL) {
        return true;
    }
    *who->trial = (trial){.job.run = try_password, .who = who, .len = password.len};
    memcpy(who->trial->digest, digest, HASH_BYTES);
    memcpy(who->trial->password, password.len > 0 ? password.ptr : "", password.len);
    who->guessed_until_ms = SHUNT_MAX(who->guessed_until_ms, now) + GUESS_MS;
    return !shunt_background_add(&users->hasher, &who->trial->job);
}

int shunt_users_news_fd(shunt_users *users)
{
    return shunt_background_news_fd(&users->hasher);
}

shunt_code shunt_users_check(shunt_users *users, const char *host, shunt_str name, shunt_str password, shunt_error *err)
{
    user *who = find(users, name);
    unsigned char digest[HASH_BYTES];
    if (who == NULL || !quick_digest(who, password, digest)) {
        return shunt_refuse(err, SHUNT_CODE_WRONG_PASSWORD, "wrong user name or password");
    }
    int64_t now = shunt_clock_steady_ms();
    guesser *from = guesser_of(users, host, name);
    bool needs_hash = !take_trial(who, digest) && !who->is_known;
    uint64_t guess = shunt_hash(digest, sizeof digest);
    /* A client with an old password is not guessing, and must not lock out its neighbours. */
    if (guess != from->last_guess) {
        if (!may_guess(from->guessed_until_ms, now) || (needs_hash && !may_guess(who->guessed_until_ms, now))) {
            return shunt_refuse(err, SHUNT_CODE_WRONG_PASSWORD, "too many wrong passwords for %s; try again in %d s",
                                who->account->rights.user, GUESS_MS / 1000);
        }
        if (needs_hash) {
            who->guessed_until_ms = SHUNT_MAX(who->guessed_until_ms, now) + GUESS_MS;
            who->is_known = shunt_account_has_password(who->account, password);
            memcpy(who->digest, digest, HASH_BYTES);
        }
        if (who->is_known && CRYPTO_memcmp(digest, who->digest, HASH_BYTES) == 0) {
            return SHUNT_CODE_OK;
        }
        *from = (guesser){SHUNT_MAX(from->guessed_until_ms, now) + GUESS_MS, guess};
    }
    return shunt_refuse(err, SHUNT_CODE_WRONG_PASSWORD, "wrong user name or password");
}
