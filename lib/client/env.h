/* SPDX-License-Identifier: BSD-3-Clause */

/* SPDK inside the application: started by us, or lent by a process that already runs it. */

#ifndef SODE_CLIENT_ENV_H
#define SODE_CLIENT_ENV_H

#include "spdk/env.h"

/* Starts SPDK with the defaults, unless it runs already. */
int sode_env_ensure(void);

/* Whether SPDK is the application's, so that its reactors run every SPDK thread. */
bool sode_env_is_lent(void);

/* How many SPDK threads there may be. */
uint32_t sode_env_max_threads(void);

/* Fails with -ENOMEM, and a message that says how to get a larger heap. */
int sode_env_fail_heap(const char *what);

static inline uint64_t
sode_ticks_from_ms(uint64_t ms)
{
	return ms * (spdk_get_ticks_hz() / 1000);
}

/* A time limit that starts when it is first asked about, so that not waiting costs no clock. */
struct sode_patience {
	uint32_t ms;
	uint64_t end;
};

static inline bool
sode_patience_is_spent(struct sode_patience *patience)
{
	uint64_t now = spdk_get_ticks();

	if (patience->end == 0) {
		patience->end = now + sode_ticks_from_ms(patience->ms);
	}
	return now >= patience->end;
}

/* One wait. Start it as zeros. */
struct sode_waiter {
	uint64_t since;
};

/*
 * Call between polls. It returns at once at first, later yields, and in the end sleeps. On a
 * reactor it also drives libsode's threads there.
 */
void sode_waiter_pause(struct sode_waiter *waiter);

#endif
