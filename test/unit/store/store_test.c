/* SPDX-License-Identifier: BSD-3-Clause */

/* The plug-ins' pure logic, on a clock of the test's own. */

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#include <cmocka.h>

#include "store/governor.h"
#include "wiredtiger/changes.h"

#define TURNS 100000

struct sode_loader {
	bool loaded;
	int wants;
};

static uint64_t g_now_ns = 1;

int __wrap_clock_gettime(clockid_t clock, struct timespec *now);

int
__wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	*now = (struct timespec){g_now_ns / 1000000000, g_now_ns % 1000000000};
	return 0;
}

struct sode_program *
sode_loader_peek(struct sode_loader *loader)
{
	return loader->loaded ? (struct sode_program *)loader : NULL;
}

struct sode_program *
sode_loader_wait(struct sode_loader *loader)
{
	loader->loaded = true;
	return sode_loader_peek(loader);
}

void
sode_loader_want(struct sode_loader *loader)
{
	loader->wants++;
}

/* The lookups' time over that of the better way. Each varies by half, and one in 500 stalls. */
static double
regret(struct sode_governor *governor, uint64_t plain_ns, uint64_t chain_ns)
{
	struct sode_loader loader = {.loaded = true};
	unsigned int seed = 1;
	uint64_t total = 0;

	for (int i = 0; i < TURNS; i++) {
		struct sode_choice choice =
			sode_governor_choose(governor, SODE_PUSHDOWN_AUTO, &loader);
		uint64_t ns = choice.verdict == SODE_VERDICT_CHAIN ? chain_ns : plain_ns;

		total += ns;
		g_now_ns += ns / 2 + rand_r(&seed) % ns + (rand_r(&seed) % 500 == 0 ? 4000000 : 0);
		sode_governor_learn(governor, choice, &loader, 1, 2);
	}
	return (double)total / TURNS / (double)(plain_ns < chain_ns ? plain_ns : chain_ns);
}

static void
auto_stays_near_the_better_way(void **state)
{
	for (uint64_t chain_ns = 5000; chain_ns < 100000; chain_ns += chain_ns / 8) {
		assert_true(regret(&(struct sode_governor){}, 20000, chain_ns) < 1.025);
	}
}

static void
auto_follows_a_change(void **state)
{
	struct sode_governor governor = {};

	regret(&governor, 40000, 20000);
	assert_true(regret(&governor, 10000, 20000) < 1.05);
	assert_true(regret(&governor, 40000, 20000) < 1.05);
}

static void
only_lookups_with_several_reads_ask_for_the_program(void **state)
{
	struct sode_governor governor = {};
	struct sode_loader loader = {};
	struct sode_choice choice = sode_governor_choose(&governor, SODE_PUSHDOWN_AUTO, &loader);

	assert_int_equal(choice.verdict, SODE_VERDICT_NO_PROGRAM);
	sode_governor_learn(&governor, choice, &loader, 1, 1);
	assert_int_equal(loader.wants, 0);
	sode_governor_learn(&governor, choice, &loader, 1, 2);
	assert_int_equal(loader.wants, 1);
	assert_int_equal(sode_governor_choose(&governor, SODE_PUSHDOWN_ON, &loader).verdict,
			 SODE_VERDICT_CHAIN);
}

static void
a_change_is_seen_by_every_block_that_it_overlaps(void **state)
{
	static struct sode_wt_changes changes;
	unsigned int seed = 1;

	for (int i = 0; i < TURNS; i++) {
		uint64_t offset = rand_r(&seed) * 512UL, len = (1 + rand_r(&seed) % 64) * 512UL;
		uint64_t before = changes.clock;

		sode_wt_changes_note(&changes, offset, len);
		assert_true(sode_wt_changed_since(&changes, before, offset + len - 1, 512));
		assert_true(sode_wt_changed_since(&changes, before, offset / 2, offset / 2 + 1));
		assert_false(sode_wt_changed_since(&changes, before, offset + len + 4096, 512));
		assert_false(sode_wt_changed_since(&changes, changes.clock, offset, len));
	}
	sode_wt_changes_note(&changes, 512, INT64_MAX);
	assert_true(sode_wt_changed_since(&changes, changes.clock - 1, 1UL << 40, 512));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(auto_stays_near_the_better_way),
		cmocka_unit_test(auto_follows_a_change),
		cmocka_unit_test(only_lookups_with_several_reads_ask_for_the_program),
		cmocka_unit_test(a_change_is_seen_by_every_block_that_it_overlaps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
