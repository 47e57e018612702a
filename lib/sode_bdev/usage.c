/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/usage.h"

#include "resubmit/meter.h"
#include "spdk/thread.h"
#include "spdk/util.h"

/* Fewer than this in a period say little. */
#define LEAST_COUNT 8
#define MAX_COST_NS 1000000

/* A period in which the reactor was preempted must not carry the mean off. */
static void
learn(uint32_t *mean, uint64_t total_ns, uint64_t other_ns, uint32_t count)
{
	if (count >= LEAST_COUNT) {
		uint64_t sample = (total_ns - spdk_min(other_ns, total_ns)) / count + 1;
		uint64_t most = *mean > 0 ? spdk_min(*mean * 3 / 2 + 8, MAX_COST_NS) : MAX_COST_NS;

		*mean = (uint32_t)sode_average(*mean, spdk_min(sample, most), 3);
	}
}

void
sode_usage_update(struct sode_usage *usage, const struct sode_clock *clock)
{
	struct spdk_thread_stats stats = {};

	spdk_thread_get_stats(&stats);
	/* The first period starts before the channel did, and runs cold. */
	if (usage->busy_ticks != 0) {
		learn(&usage->hop_ns, usage->hops_ns, usage->tasks_ns, usage->hops);
		learn(&usage->command_ns, sode_clock_ns(clock, stats.busy_tsc - usage->busy_ticks),
		      usage->hops_ns, usage->commands);
	}
	*usage = (struct sode_usage){.hop_ns = usage->hop_ns,
				     .command_ns = usage->command_ns,
				     .busy_ticks = stats.busy_tsc};
}
