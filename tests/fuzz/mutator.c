/* One more way for libFuzzer to change an input: it swaps a whole number for an extreme one, or a whole word for one
 * from the dictionary. Its own changes work on bytes, and seldom leave a query or a config that still parses. */
#include <ctype.h>

#include "common/base/file.h"
#include "common/base/random.h"
#include "fuzz/fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

static const char numbers[] = "0\n1\n-1\n60\n255\n65536\n2147483647\n-2147483648\n4294967296\n999999999999\n"
                              "9223372036854775807\n-9223372036854775807\n-9223372036854775808\n9223372036854775\n"
                              "1e308\n-1e19\n4e-324\n0.5\n";

static shunt_str random_line(shunt_str lines, shunt_random *random)
{
    size_t at = shunt_random_below(random, (uint32_t)lines.len);
    const char *before = memrchr(lines.ptr, '\n', at);
    const char *start = before != NULL ? before + 1 : lines.ptr;
    return (shunt_str){start, strcspn(start, "\n")};
}

static shunt_str random_word(shunt_random *random)
{
    static shunt_buf dictionary;
    const char *path = getenv("FUZZ_DICTIONARY");
    if (dictionary.len == 0 && (path == NULL || shunt_file_read(path, 1 << 20, &dictionary, NULL) != SHUNT_OK)) {
        return SHUNT_STR("");
    }
    shunt_str word = random_line(shunt_buf_str(&dictionary), random);
    shunt_str_strip_prefix(&word, "\"");
    shunt_str_strip_suffix(&word, "\"");
    return word;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    shunt_random random = {seed};
    size_t start = shunt_random_below(&random, (uint32_t)size);
    bool wants_number = seed % 4 == 0;
    int (*belongs)(int) = wants_number ? isdigit : isalpha;
    while (start < size && !belongs(data[start])) {
        start++;
    }
    size_t end = start;
    while (end < size && belongs(data[end])) {
        end++;
    }
    while (start > 0 && belongs(data[start - 1])) {
        start--;
    }
    shunt_str token = wants_number ? random_line(shunt_str_of(numbers), &random) : random_word(&random);
    if (seed % 4 >= 2 || start == end || size - (end - start) + token.len > max_size) {
        return LLVMFuzzerMutate(data, size, max_size);
    }
    memmove(data + start + token.len, data + end, size - end);
    memcpy(data + start, token.ptr, token.len);
    return size - (end - start) + token.len;
}
