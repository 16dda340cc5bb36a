/* Runs a fuzz target, with no fuzzer, on each seed of a file and on a few damaged copies of it.
 *
 * A seed is a line, in which \n, \\ and \xHH are escapes. Lines that are empty or start with # are passed over. */
#include <stdio.h>

#include "common/base/file.h"
#include "common/base/random.h"
#include "fuzz/fuzz.h"

enum { DAMAGED_COPIES = 16 };

static void unescape(shunt_str line, shunt_buf *out)
{
    shunt_buf_clear(out);
    for (shunt_reader in = shunt_reader_over(line); in.left > 0;) {
        char byte = (char)shunt_reader_u8(&in);
        char escape = byte == '\\' ? (char)shunt_reader_u8(&in) : '\\';
        if (escape == 'x') {
            char digits[] = {(char)shunt_reader_u8(&in), (char)shunt_reader_u8(&in), '\0'};
            byte = (char)strtoul(digits, NULL, 16);
        } else if (escape != '\\') {
            FUZZ_CHECK(escape == 'n');
            byte = '\n';
        }
        shunt_buf_putc(out, byte);
    }
}

/* The copy has no room to spare, so that a read past its end is caught. */
static bool run(const char *bytes, size_t len, size_t flipped_bit)
{
    char *copy = malloc(len);
    FUZZ_CHECK(copy != NULL);
    memcpy(copy, bytes, len);
    if (flipped_bit / 8 < len) {
        copy[flipped_bit / 8] ^= (char)(1 << flipped_bit % 8);
    }
    bool accepted = fuzz_one((shunt_str){copy, len});
    free(copy);
    return accepted;
}

int main(int argc, char **argv)
{
    shunt_buf file = {0}, seed = {0};
    shunt_error err = {.message = "expected a file of seeds"};
    if (argc != 2 || shunt_file_read(argv[1], 1 << 20, &file, &err) != SHUNT_OK) {
        fprintf(stderr, "%s\n", err.message);
        return 2;
    }
    size_t number = 0, seeds = 0, accepted = 0;
    for (shunt_str rest = shunt_buf_str(&file), line; shunt_str_split(&rest, '\n', &line);) {
        shunt_random random = {++number};
        if (line.len == 0 || line.ptr[0] == '#') {
            continue;
        }
        unescape(line, &seed);
        fprintf(stderr, "line %zu: ", number);
        bool taken = run(seed.data, seed.len, SIZE_MAX);
        for (int i = 0; i < DAMAGED_COPIES; i += 2) {
            run(seed.data, 1 + shunt_random_below(&random, (uint32_t)seed.len), SIZE_MAX);
            run(seed.data, seed.len, shunt_random_below(&random, (uint32_t)seed.len * 8));
        }
        fprintf(stderr, "%s\n", taken ? "accepted" : "refused");
        seeds++;
        accepted += taken;
    }
    shunt_buf_fini(&file);
    shunt_buf_fini(&seed);
    FUZZ_CHECK(2 * accepted > seeds);
    return 0;
}
