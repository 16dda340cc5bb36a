/* What is wrong with the controller and the brokers, and with the releases that all processes run. */
#ifndef SHUNT_ROUTING_ADVICE_DOCTOR_PROCESSES_H
#define SHUNT_ROUTING_ADVICE_DOCTOR_PROCESSES_H

#include "routing/advice/doctor/exam.h"

void shunt_examine_controller(shunt_exam *exam);
void shunt_examine_brokers(shunt_exam *exam);
void shunt_examine_releases(shunt_exam *exam);

#endif
