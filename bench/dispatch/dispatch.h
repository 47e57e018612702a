/* SPDX-License-Identifier: BSD-3-Clause */

/* The parts of the dispatch suite. Each adds its table and its figures to the report. */

#ifndef SODE_BENCH_DISPATCH_H
#define SODE_BENCH_DISPATCH_H

#include "bench/dispatch/lookups.h"

/* What a read takes, except where the model itself is checked. */
#define BENCH_MEDIA_NS 3200

enum bench_policy {
	BENCH_AUTO,
	BENCH_DEVICE,
	BENCH_HOST,
	BENCH_IDLE,
	BENCH_POLICIES,
};

/* One run of a target. */
struct bench_dispatch {
	const struct bench_context *context;
	struct bench_rig rig;
	struct bench_lookups lookups;
	struct bench_variant *clients[BENCH_POLICIES];
};

/* Gives the device BENCH_MEDIA_NS and these processors. */
int bench_dispatch_emulate(struct bench_dispatch *run, uint32_t processors, double slowdown);

/* How much longer `b` takes than `a`, in µs, with one in flight and no profile. */
int bench_dispatch_time(struct bench_dispatch *run, const struct bench_work *a,
			const struct bench_work *b, const char *placement, double *us);

/* On a rig that has not been mounted. */
int bench_dispatch_model(struct bench_dispatch *run);

int bench_dispatch_floor(struct bench_dispatch *run);
int bench_dispatch_parallel(struct bench_dispatch *run);
int bench_dispatch_threads(struct bench_dispatch *run);
int bench_dispatch_cells(struct bench_dispatch *run);

/* Whether a pattern of --cells matches any. */
bool bench_dispatch_has_cell(const char *pattern);

#endif
