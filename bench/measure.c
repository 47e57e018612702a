/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/measure.h"

#include "bench/report.h"
#include "spdk/env.h"
#include "spdk/histogram_data.h"
#include "spdk/util.h"
#include "util/error.h"

#define MIN_ROUNDS 3
/* Short enough that a round's variants meet the same machine, long enough for a steady state. */
#define ROUND_SECONDS 0.02
/* Rounds are shortened until this many fit in the time allowed. */
#define WANTED_ROUNDS 9
/* The share of a round that goes untimed, while queues fill and caches forget the last variant. */
#define LEAD_IN 0.2
#define STALL_SECONDS 10
/* Reading the clock at every poll would add to the latency that is being measured. */
#define POLLS_PER_STALL_CHECK 4096
/* How many tunings go through to the second, longer trial. */
#define FINALISTS 3

/* Both ends of TIMED are completions, so that it holds at least one request however slow. */
enum phase {
	PHASE_LEAD_IN,
	PHASE_TIMED,
	PHASE_DRAIN,
};

/* One variant's turn. Times are in ticks. */
struct bench_round {
	enum phase phase;
	uint64_t phase_end;
	uint64_t timed_start;
	uint64_t timed_length;
	uint64_t timed_requests;
	uint64_t checked;
	uint32_t in_flight;
	int status;
	/* The first failure's message, which draining could otherwise overwrite. */
	char error[SODE_ERROR_MAX];
	struct spdk_histogram_data *latencies;
	uint64_t started[BENCH_MAX_IN_FLIGHT];
};

/* A variant under one tuning. */
struct entrant {
	struct bench_variant *variant;
	uint32_t tuning;
	struct bench_result *result;
	/* The latencies of all its rounds, or NULL when the tail is not wanted. */
	struct spdk_histogram_data *latencies;
};

static uint64_t
ticks(double seconds)
{
	return seconds * spdk_get_ticks_hz();
}

static void
fail_round(struct bench_round *round, int status)
{
	if (round->status == 0) {
		round->status = status;
		snprintf(round->error, sizeof(round->error), "%s", sode_last_error());
	}
	round->phase = PHASE_DRAIN;
}

static void
start_request(struct bench_variant *variant, uint32_t slot)
{
	struct bench_round *round = variant->round;
	int rc;

	round->started[slot] = spdk_get_ticks();
	rc = variant->ops->start(variant, slot);
	if (rc != 0) {
		fail_round(round, rc);
		return;
	}
	round->in_flight++;
}

static void
advance_phase(struct bench_round *round, uint64_t now)
{
	if (round->phase == PHASE_LEAD_IN) {
		round->phase = PHASE_TIMED;
		round->timed_start = now;
		round->phase_end = now + round->timed_length;
	} else if (round->phase == PHASE_TIMED) {
		round->phase = PHASE_DRAIN;
		round->timed_length = now - round->timed_start;
	}
}

void
bench_complete(struct bench_variant *variant, uint32_t slot, int status)
{
	struct bench_round *round = variant->round;
	uint64_t now = spdk_get_ticks();

	if (round == NULL) {
		return;
	}
	round->in_flight--;
	if (status != 0 || (status = variant->ops->check(variant, slot)) != 0) {
		fail_round(round, status);
		return;
	}
	round->checked++;
	if (round->phase == PHASE_TIMED) {
		spdk_histogram_data_tally(round->latencies, now - round->started[slot]);
		round->timed_requests++;
	}
	if (now >= round->phase_end) {
		advance_phase(round, now);
	}
	if (round->phase != PHASE_DRAIN) {
		start_request(variant, slot);
	}
}

static int
run_round(struct bench_variant *variant, struct bench_round *round, uint32_t in_flight)
{
	int rc = 0;

	variant->round = round;
	for (uint32_t slot = 0; slot < in_flight && round->status == 0; slot++) {
		start_request(variant, slot);
	}
	for (uint32_t polls = 1; round->in_flight > 0 && rc >= 0; polls++) {
		rc = variant->ops->poll(variant);
		if (polls % POLLS_PER_STALL_CHECK == 0 &&
		    spdk_get_ticks() > round->phase_end + ticks(STALL_SECONDS)) {
			rc = sode_fail(-ETIMEDOUT, "the target has not answered for %d seconds",
				       STALL_SECONDS);
		}
	}
	if (rc < 0) {
		fail_round(round, rc);
	}
	variant->round = NULL;
	return round->status != 0 ? sode_fail(round->status, "%s", round->error) : 0;
}

/* Runs one round and adds it to the entrant's result. `latencies` is working space. */
static int
take_turn(struct entrant *entrant, uint32_t in_flight, double seconds,
	  struct spdk_histogram_data *latencies)
{
	struct bench_variant *variant = entrant->variant;
	struct bench_result *result = entrant->result;
	struct bench_round round = {
		.timed_length = ticks(seconds * (1 - LEAD_IN)),
		.latencies = latencies,
	};
	struct bench_traffic before = {}, after = {};
	int rc;

	spdk_histogram_data_reset(latencies);
	variant->tuning = entrant->tuning;
	variant->ops->get_traffic(variant, &before);
	round.phase_end = spdk_get_ticks() + ticks(seconds * LEAD_IN);
	rc = run_round(variant, &round, in_flight);
	if (rc != 0) {
		return rc;
	}
	variant->ops->get_traffic(variant, &after);

	result->latency_us.values[result->latency_us.count++] = bench_histogram_us(latencies, 0.5);
	result->rate.values[result->rate.count++] =
		(double)round.timed_requests * spdk_get_ticks_hz() / round.timed_length;
	result->checked += round.checked;
	result->traffic.commands += after.commands - before.commands;
	result->traffic.bytes += after.bytes - before.bytes;
	result->traffic.device_hops += after.device_hops - before.device_hops;
	result->traffic.host_hops += after.host_hops - before.host_hops;
	if (entrant->latencies != NULL) {
		spdk_histogram_data_merge(entrant->latencies, latencies);
	}
	return 0;
}

/* Starts the results afresh. A different entrant goes first in each round. */
static int
interleave(struct entrant *entrants, uint32_t count, uint32_t in_flight, double seconds)
{
	double turn_seconds = spdk_min(ROUND_SECONDS, seconds / count / WANTED_ROUNDS);
	struct spdk_histogram_data *latencies = bench_histogram_create();
	uint64_t end = spdk_get_ticks() + ticks(seconds);
	int rc = 0;

	if (latencies == NULL) {
		return sode_fail_nomem();
	}
	for (uint32_t i = 0; i < count; i++) {
		*entrants[i].result = (struct bench_result){};
	}
	for (uint32_t round = 0; rc == 0 && round < BENCH_MAX_ROUNDS; round++) {
		if (round >= MIN_ROUNDS && spdk_get_ticks() >= end) {
			break;
		}
		for (uint32_t i = 0; rc == 0 && i < count; i++) {
			rc = take_turn(&entrants[(round + i) % count], in_flight, turn_seconds,
				       latencies);
		}
	}
	spdk_histogram_data_free(latencies);
	return rc;
}

/* Lower is better. */
static double
cost(const struct entrant *entrant, uint32_t in_flight)
{
	return in_flight == 1 ? bench_quantile(&entrant->result->latency_us, 0.5)
			      : -bench_quantile(&entrant->result->rate, 0.5);
}

static int
compare_entrants(const void *a, const void *b, void *in_flight)
{
	double x = cost(a, *(uint32_t *)in_flight), y = cost(b, *(uint32_t *)in_flight);

	return (x > y) - (x < y);
}

/* Sorts the entrants, best first. */
static int
rank(struct entrant *entrants, uint32_t count, uint32_t in_flight, double seconds)
{
	int rc = interleave(entrants, count, in_flight, seconds);

	if (rc == 0) {
		qsort_r(entrants, count, sizeof(*entrants), compare_entrants, &in_flight);
	}
	return rc;
}

int
bench_tune(struct bench_variant *variant, uint32_t count, const struct bench_load *load)
{
	struct bench_result *results = calloc(count, sizeof(*results));
	struct entrant entrants[BENCH_MAX_TUNINGS] = {};
	int rc;

	if (results == NULL) {
		return sode_fail_nomem();
	}
	for (uint32_t i = 0; i < count; i++) {
		entrants[i] = (struct entrant){variant, i, &results[i], NULL};
	}
	rc = rank(entrants, count, load->in_flight, load->seconds * 2 / 3);
	if (rc == 0) {
		rc = rank(entrants, spdk_min(count, FINALISTS), load->in_flight, load->seconds / 3);
	}
	variant->tuning = entrants[0].tuning;
	free(results);
	return rc;
}

int
bench_measure(struct bench_variant *const *variants, uint32_t count, const struct bench_load *load,
	      struct bench_result *results)
{
	struct spdk_histogram_data *latencies = bench_histogram_create();
	struct entrant *entrants = calloc(count, sizeof(*entrants));
	int rc = latencies != NULL && entrants != NULL ? 0 : sode_fail_nomem();

	/* A round that is thrown away, to touch each variant's memory and fill the target's caches.
	 */
	for (uint32_t i = 0; rc == 0 && i < count; i++) {
		entrants[i] = (struct entrant){variants[i], variants[i]->tuning, &results[i], NULL};
		results[i] = (struct bench_result){};
		rc = take_turn(&entrants[i], load->in_flight, load->seconds / count / 20,
			       latencies);
		if (rc == 0 && (entrants[i].latencies = bench_histogram_create()) == NULL) {
			rc = sode_fail_nomem();
		}
	}
	if (rc == 0) {
		rc = interleave(entrants, count, load->in_flight, load->seconds);
	}
	for (uint32_t i = 0; entrants != NULL && i < count; i++) {
		if (rc == 0) {
			results[i].p99_us = bench_histogram_us(entrants[i].latencies, 0.99);
			results[i].p999_us = bench_histogram_us(entrants[i].latencies, 0.999);
		}
		spdk_histogram_data_free(entrants[i].latencies);
	}
	free(entrants);
	spdk_histogram_data_free(latencies);
	return rc;
}

struct json_object *
bench_put_result(struct json_object *row, const char *key, const struct bench_result *result)
{
	struct json_object *object = bench_put_object(row, key);
	const struct bench_traffic *traffic = &result->traffic;
	uint64_t hops = traffic->device_hops + traffic->host_hops;

	bench_put_number(object, "median_us", bench_quantile(&result->latency_us, 0.5), 2);
	bench_put_number(object, "p99_us", result->p99_us, 1);
	bench_put_number(object, "p999_us", result->p999_us, 1);
	bench_put_number(object, "thousands_per_second", bench_quantile(&result->rate, 0.5) / 1e3,
			 1);
	bench_put_number(object, "commands", (double)traffic->commands / result->checked, 1);
	bench_put_number(object, "wire_bytes", (double)traffic->bytes / result->checked, 0);
	if (hops > 0) {
		bench_put_number(object, "device_hops_percent", 100.0 * traffic->device_hops / hops,
				 0);
	}
	bench_put_count(object, "rounds", result->rate.count);
	bench_put_count(object, "answers_checked", result->checked);
	return object;
}
