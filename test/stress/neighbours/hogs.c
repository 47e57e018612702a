/* SPDX-License-Identifier: BSD-3-Clause */

/* A client beside a sode_hog. Starvation shows as failures and round trips, so nothing is timed. */

#include "bench/neighbours/neighbour.h"
#include "street.h"

#define REACTOR_FUEL (1U << 17)
#define SLOTS_FOR_ONE 114
#define LONG_ROUNDS 100

static struct neighbour g_hog;

static int
setup(void **state)
{
	street_start_on_ram(", \"max_programs\": 16, \"max_maps\": 64");
	return 0;
}

static int
stop_hog(void **state)
{
	neighbour_stop(&g_hog);
	return 0;
}

static void
start_hog(const char *abuse)
{
	assert_ok(neighbour_start(&g_hog, beside_executable("../../../bench/sode_hog"),
				  rig_target(1), abuse));
}

/* Served in turn with each of a hog's chains, its hops would need many stays of 500 ms. */
static void
run_long_chain(void)
{
	struct script script = {.steps = {{SCRIPT_READ_FOR_EVER, .size = 512}}};
	struct sode_request request = script_request(&script, g_world.files, "device");

	request.max_hops = 2000;
	assert_fails(sode_run(&request), -ELOOP, "hop limit");
	assert_in_range(request.round_trips, 1, 6);
}

static void
run_long_hop(void)
{
	struct script script = {.steps = {{SCRIPT_LOOP, .value = REACTOR_FUEL / 2}}};
	struct sode_request request = script_request(&script, g_world.files, "device");

	assert_ok(sode_run(&request));
	assert_int_equal(script.accumulator, REACTOR_FUEL / 2);
	assert_in_range(request.round_trips, 1, 2);
}

/* It never finds its program or its map evicted. */
static void
run_walks(uint32_t count)
{
	uint64_t misses = rig_stat("program_misses") + rig_stat("map_misses");

	for (uint32_t i = 0; i < count; i++) {
		struct sode_request request =
			check_walk(&g_world, walk_simple_shape(g_seed + i), "device");

		assert_in_range(request.round_trips, 1, 3);
	}
	assert_int_equal(rig_stat("program_misses") + rig_stat("map_misses"), misses);
}

static void
run_burst(void)
{
	struct sode_queue *queue = queue_create(32);

	check_walks(&g_world, queue, g_seed, 32, "device");
	sode_queue_destroy(queue);
}

static void
a_hog_starves_no_one(void **state)
{
	const char *abuse = *state;
	bool fills_cache = strcmp(abuse, "programs") == 0 || strcmp(abuse, "maps") == 0;
	time_t start = time(NULL);

	/* It brings back whatever has aged out of the caches. */
	check_walk(&g_world, walk_simple_shape(0), "device");
	start_hog(abuse);
	while (fills_cache ? neighbour_answers(&g_hog) < 256 : rig_stat("busy_slots") < 40) {
		run_walks(1);
		usleep(5000);
		assert_patience(start);
	}
	/* What the last hog left unfinished may not have expired yet. */
	street_await_most("busy_slots", SLOTS_FOR_ONE + 1);
	run_walks(g_rounds);
	street_tally("chains checked beside a bad neighbour", g_rounds);
	run_burst();
	sode_program_free(g_script);
	g_script = street_load("script");
	run_long_chain();
	run_long_hop();
	assert_in_range(rig_stat("most_reactor_fuel"), 1, REACTOR_FUEL);
	assert_true(neighbour_answers(&g_hog) >= 0);
	street_tally("requests of bad neighbours answered", neighbour_answers(&g_hog));
}

/* The hog's proofs would take minutes, and they end with it. */
static void
a_program_is_proved_ahead_of_a_hog_s(void **state)
{
	start_hog("proofs");
	street_await_least("busy_slots", 40);
	sode_program_free(street_load("jobs"));
	assert_true(rig_stat("busy_slots") >= 40);
	assert_in_range(rig_stat("cached_programs"), 3, 12);
	neighbour_stop(&g_hog);
	street_await_most("busy_slots", 0);
}

/* They would otherwise hold up the subsystem's pause, and so everyone, until they expired. */
static void
commands_without_their_messages_end_with_their_client(void **state)
{
	uint64_t expired;

	start_hog("runs");
	street_await_least("busy_slots", 40);
	expired = rig_stat("expired_messages");
	neighbour_stop(&g_hog);
	street_await_most("busy_slots", 0);
	assert_int_equal(rig_stat("expired_messages"), expired);
}

/* A part that stayed when its fellow was turned away would hold a slot until it expired. */
static void
a_request_is_turned_away_whole(void **state)
{
	enum {
		QUEUES = 78,
		DEPTH = 8,
		COUNT = QUEUES * DEPTH
	};
	static struct sode_request requests[COUNT];
	static struct outcome outcomes[COUNT];
	static uint8_t result[16 << 10];
	struct script script = {.steps = {{SCRIPT_READ_FOR_EVER, .size = 512}}};
	struct sode_queue *queues[QUEUES];
	uint64_t turned_away = rig_stat("turned_away"), expired = rig_stat("expired_messages");
	time_t start = time(NULL);

	run_long_chain();
	assert_ok(rig_set_profile("{\"processors\": {\"count\": 1}, "
				  "\"media\": {\"read\": {\"delay_ns\": 50000000}}}"));
	for (size_t i = 0; i < QUEUES; i++) {
		queues[i] = queue_create(DEPTH);
	}
	for (size_t i = 0; i < COUNT; i++) {
		requests[i] = script_request(&script, g_world.files, "device");
		requests[i].result = result;
		requests[i].result_len = sizeof(result);
		requests[i].max_hops = 2;
		requests[i].timeout_ms = SODE_MAX_TIMEOUT_MS;
		outcomes[i] = (struct outcome){};
		assert_ok(sode_submit(queues[i % QUEUES], &requests[i], record_outcome,
				      &outcomes[i]));
	}
	for (size_t done = 0, i = 0; done < COUNT; i++) {
		done += (size_t)sode_poll(queues[i % QUEUES]);
		assert_patience(start);
	}
	for (size_t i = 0; i < COUNT; i++) {
		assert_int_equal(outcomes[i].status, -ELOOP);
	}
	for (size_t i = 0; i < QUEUES; i++) {
		sode_queue_destroy(queues[i]);
	}
	assert_ok(rig_set_profile(NULL));
	street_await_most("busy_slots", 0);
	street_tally("commands turned away", rig_stat("turned_away") - turned_away);
	assert_int_equal(rig_stat("expired_messages"), expired);
}

static void
the_target_stops_while_a_hog_s_work_is_queued(void **state)
{
	time_t start;

	start_hog(g_rig.tcp ? "proofs" : "long-loops");
	street_await_least("busy_slots", 40);
	street_disconnect();
	start = time(NULL);
	assert_ok(sode_child_stop(g_rig.child));
	g_rig.child = NULL;
	assert_patience(start);
}

/* A short round tries each abuse over one transport. */
static int
run_group(void)
{
	static const char *const abuses[] = {NEIGHBOUR_ABUSES};
	struct CMUnitTest tests[SPDK_COUNTOF(abuses) + 4] = {
		cmocka_unit_test_teardown(commands_without_their_messages_end_with_their_client,
					  stop_hog),
		cmocka_unit_test_teardown(a_program_is_proved_ahead_of_a_hog_s, stop_hog),
	};
	size_t count = 2;

	if (g_rounds >= LONG_ROUNDS || !g_rig.tcp) {
		tests[count++] =
			(struct CMUnitTest)cmocka_unit_test(a_request_is_turned_away_whole);
	}
	for (size_t i = 0; i < SPDK_COUNTOF(abuses); i++) {
		if (g_rounds >= LONG_ROUNDS || (i + g_seed) % 2 == g_rig.tcp) {
			tests[count++] = (struct CMUnitTest){abuses[i], a_hog_starves_no_one, NULL,
							     stop_hog, (void *)abuses[i]};
		}
	}
	tests[count++] = (struct CMUnitTest)cmocka_unit_test_teardown(
		the_target_stops_while_a_hog_s_work_is_queued, stop_hog);
	return _cmocka_run_group_tests(g_rig.tcp ? "hogs, over TCP" : "hogs, over vfio-user", tests,
				       count, setup, street_teardown);
}

int
main(int argc, char **argv)
{
	int failed;

	street_read_args(argc, argv);
	failed = run_group();
	g_rig.tcp = true;
	return failed + run_group() != 0;
}
