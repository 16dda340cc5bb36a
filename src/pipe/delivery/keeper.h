/* The thread that keeps the disk in order. It saves the ledger each second, deletes what every pipe has passed, counts
 * the history of new pipes, and makes room for writers as the policy allows. */
#ifndef SHUNT_PIPE_DELIVERY_KEEPER_H
#define SHUNT_PIPE_DELIVERY_KEEPER_H

#include "pipe/delivery/ledger.h"

typedef struct shunt_keeper shunt_keeper;

/* It adds to the eventfd whenever it has freed space that writers wait for. */
SHUNT_MUST_CHECK shunt_status shunt_keeper_start(shunt_ledger *ledger, int news_fd, shunt_keeper **out,
                                                 shunt_error *err);

/* NULL is allowed. */
void shunt_keeper_stop(shunt_keeper *keeper);

#endif
