/* The mirror's bookkeeping (zk_tree.c), which its reads (zk_mirror.c) act on. Nothing here talks to ZooKeeper.
 *
 * A failed allocation sets `out_of_memory`, which ends the next read. */
#ifndef SHUNT_ROUTING_SOURCE_ZK_TREE_H
#define SHUNT_ROUTING_SOURCE_ZK_TREE_H

#include <sys/queue.h>

#include "common/base/map.h"
#include "routing/source/zk_session.h"

/* In place of a zxid. */
enum { SHUNT_ZK_NOT_READ = 0, SHUNT_ZK_WAS_DENIED = -1 };

typedef enum shunt_zk_watch { SHUNT_ZK_UNWATCHED, SHUNT_ZK_WATCHED, SHUNT_ZK_WATCHED_ON_BUDGET } shunt_zk_watch;

typedef struct shunt_zk_folder {
    const struct shunt_folder *kind; /* NULL for a table's segments */
    shunt_map znodes;                /* by name */
    bool queued;
    char path[]; /* below the cluster's root */
} shunt_zk_folder;

typedef struct shunt_mirrored_znode {
    TAILQ_ENTRY(shunt_mirrored_znode) sweep;
    shunt_zk_folder *folder;
    int64_t modified;   /* the zxid of what the router has */
    int64_t checked_ms; /* 0 unless it stands in the sweep */
    uint8_t watch;
    bool queued, unfinished;
    char name[];
} shunt_mirrored_znode;

/* A read of a znode, or else of the folder. */
typedef struct shunt_zk_job {
    shunt_zk_op op;
    shunt_zk_folder *folder;
    shunt_mirrored_znode *znode;
} shunt_zk_job;

typedef struct shunt_zk_tree {
    shunt_map folders; /* by path */
    shunt_zk_job *jobs;
    size_t job_count, job_capacity;
    TAILQ_HEAD(, shunt_mirrored_znode) sweep;
    uint64_t sweep_count, watches, watches_on_budget;
    bool out_of_memory;
} shunt_zk_tree;

void shunt_zk_tree_init(shunt_zk_tree *tree);
void shunt_zk_tree_fini(shunt_zk_tree *tree);

/* These two find or add, and give NULL if memory ran out. */
shunt_zk_folder *shunt_zk_tree_folder(shunt_zk_tree *tree, shunt_str path);
shunt_mirrored_znode *shunt_zk_tree_znode(shunt_zk_tree *tree, shunt_zk_folder *folder, shunt_str name);

/* Nothing of theirs may still be queued. */
void shunt_zk_tree_drop_znode(shunt_zk_tree *tree, shunt_mirrored_znode *znode);
void shunt_zk_tree_drop_folder(shunt_zk_tree *tree, shunt_zk_folder *folder);

/* These two do nothing if a read is already queued. A queued znode leaves the sweep. */
void shunt_zk_tree_queue(shunt_zk_tree *tree, shunt_mirrored_znode *znode, shunt_zk_op op);
void shunt_zk_tree_queue_folder(shunt_zk_tree *tree, shunt_zk_folder *folder, shunt_zk_op op);

void shunt_zk_tree_set_watch(shunt_zk_tree *tree, shunt_mirrored_znode *znode, shunt_zk_watch watch);

/* Puts a znode that was just checked at the end of the sweep. */
void shunt_zk_tree_add_to_sweep(shunt_zk_tree *tree, shunt_mirrored_znode *znode, int64_t now_ms);

/* For a new session: forgets every watch and queued read, and queues a check of all that is not in the sweep. */
void shunt_zk_tree_restart(shunt_zk_tree *tree);

#endif
