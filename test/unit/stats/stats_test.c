/* SPDX-License-Identifier: BSD-3-Clause */

#include "spdk/histogram_data.h"
#include "spdk/util.h"
#include "stats/ledger.h"

/* cmocka.h needs this first. */
#include <setjmp.h>

#include <cmocka.h>

#define PROGRAMS (SODE_SHEET_TALLIES + 9)
#define THREADS 3
#define ROUNDS 500

static struct sode_ledger g_ledger;

static int
set_up(void **state)
{
	g_ledger = (struct sode_ledger){};
	sode_ledger_init(&g_ledger);
	return 0;
}

static int
tear_down(void **state)
{
	sode_ledger_fini(&g_ledger);
	return 0;
}

static void
buckets_are_those_of_spdk(void **state)
{
	struct spdk_histogram_data *spdk = spdk_histogram_data_alloc_sized_ext(
		SODE_HISTOGRAM_GRANULARITY, 0, UINT64_C(1) << 36);
	uint64_t ours[SODE_HISTOGRAM_BUCKETS] = {};

	assert_non_null(spdk);
	assert_int_equal(SPDK_HISTOGRAM_NUM_BUCKETS(spdk), SODE_HISTOGRAM_BUCKETS);
	for (uint64_t ns = 0; ns < UINT64_MAX / 2; ns += 1 + ns / 50) {
		spdk_histogram_data_tally(spdk, ns);
		ours[sode_histogram_bucket(ns)]++;
	}
	assert_memory_equal(ours, spdk->bucket, sizeof(ours));
	assert_int_equal(sode_histogram_bucket(UINT64_MAX), SODE_HISTOGRAM_BUCKETS - 1);
	spdk_histogram_data_free(spdk);
}

static void
percentiles_are_within_an_eighth(void **state)
{
	uint64_t buckets[SODE_HISTOGRAM_BUCKETS] = {};

	assert_int_equal(sode_histogram_percentile(buckets, 50), 0);
	for (uint64_t i = 1; i <= 100; i++) {
		buckets[sode_histogram_bucket(i * i * i)]++;
	}
	for (uint64_t i = 1; i <= 100; i++) {
		uint64_t exact = i * i * i;

		assert_in_range(sode_histogram_percentile(buckets, (double)i - 0.01),
				exact - exact / 8, exact + exact / 8);
	}
}

static void *
count_in_turn(void *arg)
{
	struct sode_account **accounts = arg;
	struct sode_sheet *sheet = calloc(1, sizeof(*sheet));

	sode_sheet_attach(sheet, &g_ledger);
	for (int round = 0; round < ROUNDS; round++) {
		for (int i = 0; i < PROGRAMS; i++) {
			sode_tally_add(sode_sheet_tally(sheet, accounts[i]->key),
				       SODE_FIGURE_HOST_HOPS, i);
		}
	}
	sode_sheet_detach(sheet);
	free(sheet);
	return NULL;
}

static void
nothing_is_lost_when_programs_share_tallies(void **state)
{
	struct sode_account *accounts[PROGRAMS];
	pthread_t threads[THREADS];
	struct sode_statement own;

	for (int i = 0; i < PROGRAMS; i++) {
		accounts[i] = sode_ledger_open(&g_ledger, 1000 + i, NULL);
		assert_int_equal(accounts[i]->key.place, i % SODE_SHEET_TALLIES);
	}
	for (int i = 0; i < THREADS; i++) {
		assert_int_equal(pthread_create(&threads[i], NULL, count_in_turn, accounts), 0);
	}
	for (int i = 0; i < THREADS; i++) {
		while (pthread_tryjoin_np(threads[i], NULL) != 0) {
			sode_ledger_collect(&g_ledger, NULL);
			/* The lock is not fair, and would come straight back to this thread. */
			usleep(1);
		}
	}
	for (int i = 0; i < PROGRAMS; i++) {
		sode_ledger_read(&g_ledger, 1000 + i, &own);
		assert_int_equal(own.figures[SODE_FIGURE_HOST_HOPS], THREADS * ROUNDS * i);
		sode_account_close(accounts[i]);
	}
}

static void
count_account(const struct sode_books *books, void *count)
{
	++*(int *)count;
}

static void
only_open_and_recent_accounts_are_kept(void **state)
{
	struct sode_account *open = sode_ledger_open(&g_ledger, UINT64_MAX, "kept");
	struct sode_statement statement = {.figures[SODE_FIGURE_CHAINS] = 1};
	struct sode_books total;
	int count = 0;

	for (; statement.program < 1000; statement.program++) {
		assert_true(sode_ledger_tell(&g_ledger, &statement));
		sode_ledger_count(&g_ledger, 0, SODE_FIGURE_MAP_MISSES);
		sode_ledger_count(&g_ledger, statement.program, SODE_FIGURE_RETRIES);
		sode_ledger_trim(&g_ledger);
	}
	sode_ledger_for_each(&g_ledger, count_account, &count);
	assert_int_equal(count, SODE_IDLE_ACCOUNTS + 1);
	sode_ledger_read(&g_ledger, UINT64_MAX, &statement);
	assert_string_equal(statement.name, "kept");
	sode_ledger_read(&g_ledger, 0, &statement);
	assert_int_equal(statement.figures[SODE_FIGURE_MAP_MISSES], 1000);
	sode_ledger_read(&g_ledger, 1, &statement);
	assert_true(sode_statement_is_empty(&statement));
	sode_ledger_collect(&g_ledger, &total);
	assert_int_equal(total.told.figures[SODE_FIGURE_CHAINS], 1000);
	sode_account_close(open);
}

static void
counts_of_different_events_are_not_mixed(void **state)
{
	const struct sode_statement none = {.events.reason = "none here"};
	const struct sode_statement cycles = {
		.events.names = {"cycles"},
		.figures = {[SODE_FIGURE_COUNTED_HOPS] = 1, [SODE_FIGURE_EVENTS] = 300},
	};
	const struct sode_statement branches = {
		.events.names = {"branches"},
		.figures = {[SODE_FIGURE_COUNTED_HOPS] = 1, [SODE_FIGURE_EVENTS] = 20},
	};
	struct sode_statement sum = none;

	sode_statement_add(&sum, &cycles);
	sode_statement_add(&sum, &none);
	sode_statement_add(&sum, &cycles);
	assert_string_equal(sum.events.names[0], "cycles");
	assert_int_equal(sum.figures[SODE_FIGURE_EVENTS], 600);
	sode_statement_add(&sum, &branches);
	assert_memory_equal(&sum, &branches, sizeof(sum));
}

static void
a_hop_that_was_not_counted_whole_is_only_timed(void **state)
{
	struct sode_event_sample whole = {.counts = {5}}, part = {.counts = {1}, .spoiled = true};
	static struct sode_tally tally;

	sode_tally_hop(&tally, 10, &part);
	sode_tally_hop(&tally, 20, &whole);
	assert_int_equal(tally.figures[SODE_FIGURE_TIMED_NS], 30);
	assert_int_equal(tally.figures[SODE_FIGURE_COUNTED_HOPS], 1);
	assert_int_equal(tally.figures[SODE_FIGURE_EVENTS], 5);
	assert_false(part.spoiled);
}

static void
sampled_chains_stand_for_all(void **state)
{
	static struct sode_tally tally;
	const uint32_t later = 100 * SODE_CHAIN_PERIOD;
	uint32_t timed = 0, total = 0;

	for (uint32_t i = 0; i < SODE_EARLY_CHAINS + later; i++) {
		uint32_t weight = sode_tally_chain_weight(&tally);

		timed += weight > 0;
		total += weight;
	}
	assert_int_equal(timed, SODE_EARLY_CHAINS + 100);
	assert_int_equal(total, SODE_EARLY_CHAINS + later);
}

#define LEDGER_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(buckets_are_those_of_spdk),
		cmocka_unit_test(percentiles_are_within_an_eighth),
		LEDGER_TEST(nothing_is_lost_when_programs_share_tallies),
		LEDGER_TEST(only_open_and_recent_accounts_are_kept),
		cmocka_unit_test(counts_of_different_events_are_not_mixed),
		cmocka_unit_test(a_hop_that_was_not_counted_whole_is_only_timed),
		cmocka_unit_test(sampled_chains_stand_for_all),
	};

	/* Counters need SPDK's clock, so test/client/test_stats.c covers them. */
	setenv("SODE_EVENTS", "none", 1);
	return cmocka_run_group_tests_name("stats", tests, NULL, NULL) != 0;
}
