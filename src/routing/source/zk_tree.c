#include "routing/source/zk_tree.h"

#include <stdlib.h>

#include "common/base/array.h"
#include "routing/source/layout.h"

enum { KEPT_CAPACITY = 1024 };

void shunt_zk_tree_fini(shunt_zk_tree *tree)
{
    for (size_t i = 0; i < tree->znodes.count; i++) {
        free(tree->znodes.entries[i].value);
    }
    shunt_map_fini(&tree->znodes);
    free(tree->due);
}

shunt_zk_znode *shunt_zk_tree_add(shunt_zk_tree *tree, shunt_str path)
{
    shunt_zk_znode *znode = shunt_map_get(&tree->znodes, path);
    if (znode != NULL) {
        return znode;
    }
    znode = calloc(1, sizeof *znode + path.len + 1);
    if (znode != NULL &&
        shunt_map_put(&tree->znodes, (shunt_str){memcpy(znode->path, path.ptr, path.len), path.len}, znode)) {
        return znode;
    }
    free(znode);
    tree->out_of_memory = true;
    return NULL;
}

void shunt_zk_tree_mark_due(shunt_zk_tree *tree, shunt_zk_znode *znode)
{
    if (znode == NULL || znode->is_due) {
        return;
    }
    znode->is_due = SHUNT_RESERVE(tree->due, tree->due_capacity, tree->due_count + 1);
    tree->out_of_memory |= !znode->is_due;
    if (znode->is_due) {
        tree->due[tree->due_count++] = znode;
    }
}

void shunt_zk_tree_forget(shunt_zk_tree *tree, shunt_zk_znode *znode)
{
    znode->modified = SHUNT_ZK_NOT_READ;
    if (!znode->is_due) {
        shunt_map_remove(&tree->znodes, shunt_str_of(znode->path));
        free(znode);
    }
}

static void plan_read(shunt_zk_tree *tree, shunt_zk_plan *plan, shunt_zk_znode *znode, bool with_former)
{
    if (znode == NULL || znode->is_planned) {
        return;
    }
    if (!SHUNT_RESERVE(plan->paths, plan->path_capacity, plan->count + 1) ||
        !SHUNT_RESERVE(plan->hints, plan->hint_capacity, plan->count + 1)) {
        tree->out_of_memory = true;
        return;
    }
    znode->is_planned = true;
    plan->paths[plan->count] = znode->path;
    plan->hints[plan->count++] = (shunt_zk_hint){znode->size, with_former};
}

static void end_plan(const shunt_zk_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        shunt_zk_plan_znode(plan, i)->is_planned = false;
    }
}

static void plan_lineage(shunt_zk_tree *tree, shunt_zk_plan *plan, shunt_zk_znode *lineage, const char *table)
{
    static const char *const folders[] = {SHUNT_IDEAL_STATES, SHUNT_EXTERNAL_VIEWS};
    plan_read(tree, plan, lineage, false);
    shunt_buf path = {0};
    for (size_t i = 0; i < SHUNT_COUNT(folders); i++) {
        shunt_buf_clear(&path);
        shunt_buf_printf(&path, "%s/%s", folders[i], table);
        tree->out_of_memory |= path.failed;
        plan_read(tree, plan, path.failed ? NULL : shunt_zk_tree_add(tree, shunt_buf_str(&path)), true);
    }
    shunt_buf_fini(&path);
}

void shunt_zk_tree_plan_due(shunt_zk_tree *tree, bool only_lineages, shunt_zk_plan *plan)
{
    plan->count = 0;
    for (size_t i = 0; i < tree->due_count; i++) {
        const char *table = shunt_path_below(tree->due[i]->path, SHUNT_LINEAGES).ptr;
        if (table != NULL) {
            plan_lineage(tree, plan, tree->due[i], table);
        }
    }
    size_t left = 0;
    for (size_t i = 0; i < tree->due_count; i++) {
        shunt_zk_znode *znode = tree->due[i];
        plan_read(tree, plan, only_lineages ? NULL : znode, false);
        znode->is_due = !znode->is_planned;
        tree->due[left] = znode;
        left += znode->is_due;
    }
    tree->due_count = left;
    if (left == 0 && tree->due_capacity > KEPT_CAPACITY) {
        free(tree->due);
        tree->due = NULL;
        tree->due_capacity = 0;
    }
    end_plan(plan);
}

void shunt_zk_tree_plan_survey(shunt_zk_tree *tree, shunt_zk_plan *plan)
{
    plan->count = 0;
    for (size_t i = 0; i < tree->znodes.count; i++) {
        shunt_zk_znode *znode = tree->znodes.entries[i].value;
        if (shunt_path_below(znode->path, SHUNT_IDEAL_STATES).ptr != NULL ||
            shunt_path_below(znode->path, SHUNT_EXTERNAL_VIEWS).ptr != NULL ||
            shunt_path_below(znode->path, SHUNT_LINEAGES).ptr != NULL) {
            plan_read(tree, plan, znode, false);
        } else {
            shunt_zk_tree_mark_due(tree, znode);
        }
    }
    end_plan(plan);
}

void shunt_zk_plan_fini(shunt_zk_plan *plan)
{
    free(plan->paths);
    free(plan->hints);
    *plan = (shunt_zk_plan){0};
}
