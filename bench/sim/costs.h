/* SPDX-License-Identifier: BSD-3-Clause */

/* What the simulated machine's own work takes. docs/simulator.md says what each cost covers. */

#ifndef SODE_BENCH_SIM_COSTS_H
#define SODE_BENCH_SIM_COSTS_H

#include "bench/report.h"

struct bench_costs {
	/* Of a hop's read on an idle link, with the work of both ends and no media time. */
	uint32_t round_trip_ns;
	/* Not 0 if the rest of that is system calls, which commands that leave together share. */
	uint32_t batched;

	/* A core's work for a command: in libsode, in the plain client, and in the target. */
	uint32_t host_command_ns;
	uint32_t plain_command_ns;
	uint32_t reactor_command_ns;
	/* libsode's work for a request, and the reactor's for a hop, beside commands and tasks. */
	uint32_t request_ns;
	uint32_t hop_ns;
	/* Each end's work when a chain that is under way changes sides. */
	uint32_t handover_ns;

	/* The mean of a hop's tasks, before any slowdown. 0 keeps the reference run's. */
	uint32_t host_task_ns;
	uint32_t reactor_task_ns;

	/* What libsode's gauge makes of the link. 0 takes the true costs. */
	uint32_t gauge_round_trip_ns;
	uint32_t gauge_command_ns;
	uint32_t gauge_byte_ps;
	/* What the reactor makes of its own work. 0 takes the true costs. */
	uint32_t usage_hop_ns;
	uint32_t usage_command_ns;
};

/* Reads a JSON object with some of those keys. The others are 0. */
int bench_costs_load(const char *path, struct bench_costs *costs);

/* Each cost's median. */
struct bench_costs bench_costs_median(const struct bench_costs *all, uint32_t count);

/* Adds a row to the report's table "costs". Its member "costs" is such an object. */
void bench_costs_report(const struct bench_costs *costs, struct bench_report *report,
			const char *label);

#endif
