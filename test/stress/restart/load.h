/* SPDX-License-Identifier: BSD-3-Clause */

/* Threads that use a volume and check every answer. A wrong one, or an error, ends the process. */

#ifndef SODE_TEST_LOAD_H
#define SODE_TEST_LOAD_H

#include "spdk/stdinc.h"

#include "test/client/support/model.h"

#include <err.h>

#define MUST(call)                                                                                 \
	do {                                                                                       \
		if ((call) < 0) {                                                                  \
			errx(1, "%s: %s", #call, sode_last_error());                               \
		}                                                                                  \
	} while (0)

struct load_counts {
	uint64_t changes, chains, expired;
	/* How long after its deadline the latest chain failed. */
	uint64_t worst_lateness_us;
};

void load_start(struct sode_conn *conn, struct sode_volume *volume, const struct walk_world *world,
		uint64_t seed);

/* Waits until every thread has had fresh successes. */
void load_await_progress(void);

/* Waits until a chain of each thread that runs them has failed at its deadline. */
void load_await_expiry(void);

/* Ends the threads, without a sync. */
void load_stop(struct load_counts *counts);

/* Compares the files with what the threads wrote. */
void load_verify(struct sode_volume *volume);

#endif
