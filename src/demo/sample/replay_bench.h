/* The peak memory of `shunt replay` on a sample cluster. */
#ifndef SHUNT_DEMO_SAMPLE_REPLAY_BENCH_H
#define SHUNT_DEMO_SAMPLE_REPLAY_BENCH_H

#include "demo/sample/cluster.h"

/* Writes a history into a temporary directory, with the assignments as gzip files and one put for each segment's
 * metadata, and replays it in a child process. Linux starts a child's peak at its parent's, so call this first. */
SHUNT_MUST_CHECK shunt_status shunt_replay_bench(const shunt_sample_cluster *cluster, uint64_t *peak_bytes,
                                                 shunt_error *err);

#endif
