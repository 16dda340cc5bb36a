#include "pipe/rejects/attributes.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct attribute {
    uint64_t value; /* a digest */
    uint64_t rejects;
    char path[];
} attribute;

static shunt_str path_of(shunt_carried_attributes *carried, shunt_str device, const shunt_table_label *label)
{
    shunt_buf_clear(&carried->path);
    shunt_buf_put(&carried->path, device.ptr, device.len);
    shunt_buf_u8(&carried->path, '.');
    shunt_buf_put(&carried->path, label->name.ptr, label->name.len);
    return shunt_buf_str(&carried->path);
}

uint64_t shunt_attribute_hash(shunt_carried_attributes *carried, shunt_str device, const shunt_table_label *label)
{
    shunt_str path = path_of(carried, device, label);
    return XXH3_64bits(path.ptr, path.len);
}

static attribute *find(shunt_carried_attributes *carried, shunt_str device, const shunt_table_label *label)
{
    return label->value.ptr != NULL ? shunt_map_get(&carried->by_path, path_of(carried, device, label)) : NULL;
}

bool shunt_carried_attributes_add(shunt_carried_attributes *carried, const shunt_entry *reject, unsigned count)
{
    shunt_table_label label;
    for (shunt_reader labels = shunt_reader_over(reject->labels); shunt_label_next(&labels, &label);) {
        attribute *one = find(carried, reject->device, &label);
        if (one == NULL && label.value.ptr != NULL && carried->by_path.count < SHUNT_MAX_REJECT_ATTRIBUTES) {
            size_t len = carried->path.len;
            if (carried->path.failed || (one = calloc(1, sizeof *one + len)) == NULL ||
                !shunt_map_put(&carried->by_path, (shunt_str){memcpy(one->path, carried->path.data, len), len}, one)) {
                free(one);
                return false;
            }
        }
        if (one != NULL) {
            one->value = XXH3_64bits(label.value.ptr, label.value.len);
            one->rejects += count;
        }
    }
    return true;
}

void shunt_carried_attributes_remove(shunt_carried_attributes *carried, const shunt_entry *reject)
{
    shunt_table_label label;
    for (shunt_reader labels = shunt_reader_over(reject->labels); shunt_label_next(&labels, &label);) {
        attribute *one = find(carried, reject->device, &label);
        if (one != NULL && one->rejects-- <= 1) {
            free(shunt_map_remove(&carried->by_path, shunt_buf_str(&carried->path)));
        }
    }
}

bool shunt_carried_attributes_differ(shunt_carried_attributes *carried, shunt_str device,
                                     const shunt_table_label *label)
{
    const attribute *one = find(carried, device, label);
    return one != NULL && one->value != XXH3_64bits(label->value.ptr, label->value.len);
}

void shunt_carried_attributes_fini(shunt_carried_attributes *carried)
{
    for (size_t i = 0; i < carried->by_path.count; i++) {
        free(carried->by_path.entries[i].value);
    }
    shunt_map_fini(&carried->by_path);
    shunt_buf_fini(&carried->path);
    *carried = (shunt_carried_attributes){0};
}
