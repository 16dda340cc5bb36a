/* A sink with a model of IoTDB behind it, and a link between them, both of which can be made to fail. */
#ifndef SHUNT_TESTS_MODEL_TARGET_H
#define SHUNT_TESTS_MODEL_TARGET_H

#include "pipe/sinks/sink.h"

/* Series are root.a.d<device>.s<column>, of INT64. A value is never 0. */
enum { MODEL_DEVICES = 4, MODEL_COLUMNS = 3, MODEL_TIMES = 256, MODEL_UNSYNCED = 4096 };

typedef int64_t model_points[MODEL_DEVICES][MODEL_COLUMNS][MODEL_TIMES];

typedef struct model_target {
    int64_t now_ms;
    model_points points;

    int refusals[MODEL_DEVICES][MODEL_COLUMNS]; /* the code that a series gets, or 0 */
    int sickness;                               /* the code that every call gets, or 0 */
    bool is_down, may_read;
    size_t link_life; /* bytes that a connection carries; 0 for any number */
    int64_t round_trip_ms;
    uint64_t next_session;

    struct {
        int64_t *point, before, ms;
    } unsynced[MODEL_UNSYNCED]; /* a ring */
    size_t writes, synced_writes;

    bool is_cut;
    size_t carried;
    int answers[2048];
    size_t asked, answered;
    size_t calls, bytes;
    size_t setbacks; /* times that a point was given an older value than it had */
} model_target;

extern model_target model;

shunt_sink *model_sink_new(int64_t batch_bytes);

/* Breaks the connection. With `loses`, the writes of the last two seconds are undone. */
void model_restart(bool loses);

/* Where a point is in a model_points. */
int64_t *model_point(model_points points, shunt_str device, shunt_str name, int64_t time);

#endif
