/* SPDX-License-Identifier: BSD-3-Clause */

/* A failure with its message, kept past calls that would overwrite it, or for another thread. */

#ifndef SODE_BENCH_FAILURE_H
#define SODE_BENCH_FAILURE_H

#include <stdio.h>

#include "util/error.h"

/* Zeros mean none. */
struct bench_failure {
	int status;
	char message[SODE_ERROR_MAX];
};

/* Keeps only the first, since later ones are likely to be its consequences. Returns `status`. */
static inline int
bench_failure_keep(struct bench_failure *failure, int status)
{
	if (failure->status == 0 && status != 0) {
		failure->status = status;
		snprintf(failure->message, sizeof(failure->message), "%s", sode_last_error());
	}
	return status;
}

/* Returns 0, or the failure with this thread's message set. */
static inline int
bench_failure_raise(const struct bench_failure *failure)
{
	return failure->status == 0 ? 0 : sode_fail(failure->status, "%s", failure->message);
}

#endif
