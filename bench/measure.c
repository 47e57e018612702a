/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/measure.h"

#include "bench/report.h"
#include "bench/round.h"
#include "spdk/env.h"
#include "spdk/histogram_data.h"
#include "spdk/util.h"
#include "util/error.h"

#define MIN_ROUNDS 3
/* Short enough that a round's variants meet the same machine, long enough for a steady state. */
#define ROUND_SECONDS 0.02
/* Rounds are shortened until this many fit in the time allowed. */
#define WANTED_ROUNDS 9
/* How many tunings go through to the second, longer trial. */
#define FINALISTS 3

/* A variant under one tuning. */
struct entrant {
	struct bench_variant *variant;
	uint32_t tuning;
	struct bench_result *result;
	/* The latencies of all its rounds, or NULL when the tail is not wanted. */
	struct spdk_histogram_data *latencies;
};

static bool g_hurried;

void
bench_hurry(void)
{
	g_hurried = true;
}

static double
seconds_of(const struct bench_load *load)
{
	return g_hurried ? load->seconds / 10 : load->seconds;
}

void
bench_queue_traffic(struct sode_queue *queue, struct bench_traffic *traffic)
{
	struct sode_queue_stats stats = {.size = sizeof(stats)};

	sode_queue_get_stats(queue, &stats);
	*traffic = (struct bench_traffic){
		.commands = stats.commands,
		.bytes = stats.bytes_sent + stats.bytes_received,
		.device_hops = stats.device_hops,
		.host_hops = stats.host_hops,
	};
}

/* The variant's running totals, and the target's if it is emulating. */
static int
read_meters(struct bench_variant *variant, const struct bench_load *load,
	    struct bench_traffic *traffic, struct sode_emulation *emulation)
{
	*traffic = (struct bench_traffic){};
	*emulation = (struct sode_emulation){.size = sizeof(*emulation)};
	variant->ops->get_traffic(variant, traffic);
	return load->emulator != NULL ? sode_conn_get_emulation(load->emulator, emulation) : 0;
}

static void
append(struct bench_series *series, double value)
{
	series->values[series->count++] = value;
}

/* Runs one round and adds it to the entrant's result. `latencies` is working space. */
static int
take_turn(struct entrant *entrant, const struct bench_load *load, double seconds,
	  struct spdk_histogram_data *latencies)
{
	struct bench_variant *variant = entrant->variant;
	struct bench_result *result = entrant->result;
	struct bench_tally tally = {.latencies = latencies};
	struct sode_emulation model_before, model_after;
	struct bench_traffic before, after;
	int rc;

	variant->tuning = entrant->tuning;
	if ((variant->ops->prepare != NULL && (rc = variant->ops->prepare(variant)) != 0) ||
	    (rc = read_meters(variant, load, &before, &model_before)) != 0 ||
	    (rc = bench_round_run(variant, load, seconds, result->rate.count, &tally)) != 0 ||
	    (rc = read_meters(variant, load, &after, &model_after)) != 0) {
		return rc;
	}
	append(&result->latency_us, bench_histogram_us(latencies, 0.5));
	append(&result->tail_us, bench_histogram_us(latencies, 0.99));
	append(&result->rate, tally.rate);
	result->checked += tally.checked;
	result->traffic.commands += after.commands - before.commands;
	result->traffic.bytes += after.bytes - before.bytes;
	result->traffic.device_hops += after.device_hops - before.device_hops;
	result->traffic.host_hops += after.host_hops - before.host_hops;
	result->emulated_ns += model_after.time_ns - model_before.time_ns;
	result->lag_ns += model_after.lag_ns - model_before.lag_ns;
	if (entrant->latencies != NULL) {
		spdk_histogram_data_merge(entrant->latencies, latencies);
	}
	return 0;
}

static bool
goes_on(const struct bench_load *load, const struct bench_result *results, uint64_t end)
{
	double overtime = ((double)spdk_get_ticks() - (double)end) / spdk_get_ticks_hz();

	return overtime < 0 ||
	       (!g_hurried && overtime < load->extra_seconds && load->undecided(results));
}

/* Returns a bit for each entrant that leaves now. */
static uint64_t
retire(const struct bench_load *load, const struct bench_result *results, uint32_t count,
       uint64_t end)
{
	uint64_t retired = 0;

	for (uint32_t i = 0; load->retires != NULL && spdk_get_ticks() > end && i < count; i++) {
		retired |= (uint64_t)load->retires(results, i) << i;
	}
	return retired;
}

/* Starts the results afresh. A different entrant goes first in each round. */
static int
interleave(struct entrant *entrants, uint32_t count, const struct bench_load *load, double seconds)
{
	double usual_seconds = spdk_min(ROUND_SECONDS, seconds / count / WANTED_ROUNDS);
	double turn_seconds = load->round_seconds > 0
				      ? load->round_seconds
				      : spdk_max(usual_seconds, load->least_round_seconds);
	struct spdk_histogram_data *latencies = bench_histogram_create();
	uint64_t end = spdk_get_ticks() + (uint64_t)(seconds * spdk_get_ticks_hz());
	uint64_t retired = 0;
	int rc = 0;

	if (latencies == NULL) {
		return sode_fail_nomem();
	}
	for (uint32_t i = 0; i < count; i++) {
		*entrants[i].result = (struct bench_result){};
	}
	for (uint32_t round = 0; rc == 0 && round < BENCH_MAX_ROUNDS; round++) {
		if (round >= MIN_ROUNDS && !goes_on(load, entrants[0].result, end)) {
			break;
		}
		if (round >= MIN_ROUNDS) {
			retired |= retire(load, entrants[0].result, count, end);
		}
		for (uint32_t i = 0; rc == 0 && i < count; i++) {
			uint32_t next = (round + i) % count;

			if (retired == 0 || !(retired >> next & 1)) {
				rc = take_turn(&entrants[next], load, turn_seconds, latencies);
			}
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
rank(struct entrant *entrants, uint32_t count, const struct bench_load *load, double seconds)
{
	uint32_t in_flight = load->in_flight;
	int rc = interleave(entrants, count, load, seconds);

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
	rc = rank(entrants, count, load, seconds_of(load) * 2 / 3);
	if (rc == 0) {
		rc = rank(entrants, spdk_min(count, FINALISTS), load, seconds_of(load) / 3);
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
		rc = take_turn(&entrants[i], load, seconds_of(load) / count / 20, latencies);
		if (rc == 0 && (entrants[i].latencies = bench_histogram_create()) == NULL) {
			rc = sode_fail_nomem();
		}
	}
	if (rc == 0) {
		rc = interleave(entrants, count, load, seconds_of(load));
	}
	for (uint32_t i = 0; entrants != NULL && i < count; i++) {
		if (rc == 0) {
			results[i].mean_us = bench_histogram_mean_us(entrants[i].latencies);
			results[i].p99_us = bench_histogram_us(entrants[i].latencies, 0.99);
			results[i].p999_us = bench_histogram_us(entrants[i].latencies, 0.999);
		}
		spdk_histogram_data_free(entrants[i].latencies);
	}
	free(entrants);
	spdk_histogram_data_free(latencies);
	return rc;
}

double
bench_lag_percent(const struct bench_result *result)
{
	return result->emulated_ns > 0 ? 100.0 * result->lag_ns / result->emulated_ns : 0;
}

struct json_object *
bench_put_result(struct json_object *row, const char *key, const struct bench_result *result)
{
	struct json_object *object = bench_put_object(row, key);
	const struct bench_traffic *traffic = &result->traffic;
	uint64_t hops = traffic->device_hops + traffic->host_hops;

	bench_put_number(object, "median_us", bench_quantile(&result->latency_us, 0.5), 2);
	bench_put_number(object, "mean_us", result->mean_us, 2);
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
	if (result->emulated_ns > 0) {
		bench_put_number(object, "lag_percent", bench_lag_percent(result), 1);
	}
	bench_put_count(object, "rounds", result->rate.count);
	bench_put_count(object, "answers_checked", result->checked);
	return object;
}

struct json_object *
bench_put_simulated(struct json_object *row, const char *key, const struct bench_result *result)
{
	struct json_object *object = bench_put_result(row, key, result);

	json_object_object_del(object, "wire_bytes");
	json_object_object_del(object, "rounds");
	json_object_object_del(object, "answers_checked");
	return object;
}
