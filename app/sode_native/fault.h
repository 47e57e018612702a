/* SPDX-License-Identifier: BSD-3-Clause */

/* Ending the process at a task's fault: with its stack, a last line in SODE's words, and a trap. */

#ifndef SODE_NATIVE_FAULT_H
#define SODE_NATIVE_FAULT_H

#include "program/helper.h"
#include "task.h"

/* From now on, does so for what ASan finds. */
void native_fault_watch(const struct sode_code *code);

_Noreturn void native_fault_no_helper(uint32_t number);
_Noreturn void native_fault_in_helper(uint32_t number, const struct sode_call *call);

#endif
