/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/stores/trial.h"

#include "bench/report.h"
#include "spdk/env.h"
#include "spdk/histogram_data.h"
#include "spdk/util.h"
#include "util/error.h"

#define LEAST_OPERATIONS 2
#define SIZING_TURNS 3
/* The share of the rounds at each end that a gain leaves out. */
#define TRIM 0.2
/* Longer than another thread's time slice. WiredTiger waits 10 ms for room in its cache. */
#define STALL_SECONDS 0.005
/* The share of the turns that may have one. */
#define TOLERATED_STALLS 0.04

static const char *const g_counter_names[BENCH_COUNTERS] = {
	"chains", "round-trips", "prefetched-blocks", "served-reads", "plain-reads",
	"hops",	  "device-hops", "chain-ns",	      "lag-ns",
};

double
bench_gain_reach(struct bench_gain gain)
{
	return exp(1.96 * gain.error);
}

int
bench_trial_prove(struct bench_db *db)
{
	static const struct bench_mode on = {"on", "on", NULL, 0};
	int rc = db->ops->set_mode(db->store, &on);

	for (uint32_t i = 0; rc == 0 && i < 100; i++) {
		struct bench_ycsb_op op = {.number = bench_random(&db->seed) % db->count};
		struct bench_db_time time;

		rc = bench_db_run(db, 0, &op, &time);
	}
	return rc;
}

static void
add_counters(const struct bench_db *db, uint64_t *counters, int sign)
{
	for (uint32_t i = 0; i < BENCH_COUNTERS; i++) {
		counters[i] += sign * db->ops->count(db->store, g_counter_names[i]);
	}
}

static uint64_t
store_reads(const struct bench_score *score)
{
	return score->counters[BENCH_SERVED_READS] + score->counters[BENCH_PLAIN_READS];
}

static int
take_turn(struct bench_trial *trial, uint32_t mode, uint64_t number)
{
	struct bench_score *score = &trial->scores[mode];
	struct bench_turn turn = {trial->operations, number, score->latencies};
	struct bench_db *db = trial->db;
	uint64_t reads = store_reads(score);
	struct bench_turn_time ticks;
	int rc;

	add_counters(db, score->counters, -1);
	if ((rc = db->ops->set_mode(db->store, &trial->modes[mode])) != 0 ||
	    (rc = bench_crew_run(trial->crew, &turn, &ticks)) != 0) {
		return rc;
	}
	add_counters(db, score->counters, 1);
	score->reads[score->rounds] = (float)(store_reads(score) - reads) / trial->operations;
	score->seconds[score->rounds++] = (double)(ticks.all - ticks.away) / spdk_get_ticks_hz();
	score->all_seconds += (double)ticks.all / spdk_get_ticks_hz();
	score->operations += (uint64_t)trial->operations * trial->job.threads;
	trial->turns++;
	trial->stalled_turns += (double)ticks.away > STALL_SECONDS * spdk_get_ticks_hz();
	return 0;
}

/* Goes by the quickest of a few turns, since a stall would leave them all too short. */
static int
size_turns(struct bench_trial *trial, double turn_seconds)
{
	if (trial->job.rate > 0) {
		trial->operations = spdk_max(turn_seconds * trial->job.rate, LEAST_OPERATIONS);
		return 0;
	}
	for (trial->operations = LEAST_OPERATIONS;; trial->operations *= 4) {
		double least = INFINITY;

		for (uint32_t i = 0; i < SIZING_TURNS; i++) {
			int rc = take_turn(trial, 0, bench_random(&trial->db->seed));

			if (rc != 0) {
				return rc;
			}
			least = fmin(least, trial->scores[0].seconds[trial->scores[0].rounds - 1]);
		}
		if (least > turn_seconds / 4) {
			trial->operations = spdk_max(trial->operations * turn_seconds / least,
						     LEAST_OPERATIONS);
			return 0;
		}
	}
}

int
bench_trial_create(struct bench_db *db, const struct bench_job *job, const struct bench_mode *modes,
		   uint32_t mode_count, double turn_seconds, struct bench_trial **_trial)
{
	struct bench_trial *trial = *_trial = calloc(1, sizeof(*trial));
	int rc;

	if (trial == NULL) {
		return sode_fail_nomem();
	}
	trial->db = db;
	trial->job = *job;
	trial->modes = modes;
	for (; trial->mode_count < mode_count; trial->mode_count++) {
		if ((trial->scores[trial->mode_count].latencies = bench_histogram_create()) ==
		    NULL) {
			return sode_fail_nomem();
		}
	}
	if ((rc = bench_db_settle(db)) == 0 &&
	    (rc = bench_crew_create(db, job, &trial->crew)) == 0 &&
	    (rc = size_turns(trial, turn_seconds)) == 0) {
		bench_trial_reset(trial);
	}
	return rc;
}

void
bench_trial_free(struct bench_trial *trial)
{
	if (trial == NULL) {
		return;
	}
	bench_crew_free(trial->crew);
	for (uint32_t i = 0; i < trial->mode_count; i++) {
		spdk_histogram_data_free(trial->scores[i].latencies);
	}
	free(trial);
}

/* The order is random, so that no mode always follows another or meets a periodic task. */
int
bench_trial_round(struct bench_trial *trial, uint32_t mode_count)
{
	uint64_t number = bench_random(&trial->db->seed);
	uint32_t order[BENCH_TRIAL_MAX_MODES] = {};
	int rc = 0;

	for (uint32_t i = 0; i < mode_count; i++) {
		uint32_t other = bench_random(&trial->db->seed) % (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (uint32_t i = 0; rc == 0 && i < mode_count; i++) {
		rc = take_turn(trial, order[i], number);
	}
	return rc;
}

void
bench_trial_dodge_stalls(struct bench_trial *trial)
{
	if (trial->stalled_turns > 1 && trial->stalled_turns > trial->turns * TOLERATED_STALLS) {
		trial->operations = spdk_max(trial->operations / 2, LEAST_OPERATIONS);
		trial->turns = trial->stalled_turns = 0;
	}
}

void
bench_trial_reset(struct bench_trial *trial)
{
	for (uint32_t i = 0; i < trial->mode_count; i++) {
		struct bench_score *score = &trial->scores[i];

		score->rounds = score->operations = 0;
		score->all_seconds = 0;
		memset(score->counters, 0, sizeof(score->counters));
		spdk_histogram_data_reset(score->latencies);
	}
}

struct bench_gain
bench_trial_gain(const struct bench_trial *trial, uint32_t mode, uint32_t base)
{
	const struct bench_score *ours = &trial->scores[mode], *theirs = &trial->scores[base];
	uint32_t rounds = spdk_min(ours->rounds, theirs->rounds);
	double logs[BENCH_TRIAL_MAX_ROUNDS], luck[BENCH_TRIAL_MAX_ROUNDS], mean, error;

	for (uint32_t i = 0; i < rounds; i++) {
		logs[i] = log(theirs->seconds[i] / ours->seconds[i]);
		luck[i] = (double)theirs->reads[i] - ours->reads[i];
	}
	/* A mode does not change what the store reads, so a difference is the keys' luck. */
	bench_remove_luck(logs, luck, rounds);
	mean = bench_trimmed_mean(logs, rounds, TRIM, &error);
	return (struct bench_gain){exp(mean), error};
}

double
bench_trial_rate(const struct bench_trial *trial, uint32_t mode)
{
	const struct bench_score *score = &trial->scores[mode];

	return score->operations / score->all_seconds;
}

static void
put_gain(const struct bench_trial *trial, uint32_t mode, struct json_object *object)
{
	struct bench_gain gain = bench_trial_gain(trial, mode, 0);
	double reach = bench_gain_reach(gain);

	bench_put_estimate(
		object, "gain",
		(struct bench_estimate){gain.value, gain.value / reach, gain.value * reach}, 3);
	bench_put_number(object, "raw_gain",
			 bench_trial_rate(trial, mode) / bench_trial_rate(trial, 0), 3);
}

static void
put_counters(const struct bench_score *score, struct json_object *object)
{
	const uint64_t *counters = score->counters;
	double operations = score->operations, plain = counters[BENCH_PLAIN_READS];

	bench_put_number(object, "chains", counters[BENCH_CHAINS] / operations, 3);
	bench_put_number(object, "store_reads", store_reads(score) / operations, 2);
	bench_put_number(object, "round_trips", (plain + counters[BENCH_ROUND_TRIPS]) / operations,
			 2);
	bench_put_number(object, "media_reads",
			 (plain + counters[BENCH_PREFETCHED_BLOCKS]) / operations, 2);
	if (counters[BENCH_HOPS] > 0) {
		double hops = counters[BENCH_HOPS], chain_ns = counters[BENCH_CHAIN_NS];

		bench_put_number(object, "chain_us", chain_ns / 1e3 / counters[BENCH_CHAINS], 2);
		bench_put_number(object, "chain_hops", hops / counters[BENCH_CHAINS], 2);
		bench_put_number(object, "device_hops_percent",
				 100 * counters[BENCH_DEVICE_HOPS] / hops, 1);
		bench_put_number(object, "lag_percent", 100 * counters[BENCH_LAG_NS] / chain_ns, 1);
	}
}

void
bench_trial_put(const struct bench_trial *trial, struct json_object *row)
{
	for (uint32_t mode = 0; mode < trial->mode_count && trial->scores[mode].rounds > 0;
	     mode++) {
		struct json_object *object = bench_put_object(row, trial->modes[mode].name);
		const struct bench_score *score = &trial->scores[mode];

		if (mode > 0 && trial->job.rate == 0) {
			put_gain(trial, mode, object);
		}
		if (trial->job.rate == 0) {
			bench_put_number(object, "thousands_per_second",
					 bench_trial_rate(trial, mode) / 1e3, 2);
		}
		bench_put_number(object, "median_us", bench_histogram_us(score->latencies, 0.5), 1);
		bench_put_number(object, "p99_us", bench_histogram_us(score->latencies, 0.99), 1);
		put_counters(score, object);
		bench_put_count(object, "rounds", score->rounds);
		bench_put_count(object, "operations", score->operations);
	}
}
