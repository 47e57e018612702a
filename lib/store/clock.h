/* SPDX-License-Identifier: BSD-3-Clause */

/* A steady clock, which needs no SPDK. */

#ifndef SODE_STORE_CLOCK_H
#define SODE_STORE_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline uint64_t
sode_store_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

#endif
