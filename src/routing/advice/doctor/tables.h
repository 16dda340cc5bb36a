/* What is wrong with how tables are set up: their boundaries, sizes, replicas, pruners and partitions. */
#ifndef SHUNT_ROUTING_ADVICE_DOCTOR_TABLES_H
#define SHUNT_ROUTING_ADVICE_DOCTOR_TABLES_H

#include "routing/advice/doctor/exam.h"

void shunt_examine_tables(shunt_exam *exam);

#endif
