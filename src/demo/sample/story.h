/* A small made-up cluster in which things go wrong and recover, scene by scene, round and round. */
#ifndef SHUNT_DEMO_SAMPLE_STORY_H
#define SHUNT_DEMO_SAMPLE_STORY_H

#include "demo/sample/cluster.h"

/* What happens in a scene. Scenes count from 0, without end. */
const char *shunt_story_caption(uint64_t number);

/* Passes every znode of the cluster, as it is in that scene, to `write`. */
SHUNT_MUST_CHECK shunt_status shunt_story_write(uint64_t number, shunt_sample_writer write, void *context,
                                                shunt_error *err);

#endif
