/* SPDX-License-Identifier: BSD-3-Clause */

/* The running time of one program's hops, from noisy samples. */

#ifndef SODE_RESUBMIT_METER_H
#define SODE_RESUBMIT_METER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros knows nothing. Threads may share it: a race only loses a sample. */
struct sode_meter {
	_Atomic uint32_t samples;
	/* The mean of a hop's tasks together, in sixteenths of a nanosecond. */
	_Atomic uint64_t hop_time;
	/* The mean time of a unit of fuel, in picoseconds. */
	_Atomic uint64_t fuel_ps;
};

/* The first hops run cold, so they say little. */
#define SODE_METER_COLD_HOPS 4

/* The mean time of a hop, or 0 while that is unknown. */
static inline uint32_t
sode_meter_hop_ns(const struct sode_meter *meter)
{
	return (uint32_t)((atomic_load_explicit(&meter->hop_time, memory_order_relaxed) + 15) / 16);
}

/*
 * Takes a task's measured time. Returns it, or less if its fuel shows that the thread must have
 * been preempted.
 */
uint32_t sode_meter_task(struct sode_meter *meter, uint64_t ns, uint32_t fuel);

/* Takes the sum of those for a hop. After a time with no samples, `rare` gives it more weight. */
void sode_meter_hop(struct sode_meter *meter, uint64_t ns, bool rare);

/* Whether to time the next hop. `*countdown` belongs to the calling thread. */
static inline bool
sode_meter_wants_sample(const struct sode_meter *meter, uint32_t *countdown)
{
	/* Reading the clock costs as much as a light task. The period is prime, to visit every hop.
	 */
	const uint32_t period = 31;

	if (*countdown > 0 &&
	    atomic_load_explicit(&meter->samples, memory_order_relaxed) >= period) {
		(*countdown)--;
		return false;
	}
	*countdown = period - 1;
	return true;
}

/* Moves a mean 1/2^shift of the way to a sample. A mean of 0 is unknown, and becomes the sample. */
static inline uint64_t
sode_average(uint64_t mean, uint64_t sample, unsigned int shift)
{
	return mean == 0 ? sample
			 : (mean * ((1U << shift) - 1) + sample + (1U << shift) / 2) >> shift;
}

#endif
