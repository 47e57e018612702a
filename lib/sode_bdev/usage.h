/* SPDX-License-Identifier: BSD-3-Clause */

/* What a hop and a command cost a channel's reactor, from how it has lately spent its time. */

#ifndef SODE_BDEV_USAGE_H
#define SODE_BDEV_USAGE_H

#include "util/clock.h"

/* Belongs to the channel's thread. All zeros knows nothing. */
struct sode_usage {
	/* A hop's cost apart from its tasks, and a command's, the transport's work included. */
	uint32_t hop_ns;
	uint32_t command_ns;

	/* Since the last update: the time spent on hops, and how much of it went to tasks. */
	uint64_t hops_ns;
	uint64_t tasks_ns;
	uint32_t hops;
	uint32_t commands;
	uint64_t busy_ticks;
};

/* Enough hops and commands for a mean. */
#define SODE_USAGE_PERIOD 256

void sode_usage_update(struct sode_usage *usage, const struct sode_clock *clock);

#endif
