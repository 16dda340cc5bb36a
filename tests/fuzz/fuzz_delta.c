/* Versions of an assignment, each read as a change from the last and held against the whole record.
 *
 * The first byte says whether it is churns. Each step that follows is four bytes: a letter, and three numbers. */
#include "fuzz/follower.h"

enum { MOST_ENTRIES = 255, MOST_VERSIONS = 8 };

typedef struct entry {
    uint16_t blanks;
    uint8_t segment, replicas;
} entry;

typedef struct version {
    entry entries[MOST_ENTRIES];
    size_t count;
    uint8_t head, tail;
} version;

static const char *const replicas[] = {"{\"a\":\"ONLINE\"}",
                                       "{\"a\":\"ERROR\",\"b\":\"ONLINE\"}",
                                       "{}",
                                       "null",
                                       "{\"b\":\"ONLINE\"}",
                                       "{\"a\":\"}\"}",
                                       "{\"a\":\"}x\"}",
                                       "{\"\\u0061\":null}",
                                       "{\"a\":1}",
                                       "{\"a\":{}}",
                                       "{\"a\":1}},\"mapFields\":{\"z\":{}",
                                       "{}},\"other\":{\"z\":{}"};
static const char *const heads[] = {"{\"mapFields\":{",
                                    "{\"id\":\"a\",\"mapFields\":{",
                                    "{\"id\":\"b\",\"mapFields\":{",
                                    "{\"mapFields\":{\"s0\":{}},\"mapFields\":{",
                                    "{\"mapFields\":{ ",
                                    "{\"mapFieldz\":{",
                                    "{\"simpleFields\":{\"HELIX_ENABLED\":\"false\"},\"mapFields\":{"};
static const char *const tails[] = {"}}", "},\"listFields\":{\"a\":[]}}", "},\"mapFields\":{\"s1\":{\"c\":1}}}", ",}}",
                                    "},\"simpleFields\":{}}"};

static void write_text(const version *v, shunt_buf *out)
{
    shunt_buf_puts(out, heads[v->head % SHUNT_COUNT(heads)]);
    for (size_t i = 0; i < v->count; i++) {
        const entry *e = &v->entries[i];
        int at_odd = e->blanks % 2 * e->blanks; /* before the name, or else after it */
        shunt_buf_printf(out, "%s%*s\"s%u\"%*s:%s", i > 0 ? "," : "", at_odd, "", e->segment, e->blanks - at_odd, "",
                         replicas[e->replicas % SHUNT_COUNT(replicas)]);
    }
    shunt_buf_puts(out, tails[v->tail % SHUNT_COUNT(tails)]);
}

/* The low bits of `how` choose the storage, and the high ones the damage, which is at `place` 256ths of the bytes. */
static bool publish(fuzz_follower *follower, const version *v, uint8_t how, uint8_t member, uint8_t place)
{
    shunt_buf text = {0}, zipped = {0};
    write_text(v, &text);
    if (how % 4 != 0) {
        fuzz_gzip(&zipped, shunt_buf_str(&text), how % 4 == 1 ? SIZE_MAX : 256 + member * 16U, how % 4 == 3 ? 0 : 1);
    }
    shunt_buf *bytes = how % 4 != 0 ? &zipped : &text;
    size_t at = bytes->len * place / 256;
    if (how >= 0xe0) {
        bytes->len = at;
    } else if (how >= 0xc0) {
        bytes->data[at] ^= (char)(1 << how / 4 % 8);
    }
    bool read = fuzz_follow(follower, shunt_buf_str(bytes));
    shunt_buf_fini(&text);
    shunt_buf_fini(&zipped);
    return read;
}

static void splice(version *v, size_t at, size_t removed, const entry *added, size_t count)
{
    if (v->count - removed + count <= MOST_ENTRIES) {
        memmove(v->entries + at + count, v->entries + at + removed, (v->count - at - removed) * sizeof *added);
        memcpy(v->entries + at, added, count * sizeof *added);
        v->count += count - removed;
    }
}

static void edit(version *v, char letter, uint8_t x, uint8_t y, uint8_t z)
{
    size_t at = x % (v->count + 1), span = SHUNT_MIN(y, v->count - at);
    entry block[MOST_ENTRIES];
    memcpy(block, v->entries + at, span * sizeof *block);
    switch (letter) {
    case 'f': /* fill */
        for (v->count = 0; v->count < x; v->count++) {
            v->entries[v->count] = (entry){y, (uint8_t)v->count, (uint8_t)(v->count % (z % 8 + 1U))};
        }
        break;
    case 'i': /* insert */
        splice(v, at, 0, &(entry){0, y, z}, 1);
        break;
    case 'd': /* delete */
    case 'm': /* move */
    case 'c': /* copy */
        splice(v, at, letter == 'c' ? 0 : span, block, 0);
        splice(v, z % (v->count + 1), 0, block, letter == 'd' ? 0 : span);
        break;
    case 'r': /* new replicas for every y-th entry */
    case 'b': /* or blanks */
        for (size_t i = at; i<v->count; i += y> 0 ? y : MOST_ENTRIES) {
            entry *e = &v->entries[i];
            *e = letter == 'r' ? (entry){e->blanks, e->segment, z} : (entry){z * 3U, e->segment, e->replicas};
        }
        break;
    case 'h':
        v->head = x;
        v->tail = y;
        break;
    default:
        break;
    }
}

bool fuzz_one(shunt_str input)
{
    shunt_reader in = shunt_reader_over(input);
    fuzz_follower follower = {.last.churns = shunt_reader_u8(&in) % 2 == 1};
    version v = {0};
    bool accepted = false;
    for (int versions = 0; in.left >= 4 && versions < MOST_VERSIONS;) {
        const uint8_t *step = (const uint8_t *)shunt_reader_take(&in, 4).ptr;
        if (step[0] == 'p') {
            accepted = publish(&follower, &v, step[1], step[2], step[3]);
            versions++;
        } else {
            edit(&v, (char)step[0], step[1], step[2], step[3]);
        }
    }
    fuzz_follower_fini(&follower);
    return accepted;
}
