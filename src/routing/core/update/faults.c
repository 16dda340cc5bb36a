#include "routing/core/update/faults.h"

#include <stdlib.h>

static shunt_fault *new_fault(const shunt_znode *znode, const char *cause)
{
    size_t path_len = strlen(znode->path);
    size_t cause_size = strlen(cause) + 1;
    shunt_fault *fault = malloc(sizeof *fault + path_len + 1 + cause_size);
    if (fault != NULL) {
        char *path = memcpy(fault + 1, znode->path, path_len + 1);
        *fault = (shunt_fault){path,
                               memcpy(path + path_len + 1, cause, cause_size),
                               {path + path_len - znode->segment.len, znode->segment.len}};
    }
    return fault;
}

bool shunt_faults_set(shunt_faults *faults, const shunt_znode *znode, const char *cause)
{
    bool of_segment = znode->kind == SHUNT_ZNODE_SEGMENT;
    shunt_fault *old = of_segment ? shunt_map_get(&faults->of_segment, znode->segment) : faults->of_kind[znode->kind];
    if (old == NULL ? cause == NULL : cause != NULL && strcmp(old->cause, cause) == 0) {
        return true;
    }
    shunt_fault *fault = cause != NULL ? new_fault(znode, cause) : NULL;
    if (cause != NULL && fault == NULL) {
        return false;
    }
    if (!of_segment) {
        faults->of_kind[znode->kind] = fault;
    } else if (fault == NULL) {
        shunt_map_remove(&faults->of_segment, znode->segment);
    } else if (!shunt_map_put(&faults->of_segment, fault->segment, fault)) {
        free(fault);
        return false;
    }
    free(old);
    faults->changed = true;
    return true;
}

const shunt_fault *shunt_faults_first(const shunt_faults *faults)
{
    for (size_t kind = 0; kind < SHUNT_COUNT(faults->of_kind); kind++) {
        if (faults->of_kind[kind] != NULL) {
            return faults->of_kind[kind];
        }
    }
    return faults->of_segment.count > 0 ? faults->of_segment.entries[0].value : NULL;
}

void shunt_faults_fini(shunt_faults *faults)
{
    for (size_t kind = 0; kind < SHUNT_COUNT(faults->of_kind); kind++) {
        free(faults->of_kind[kind]);
    }
    for (size_t i = 0; i < faults->of_segment.count; i++) {
        free(faults->of_segment.entries[i].value);
    }
    shunt_map_fini(&faults->of_segment);
}
