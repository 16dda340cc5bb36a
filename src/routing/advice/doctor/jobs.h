/* Rebalances and replacements of segments that failed, or that stand still. */
#ifndef SHUNT_ROUTING_ADVICE_DOCTOR_JOBS_H
#define SHUNT_ROUTING_ADVICE_DOCTOR_JOBS_H

#include "routing/advice/doctor/exam.h"

void shunt_examine_jobs(shunt_exam *exam, const shunt_table *table);

#endif
