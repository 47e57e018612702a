/* SPDX-License-Identifier: BSD-3-Clause */

/* The store benchmark notices wrong answers, and its estimate of a gain is sound. */

#include "bench/stats.h"
#include "bench/stores/db.h"
#include "spdk/env.h"

/* cmocka.h needs this first. */
#include <setjmp.h>

#include <cmocka.h>

#define LOADED 300
#define CAPACITY 400
#define ROUNDS 200

enum fault {
	FAULT_NONE,
	FAULT_FLIPS_A_BIT,
	FAULT_LOSES_UPDATES,
	FAULT_LOSES_INSERTS,
	FAULT_SKIPS_IN_SCANS,
	FAULT_ENDS_SCANS_EARLY,
	FAULTS,
};

/* A store that is a sorted array. */
static struct bench_record g_rows[CAPACITY];
static uint32_t g_count;
static enum fault g_fault;

/* Nothing here is timed, so SPDK need not start. */
uint64_t
spdk_get_ticks(void)
{
	return 0;
}

uint64_t
spdk_get_ticks_hz(void)
{
	return 1;
}

static uint32_t
find(const struct bench_record *record)
{
	uint32_t i = 0;

	while (i < g_count && memcmp(g_rows[i].key, record->key, sizeof(record->key)) < 0) {
		i++;
	}
	return i;
}

static int
array_open(const struct bench_layout *layout, const char *target, struct bench_store **store)
{
	return 0;
}

static int
array_open_session(struct bench_store *store, struct bench_session **session)
{
	return 0;
}

static int
array_read(struct bench_session *session, struct bench_record *record)
{
	*record = g_rows[find(record)];
	record->value[sizeof(record->value) - 1] ^= g_fault == FAULT_FLIPS_A_BIT;
	return 0;
}

static int
array_update(struct bench_session *session, const struct bench_record *record)
{
	if (g_fault != FAULT_LOSES_UPDATES) {
		g_rows[find(record)] = *record;
	}
	return 0;
}

static int
array_insert(struct bench_session *session, const struct bench_record *record)
{
	uint32_t i = find(record);

	if (g_fault != FAULT_LOSES_INSERTS) {
		memmove(&g_rows[i + 1], &g_rows[i], (g_count++ - i) * sizeof(*record));
		g_rows[i] = *record;
	}
	return 0;
}

static int
array_scan(struct bench_session *session, struct bench_record *records, uint32_t count)
{
	uint32_t found = 0;

	for (uint32_t i = find(records); i < g_count && found < count; i++) {
		if (g_fault != FAULT_SKIPS_IN_SCANS || i != LOADED / 2) {
			records[found++] = g_rows[i];
		}
	}
	return found - (g_fault == FAULT_ENDS_SCANS_EARLY);
}

static int
run_on_array(char workload, enum fault fault)
{
	static const struct bench_store_ops ops = {
		.name = "the array",
		.open = array_open,
		.open_session = array_open_session,
		.read = array_read,
		.update = array_update,
		.insert = array_insert,
		.scan = array_scan,
	};
	struct bench_records records;
	struct bench_record record;
	struct bench_db_time time;
	struct bench_ycsb ycsb;
	struct bench_db db;
	int rc = 0;

	g_fault = FAULT_NONE;
	for (g_count = 0; g_count < LOADED;) {
		bench_record_make(g_count, 0, &record);
		array_insert(NULL, &record);
	}
	g_fault = fault;
	assert_int_equal(bench_records_init(&records, LOADED, CAPACITY), 0);
	assert_int_equal(bench_db_open(&db, &(struct bench_layout){.ops = &ops}, &records, ""), 0);
	bench_ycsb_init(&ycsb, workload, BENCH_YCSB_SKEW, LOADED, 1);
	for (uint32_t i = 0; rc == 0 && i < 1000; i++) {
		struct bench_ycsb_op op = bench_ycsb_next(&ycsb, db.count);

		rc = bench_db_run(&db, 0, &op, &time);
	}
	rc = bench_db_close(&db, rc);
	bench_records_free(&records);
	return rc;
}

static void
each_fault_fails_just_the_workloads_that_can_see_it(void **state)
{
	static const char *const seen_by[FAULTS] = {"", "ABCDF", "ABF", "DE", "E", "E"};

	for (int fault = 0; fault < FAULTS; fault++) {
		for (int workload = 'A'; workload <= 'F'; workload++) {
			assert_int_equal(run_on_array(workload, fault),
					 strchr(seen_by[fault], workload) != NULL ? -EBADMSG : 0);
		}
	}
}

/* From -0.5 to 0.5. */
static double
noise(uint64_t *seed)
{
	return (double)bench_random(seed) / 0x1p64 - 0.5;
}

/* The true value is 0.1. One round in 20 stalls, either way. */
static double
estimate(uint64_t *seed, double mean_luck, double *error)
{
	double values[ROUNDS], luck[ROUNDS];

	for (uint32_t i = 0; i < ROUNDS; i++) {
		luck[i] = noise(seed);
		values[i] = 0.1 + luck[i] + noise(seed) / 5 + (i % 20 == 0 ? 4 * noise(seed) : 0);
		luck[i] += mean_luck;
	}
	bench_remove_luck(values, luck, ROUNDS);
	return bench_trimmed_mean(values, ROUNDS, 0.2, error);
}

static void
intervals_cover_the_truth_with_luck_removed_or_refused(void **state)
{
	uint64_t seed = 1;
	double errors[2];

	for (int biased = 0; biased < 2; biased++) {
		uint32_t covered = 0;
		double sum = 0;

		for (uint32_t i = 0; i < 1000; i++) {
			double value = estimate(&seed, biased, &errors[biased]);

			covered += fabs(value - 0.1) < 1.96 * errors[biased];
			sum += value;
		}
		assert_in_range(covered, 925, 975);
		assert_true(fabs(sum / 1000 - 0.1) < 0.003);
	}
	assert_true(errors[0] < errors[1] / 2);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_fault_fails_just_the_workloads_that_can_see_it),
		cmocka_unit_test(intervals_cover_the_truth_with_luck_removed_or_refused),
	};

	return cmocka_run_group_tests_name("stores", tests, NULL, NULL) != 0;
}
