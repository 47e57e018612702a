/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Running a pull program natively: this provides what a pull needs of lib/program. Native code
 * keeps its state on a real stack, so the program has a thread of its own, which waits between
 * hops.
 */

#ifndef SODE_NATIVE_PULL_H
#define SODE_NATIVE_PULL_H

#include "program/helper.h"
#include "task.h"

void native_pull_prepare(struct sode_code *code);

/* On the program's thread. If the call ends the hop, this returns in the next. */
uint64_t native_pull_serve(struct sode_call *call, uint32_t number, const uint64_t args[5]);

#endif
