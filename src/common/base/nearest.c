#include "common/base/nearest.h"

#include "common/base/macros.h"

enum { MAX_COMPARED = 255 };

/* Edits between two names, without regard to case. Swapping two neighbours is one edit. */
static size_t edit_distance(shunt_str a, shunt_str b)
{
    uint16_t rows[3][MAX_COMPARED + 1];
    for (size_t i = 0; i <= a.len; i++) {
        uint16_t *row = rows[i % 3];
        const uint16_t *above = rows[(i + 2) % 3];
        const uint16_t *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b.len; j++) {
            if (i == 0 || j == 0) {
                row[j] = (uint16_t)(i + j);
                continue;
            }
            char x = shunt_ascii_lower(a.ptr[i - 1]);
            char y = shunt_ascii_lower(b.ptr[j - 1]);
            int best = SHUNT_MIN(above[j], row[j - 1]) + 1;
            best = SHUNT_MIN(best, above[j - 1] + (x != y));
            if (i > 1 && j > 1 && x == shunt_ascii_lower(b.ptr[j - 2]) && y == shunt_ascii_lower(a.ptr[i - 2])) {
                best = SHUNT_MIN(best, two_above[j - 2] + 1);
            }
            row[j] = (uint16_t)best;
        }
    }
    return rows[a.len % 3][b.len];
}

void shunt_nearest_offer(shunt_nearest *nearest, shunt_str name)
{
    shunt_str wanted = nearest->wanted;
    if (wanted.len == 0 || wanted.len > MAX_COMPARED || name.len > MAX_COMPARED) {
        return;
    }
    size_t distance = edit_distance(wanted, name);
    bool close = distance <= 1 + wanted.len / 3 ||
                 (wanted.len >= 3 && memmem(name.ptr, name.len, wanted.ptr, wanted.len) != NULL);
    if (close && (nearest->best.ptr == NULL || distance < nearest->distance)) {
        nearest->best = name;
        nearest->distance = distance;
    }
}
