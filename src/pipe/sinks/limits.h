/* The limits that sinks enforce. */
#ifndef SHUNT_PIPE_SINKS_LIMITS_H
#define SHUNT_PIPE_SINKS_LIMITS_H

#include <stdint.h>

#include "common/base/limit.h"

/* Section: Pipes */
enum {
    SHUNT_LIMIT(SHUNT_MAX_BATCH_BYTES, 16 << 20, "`batch.size-bytes`", "{size}", "1107"),
    SHUNT_LIMIT(SHUNT_MAX_BATCH_DELAY_S, 3600, "`batch.max-delay-seconds`", "{count}", "1107"),
    SHUNT_LIMIT(SHUNT_MAX_ROTATE_S, INT32_MAX, "`rotate.seconds`", "{count}", "1107"),
    SHUNT_LIMIT(SHUNT_MIN_ROTATE_BYTES, 4096, "`rotate.size-bytes`", "At least {size}", "1107"),
    SHUNT_LIMIT(SHUNT_MAX_SINK_PATH_BYTES, 4095, "The whole path of a file sink", "{count}", "1107"),
    SHUNT_LIMIT(SHUNT_MAX_TARGET_NODES, 64, "`node-urls`", "{count} nodes", "1107"),
    SHUNT_LIMIT(SHUNT_MAX_RESEND_S, 86400, "`resend.seconds`", "{count}", "1107"),
    SHUNT_LIMIT(SHUNT_MAX_TOPIC_BYTES, 249, "A Kafka topic's name", "{count}", "1107"),
    SHUNT_LIMIT(SHUNT_MAX_KAFKA_ROW_BYTES, 1000000, "A row for Kafka",
                "{count}, or `kafka.message.max.bytes`; and the queue's size", "A reject"),
    SHUNT_LIMIT(SHUNT_KAFKA_QUEUE_BYTES, 4 << 20, "The Kafka producer's queue", "{size} or 16,384 messages, unless set",
                "The pipe waits"),
    SHUNT_LIMIT(SHUNT_KAFKA_PATIENCE_MS, 60000, "Waiting for Kafka's delivery report", "{seconds}",
                "The pipe shows an error, and starts a new producer"),
    SHUNT_LIMIT(SHUNT_MAX_LISTED_REJECTS, 1000, "Rows of `SHOW REJECTS`", "{count}, each with up to 1 KiB of values",
                "The message names the files"),
};

#endif
