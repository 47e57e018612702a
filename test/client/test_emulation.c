/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A target under a profile. These check the modelled time that it accounts, which does not depend
 * on the machine's speed, and that nothing completes before its time.
 */

#include "support/chains.h"

#define MS UINT64_C(1000000)
#define ONE_PROCESSOR "\"processors\": {\"count\": 1}"

static uint64_t
now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static struct sode_emulation
emulation(void)
{
	struct sode_emulation emulation = {.size = sizeof(emulation)};

	assert_ok(sode_conn_get_emulation(g_rig.conn, &emulation));
	return emulation;
}

struct stopwatch {
	uint64_t start_ns;
	struct sode_emulation start;
};

static struct stopwatch
stopwatch_start(const char *profile)
{
	/* Uploads the program and the map, which would otherwise count too. */
	assert_ok(rig_set_profile(NULL));
	check_walk(&g_world, walk_simple_shape(0), "device");
	assert_ok(rig_set_profile(profile));
	return (struct stopwatch){.start = emulation(), .start_ns = now_ns()};
}

/* The modelled time of the commands since the start. A command that lagged may count as less. */
static void
assert_modelled(const struct stopwatch *watch, uint64_t least_ns, uint64_t most_ns)
{
	uint64_t wall_ns = now_ns() - watch->start_ns;
	struct sode_emulation end = emulation();

	assert_in_range(end.time_ns - end.lag_ns - (watch->start.time_ns - watch->start.lag_ns),
			least_ns, most_ns);
	/* SPDK knows its clock's rate to about a percent. */
	assert_true(wall_ns >= least_ns / 100 * 97);
}

static struct sode_file *
open_raw(void)
{
	struct sode_file *raw = NULL;

	assert_ok(sode_open_raw(g_rig.conn, 0, 1U << 20, &raw));
	return raw;
}

static void
a_read_takes_the_link_twice_and_each_chunk(void **state)
{
	struct sode_file *raw = open_raw();
	uint8_t data[3 * 4096];
	struct stopwatch watch = stopwatch_start(
		"{" ONE_PROCESSOR ", \"link\": {\"latency_ns\": 1000000, \"mb_per_s\": 4},"
		"\"media\": {\"read\": {\"delay_ns\": 5000000, \"chunk_ns\": 100000}}}");
	uint64_t expected = 2 * MS + 5 * MS + 3 * MS / 10 + sizeof(data) * 250;

	assert_int_equal(sode_pread(raw, data, sizeof(data), 0), sizeof(data));
	assert_modelled(&watch, expected, expected);
	sode_close(raw);
}

static void
a_write_takes_the_write_times(void **state)
{
	struct stopwatch watch = stopwatch_start(
		"{" ONE_PROCESSOR ", \"media\": {\"write\": {\"delay_ns\": 7000000}}}");

	rig_write(g_world.files[0], g_world.bytes[0], 4096, 0);
	assert_modelled(&watch, 7 * MS, 7 * MS);
}

static void
a_chain_crosses_the_link_once_and_the_host_at_each_hop(void **state)
{
	const char *profile = "{" ONE_PROCESSOR ", \"link\": {\"latency_ns\": 5000000},"
			      "\"media\": {\"read\": {\"delay_ns\": 3000000}}}";
	struct script script = {.steps = {{SCRIPT_READ, .size = 8}, {SCRIPT_READ, .size = 8}}};
	struct sode_request request = script_request(&script, g_world.files, "host");
	struct stopwatch watch = stopwatch_start(profile);

	assert_ok(sode_run(&request));
	assert_modelled(&watch, 3 * 13 * MS, 3 * 13 * MS);

	watch = stopwatch_start(profile);
	check_walk(&g_world, walk_simple_shape(1), "device");
	/* The rest is the tasks. */
	assert_modelled(&watch, 10 * MS + 6 * 3 * MS, 10 * MS + 7 * 3 * MS);
}

static void
the_reads_of_a_hop_share_the_units(void **state)
{
	struct sode_file *raw = open_raw();

	for (uint64_t stride = 4096; stride <= 4 * 4096; stride *= 2) {
		struct script script = {
			.steps = {{SCRIPT_READ, .size = 8, .more = 3, .stride = stride}}};
		struct script first = script;
		struct sode_request request = script_request(&first, &raw, "device");
		uint64_t expected = (1 + stride / 4096) * 10 * MS;
		struct stopwatch watch;

		assert_ok(sode_run(&request));
		watch = stopwatch_start("{" ONE_PROCESSOR ", \"media\": {\"units\": 4, "
					"\"read\": {\"chunk_ns\": 10000000}}}");
		request = script_request(&script, &raw, "device");
		assert_ok(sode_run(&request));
		assert_modelled(&watch, expected, expected + 5 * MS);
	}
	sode_close(raw);
}

static void
a_machine_that_cannot_keep_up_reports_lag(void **state)
{
	struct walk_shape shape = walk_simple_shape(3);
	struct stopwatch watch = stopwatch_start("{\"processors\": {\"count\": 16}}");
	struct sode_request request;

	/* One reactor runs the sixteen jobs in turn. */
	shape.job_count = 16;
	request = check_walk(&g_world, shape, "device");
	assert_true(request.lag_ns > 0);
	assert_true(emulation().lag_ns - watch.start.lag_ns >= request.lag_ns);
	assert_int_equal(rig_stat("lag_ns"), emulation().lag_ns);

	assert_ok(rig_set_profile(NULL));
	assert_false(emulation().active);
	assert_int_equal(check_walk(&g_world, shape, "device").lag_ns, 0);
}

static void
a_chain_that_the_model_makes_late_passes_its_deadline(void **state)
{
	FOR_EACH(side, g_sides) {
		struct script script = {};
		struct sode_request request = script_request(&script, g_world.files, *side);

		stopwatch_start("{" ONE_PROCESSOR
				", \"media\": {\"read\": {\"chunk_ns\": 100000000}}}");
		request.length = SODE_MAX_DATA;
		request.timeout_ms = 20;
		assert_fails(sode_run(&request), -ETIMEDOUT, "deadline");
	}
}

static void
a_new_profile_lets_held_chains_go_on(void **state)
{
	struct sode_queue *queue = queue_create(64);
	const char *next[] = {NULL, "{\"processors\": {\"count\": 2, \"slowdown\": 3}}"};

	FOR_EACH(profile, next) {
		struct outcome outcomes[60] = {0};
		struct walk *walks[60];

		/* Left alone, these would take minutes, and pass their deadlines. */
		stopwatch_start("{" ONE_PROCESSOR ", \"link\": {\"mb_per_s\": 100}, \"media\": "
				"{\"units\": 1, \"read\": {\"chunk_ns\": 100000000}}}");
		for (uint32_t i = 0; i < SPDK_COUNTOF(walks); i++) {
			struct walk_shape shape = walk_random_shape(i, WALK_FILES);

			walks[i] = walk_create(&g_world, &shape, g_placements[i % 4]);
			assert_ok(sode_submit(queue, &walks[i]->request, record_outcome,
					      &outcomes[i]));
			sode_poll(queue);
		}
		assert_ok(rig_set_profile(*profile));
		for (uint32_t i = 0; i < SPDK_COUNTOF(walks); i++) {
			queue_wait_for(queue, &outcomes[i]);
			finish_walk(walks[i], outcomes[i].status);
		}
	}
	sode_queue_destroy(queue);
}

/* How many of the hops of a hundred chains ran on the device, after as many to learn from. */
static uint32_t
device_percent(const char *profile)
{
	uint32_t hops = 0;

	stopwatch_start(profile);
	for (uint32_t i = 0; i < 200; i++) {
		uint32_t device_hops =
			check_walk(&g_world, walk_simple_shape(i), "auto").device_hops;

		hops += i >= 100 ? device_hops : 0;
	}
	return hops / 6;
}

static void
auto_follows_the_profile(void **state)
{
	assert_in_range(device_percent("{" ONE_PROCESSOR ", \"link\": {\"latency_ns\": 500000}}"),
			90, 100);
	assert_in_range(device_percent("{\"processors\": {\"count\": 4, \"slowdown\": 1000}}"), 0,
			10);
	assert_in_range(device_percent("{" ONE_PROCESSOR ", \"link\": {\"latency_ns\": 500000}}"),
			90, 100);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_read_takes_the_link_twice_and_each_chunk),
		cmocka_unit_test(a_write_takes_the_write_times),
		cmocka_unit_test(a_chain_crosses_the_link_once_and_the_host_at_each_hop),
		cmocka_unit_test(the_reads_of_a_hop_share_the_units),
		cmocka_unit_test(a_machine_that_cannot_keep_up_reports_lag),
		cmocka_unit_test(a_chain_that_the_model_makes_late_passes_its_deadline),
		cmocka_unit_test(a_new_profile_lets_held_chains_go_on),
		cmocka_unit_test(auto_follows_the_profile),
	};

	return rig_run("emulation", tests, world_setup, world_teardown) != 0;
}
