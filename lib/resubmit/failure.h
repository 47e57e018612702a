/* SPDX-License-Identifier: BSD-3-Clause */

/* Putting a chain's failure into words. */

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
};

/* The instruction at fault, or SODE_NO_INSN. */
uint32_t sode_failure_insn(const struct sode_failure *failure);

/* Returns the failure's errno, with the message set. */
int sode_failure_describe(const struct sode_failure *failure,
			  const struct sode_failure_setting *setting);

#endif
