#include "pipe/listeners/users.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/base/hash.h"
#include "common/base/text.h"
#include "pipe/journal/state_file.h"
#include "pipe/limits.h"
#include "pipe/listeners/background.h"

#define SCHEME "pbkdf2-sha256"

enum { ROUNDS = 600000, SALT_BYTES = 16, HASH_BYTES = 32, MAX_LINE_BYTES = 4096, GUESS_MS = 5000, GUESSERS = 1024 };

typedef struct user {
    char name[SHUNT_MAX_USER_NAME_BYTES + 1];
    int rounds;
    unsigned char salt[SALT_BYTES], hash[HASH_BYTES];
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
    user *items;
    size_t count, capacity;
    bool has_default_login;
};

static user *find(const shunt_users *users, shunt_str name)
{
    for (size_t i = 0; i < users->count; i++) {
        if (shunt_str_is(name, users->items[i].name)) {
            return &users->items[i];
        }
    }
    return NULL;
}

static shunt_status add(shunt_users *users, shunt_str name, user **out, shunt_error *err)
{
    bool legal = name.len > 0 && name.len <= SHUNT_MAX_USER_NAME_BYTES && name.ptr[0] != '#';
    for (size_t i = 0; legal && i < name.len; i++) {
        legal = (unsigned char)name.ptr[i] > ' ' && name.ptr[i] != ':';
    }
    if (!legal) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "a user's name has 1 to %d bytes, no blank or colon, and no # first",
                          SHUNT_MAX_USER_NAME_BYTES);
    }
    if (find(users, name) != NULL || users->count == SHUNT_MAX_USERS) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the user %.*s is there twice, or is past the limit of %d",
                          SHUNT_STR_ARG(name), SHUNT_MAX_USERS);
    }
    if (!SHUNT_RESERVE(users->items, users->capacity, users->count + 1)) {
        return shunt_fail_memory(err);
    }
    *out = &users->items[users->count++];
    **out = (user){0};
    memcpy((*out)->name, name.ptr, name.len);
    return SHUNT_OK;
}

static bool quick_digest(const user *who, shunt_str password, unsigned char out[HASH_BYTES])
{
    const char *bytes = password.ptr != NULL ? password.ptr : "";
    return HMAC(EVP_sha256(), who->salt, SALT_BYTES, (const unsigned char *)bytes, password.len, out, NULL) != NULL;
}

static bool slow_hash(const user *who, shunt_str password, unsigned char out[HASH_BYTES])
{
    return PKCS5_PBKDF2_HMAC(password.ptr, (int)password.len, who->salt, SALT_BYTES, who->rounds, EVP_sha256(),
                             HASH_BYTES, out) == 1;
}

void shunt_users_free(shunt_users *users)
{
    if (users != NULL) {
        shunt_background_fini(&users->hasher);
        for (size_t i = 0; i < users->count; i++) {
            free(users->items[i].trial);
        }
        free(users->items);
        free(users);
    }
}

shunt_status shunt_users_single(shunt_str name, shunt_str password, shunt_users **out, shunt_error *err)
{
    shunt_users *users = *out = calloc(1, sizeof *users);
    user *who = NULL;
    shunt_status status = users != NULL ? add(users, name, &who, err) : shunt_fail_memory(err);
    if (status == SHUNT_OK) {
        who->is_known = RAND_bytes(who->salt, SALT_BYTES) == 1 && quick_digest(who, password, who->digest);
        users->has_default_login = shunt_str_is(password, "root");
        status = who->is_known ? SHUNT_OK : shunt_fail_memory(err);
    }
    return status;
}

static bool from_hex(shunt_str text, unsigned char *out, size_t len)
{
    char digits[2 * HASH_BYTES + 1];
    snprintf(digits, sizeof digits, "%.*s", SHUNT_STR_ARG(text));
    return text.len == 2 * len && strlen(digits) == text.len &&
           OPENSSL_hexstr2buf_ex(out, len, NULL, digits, '\0') == 1;
}

static shunt_status read_line(shunt_users *users, shunt_str line, shunt_error *err)
{
    shunt_str parts[5] = {0};
    for (size_t i = 0; i < SHUNT_COUNT(parts); i++) {
        shunt_str_split(&line, ':', &parts[i]);
    }
    int64_t rounds = 0;
    user read = {0}, *who = NULL;
    if (line.len > 0 || !shunt_str_is(parts[1], SCHEME) || !shunt_str_to_i64(parts[2], &rounds) || rounds < 1 ||
        rounds > SHUNT_MAX_HASH_ROUNDS || !from_hex(parts[3], read.salt, SALT_BYTES) ||
        !from_hex(parts[4], read.hash, HASH_BYTES)) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "expected NAME:" SCHEME ":ROUNDS:SALT:HASH, as 'shunt user' writes it");
    }
    shunt_status status = add(users, parts[0], &who, err);
    if (status == SHUNT_OK) {
        who->rounds = (int)rounds;
        memcpy(who->salt, read.salt, SALT_BYTES);
        memcpy(who->hash, read.hash, HASH_BYTES);
    }
    return status;
}

static shunt_status read_file(shunt_users *users, const char *path, shunt_error *err)
{
    shunt_lines lines;
    shunt_status status = shunt_lines_open(&lines, path, MAX_LINE_BYTES, err);
    if (status != SHUNT_OK) {
        return status;
    }
    for (shunt_str line;
         status == SHUNT_OK && (status = shunt_lines_next(&lines, &line, err)) == SHUNT_OK && line.ptr != NULL;) {
        status = line.ptr[0] != '#' ? read_line(users, line, err) : SHUNT_OK;
        if (status != SHUNT_OK) {
            shunt_error_wrap(err, "%s: line %" PRIu64, path, lines.number);
        }
    }
    shunt_lines_close(&lines);
    return status;
}

shunt_status shunt_users_load(const char *path, shunt_users **out, shunt_error *err)
{
    shunt_users *users = *out = calloc(1, sizeof *users);
    shunt_status status = users != NULL ? read_file(users, path, err) : shunt_fail_memory(err);
    if (status == SHUNT_OK && users->count == 0) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "%s: it has no user; add one with 'shunt user'", path);
    }
    return status;
}

static void print_hex(FILE *file, const unsigned char *bytes, size_t len)
{
    fputc(':', file);
    for (size_t i = 0; i < len; i++) {
        fprintf(file, "%02x", bytes[i]);
    }
}

/* The new file keeps the owner and the mode of the old, and is otherwise private. */
static shunt_status write_file(const shunt_users *users, const char *path, shunt_error *err)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    FILE *file = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (file == NULL) {
        return shunt_fail_errno(err, "%s", path);
    }
    for (const user *who = users->items; who < users->items + users->count; who++) {
        fprintf(file, "%s:" SCHEME ":%d", who->name, who->rounds);
        print_hex(file, who->salt, SALT_BYTES);
        print_hex(file, who->hash, HASH_BYTES);
        fputc('\n', file);
    }
    struct stat old;
    bool done =
        (stat(path, &old) != 0 || (fchown(fd, old.st_uid, old.st_gid) == 0 && fchmod(fd, old.st_mode & 0660) == 0)) &&
        fflush(file) == 0 && fsync(fd) == 0 && rename(draft, path) == 0;
    shunt_status status = done ? SHUNT_OK : shunt_fail_errno(err, "%s", path);
    fclose(file);
    unlink(draft);
    return status == SHUNT_OK ? shunt_directory_sync(dirname(draft), err) : status;
}

static shunt_status edit(shunt_users *users, shunt_str name, shunt_str password, shunt_error *err)
{
    user *who = find(users, name);
    if (password.ptr == NULL) {
        if (who == NULL) {
            return shunt_fail(err, SHUNT_ERR_NOT_FOUND, "there is no user %.*s", SHUNT_STR_ARG(name));
        }
        memmove(who, who + 1, (size_t)(users->items + --users->count - who) * sizeof *who);
        return SHUNT_OK;
    }
    shunt_status status = who == NULL ? add(users, name, &who, err) : SHUNT_OK;
    if (status != SHUNT_OK) {
        return status;
    }
    who->rounds = ROUNDS;
    return RAND_bytes(who->salt, SALT_BYTES) == 1 && slow_hash(who, password, who->hash) ? SHUNT_OK
                                                                                         : shunt_fail_memory(err);
}

shunt_status shunt_users_edit(const char *path, shunt_str name, shunt_str password, shunt_error *err)
{
    shunt_users users = {0};
    shunt_status status = access(path, F_OK) == 0 || errno != ENOENT ? read_file(&users, path, err) : SHUNT_OK;
    if (status == SHUNT_OK && (status = edit(&users, name, password, err)) == SHUNT_OK) {
        status = write_file(&users, path, err);
    }
    free(users.items);
    return status;
}

bool shunt_users_are_default(const shunt_users *users)
{
    const user *root = find(users, SHUNT_STR("root"));
    unsigned char made[HASH_BYTES];
    return users->has_default_login || (root != NULL && root->rounds > 0 && slow_hash(root, SHUNT_STR("root"), made) &&
                                        CRYPTO_memcmp(made, root->hash, HASH_BYTES) == 0);
}

static void try_password(shunt_job *job)
{
    trial *one = (trial *)job;
    unsigned char hash[HASH_BYTES];
    one->is_right = slow_hash(one->who, (shunt_str){one->password, one->len}, hash) &&
                    CRYPTO_memcmp(hash, one->who->hash, HASH_BYTES) == 0;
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
    unsigned char digest[HASH_BYTES], hash[HASH_BYTES];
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
                                who->name, GUESS_MS / 1000);
        }
        if (needs_hash) {
            who->guessed_until_ms = SHUNT_MAX(who->guessed_until_ms, now) + GUESS_MS;
            who->is_known = slow_hash(who, password, hash) && CRYPTO_memcmp(hash, who->hash, HASH_BYTES) == 0;
            memcpy(who->digest, digest, HASH_BYTES);
        }
        if (who->is_known && CRYPTO_memcmp(digest, who->digest, HASH_BYTES) == 0) {
            return SHUNT_CODE_OK;
        }
        *from = (guesser){SHUNT_MAX(from->guessed_until_ms, now) + GUESS_MS, guess};
    }
    return shunt_refuse(err, SHUNT_CODE_WRONG_PASSWORD, "wrong user name or password");
}

shunt_code shunt_users_check_basic(shunt_users *users, const char *host, const char *header, shunt_error *err)
{
    if (header == NULL) {
        return shunt_refuse(err, SHUNT_CODE_NO_LOGIN, "log in with HTTP Basic authentication");
    }
    char plain[MAX_LINE_BYTES];
    shunt_str text = shunt_str_of(header), scheme, name;
    bool basic = shunt_str_split(&text, ' ', &scheme) && shunt_str_is_nocase(scheme, "Basic") && text.len > 0 &&
                 text.len <= sizeof plain;
    text = basic ? shunt_str_trim(text) : text;
    int len = basic ? EVP_DecodeBlock((unsigned char *)plain, (const unsigned char *)text.ptr, (int)text.len) : -1;
    while (len > 0 && shunt_str_strip_suffix(&text, "=")) {
        len--;
    }
    shunt_str password = {plain, len > 0 ? (size_t)len : 0};
    if (len <= 0 || !shunt_str_split(&password, ':', &name) || password.ptr == NULL) {
        return shunt_refuse(err, SHUNT_CODE_BAD_PARAMETER,
                            "expected \"Authorization: Basic\" with NAME:PASSWORD in base64");
    }
    return shunt_users_check(users, host, name, password, err);
}
