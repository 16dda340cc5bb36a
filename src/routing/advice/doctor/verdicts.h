/* The findings that a table's health already holds, but for those about replicas and brokers. */
#ifndef SHUNT_ROUTING_ADVICE_DOCTOR_VERDICTS_H
#define SHUNT_ROUTING_ADVICE_DOCTOR_VERDICTS_H

#include "routing/advice/doctor/exam.h"

void shunt_examine_verdicts(shunt_exam *exam);

#endif
