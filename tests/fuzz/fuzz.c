#include "fuzz/fuzz.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_one((shunt_str){(const char *)data, size});
    return 0;
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "SUMMARY: %s:%d: %s does not hold\n", file, line, condition);
    abort();
}

shunt_str fuzz_part(shunt_str *rest, char separator)
{
    shunt_str part;
    return shunt_str_split(rest, separator, &part) ? part : SHUNT_STR("");
}

static char directory[PATH_MAX];

void fuzz_clear_directory(void)
{
    DIR *listing = opendir(fuzz_directory());
    FUZZ_CHECK(listing != NULL);
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        FUZZ_CHECK(entry->d_name[0] == '.' || unlinkat(dirfd(listing), entry->d_name, 0) == 0);
    }
    closedir(listing);
}

static void remove_directory(void)
{
    fuzz_clear_directory();
    rmdir(directory);
}

const char *fuzz_directory(void)
{
    if (directory[0] == '\0') {
        const char *parent = getenv("TMPDIR");
        snprintf(directory, sizeof directory, "%s/shunt-fuzz-XXXXXX", parent != NULL ? parent : "/tmp");
        FUZZ_CHECK(mkdtemp(directory) != NULL && atexit(remove_directory) == 0);
    }
    return directory;
}

const char *fuzz_file(const char *name, shunt_str bytes)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", fuzz_directory(), name);
    unlink(path); /* some file systems flush a file that is truncated and written again */
    FILE *file = fopen(path, "wbe");
    FUZZ_CHECK(file != NULL && (bytes.len == 0 || fwrite(bytes.ptr, bytes.len, 1, file) == 1) && fclose(file) == 0);
    return path;
}
