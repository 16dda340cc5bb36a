/* Why segments lack replicas. Each missing replica is laid to one cause, which gathers its effects over all tables. */
#ifndef SHUNT_ROUTING_ADVICE_DOCTOR_REPLICAS_H
#define SHUNT_ROUTING_ADVICE_DOCTOR_REPLICAS_H

#include "routing/advice/doctor/exam.h"

void shunt_examine_replicas(shunt_exam *exam);

#endif
