/* SPDX-License-Identifier: BSD-3-Clause */

/* Loops of checked requests, compared in short interleaved rounds. All on one thread. */

#ifndef SODE_BENCH_MEASURE_H
#define SODE_BENCH_MEASURE_H

#include <json-c/json.h>
#include <stdbool.h>

#include "bench/stats.h"
#include "sode/sode.h"

#define BENCH_MAX_IN_FLIGHT 64
#define BENCH_MAX_TUNINGS 32
/* A figure with more lag than this is marked. */
#define BENCH_LAG_PERCENT 5

/* Running totals. Bytes count 64 for a command, 16 for a completion, and the data each way. */
struct bench_traffic {
	uint64_t commands;
	uint64_t bytes;
	uint64_t device_hops;
	uint64_t host_hops;
};

struct bench_variant;

/* Those that return int yield a negative errno on failure, with the message set. */
struct bench_variant_ops {
	/* May be NULL. It runs before each turn, with nothing in flight. */
	int (*prepare)(struct bench_variant *variant);
	/* Starts a request of its own choice, and later calls bench_complete() from `poll`. */
	int (*start)(struct bench_variant *variant, uint32_t slot);
	int (*poll)(struct bench_variant *variant);
	/* Fails if the answer in the slot is wrong. */
	int (*check)(struct bench_variant *variant, uint32_t slot);
	void (*get_traffic)(struct bench_variant *variant, struct bench_traffic *traffic);
};

/* One way of doing the work. It must outlive its requests, which a failed round may abandon. */
struct bench_variant {
	const struct bench_variant_ops *ops;
	/* Which of its ways of batching to use. It changes only while nothing is in flight. */
	uint32_t tuning;
	/* Private to round.c: the round under way. */
	struct bench_round *round;
};

struct bench_result;

struct bench_load {
	/* Always so many in a closed loop, and at most so many in an open one. */
	uint32_t in_flight;
	/*
	 * 0 for a closed loop. Else requests arrive at random, so many a second, and their latency
	 * includes the wait for a slot. Those still waiting when a round ends count with that wait.
	 */
	double rate;
	/* If not 0, the rate in the second half of each round. */
	double step_rate;
	/* The length of a turn. The default is at most 20 ms. */
	double round_seconds;
	/* What the default may not fall below, for requests that are slow. */
	double least_round_seconds;
	/* A turn is one long request, which is timed from its start. */
	bool one_request;
	/* If not NULL, a connection to ask for the target's lag. */
	struct sode_conn *emulator;
	/* For all variants together. Rounds go on until it is spent, and there are at least 3. */
	double seconds;
	/* Rounds then go on for at most `extra_seconds`, while `undecided` is true. */
	double extra_seconds;
	bool (*undecided)(const struct bench_result *results);
	/* May be NULL. Whether a variant takes no further part in those extra rounds. */
	bool (*retires)(const struct bench_result *results, uint32_t index);
};

struct bench_result {
	/* Each round's median latency, its p99, and its requests a second. */
	struct bench_series latency_us;
	struct bench_series tail_us;
	struct bench_series rate;
	/* Over the requests of all rounds. */
	double mean_us;
	double p99_us;
	double p999_us;
	/* The answers that were checked, which is all of them, and what they cost together. */
	uint64_t checked;
	struct bench_traffic traffic;
	/* The time that an emulating target had the commands for, and how much of it was lag. */
	uint64_t emulated_ns;
	uint64_t lag_ns;
};

/* From now on, every load takes a tenth of its seconds, and no extra ones. */
void bench_hurry(void);

void bench_queue_traffic(struct sode_queue *queue, struct bench_traffic *traffic);

/* Ends the slot's request. A non-zero status comes with the message set. */
void bench_complete(struct bench_variant *variant, uint32_t slot, int status);

/* Tries tunings 0 to `count` - 1 and keeps the best: by latency at one in flight, else by rate. */
int bench_tune(struct bench_variant *variant, uint32_t count, const struct bench_load *load);

/* Runs `count` variants in turn, round after round. Fails at the first error or wrong answer. */
int bench_measure(struct bench_variant *const *variants, uint32_t count,
		  const struct bench_load *load, struct bench_result *results);

double bench_lag_percent(const struct bench_result *result);

/* Adds a result's figures to a report's row, as the object `key`, and returns that object. */
struct json_object *bench_put_result(struct json_object *row, const char *key,
				     const struct bench_result *result);

/* bench_put_result(), without what only a real run has. */
struct json_object *bench_put_simulated(struct json_object *row, const char *key,
					const struct bench_result *result);

#endif
