#include "routing/source/zk_tree.h"

#include <stdlib.h>

#include "common/base/array.h"
#include "routing/source/layout.h"

void shunt_zk_tree_init(shunt_zk_tree *tree)
{
    *tree = (shunt_zk_tree){0};
    TAILQ_INIT(&tree->sweep);
    for (size_t i = 0; i < SHUNT_FOLDER_COUNT; i++) {
        shunt_zk_folder *folder = shunt_zk_tree_folder(tree, shunt_str_of(shunt_folders[i].path));
        if (folder != NULL) {
            folder->kind = &shunt_folders[i];
        }
    }
}

void shunt_zk_tree_fini(shunt_zk_tree *tree)
{
    while (tree->folders.count > 0) {
        shunt_zk_tree_drop_folder(tree, tree->folders.entries[tree->folders.count - 1].value);
    }
    shunt_map_fini(&tree->folders);
    free(tree->jobs);
}

/* Finds or adds a zeroed struct that ends in its own key, at `key_offset`. */
static void *find_or_add(shunt_zk_tree *tree, shunt_map *map, shunt_str key, size_t size, size_t key_offset)
{
    char *item = shunt_map_get(map, key);
    if (item != NULL) {
        return item;
    }
    item = calloc(1, SHUNT_MAX(size, key_offset + key.len + 1));
    if (item != NULL) {
        memcpy(item + key_offset, key.ptr, key.len);
        if (shunt_map_put(map, (shunt_str){item + key_offset, key.len}, item)) {
            return item;
        }
    }
    free(item);
    tree->out_of_memory = true;
    return NULL;
}

shunt_zk_folder *shunt_zk_tree_folder(shunt_zk_tree *tree, shunt_str path)
{
    return find_or_add(tree, &tree->folders, path, sizeof(shunt_zk_folder), offsetof(shunt_zk_folder, path));
}

shunt_mirrored_znode *shunt_zk_tree_znode(shunt_zk_tree *tree, shunt_zk_folder *folder, shunt_str name)
{
    shunt_mirrored_znode *znode =
        find_or_add(tree, &folder->znodes, name, sizeof *znode, offsetof(shunt_mirrored_znode, name));
    if (znode != NULL) {
        znode->folder = folder;
    }
    return znode;
}

static void leave_sweep(shunt_zk_tree *tree, shunt_mirrored_znode *znode)
{
    if (znode->checked_ms != 0) {
        TAILQ_REMOVE(&tree->sweep, znode, sweep);
        tree->sweep_count--;
        znode->checked_ms = 0;
    }
}

void shunt_zk_tree_add_to_sweep(shunt_zk_tree *tree, shunt_mirrored_znode *znode, int64_t now_ms)
{
    TAILQ_INSERT_TAIL(&tree->sweep, znode, sweep);
    tree->sweep_count++;
    znode->checked_ms = SHUNT_MAX(now_ms, 1);
}

void shunt_zk_tree_set_watch(shunt_zk_tree *tree, shunt_mirrored_znode *znode, shunt_zk_watch watch)
{
    tree->watches -= znode->watch != SHUNT_ZK_UNWATCHED;
    tree->watches_on_budget -= znode->watch == SHUNT_ZK_WATCHED_ON_BUDGET;
    znode->watch = (uint8_t)watch;
    tree->watches += watch != SHUNT_ZK_UNWATCHED;
    tree->watches_on_budget += watch == SHUNT_ZK_WATCHED_ON_BUDGET;
}

void shunt_zk_tree_drop_znode(shunt_zk_tree *tree, shunt_mirrored_znode *znode)
{
    leave_sweep(tree, znode);
    shunt_zk_tree_set_watch(tree, znode, SHUNT_ZK_UNWATCHED);
    shunt_map_remove(&znode->folder->znodes, shunt_str_of(znode->name));
    free(znode);
}

void shunt_zk_tree_drop_folder(shunt_zk_tree *tree, shunt_zk_folder *folder)
{
    for (size_t left = folder->znodes.count; left > 0; left--) {
        shunt_zk_tree_drop_znode(tree, folder->znodes.entries[left - 1].value);
    }
    shunt_map_fini(&folder->znodes);
    shunt_map_remove(&tree->folders, shunt_str_of(folder->path));
    free(folder);
}

static void add_job(shunt_zk_tree *tree, bool *queued, shunt_zk_job job)
{
    if (*queued) {
        return;
    }
    if (!SHUNT_RESERVE(tree->jobs, tree->job_capacity, tree->job_count + 1)) {
        tree->out_of_memory = true;
        return;
    }
    tree->jobs[tree->job_count++] = job;
    *queued = true;
}

void shunt_zk_tree_queue(shunt_zk_tree *tree, shunt_mirrored_znode *znode, shunt_zk_op op)
{
    leave_sweep(tree, znode);
    add_job(tree, &znode->queued, (shunt_zk_job){op, znode->folder, znode});
}

void shunt_zk_tree_queue_folder(shunt_zk_tree *tree, shunt_zk_folder *folder, shunt_zk_op op)
{
    add_job(tree, &folder->queued, (shunt_zk_job){op, folder, NULL});
}

void shunt_zk_tree_restart(shunt_zk_tree *tree)
{
    tree->job_count = 0;
    for (size_t i = 0; i < tree->folders.count; i++) {
        shunt_zk_folder *folder = tree->folders.entries[i].value;
        folder->queued = false;
        if (folder->kind != NULL) {
            shunt_zk_tree_queue_folder(tree, folder, SHUNT_ZK_LIST);
        }
    }
    for (size_t i = 0; i < tree->folders.count; i++) {
        const shunt_zk_folder *folder = tree->folders.entries[i].value;
        for (size_t j = 0; j < folder->znodes.count; j++) {
            shunt_mirrored_znode *znode = folder->znodes.entries[j].value;
            znode->queued = false;
            shunt_zk_tree_set_watch(tree, znode, SHUNT_ZK_UNWATCHED);
            if (znode->checked_ms == 0) {
                shunt_zk_tree_queue(tree, znode, SHUNT_ZK_STAT);
            }
        }
    }
}
