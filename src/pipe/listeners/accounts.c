#include "pipe/listeners/accounts.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/text.h"
#include "pipe/journal/state_file.h"

#define SCHEME "pbkdf2-sha256"

enum { ROUNDS = 600000, MAX_LINE_BYTES = SHUNT_MAX_PLACES_BYTES + 4096 };

shunt_status shunt_accounts_add(shunt_accounts *accounts, shunt_str name, shunt_account **out, shunt_error *err)
{
    bool legal = name.len > 0 && name.len <= SHUNT_MAX_USER_NAME_BYTES && name.ptr[0] != '#';
    for (size_t i = 0; legal && i < name.len; i++) {
        legal = (unsigned char)name.ptr[i] > ' ' && name.ptr[i] != ':';
    }
    if (!legal) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "a user's name has 1 to %d bytes, no blank or colon, and no # first",
                          SHUNT_MAX_USER_NAME_BYTES);
    }
    size_t count = accounts->by_name.count;
    if (shunt_map_get(&accounts->by_name, name) != NULL || count == SHUNT_MAX_USERS) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "the user %.*s is there twice, or is past the limit of %d",
                          SHUNT_STR_ARG(name), SHUNT_MAX_USERS);
    }
    shunt_account *made = malloc(sizeof *made);
    if (made == NULL) {
        return shunt_fail_memory(err);
    }
    *made = (shunt_account){.rights.role = count == 0 ? SHUNT_ROLE_ADMINISTRATOR : SHUNT_ROLE_WRITER, .place = count};
    memcpy(made->rights.user, name.ptr, name.len);
    if (!shunt_map_put(&accounts->by_name, (shunt_str){made->rights.user, name.len}, made)) {
        free(made);
        return shunt_fail_memory(err);
    }
    *out = made;
    return SHUNT_OK;
}

void shunt_accounts_fini(shunt_accounts *accounts)
{
    for (size_t i = 0; i < accounts->by_name.count; i++) {
        shunt_account *account = accounts->by_name.entries[i].value;
        shunt_rights_fini(&account->rights);
        free(account);
    }
    shunt_map_fini(&accounts->by_name);
}

static bool slow_hash(const shunt_account *account, shunt_str password, unsigned char out[SHUNT_HASH_BYTES])
{
    return PKCS5_PBKDF2_HMAC(password.ptr, (int)password.len, account->salt, SHUNT_SALT_BYTES, account->rounds,
                             EVP_sha256(), SHUNT_HASH_BYTES, out) == 1;
}

shunt_status shunt_account_set_password(shunt_account *account, shunt_str password, shunt_error *err)
{
    account->rounds = ROUNDS;
    bool made = RAND_bytes(account->salt, SHUNT_SALT_BYTES) == 1 && slow_hash(account, password, account->hash);
    return made ? SHUNT_OK : shunt_fail_memory(err);
}

bool shunt_account_has_password(const shunt_account *account, shunt_str password)
{
    unsigned char hash[SHUNT_HASH_BYTES];
    return account->rounds > 0 && slow_hash(account, password, hash) &&
           CRYPTO_memcmp(hash, account->hash, sizeof hash) == 0;
}

/* ---- The file ---- */

static bool from_hex(shunt_str text, unsigned char *out, size_t len)
{
    char digits[2 * SHUNT_HASH_BYTES + 1];
    snprintf(digits, sizeof digits, "%.*s", SHUNT_STR_ARG(text));
    return text.len == 2 * len && strlen(digits) == text.len &&
           OPENSSL_hexstr2buf_ex(out, len, NULL, digits, '\0') == 1;
}

static shunt_status read_line(shunt_accounts *accounts, shunt_str line, shunt_error *err)
{
    enum { NAME, METHOD, ROUND_COUNT, SALT, HASH, ROLE, PARTS };
    shunt_str parts[PARTS] = {0};
    for (size_t i = 0; i < PARTS; i++) {
        shunt_str_split(&line, ':', &parts[i]);
    }
    shunt_account *who = NULL;
    if (shunt_accounts_add(accounts, parts[NAME], &who, err) != SHUNT_OK && parts[HASH].ptr != NULL) {
        return err->status;
    }
    int64_t rounds = 0;
    if (who == NULL || !shunt_str_is(parts[METHOD], SCHEME) || !shunt_str_to_i64(parts[ROUND_COUNT], &rounds) ||
        rounds < 1 || rounds > SHUNT_MAX_HASH_ROUNDS || !from_hex(parts[SALT], who->salt, SHUNT_SALT_BYTES) ||
        !from_hex(parts[HASH], who->hash, SHUNT_HASH_BYTES)) {
        return shunt_fail(err, SHUNT_ERR_INVALID,
                          "expected NAME:" SCHEME ":ROUNDS:SALT:HASH:ROLE, as 'shunt user' writes it");
    }
    who->rounds = (int)rounds;
    who->rights.role = SHUNT_ROLE_ADMINISTRATOR;
    if (parts[ROLE].ptr != NULL && !shunt_role_parse(parts[ROLE], &who->rights.role)) {
        return shunt_fail(err, SHUNT_ERR_INVALID, "expected the role administrator, writer or reader, and found '%.*s'",
                          SHUNT_STR_ARG(parts[ROLE]));
    }
    return shunt_rights_add_places(&who->rights, line, err);
}

shunt_status shunt_accounts_read(shunt_accounts *accounts, const char *path, shunt_error *err)
{
    shunt_lines lines;
    shunt_status status = shunt_lines_open(&lines, path, MAX_LINE_BYTES, err);
    if (status != SHUNT_OK) {
        return status;
    }
    for (shunt_str line; (status = shunt_lines_next(&lines, &line, err)) == SHUNT_OK && line.ptr != NULL;) {
        if (line.ptr[0] != '#' && (status = read_line(accounts, line, err)) != SHUNT_OK) {
            shunt_error_wrap(err, "%s: line %" PRIu64, path, lines.number);
            break;
        }
    }
    shunt_lines_close(&lines);
    return status;
}

static void print_hex(FILE *file, const unsigned char *bytes, size_t len)
{
    fputc(':', file);
    for (size_t i = 0; i < len; i++) {
        fprintf(file, "%02x", bytes[i]);
    }
}

static void print_line(FILE *file, const shunt_account *who)
{
    fprintf(file, "%s:" SCHEME ":%d", who->rights.user, who->rounds);
    print_hex(file, who->salt, SHUNT_SALT_BYTES);
    print_hex(file, who->hash, SHUNT_HASH_BYTES);
    fprintf(file, ":%s", shunt_role_name(who->rights.role));
    if (who->rights.places.len > 0) {
        fprintf(file, ":%.*s", (int)who->rights.places.len, who->rights.places.data);
    }
    fputc('\n', file);
}

shunt_status shunt_accounts_write(const shunt_accounts *accounts, const shunt_account *left_out, const char *path,
                                  shunt_error *err)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    FILE *file = fd >= 0 ? fdopen(fd, "w") : NULL;
    if (file == NULL) {
        return shunt_fail_errno(err, "%s", path);
    }
    for (size_t i = 0; i < accounts->by_name.count; i++) {
        if (accounts->by_name.entries[i].value != left_out) {
            print_line(file, accounts->by_name.entries[i].value);
        }
    }
    struct stat old;
    bool done =
        (stat(path, &old) != 0 || (fchown(fd, old.st_uid, old.st_gid) == 0 && fchmod(fd, old.st_mode & 0660) == 0)) &&
        fflush(file) == 0 && fsync(fd) == 0 && rename(draft, path) == 0;
    if (!done) {
        shunt_error_set_errno(err, "%s", path);
    }
    fclose(file);
    unlink(draft);
    return done ? shunt_directory_sync(dirname(draft), err) : SHUNT_ERR_IO;
}
