/* Servers that hold far more bytes or rows than their peers, which are the servers with the same tags. */
#ifndef SHUNT_ROUTING_ADVICE_DOCTOR_SKEW_H
#define SHUNT_ROUTING_ADVICE_DOCTOR_SKEW_H

#include "routing/advice/doctor/exam.h"

/* It needs every table of the cluster. */
void shunt_examine_skew(shunt_exam *exam);

#endif
