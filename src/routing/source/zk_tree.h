/* The mirror's record of znodes: which version of each the router has, and which must be read again. No I/O.
 *
 * It has every znode of shunt_folders, but a segment's metadata only while a read of that is due or was denied. So its
 * memory does not follow the number of segments. A failed allocation sets `out_of_memory`, which ends the next read. */
#ifndef SHUNT_ROUTING_SOURCE_ZK_TREE_H
#define SHUNT_ROUTING_SOURCE_ZK_TREE_H

#include "common/base/map.h"
#include "routing/zookeeper/fetch.h"

/* In place of a zxid. */
enum { SHUNT_ZK_NOT_READ = 0, SHUNT_ZK_WAS_DENIED = -1 };

typedef struct shunt_zk_znode {
    int64_t modified; /* the zxid of what the router has */
    uint32_t size;    /* as last seen, or 0 */
    bool is_due;      /* it is in the tree's list of due reads */
    bool is_planned;  /* it is in the plan that is being made */
    char path[];      /* below the cluster's root */
} shunt_zk_znode;

/* Zero-initialised, it is empty. */
typedef struct shunt_zk_tree {
    shunt_map znodes; /* by path */
    shunt_zk_znode **due;
    size_t due_count, due_capacity;
    bool out_of_memory;
} shunt_zk_tree;

void shunt_zk_tree_fini(shunt_zk_tree *tree);

/* Finds or adds; NULL if memory ran out. */
shunt_zk_znode *shunt_zk_tree_add(shunt_zk_tree *tree, shunt_str path);

/* Allows NULL. However often a znode is marked, it is read once, in its newest version. */
void shunt_zk_tree_mark_due(shunt_zk_tree *tree, shunt_zk_znode *znode);

/* Frees a znode, unless another read of it is due. */
void shunt_zk_tree_forget(shunt_zk_tree *tree, shunt_zk_znode *znode);

/* Reads, in the form that fetch.h takes them. Each znode is in it once. Zero-initialised, it is empty. */
typedef struct shunt_zk_plan {
    const char **paths;
    shunt_zk_hint *hints;
    size_t count, path_capacity, hint_capacity;
} shunt_zk_plan;

static inline shunt_zk_znode *shunt_zk_plan_znode(const shunt_zk_plan *plan, size_t index)
{
    return (shunt_zk_znode *)(plan->paths[index] - offsetof(shunt_zk_znode, path));
}

/* Plans the reads that are due, which then no longer are; with `only_lineages`, it leaves all others due.
 *
 * A lineage is planned in one batch with its table's ideal state and external view. Were it older than the ideal state,
 * a replacement's rows would show twice; were it newer than the view, not at all. A batch shows one moment, so this
 * holds however fast they change. */
void shunt_zk_tree_plan_due(shunt_zk_tree *tree, bool only_lineages, shunt_zk_plan *plan);

/* Plans the znodes that can be large, whose stats are worth asking for first, and marks all others as due. */
void shunt_zk_tree_plan_survey(shunt_zk_tree *tree, shunt_zk_plan *plan);

void shunt_zk_plan_fini(shunt_zk_plan *plan);

#endif
