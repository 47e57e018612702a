/* SPDX-License-Identifier: BSD-3-Clause */

/* The time, for code that runs without SPDK. The I/O path has the cheaper clock.h. */

#ifndef SODE_UTIL_MONOTONIC_H
#define SODE_UTIL_MONOTONIC_H

#include <stdint.h>
#include <time.h>

#define SODE_NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t
sode_monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SODE_NS_PER_SECOND + now.tv_nsec;
}

#endif
