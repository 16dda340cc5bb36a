/* The partitions of a realtime table's streams, read off the names of its segments: table__partition__sequence__time.
 * Threads: that of the advice. */
#ifndef SHUNT_ROUTING_ADVICE_STREAMS_H
#define SHUNT_ROUTING_ADVICE_STREAMS_H

#include "routing/advice/advice.h"

/* By number. It visits only the open segments, unless a partition seems to have stopped. */
const shunt_stream_partition *shunt_list_stream_partitions(shunt_advice *advice, const shunt_state *state,
                                                           const shunt_table *table);

#endif
