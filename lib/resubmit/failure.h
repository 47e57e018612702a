/* SPDX-License-Identifier: BSD-3-Clause */

/* A task's failure, and putting it into words. */

#ifndef SODE_RESUBMIT_FAILURE_H
#define SODE_RESUBMIT_FAILURE_H

#include "resubmit/chain.h"

/* What a message needs beside the failure itself. */
struct sode_failure_setting {
	/* The program, and the instruction if there is one, as from sode_object_locate(). */
	const char *place;
	/* The name of the failure's file. */
	const char *file;
	/* How many hops have run. */
	uint32_t hops;
	uint32_t timeout_ms;
	bool pull;
};

/* Of a run that did not return, given its fuel and its arena's size. */
struct sode_failure sode_failure_of(const struct sode_outcome *outcome, uint32_t fuel,
				    uint32_t size);

/* The instruction at fault, or SODE_NO_INSN. */
uint32_t sode_failure_insn(const struct sode_failure *failure);

/* Returns the failure's errno, with the message set. */
int sode_failure_describe(const struct sode_failure *failure,
			  const struct sode_failure_setting *setting);

#endif
