/* SPDX-License-Identifier: BSD-3-Clause */

/* The time in seconds, which any thread may ask before SPDK has started. */

#ifndef SODE_BENCH_CLOCK_H
#define SODE_BENCH_CLOCK_H

#include "util/monotonic.h"

static inline double
bench_seconds(void)
{
	return (double)sode_monotonic_ns() / 1e9;
}

#endif
