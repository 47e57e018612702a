/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/meter.h"

#include "spdk/util.h"

/* What entering and leaving a program costs, as fuel. */
#define ENTRY_FUEL 256
/* A task may take this many times longer than its fuel predicts. */
#define MAX_EXCESS 4
#define MAX_HOP_NS (1U << 30)
#define MAX_SAMPLES 1024

#define LOAD(field) atomic_load_explicit(&meter->field, memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&meter->field, value, memory_order_relaxed)

uint32_t
sode_meter_task(struct sode_meter *meter, uint64_t ns, uint32_t fuel)
{
	uint64_t units = (uint64_t)fuel + ENTRY_FUEL, mean = LOAD(fuel_ps);
	uint64_t sample = spdk_min(ns, MAX_HOP_NS) * 1000 / units + 1;

	if (mean != 0 && sample > mean * MAX_EXCESS) {
		sample = mean * MAX_EXCESS;
		ns = sample * units / 1000;
	}
	STORE(fuel_ps, sode_average(mean, sample, LOAD(samples) <= SODE_METER_COLD_HOPS ? 0 : 3));
	return (uint32_t)spdk_min(ns, MAX_HOP_NS);
}

void
sode_meter_hop(struct sode_meter *meter, uint64_t ns, bool rare)
{
	uint32_t samples = LOAD(samples);
	uint64_t sample = spdk_max(spdk_min(ns, MAX_HOP_NS), 1) * 16;

	if (samples < MAX_SAMPLES) {
		STORE(samples, samples + 1);
	}
	if (samples >= SODE_METER_COLD_HOPS) {
		STORE(hop_time, sode_average(LOAD(hop_time), sample, rare || samples < 16 ? 2 : 4));
	}
}
