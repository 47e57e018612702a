/* SPDX-License-Identifier: BSD-3-Clause */

/* The placement of chunks, on two sides whose speeds are made up. */

#include "resubmit/balance.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/param.h>

#include <cmocka.h>

#define CHUNK 1000000U
#define DEPTH 16

/* Nanoseconds for a byte. */
struct world {
	double device, host, move, ratio;
	bool socket;
	enum sode_scan_policy policy;

	struct sode_balance balance;
	uint32_t placed[2];
};

struct flight {
	struct sode_charge charge;
	double end;
	bool done;
};

static void
land(struct world *world, const struct sode_chunk_view *view, struct flight *flight)
{
	uint64_t ns = (uint64_t)(world->device * CHUNK);
	uint32_t output_len = (uint32_t)(world->ratio * CHUNK);

	if (flight->charge.side == SODE_SIDE_DEVICE) {
		sode_balance_hear_device(
			&world->balance, view, CHUNK, output_len,
			&(struct sode_chunk_report){.compute_ns = ns,
						    .busy_ns = ns,
						    .task_ns = ns,
						    .processors = 1,
						    .flags = world->socket ? SODE_REPORT_ON_REACTOR
									   : 0});
	} else {
		sode_balance_hear_host(&world->balance, view, output_len,
				       (uint64_t)(world->host * CHUNK));
		world->balance.move = world->balance.stream = world->move;
	}
	sode_balance_discharge(&world->balance, &flight->charge);
	flight->done = true;
}

/* Each side serves its chunks in turn, and they are delivered in order. Returns the time a byte. */
static double
scan(struct world *world, uint32_t chunks)
{
	const struct sode_chunk_view view = {.key = 1,
					     .program = 1,
					     .policy = world->policy,
					     .length = CHUNK,
					     .period = 50,
					     .profile_length = 5};
	const double costs[2] = {world->device, world->host + world->move};
	struct flight flights[DEPTH + 1];
	uint32_t head = 0, tail = 0, issued = 0;
	double now = 0, free_at[2] = {};

	world->balance.socket = world->socket;
	world->placed[0] = world->placed[1] = 0;
	while (issued < chunks || head < tail) {
		struct flight *first = NULL;
		enum sode_choice choice;

		while (issued < chunks && tail - head < DEPTH &&
		       (choice = sode_balance_place(&world->balance, &view)) != SODE_CHOOSE_LATER) {
			for (enum sode_side side = 0; side < 2; side++) {
				if (choice == SODE_CHOOSE_BOTH ||
				    choice == (enum sode_choice)side) {
					struct flight *flight = &flights[tail++ % (DEPTH + 1)];

					free_at[side] = MAX(free_at[side], now) + costs[side];
					*flight = (struct flight){.end = free_at[side]};
					sode_balance_charge(&world->balance, &view, side,
							    &flight->charge);
					world->placed[side]++;
				}
			}
			issued++;
		}
		for (uint32_t i = head; i < tail; i++) {
			struct flight *flight = &flights[i % (DEPTH + 1)];

			first = !flight->done && (first == NULL || flight->end < first->end)
					? flight
					: first;
		}
		assert_non_null(first);
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): asserted. */
		now = first->end;
		land(world, &view, first);
		while (head < tail && flights[head % (DEPTH + 1)].done) {
			head++;
		}
	}
	for (size_t resource = 0; resource < SODE_RESOURCES; resource++) {
		assert_int_equal(world->balance.backlog[resource], 0);
	}
	return now / chunks;
}

static void
auto_splits_in_proportion_to_speed(void **state)
{
	static const double devices[] = {0.25, 1, 3};

	for (size_t i = 0; i < sizeof(devices) / sizeof(devices[0]); i++) {
		struct world world = {.device = devices[i], .host = 0.9, .move = 0.1};

		assert_true(scan(&world, 2000) < 1.05 / (1 / world.device + 1));
	}
}

static void
auto_all_but_shuns_a_side_that_would_stall_the_scan(void **state)
{
	struct world slow_device = {.device = 100, .host = 0.9, .move = 0.1};
	struct world slow_host = {.device = 1, .host = 100, .move = 0.1};

	scan(&slow_device, 5000);
	scan(&slow_host, 5000);
	assert_true(scan(&slow_device, 50000) < 1.02);
	assert_true(scan(&slow_host, 50000) < 1.02);
}

static void
auto_does_not_split_if_reads_cost_the_reactor_more_than_the_program(void **state)
{
	struct world world = {.device = 0.2, .host = 0.1, .move = 0.4, .socket = true};

	scan(&world, 2000);
	assert_in_range(world.placed[SODE_SIDE_HOST], 2, 20);
}

static void
auto_keeps_a_long_output_off_the_link(void **state)
{
	struct world world = {.device = 0.1, .host = 0.1, .move = 0.4, .ratio = 8};

	scan(&world, 2000);
	assert_in_range(world.placed[SODE_SIDE_DEVICE], 2, 20);
}

static void
auto_finds_that_a_side_has_become_quick(void **state)
{
	struct world world = {.device = 30, .host = 0.9, .move = 0.1};

	scan(&world, 5000);
	world.device = 0.1;
	scan(&world, 10000);
	assert_true(scan(&world, 1000) < 0.11);
}

static void
periodic_runs_the_first_of_each_period_on_both_sides(void **state)
{
	struct world world = {.device = 2, .host = 0.9, .move = 0.1, .policy = SODE_SCAN_PERIODIC};

	scan(&world, 100);
	assert_int_equal(world.placed[SODE_SIDE_DEVICE], 10);
	assert_int_equal(world.placed[SODE_SIDE_HOST], 100);
	world.device = 0.5;
	scan(&world, 100);
	assert_int_equal(world.placed[SODE_SIDE_DEVICE], 100);
	assert_int_equal(world.placed[SODE_SIDE_HOST], 10);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(auto_splits_in_proportion_to_speed),
		cmocka_unit_test(auto_all_but_shuns_a_side_that_would_stall_the_scan),
		cmocka_unit_test(
			auto_does_not_split_if_reads_cost_the_reactor_more_than_the_program),
		cmocka_unit_test(auto_keeps_a_long_output_off_the_link),
		cmocka_unit_test(auto_finds_that_a_side_has_become_quick),
		cmocka_unit_test(periodic_runs_the_first_of_each_period_on_both_sides),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
