/* SPDX-License-Identifier: BSD-3-Clause */

/* One workload on one open store, under several modes that take short turns. */

#ifndef SODE_BENCH_STORES_TRIAL_H
#define SODE_BENCH_STORES_TRIAL_H

#include <json-c/json.h>

#include "bench/stores/crew.h"

#define BENCH_TRIAL_MAX_MODES 5
#define BENCH_TRIAL_MAX_ROUNDS 4096

/* The plug-ins' counters. Only WiredTiger's has the last four. */
enum bench_counter {
	BENCH_CHAINS,
	BENCH_ROUND_TRIPS,
	BENCH_PREFETCHED_BLOCKS,
	BENCH_SERVED_READS,
	BENCH_PLAIN_READS,
	BENCH_HOPS,
	BENCH_DEVICE_HOPS,
	BENCH_CHAIN_NS,
	BENCH_LAG_NS,
	BENCH_COUNTERS,
};

/* What one mode did. */
struct bench_score {
	uint32_t rounds;
	/* Without the time that a lone thread was off its CPU, which is in `all_seconds`. */
	double seconds[BENCH_TRIAL_MAX_ROUNDS];
	/* The store's reads for an operation in each round, however they were served. */
	float reads[BENCH_TRIAL_MAX_ROUNDS];
	double all_seconds;
	uint64_t operations;
	uint64_t counters[BENCH_COUNTERS];
	/* Of reads and scans. */
	struct spdk_histogram_data *latencies;
};

struct bench_trial {
	struct bench_db *db;
	struct bench_job job;
	const struct bench_mode *modes;
	uint32_t mode_count;
	struct bench_crew *crew;
	/* For each thread, in each turn. */
	uint32_t operations;
	/* Since the last change of that: all turns, and those with a stall. */
	uint32_t turns;
	uint32_t stalled_turns;
	struct bench_score scores[BENCH_TRIAL_MAX_MODES];
};

/* One mode's rate over another's. `error` is the standard error of its logarithm. */
struct bench_gain {
	double value;
	double error;
};

/* The factor from a gain to either end of its 95% interval. */
double bench_gain_reach(struct bench_gain gain);

/* Reads with pushdown on, so that the program is proved before anything is timed. */
int bench_trial_prove(struct bench_db *db);

/* Warms up, and sizes turns to last about `turn_seconds` in the first mode. Always free it. */
int bench_trial_create(struct bench_db *db, const struct bench_job *job,
		       const struct bench_mode *modes, uint32_t mode_count, double turn_seconds,
		       struct bench_trial **trial);
void bench_trial_free(struct bench_trial *trial);

/* The first `mode_count` modes take a turn each. A mode that has missed a round stays out. */
int bench_trial_round(struct bench_trial *trial, uint32_t mode_count);

/*
 * A gain leaves out the rounds that a store's own stalls spoil, but only if they are few. This
 * halves the turns if they are not.
 */
void bench_trial_dodge_stalls(struct bench_trial *trial);

/* Throws the rounds so far away. */
void bench_trial_reset(struct bench_trial *trial);

/* From the rounds that both ran in, which must be at least four. */
struct bench_gain bench_trial_gain(const struct bench_trial *trial, uint32_t mode, uint32_t base);

/* Operations a second, over all the mode's rounds and with nothing left out. */
double bench_trial_rate(const struct bench_trial *trial, uint32_t mode);

/* Adds an object for each mode that ran to a report's row, with its gain over the first. */
void bench_trial_put(const struct bench_trial *trial, struct json_object *row);

#endif
