/* SPDX-License-Identifier: BSD-3-Clause */

/* `auto` on a host's estimates, with times that the test makes up. */

#include "resubmit/estimate.h"
#include "resubmit/placement.h"
#include "spdk/stdinc.h"

/* cmocka.h needs this first. */
#include <setjmp.h>

#include <cmocka.h>

#define HOPS 6
#define CROWD 64

static struct sode_estimates g_estimates;
static struct sode_program_estimate *g_program;

static void
hear(uint32_t task_ns, uint32_t foreign_load_ns)
{
	struct sode_device_report report = {
		.task_ns = task_ns,
		.processor_share_ns = task_ns,
		.read_ns = 3000,
		.processor_load_ns = g_estimates.own.processors + foreign_load_ns,
	};

	sode_estimates_hear(&g_estimates, g_program, &report, 0);
}

/* One processor, behind a link of 2 µs. */
static void
start(uint32_t host_task_ns, uint32_t device_task_ns)
{
	g_estimates = (struct sode_estimates){.least_round_trip_ns = 2000, .command_ns = 200};
	g_program = sode_estimates_find(&g_estimates, 1);
	g_program->hops = sode_hops_learn(0, HOPS);
	for (int i = 0; i < 8; i++) {
		sode_estimates_sample(g_program, host_task_ns, 1000);
	}
	hear(device_task_ns, 0);
}

static enum sode_side
decide(const struct sode_hop_view *view)
{
	return sode_policy_place(sode_policy_at(SODE_POLICY_AUTO), view);
}

/* Starts a chain, which stays in flight until its charge is discharged. */
static enum sode_side
place(struct sode_load *charge)
{
	struct sode_hop_view view;
	enum sode_side side;

	sode_estimates_view(&g_estimates, g_program, 0, 512, &view);
	side = decide(&view);
	sode_estimates_charge(&g_estimates, &view, side, charge);
	return side;
}

static enum sode_side
place_alone(void)
{
	struct sode_load charge;
	enum sode_side side = place(&charge);

	sode_estimates_discharge(&g_estimates, &charge);
	return side;
}

static void
an_idle_system_takes_the_shorter_path(void **state)
{
	start(100, 800);
	assert_int_equal(place_alone(), SODE_SIDE_DEVICE);
	start(2000, 16000);
	assert_int_equal(place_alone(), SODE_SIDE_HOST);
}

static void
a_crowd_is_split_by_speed_and_stays_split(void **state)
{
	struct sode_load charges[CROWD];
	enum sode_side sides[CROWD];
	uint32_t on_device = 0, moves = 0;

	start(2000, 6600);
	for (int i = 0; i < CROWD; i++) {
		sides[i] = place(&charges[i]);
		on_device += sides[i] == SODE_SIDE_DEVICE;
	}
	assert_in_range(on_device, CROWD / 4 - 1, CROWD / 4 + 1);
	for (int i = 0; i < CROWD; i++) {
		sode_estimates_discharge(&g_estimates, &charges[i]);
		hear(6600, 0);
		sode_estimates_wants_sample(g_program, &(uint32_t){1});
		moves += place(&charges[i]) != sides[i];
	}
	assert_in_range(moves, 0, 1);
}

static void
it_follows_another_clients_load(void **state)
{
	start(1000, 1000);
	hear(1000, 100000);
	assert_int_equal(place_alone(), SODE_SIDE_HOST);
	for (int i = 0; i < 16; i++) {
		hear(1000, 0);
	}
	assert_int_equal(place_alone(), SODE_SIDE_DEVICE);
}

static uint32_t
chains_until_the_device_is_tried(void)
{
	uint32_t chains = 1;

	while (place_alone() == SODE_SIDE_HOST && chains < 10000) {
		sode_estimates_wants_sample(g_program, &(uint32_t){1});
		chains++;
	}
	return chains;
}

static void
a_silent_side_is_tried_again_and_sooner_if_it_is_close(void **state)
{
	start(2000, 100000);
	assert_int_equal(chains_until_the_device_is_tried(), 512);
	hear(1000, 0);
	assert_int_equal(place_alone(), SODE_SIDE_DEVICE);
	start(2000, 4100);
	assert_int_equal(chains_until_the_device_is_tried(), 32);
}

static void
a_chain_under_way_moves_only_for_a_clear_gain(void **state)
{
	struct sode_hop_view view = {
		.side = SODE_SIDE_HOST, .hop = 2, .hops_left = 4, .host_task_ns = 10000};

	view.task_ns = 9000;
	assert_int_equal(decide(&view), SODE_SIDE_HOST);
	view.task_ns = 7000;
	assert_int_equal(decide(&view), SODE_SIDE_DEVICE);
	view.side = SODE_SIDE_DEVICE;
	view.task_ns = 11000;
	assert_int_equal(decide(&view), SODE_SIDE_DEVICE);
	view.task_ns = 13000;
	assert_int_equal(decide(&view), SODE_SIDE_HOST);
}

static void
the_hosts_report_is_right_to_a_sixteenth(void **state)
{
	for (uint64_t ns = 2; ns < 2000000000; ns += ns / 7 + 1) {
		struct sode_hop_view sent = {.host_load_ns = ns}, got;

		sode_view_set_host(&got, sode_host_report(&sent));
		assert_in_range(got.host_load_ns, ns - ns / 16, ns + ns / 16);
	}
}

static void
a_preempted_task_counts_for_what_its_fuel_allows(void **state)
{
	start(1000, 1000);
	assert_in_range(sode_meter_task(&g_program->meter, 5000000, 1000), 3900, 4100);
	assert_int_equal(sode_meter_task(&g_program->meter, 5000000, 5000000), 5000000);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_idle_system_takes_the_shorter_path),
		cmocka_unit_test(a_crowd_is_split_by_speed_and_stays_split),
		cmocka_unit_test(it_follows_another_clients_load),
		cmocka_unit_test(a_silent_side_is_tried_again_and_sooner_if_it_is_close),
		cmocka_unit_test(a_chain_under_way_moves_only_for_a_clear_gain),
		cmocka_unit_test(the_hosts_report_is_right_to_a_sixteenth),
		cmocka_unit_test(a_preempted_task_counts_for_what_its_fuel_allows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
