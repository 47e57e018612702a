/* SPDX-License-Identifier: BSD-3-Clause */

/* Each program's figures, as the application and the statistics RPC see them. */

#include "client/conn.h"
#include "client/transfer.h"
#include "sode/stats.h"
#include "support/chains.h"

/* Software events take the same way through libpfm and the kernel, and every machine has them. */
#define EVENTS "task-clock,page-faults"

#define FAST_PROFILE "{\"processors\": {\"count\": 4}}"

static struct sode_program_stats
stats_of(struct sode_program *program)
{
	struct sode_program_stats stats = {.size = sizeof(stats)};

	assert_ok(sode_program_get_stats(program, &stats));
	return stats;
}

static struct sode_side_stats
side_of(struct sode_program *program, enum sode_side side)
{
	struct sode_side_stats stats = {.size = sizeof(stats)};

	assert_ok(sode_program_get_side_stats(program, side, &stats));
	return stats;
}

/* What a JSON pointer names in a program's part of the RPC, or NULL. The next call frees it. */
static struct json_object *
reported(uint64_t id, const char *pointer)
{
	static struct json_object *bdevs;
	struct json_object *text, *found = NULL;

	json_object_put(bdevs);
	bdevs = rig_rpc("bdev_sode_get_stats", NULL);
	for (int i = 0; json_pointer_getf(bdevs, &text, "/0/programs/%d/id", i) == 0; i++) {
		if (strtoull(json_object_get_string(text), NULL, 16) == id) {
			json_pointer_getf(bdevs, &found, "/0/programs/%d%s", i, pointer);
		}
	}
	return found;
}

static uint64_t
reported_number(uint64_t id, const char *pointer)
{
	return json_object_get_uint64(reported(id, pointer));
}

/* The keeper tells the target in its own time. */
static void
await_report(uint64_t id, const char *pointer, uint64_t expected)
{
	for (time_t start = time(NULL); reported_number(id, pointer) < expected; usleep(10000)) {
		assert_patience(start);
	}
	assert_int_equal(reported_number(id, pointer), expected);
}

static void
run_walks(uint32_t count, const char *placement)
{
	for (uint32_t seed = 0; seed < count; seed++) {
		check_walk(&g_world, walk_simple_shape(seed), placement);
	}
}

/* One hop, or with `reads` that many more of 4 KiB first. */
static int
run_script(struct sode_program *program, uint32_t reads, struct script_step last,
	   const char *placement)
{
	struct script script = {};
	struct sode_request request = script_request(&script, g_world.files, placement);

	for (uint32_t i = 0; i < reads; i++) {
		script.steps[i] = (struct script_step){SCRIPT_READ, .size = 4096};
	}
	script.steps[reads] = last;
	request.program = program;
	return sode_run(&request);
}

static void
each_program_has_its_hops_on_each_side(void **state)
{
	struct sode_queue *queue = queue_create(64);
	struct sode_program_stats walk, script;
	struct sode_queue_stats more = {};

	run_walks(3, "device");
	run_walks(2, "host");
	assert_int_equal(
		run_script(g_script, 1, (struct script_step){SCRIPT_RETURN, .value = 1}, "host"),
		-ECANCELED);
	for (time_t start = time(NULL); more.reverse_offloads == 0; more = queue_stats(queue)) {
		assert_patience(start);
		check_walks(&g_world, queue, 0, 64, "idle");
	}
	sode_queue_destroy(queue);

	walk = stats_of(g_world.program);
	assert_int_equal(walk.chains, 5 + more.chains);
	assert_int_equal(walk.failed_chains, 0);
	assert_int_equal(walk.device_hops, 18 + more.device_hops);
	assert_int_equal(walk.host_hops, 12 + more.host_hops);
	assert_int_equal(walk.reverse_offloads, more.reverse_offloads);
	assert_true(walk.map_misses > 0);
	assert_in_range(walk.p50_ns, 1, walk.p90_ns);
	assert_in_range(walk.p99_ns, walk.p90_ns, walk.p999_ns);
	script = stats_of(g_script);
	assert_int_equal(script.failed_chains, 1);
	assert_int_equal(script.host_hops, 2);
	assert_int_equal(script.device_hops, 0);

	await_report(walk.id, "/client_chains", walk.chains);
	await_report(walk.id, "/host_hops", walk.host_hops);
	await_report(script.id, "/client_failed_chains", 1);
	assert_int_equal(reported_number(walk.id, "/device_hops"), walk.device_hops);
	assert_int_equal(reported_number(walk.id, "/reverse_offloads"), walk.reverse_offloads);
	assert_int_equal(reported_number(walk.id, "/map_misses"), walk.map_misses);
	assert_int_equal(reported_number(script.id, "/chains"), 0);
	assert_string_equal(json_object_get_string(reported(walk.id, "/name")), "walk.o:walk");
	assert_int_equal(rig_stat("host_hops"), walk.host_hops + script.host_hops);
}

static void
a_new_handle_starts_from_zero(void **state)
{
	struct sode_program *again = rig_load("script", NULL);
	uint64_t before = stats_of(g_script).chains;

	assert_true(before > 0);
	assert_ok(run_script(again, 0, (struct script_step){}, "host"));
	assert_int_equal(stats_of(again).chains, 1);
	sode_program_free(again);
	assert_int_equal(stats_of(g_script).chains, before + 1);
}

static void
retries_reach_the_target(void **state)
{
	static const uint8_t bytes[2 * RIG_CLUSTER];
	struct sode_file *file = rig_create("shrinking", bytes, sizeof(bytes));
	struct sode_queue *queue = queue_create(1);
	struct script script = {};
	struct sode_request request = script_request(&script, &file, "host");
	struct outcome outcome = {};

	assert_ok(sode_submit(queue, &request, record_outcome, &outcome));
	assert_ok(sode_truncate(file, RIG_CLUSTER));
	sode_queue_destroy(queue);
	sode_close(file);
	assert_int_equal(request.retries, 1);
	assert_int_equal(stats_of(g_script).retries, 1);
	await_report(stats_of(g_script).id, "/retries", 1);
}

static void
bytes_are_saved_by_reading_on_the_device(void **state)
{
	uint64_t id = stats_of(g_script).id, read = reported_number(id, "/bytes_read");
	int64_t saved = side_of(g_script, SODE_SIDE_DEVICE).bytes_saved, gain;

	assert_ok(run_script(g_script, 10, (struct script_step){}, "host"));
	assert_int_equal(side_of(g_script, SODE_SIDE_DEVICE).bytes_saved, saved);
	assert_ok(run_script(g_script, 10, (struct script_step){}, "device"));
	assert_int_equal(reported_number(id, "/bytes_read") - read, 512 + 10 * 4096);
	/* The script is the result, and its ten steps were the input. */
	gain = side_of(g_script, SODE_SIDE_DEVICE).bytes_saved - saved;
	assert_in_range(512 + 10 * 4096 - gain,
			sizeof(struct script) + 10 * sizeof(struct script_step), 2048);
	assert_int_equal(json_object_get_int64(reported(id, "/bytes_saved")), saved + gain);
}

static void
require_events(void)
{
	const char *reason = sode_events()->reason;

	if (strstr(reason, "perf_event_open") != NULL) {
		print_message("%s\n", reason);
		skip();
	}
	assert_string_equal(reason, "");
}

static void
events_are_counted_on_each_side(void **state)
{
	const struct script_step loop = {SCRIPT_LOOP, .value = 20000};
	uint64_t id = stats_of(g_script).id;
	struct sode_side_stats sides[2];

	require_events();
	for (int side = SODE_SIDE_DEVICE; side <= SODE_SIDE_HOST; side++) {
		struct sode_side_stats *stats = &sides[side];

		for (int i = 0; i < 400; i++) {
			assert_ok(run_script(g_script, 0, loop, g_sides[side]));
		}
		*stats = side_of(g_script, side);
		assert_string_equal(stats->no_events_reason, "");
		assert_string_equal(stats->event_names[0], "task-clock");
		assert_string_equal(stats->event_names[1], "page-faults");
		assert_string_equal(stats->event_names[2], "");
		assert_in_range(stats->timed_hops, 1, stats->hops);
		assert_in_range(stats->counted_hops, 1, stats->timed_hops);
		assert_true(stats->timed_ns > 0);
		/* A loop takes time, and touches no new page. */
		assert_true(stats->events[0] > 1000 * stats->events[1]);
	}
	assert_int_equal(reported_number(id, "/device/counters/task-clock/total"),
			 sides[SODE_SIDE_DEVICE].events[0]);
	await_report(id, "/host/counters/task-clock/total", sides[SODE_SIDE_HOST].events[0]);
	assert_null(reported(id, "/host/no_counters_reason"));
}

static void
a_profile_times_every_hop_but_counts_few(void **state)
{
	struct sode_side_stats before = side_of(g_world.program, SODE_SIDE_DEVICE), after;
	struct walk_shape shape = walk_simple_shape(1);

	require_events();
	shape.params.hops = 200;
	assert_ok(rig_set_profile(FAST_PROFILE));
	for (int i = 0; i < 100; i++) {
		check_walk(&g_world, shape, "device");
	}
	assert_ok(rig_set_profile(NULL));
	after = side_of(g_world.program, SODE_SIDE_DEVICE);
	assert_int_equal(after.timed_hops - before.timed_hops, 20000);
	assert_in_range(after.counted_hops - before.counted_hops, 1, 25);
}

static int
open_files(void)
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	while (directory != NULL && readdir(directory) != NULL) {
		count++;
	}
	if (directory != NULL) {
		closedir(directory);
	}
	return count;
}

static void *
count_once(void *sample)
{
	sode_events_start();
	sode_events_stop(sample);
	return NULL;
}

static void
a_thread_closes_its_counters(void **state)
{
	struct sode_event_sample sample = {};
	int before = open_files();
	pthread_t thread;

	require_events();
	assert_int_equal(pthread_create(&thread, NULL, count_once, &sample), 0);
	assert_int_equal(pthread_join(thread, NULL), 0);
	assert_false(sample.spoiled);
	assert_int_equal(open_files(), before);
}

static int
put_statement(struct sode_statement *statement, uint32_t len)
{
	struct sode_transfer transfer;

	sode_transfer_command(&transfer, &(struct sode_wire_cmd){.opcode = SODE_OP_PUT_STATS},
			      statement, len);
	return sode_pool_transfer(g_rig.conn, &transfer);
}

static void
bad_statements_are_contained(void **state)
{
	uint64_t id = stats_of(g_world.program).id, hops = reported_number(id, "/device_hops");
	struct json_object *bdevs, *programs;
	struct sode_statement statement;

	/* So that the keeper has no more to tell. */
	await_report(id, "/client_chains", stats_of(g_world.program).chains);
	memset(&statement, 0xff, sizeof(statement));
	assert_fails(put_statement(&statement, 512), -EPROTO, "refused");
	for (statement.program = 0; statement.program < 500; statement.program++) {
		assert_ok(put_statement(&statement, sizeof(statement)));
	}
	statement.program = id;
	statement.name[0] = '\033';
	assert_ok(put_statement(&statement, sizeof(statement)));

	assert_int_equal(reported_number(id, "/device_hops"), hops);
	assert_int_equal(reported_number(id, "/host_hops"), UINT64_MAX);
	assert_int_equal(strspn(json_object_get_string(reported(id, "/name")), "?"),
			 SODE_PROGRAM_NAME_SIZE - 1);
	bdevs = rig_rpc("bdev_sode_get_stats", NULL);
	assert_int_equal(json_pointer_get(bdevs, "/0/programs", &programs), 0);
	assert_int_equal(json_object_array_length(programs), SODE_IDLE_ACCOUNTS + 2);
	json_object_put(bdevs);
	run_walks(1, "device");
}

static void
misuse_is_refused(void **state)
{
	struct sode_side_stats side = {.size = sizeof(side)};
	struct sode_program_stats stats = {};

	assert_fails(sode_program_get_stats(NULL, &stats), -EINVAL, "loaded on a connection");
	assert_fails(sode_program_get_stats(g_script, &stats), -EINVAL, "size");
	/* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange) */
	assert_fails(sode_program_get_side_stats(g_script, 2, &side), -EINVAL, "side is 2");
}

/* Over TCP the tasks run on a thread of their own. */
static int
set_up(void **state)
{
	world_start(&(struct rig_opts){.processors = g_rig.tcp});
	return 0;
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_program_has_its_hops_on_each_side),
		cmocka_unit_test(a_new_handle_starts_from_zero),
		cmocka_unit_test(retries_reach_the_target),
		cmocka_unit_test(bytes_are_saved_by_reading_on_the_device),
		cmocka_unit_test(events_are_counted_on_each_side),
		cmocka_unit_test(a_profile_times_every_hop_but_counts_few),
		cmocka_unit_test(a_thread_closes_its_counters),
		cmocka_unit_test(bad_statements_are_contained),
		cmocka_unit_test(misuse_is_refused),
	};

	/* The target inherits it. */
	setenv("SODE_EVENTS", EVENTS, 1);
	return rig_run("stats", tests, set_up, world_teardown) != 0;
}
