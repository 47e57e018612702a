/* SPDX-License-Identifier: BSD-3-Clause */

/* A bad chain fails alone, with an error and a message of its own, on either side. */

#include "support/chains.h"

#define UNTOUCHED 0x5A5A5A5A

struct bad_chain {
	const char *name;
	int error;
	const char *message;
	/* The second hop's. The first hop only reads on, so the failure comes in mid-chain. */
	struct script_step step;
	/* The request's. */
	uint64_t offset;
	uint32_t length, fuel, max_hops, timeout_ms, trail_size;
};

#define READ_FOR_EVER {SCRIPT_READ_FOR_EVER, .size = 8}

static const struct bad_chain g_bad_chains[] = {
	{"a_program_returns_non_zero", -ECANCELED, "returned -7",
	 .step = {SCRIPT_RETURN, .value = -7}},
	{"a_load_passes_the_arena", -EFAULT,
	 "script.bpf.c:", .step = {SCRIPT_LOAD, .value = 1U << 20}},
	{"a_load_straddles_the_arena_s_end", -EFAULT, "read 8 bytes",
	 .step = {SCRIPT_LOAD, .value = 2 * SODE_PAGE_SIZE - 7}},
	{"a_load_wraps_at_32_bits", -EFAULT, "read 8 bytes",
	 .step = {SCRIPT_LOAD, .value = 1ULL << 32}},
	{"a_store_precedes_the_arena", -EFAULT, "wrote 8 bytes",
	 .step = {SCRIPT_STORE, .value = -(1LL << 20)}},
	{"a_loop_never_ends", -EDQUOT, "fuel", .step = {SCRIPT_LOOP, .value = UINT64_MAX}},
	{"a_loop_outlasts_its_own_fuel", -EDQUOT, "fuel", .step = {SCRIPT_LOOP, .value = 1000},
	 .fuel = 1000},
	{"a_read_passes_the_end_by_a_byte", -ERANGE, "end",
	 .step = {SCRIPT_READ, .value = WALK_FILE_SIZE - 7, .size = 8}},
	{"the_sixteenth_read_passes_the_end", -ERANGE, "end",
	 .step = {SCRIPT_READ, .size = 8, .more = 15, .stride = WALK_FILE_SIZE / 15 + 1}},
	{"an_offset_wraps", -ERANGE, "end", .step = {SCRIPT_READ, .value = -4, .size = 8}},
	{"an_offset_wraps_at_32_bits", -ERANGE, "end",
	 .step = {SCRIPT_READ, .value = 1ULL << 32, .size = 8}},
	{"a_size_wraps", -ERANGE, "end", .step = {SCRIPT_READ, .value = 8, .size = -4}},
	{"a_size_wraps_at_32_bits", -ERANGE, "end",
	 .step = {SCRIPT_READ, .size = (1ULL << 32) + 8}},
	{"the_first_read_passes_the_end", -ERANGE, "end", .offset = WALK_FILE_SIZE - 511},
	{"the_first_offset_wraps", -ERANGE, "end", .offset = -256},
	{"the_first_length_wraps", -ERANGE, "end", .offset = 512, .length = UINT32_MAX},
	{"a_read_names_a_missing_file", -EBADF, "file 1", .step = {SCRIPT_READ, .file = 1}},
	{"a_read_names_the_last_possible_file", -EBADF, "file 255",
	 .step = {SCRIPT_READ, .file = 255}},
	{"one_read_is_too_large", -EMSGSIZE, "262144",
	 .step = {SCRIPT_READ, .size = SODE_MAX_DATA + 1}},
	{"sixteen_reads_are_too_large", -EMSGSIZE, "262144",
	 .step = {SCRIPT_READ, .size = SODE_MAX_DATA / 16 + 1, .more = 15}},
	{"the_first_read_is_too_large", -EMSGSIZE, "262144", .length = SODE_MAX_DATA + 1},
	{"the_trail_is_a_byte_short", -ENOBUFS, "trail",
	 .trail_size = 2 * SODE_TRAIL_ENTRY_SIZE(512) - 1},
	{"a_chain_passes_its_hop_limit", -ELOOP, "hop", .step = READ_FOR_EVER, .max_hops = 20},
	{"a_chain_passes_its_deadline", -ETIMEDOUT, "deadline", .step = READ_FOR_EVER,
	 .max_hops = 1U << 24, .timeout_ms = 20},
};

static struct sode_queue *g_queue;

static void
fails_alone(void **state)
{
	const struct bad_chain *bad = *state;

	FOR_EACH(placement, g_placements) {
		static uint64_t trail[1024];
		struct script script = {.steps = {{SCRIPT_READ}, bad->step}};
		struct script result = {.position = UNTOUCHED};
		struct sode_request request = script_request(&script, g_world.files, *placement);
		struct outcome outcome = {0};

		request.result = &result;
		request.offset = bad->offset;
		request.length = bad->length;
		request.fuel = bad->fuel;
		request.max_hops = bad->max_hops;
		request.timeout_ms = bad->timeout_ms;
		request.trail = bad->trail_size ? trail : NULL;
		request.trail_size = bad->trail_size;

		assert_ok(sode_submit(g_queue, &request, record_outcome, &outcome));
		check_walks(&g_world, g_queue, 0, 4, *placement);
		queue_wait_for(g_queue, &outcome);
		assert_int_equal(outcome.status, bad->error);
		assert_non_null(strstr(outcome.message, bad->message));

		assert_fails(sode_run(&request), bad->error, bad->message);
		assert_int_equal(result.position, UNTOUCHED);
		if (bad->error == -ECANCELED) {
			assert_int_equal(request.program_status, -7);
		}
	}
}

static void
an_endless_chain_stops_at_the_default_hop_limit(void **state)
{
	struct script script = {.steps = {READ_FOR_EVER}};
	struct sode_request request = script_request(&script, g_world.files, "device");
	uint64_t failed = rig_stat("failed_chains");

	assert_fails(sode_run(&request), -ELOOP, "65536");
	assert_int_equal(rig_stat("failed_chains"), failed + 1);
}

static void
a_long_chain_does_not_hold_up_its_neighbours(void **state)
{
	struct script script = {.steps = {READ_FOR_EVER}};
	struct sode_request request = script_request(&script, g_world.files, "device");
	struct outcome outcome = {0};

	request.max_hops = 1U << 24;
	request.timeout_ms = 1000;
	assert_ok(sode_submit(g_queue, &request, record_outcome, &outcome));
	sode_poll(g_queue);
	check_walks(&g_world, g_queue, 0, 1, "device");
	assert_int_equal(outcome.calls, 0);
	queue_wait_for(g_queue, &outcome);
	assert_true(outcome.status == -ETIMEDOUT || outcome.status == -ELOOP);
}

static void
a_long_chain_yields_and_carries_on(void **state)
{
	struct script script = {.steps = {READ_FOR_EVER}};
	struct sode_request request = script_request(&script, g_world.files, "device");
	uint64_t yields = rig_stat("yields"), hops = rig_stat("device_hops");
	uint64_t chains = rig_stat("chains");

	/* Each hop reads a quarter of a MiB, so that the deadline comes before the hop limit. */
	script.steps[0].size = SODE_MAX_DATA;
	request.max_hops = 1U << 24;
	request.timeout_ms = 1400;
	assert_fails(sode_run(&request), -ETIMEDOUT, "deadline");
	assert_true(rig_stat("yields") > yields);
	assert_int_equal(rig_stat("chains"), chains + 1);
	assert_in_range(request.device_hops, 1, rig_stat("device_hops") - hops);
}

static void
a_chain_that_times_out_frees_its_place_in_the_queue(void **state)
{
	struct sode_queue *queue = queue_create(1);
	struct script script = {0};
	struct sode_request request = script_request(&script, g_world.files, "device");
	struct outcome outcomes[2] = {0};

	request.timeout_ms = 20;
	assert_int_equal(kill(sode_child_pid(g_rig.child), SIGSTOP), 0);
	usleep(100000);
	assert_ok(sode_submit(queue, &request, record_outcome, &outcomes[0]));
	queue_wait_for(queue, &outcomes[0]);
	request.timeout_ms = 0;
	outcomes[1].status = sode_submit(queue, &request, record_outcome, &outcomes[1]);
	assert_int_equal(kill(sode_child_pid(g_rig.child), SIGCONT), 0);
	sode_queue_destroy(queue);
	assert_int_equal(outcomes[0].status, -ETIMEDOUT);
	assert_int_equal(outcomes[1].status, 0);
	assert_int_equal(outcomes[1].calls, 1);
}

/* Sets one field of a good request, and expects both ways of starting it to refuse. */
#define assert_refused(field, value, error, text)                                                  \
	do {                                                                                       \
		struct sode_request bad = good;                                                    \
                                                                                                   \
		bad.field = (value);                                                               \
		assert_fails(sode_run(&bad), (error), (text));                                     \
		assert_fails(sode_submit(g_queue, &bad, record_outcome, NULL), (error), (text));   \
	} while (0)

static void
a_bad_request_is_refused_with_the_field_s_name(void **state)
{
	struct script script = {0};
	struct sode_request good = script_request(&script, g_world.files, NULL);
	uint64_t trail[128];

	good.trail = trail;
	good.trail_size = sizeof(trail);
	assert_refused(file_count, SODE_MAX_FILES + 1, -E2BIG, "file_count");
	assert_refused(scratch_size, SODE_MAX_SCRATCH + 1, -E2BIG, "scratch");
	assert_refused(input_len, UINT32_MAX, -E2BIG, "scratch");
	assert_refused(result_len, UINT32_MAX, -E2BIG, "scratch");
	assert_refused(trail_size, SODE_MAX_TRAIL + 1, -E2BIG, "trail_size");
	assert_refused(fuel, (1U << 28) + 1, -E2BIG, "fuel");
	assert_refused(max_hops, (1U << 24) + 1, -E2BIG, "max_hops");
	assert_refused(timeout_ms, 60001, -E2BIG, "timeout_ms");
	assert_refused(placement, "nowhere", -EINVAL, "nowhere");
	assert_refused(program, NULL, -EINVAL, "program");
	assert_refused(files, NULL, -EINVAL, "file");
	assert_refused(files, (struct sode_file *[]){NULL}, -EINVAL, "file");
	assert_refused(input, NULL, -EINVAL, "input");
	assert_refused(result, NULL, -EINVAL, "result");
	assert_refused(trail, NULL, -EINVAL, "trail");
	assert_refused(data_size, 8, -EINVAL, "data");
	good.scratch_size = SODE_PAGE_SIZE;
	assert_refused(input_len, SODE_PAGE_SIZE + 1, -EINVAL, "scratch");
	assert_refused(result_len, SODE_PAGE_SIZE + 1, -EINVAL, "scratch");
	assert_int_equal(sode_wait(g_queue), 0);
	assert_ok(sode_run(&good));
}

static void
a_request_cannot_mix_connections(void **state)
{
	struct script script = {0};
	struct sode_request good = script_request(&script, g_world.files, NULL);
	struct sode_program *unconnected;
	struct sode_conn *other;
	struct sode_file *raw;

	assert_ok(sode_connect(rig_target(1), NULL, &other));
	assert_ok(sode_open_raw(other, 0, 4096, &raw));
	assert_ok(sode_program_load_file(NULL, beside_executable("programs/script.o"), NULL,
					 &unconnected));
	assert_refused(files, &raw, -EINVAL, "connection");
	assert_refused(program, unconnected, -EINVAL, "connection");
	sode_program_free(unconnected);
	sode_close(raw);
	sode_disconnect(other);
}

static void
a_bad_object_is_refused_and_the_target_serves_on(void **state)
{
	static const char text[] = "This is a line of text, and no object.";
	const char *numbered = beside_executable("programs/numbered.o");
	struct sode_program_opts opts = {.size = sizeof(opts), .name = "notes.txt"};
	struct sode_program *program;

	assert_fails(sode_program_load(g_rig.conn, text, sizeof(text), &opts, &program), -ENOEXEC,
		     "notes.txt");
	assert_fails(sode_program_load_file(g_rig.conn, numbered, NULL, &program), -ENOEXEC,
		     "add_0");
	opts.entry = "absent";
	assert_fails(sode_program_load_file(g_rig.conn, numbered, &opts, &program), -ENOEXEC,
		     "absent");
	assert_fails(
		sode_program_load_file(g_rig.conn, beside_executable("absent.o"), NULL, &program),
		-ENOENT, "absent.o");
	check_walk(&g_world, walk_simple_shape(1), "device");
}

static void
a_raw_range_lies_inside_the_namespace_and_is_read_only(void **state)
{
	struct sode_conn_info info = {.size = sizeof(info)};
	struct script script;
	struct sode_file *raw;

	assert_ok(sode_conn_get_info(g_rig.conn, &info));
	assert_fails(sode_open_raw(g_rig.conn, 1, info.capacity, &raw), -ERANGE, "namespace");
	assert_fails(sode_open_raw(g_rig.conn, UINT64_MAX, 2, &raw), -ERANGE, "namespace");
	assert_fails(sode_open_raw(g_rig.conn, 2, UINT64_MAX, &raw), -ERANGE, "namespace");

	assert_ok(sode_open_raw(g_rig.conn, info.capacity - 1000, 1000, &raw));
	assert_fails(sode_pwrite(raw, "x", 1, 0), -EROFS, "raw");
	assert_fails(sode_truncate(raw, 0), -EROFS, "raw");
	FOR_EACH(side, g_sides) {
		struct sode_request request = script_request(&script, &raw, *side);

		script = (struct script){.steps = {{SCRIPT_READ, .value = 1, .size = 1000}}};
		assert_fails(sode_run(&request), -ERANGE, "end");
		script.steps[0].size--;
		assert_ok(sode_run(&request));
	}
	sode_close(raw);
}

static int
setup(void **state)
{
	world_setup(state);
	g_queue = queue_create(0);
	return 0;
}

static int
teardown(void **state)
{
	sode_queue_destroy(g_queue);
	return world_teardown(state);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_endless_chain_stops_at_the_default_hop_limit),
		cmocka_unit_test(a_long_chain_does_not_hold_up_its_neighbours),
		cmocka_unit_test(a_long_chain_yields_and_carries_on),
		cmocka_unit_test(a_chain_that_times_out_frees_its_place_in_the_queue),
		cmocka_unit_test(a_bad_request_is_refused_with_the_field_s_name),
		cmocka_unit_test(a_request_cannot_mix_connections),
		cmocka_unit_test(a_bad_object_is_refused_and_the_target_serves_on),
		cmocka_unit_test(a_raw_range_lies_inside_the_namespace_and_is_read_only),
	};
	struct CMUnitTest table[SPDK_COUNTOF(g_bad_chains)];
	int failed;

	for (size_t i = 0; i < SPDK_COUNTOF(table); i++) {
		table[i] = (struct CMUnitTest){g_bad_chains[i].name, fails_alone,
					       .initial_state = (void *)&g_bad_chains[i]};
	}
	failed = rig_run("bad chains", table, setup, teardown);
	failed += rig_run("bad input", tests, setup, teardown);
	return failed != 0;
}
