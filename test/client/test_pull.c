/* SPDX-License-Identifier: BSD-3-Clause */

/* Pulls: programs that read their own data. */

#include "bpf/scans.h"
#include "support/chains.h"
#include "support/errands.h"

#define SEEDS 8
#define SLOW_READ_US 50000

static const struct rig_opts *g_opts;
static struct sode_program *g_errand;
static uint32_t g_block_size;
static uint8_t g_output[4096];

static int
setup(void **state)
{
	rig_start(g_opts);
	world_fill();
	g_errand = rig_load("errand", NULL);
	g_block_size = g_opts->block_size ?: 512;
	return 0;
}

static int
teardown(void **state)
{
	sode_program_free(g_errand);
	return world_teardown(state);
}

static struct sode_pull
pull_of(const struct errand *list, size_t count, const char *placement)
{
	memset(g_output, 0, sizeof(g_output));
	return (struct sode_pull){
		.size = sizeof(struct sode_pull),
		.program = g_errand,
		.files = g_world.files,
		.params = list,
		.params_len = count * sizeof(*list),
		.output = g_output,
		.output_size = sizeof(g_output),
		.placement = placement,
	};
}

static void
every_placement_gives_the_same_output_and_instructions(void **state)
{
	for (uint64_t seed = 0; seed < SEEDS / 2; seed++) {
		struct errands *errands = errands_create(&g_world, g_errand, g_block_size, seed);
		struct sode_pull *pull = &errands->pull, first = {};

		FOR_EACH(placement, g_placements) {
			memset(pull->output, 0, pull->output_size);
			pull->placement = *placement;
			assert_ok(sode_pull(pull));
			errands_check(errands);
			first = placement == g_placements ? *pull : first;
			assert_int_equal(pull->instructions, first.instructions);
			assert_int_equal(pull->hops, first.hops);
		}
		assert_int_equal(first.device_hops, first.hops);
		errands_free(errands);
	}
}

static void
pulls_that_change_sides_carry_all_their_state(void **state)
{
	struct sode_queue *queue = queue_create(SEEDS);
	struct errands *all[SEEDS];
	time_t start = time(NULL);
	bool moved = false;

	for (uint64_t seed = 100; !moved; assert_patience(start)) {
		for (int i = 0; i < SEEDS; i++) {
			all[i] = errands_create(&g_world, g_errand, g_block_size, seed++);
			all[i]->pull.placement = "idle";
		}
		FOR_EACH(errands, all) {
			assert_ok(sode_pull_submit(queue, &(*errands)->pull, errands_note_end,
						   *errands));
		}
		assert_fails(sode_pull_submit(queue, &all[0]->pull, errands_note_end, all[0]),
			     -EAGAIN, "the queue is full");
		FOR_EACH(errands, all) {
			const struct sode_pull *pull = &(*errands)->pull;

			errands_wait(queue, *errands);
			errands_check(*errands);
			moved |= pull->device_hops > 0 && pull->device_hops < pull->hops;
			errands_free(*errands);
		}
	}
	sode_queue_destroy(queue);
}

static void
a_program_is_told_its_sizes(void **state)
{
	const struct errand ask = {.kind = ERRAND_ASK, .zone = 1};
	const uint64_t blocks = SPDK_CEIL_DIV(WALK_FILE_SIZE, g_block_size);
	struct sode_file *files[] = {g_world.files[0], rig_create("short", "abc", 3)};

	FOR_EACH(side, g_sides) {
		struct errand_answers answers = {g_block_size, blocks, blocks, 2, 3, 64 << 10};
		struct sode_pull pull = pull_of(&ask, 1, *side);

		pull.files = files;
		pull.file_count = 2;
		assert_ok(sode_pull(&pull));
		assert_memory_equal(g_output, &answers, sizeof(answers));

		rig_write(files[1], "d", 1, 3);
		answers.written = 4;
		pull.memory_size = 1;
		answers.memory_size = 4096;
		assert_ok(sode_pull(&pull));
		assert_memory_equal(g_output, &answers, sizeof(answers));
		assert_ok(sode_truncate(files[1], 3));
	}
	sode_close(files[1]);
}

static void
a_long_hop_returns_its_bytes_once(void **state)
{
	const struct errand list[] = {{.kind = ERRAND_PEEK, .offset = 9},
				      {.kind = ERRAND_SPIN, .length = 100000},
				      {.kind = ERRAND_PEEK, .offset = 25}};
	const unsigned long spun = errand_spin(list[1].length);
	struct sode_pull pull = pull_of(list, SPDK_COUNTOF(list), "device");
	uint64_t long_hops = rig_stat("long_hops");

	assert_ok(sode_pull(&pull));
	assert_int_equal(rig_stat("long_hops"), long_hops + 1);
	assert_int_equal(pull.output_len, 40);
	assert_memory_equal(g_output, g_world.bytes[0] + 9, 16);
	assert_memory_equal(g_output + 16, &spun, 8);
	assert_memory_equal(g_output + 24, g_world.bytes[0] + 25, 16);
}

static void
each_failure_has_its_own_error_and_leaves_no_output(void **state)
{
	static const struct {
		struct errand errand;
		int error;
		const char *message;
	} cases[] = {
		{{ERRAND_EXIT, .length = 7}, -ECANCELED, "the program returned 7 at hop 1"},
		{{ERRAND_READ, .offset = WALK_FILE_SIZE, .length = 1}, -ERANGE, "the end of walk0"},
		{{ERRAND_READ, .lba = 1UL << 55, .length = 1}, -ERANGE, "the end of walk0"},
		{{ERRAND_READ, .lba = 1, .offset = -512, .length = 1}, -ERANGE, "the end of walk0"},
		{{ERRAND_READ, .zone = 1, .length = 1}, -EBADF, "names zone 1, but"},
		{{ERRAND_READ, .zone = 1UL << 32, .length = 1}, -EBADF, "names zone 4294967296"},
		{{ERRAND_ASK, .zone = 1}, -EBADF, "names zone 1, but"},
		{{ERRAND_READ, .length = 65537}, -EMSGSIZE, "the working memory has 65536"},
		{{ERRAND_READ, .length = 2, .at = 65535}, -EFAULT, "gave a helper 2 bytes"},
		{{ERRAND_RETURN, .length = 2, .at = 65535}, -EFAULT, "gave a helper 2 bytes"},
		{{ERRAND_RETURN, .length = 4081}, -ENOBUFS, "4097 bytes, but its capacity is 4096"},
		{{ERRAND_SPIN, .length = -1}, -EDQUOT, "spent all of the hop's 200000 units"},
	};

	FOR_EACH(side, g_sides) {
		FOR_EACH(bad, cases) {
			const struct errand list[] = {{.kind = ERRAND_PEEK}, bad->errand};
			struct sode_pull pull = pull_of(list, 2, *side);

			pull.fuel = 200000;
			assert_fails(sode_pull(&pull), bad->error, bad->message);
			assert_int_equal(pull.program_status, bad->error == -ECANCELED ? 7 : 0);
			assert_int_equal(pull.output_len, 0);
			assert_true(spdk_mem_all_zero(g_output, sizeof(g_output)));
		}
	}
}

static void
the_hop_limit_bounds_the_reads(void **state)
{
	const struct errand list[] = {{.kind = ERRAND_PEEK}, {.kind = ERRAND_PEEK}};

	FOR_EACH(side, g_sides) {
		struct sode_pull pull = pull_of(list, 2, *side);

		pull.max_hops = 3;
		assert_ok(sode_pull(&pull));
		pull.max_hops = 2;
		assert_fails(sode_pull(&pull), -ELOOP, "an endless loop of reads");
	}
}

static void
a_bad_pull_is_refused(void **state)
{
	const struct sode_pull good = pull_of(NULL, 0, NULL);
	struct sode_request request = {
		.size = sizeof(request), .program = g_errand, .files = g_world.files};
	struct sode_program_opts as_scan = {.size = sizeof(as_scan), .flags = SODE_PROGRAM_SCAN};
	struct sode_program *program = rig_load("xrp", NULL);
	struct sode_pull pull = good;

	assert_ok(sode_pull(&pull));
#define REFUSED(field, value, error, text)                                                         \
	pull = good;                                                                               \
	pull.field = (value);                                                                      \
	assert_fails(sode_pull(&pull), error, text)
	REFUSED(size, 16, -EINVAL, "size field is 16");
	REFUSED(program, NULL, -EINVAL, "a program that was loaded");
	REFUSED(program, program, -EINVAL, "can only run as a chain");
	REFUSED(files, NULL, -EINVAL, "file 0 is not open");
	REFUSED(file_count, SODE_MAX_FILES + 1, -E2BIG, "file_count is 33");
	REFUSED(params_len, 1, -EINVAL, "params is NULL");
	REFUSED(params_len, SODE_MAX_SCRATCH + 1, -E2BIG, "params_len is 65537");
	REFUSED(output, NULL, -EINVAL, "output is NULL");
	REFUSED(memory_size, SODE_MAX_DATA + 1, -E2BIG, "memory_size is 262145");
	REFUSED(timeout_ms, 3600001, -E2BIG, "the limit is 3600000");
	REFUSED(placement, "moon", -EINVAL, "unknown placement");
#undef REFUSED
	sode_program_free(program);
	assert_fails(sode_pull(NULL), -EINVAL, "NULL");
	assert_fails(sode_run(&request), -EINVAL, "can only run as a pull");
	assert_fails(sode_program_load_file(g_rig.conn,
					    beside_executable("../../bpf/pull_entropy.o"), &as_scan,
					    &program),
		     -ENOEXEC, "can only run as a pull");
}

static void
transcribe(const struct sode_trace_event *event, void *stream)
{
	if (event->kind == SODE_EVENT_READ) {
		fprintf(stream, "%u reads %u at %" PRIu64 "\n", event->hop, event->length,
			event->offset);
	} else if (event->kind == SODE_EVENT_PRINT) {
		fprintf(stream, "%u says %.*s", event->hop, (int)event->length,
			(const char *)event->bytes);
	}
}

static void
a_trace_shows_reads_and_prints(void **state)
{
	const struct errand list[] = {{.kind = ERRAND_PRINT, .length = 5},
				      {.kind = ERRAND_PEEK, .offset = 3},
				      {.kind = ERRAND_PRINT, .length = 6}};

	FOR_EACH(side, g_sides) {
		struct sode_pull pull = pull_of(list, SPDK_COUNTOF(list), *side);
		char text[100] = "";

		pull.trace = transcribe;
		pull.trace_arg = fmemopen(text, sizeof(text), "w");
		assert_ok(sode_pull(&pull));
		fclose(pull.trace_arg);
		assert_string_equal(text, "0 says 5\n1 reads 16 at 3\n1 says 6\n");
		assert_memory_equal(g_output, g_world.bytes[0] + 3, ERRAND_PEEK_SIZE);
	}
}

static void
a_truncation_starts_a_pull_again(void **state)
{
	static const struct errand list[] = {{.kind = ERRAND_PEEK}, {.kind = ERRAND_PEEK}};
	struct sode_queue *queue = queue_create(1);

	FOR_EACH(side, g_sides) {
		struct sode_file *file = rig_create("changing", g_world.bytes[0], 100);
		struct errands errands = {.pull = pull_of(list, 2, *side)};

		errands.pull.files = &file;
		assert_ok(sode_pull_submit(queue, &errands.pull, errands_note_end, &errands));
		assert_ok(sode_truncate(file, 0));
		rig_write(file, g_world.bytes[1], 100, 0);
		errands_wait(queue, &errands);
		assert_int_equal(errands.pull.output_len, 2 * ERRAND_PEEK_SIZE);
		assert_memory_equal(g_output, g_world.bytes[1], ERRAND_PEEK_SIZE);
		sode_close(file);
	}
	sode_queue_destroy(queue);
}

/* Runs bpf/NAME.o on each side, and checks its output and its report. */
static void
check_shipped(const char *path, struct sode_pull pull, const void *expected, size_t len)
{
	uint64_t size = sode_file_size(pull.files[0]);

	assert_ok(sode_program_load_file(g_rig.conn, beside_executable(path), NULL, &pull.program));
	FOR_EACH(side, g_sides) {
		pull.placement = *side;
		assert_ok(sode_pull(&pull));
		assert_int_equal(pull.output_len, len);
		assert_memory_equal(pull.output, expected, len);
		assert_int_equal(pull.bytes_read, size);
		assert_int_equal(pull.bytes_saved, size - pull.bytes_moved);
		assert_true(side == g_sides ? pull.bytes_moved < size / 8
					    : pull.bytes_moved > size);
		assert_true(pull.instructions > size && pull.run_ns > 0 && pull.compile_ns > 0);
	}
	sode_program_free(pull.program);
}

static void
filter_and_entropy_count_what_is_there(void **state)
{
	const uint32_t size = WALK_FILE_SIZE & ~3U, threshold = 0xc0000000;
	struct sode_file *file = rig_create("numbers", g_world.bytes[0], size);
	struct sode_pull pull = pull_of(NULL, 0, NULL);
	struct sode_entropy_result entropy = {};
	unsigned long long above = 0;

	for (uint32_t i = 0; i < WALK_FILE_SIZE; i++) {
		entropy.counts[g_world.bytes[0][i]]++;
	}
	check_shipped("../../bpf/pull_entropy.o", pull, &entropy, sizeof(entropy));

	for (uint32_t i = 0; i < size / 4; i++) {
		above += ((const uint32_t *)g_world.bytes[0])[i] > threshold;
	}
	pull.files = &file;
	pull.params = &threshold;
	pull.params_len = sizeof(threshold);
	pull.memory_size = 4099;
	check_shipped("../../bpf/pull_filter.o", pull, &above, sizeof(above));
	sode_close(file);
}

static void
a_long_pull_on_the_host_tries_the_device_again(void **state)
{
	const uint32_t size = 8 << 20;
	struct errands run = {.pull = pull_of(NULL, 0, "auto")};
	struct sode_queue *queue = queue_create(1);
	struct sode_file *range;

	assert_ok(rig_set_profile("{\"processors\": {\"count\": 1, \"slowdown\": 1000}}"));
	assert_ok(sode_open_raw(g_rig.conn, 0, size, &range));
	run.pull.program = rig_load("../../../bpf/pull_entropy", NULL);
	run.pull.files = &range;
	run.pull.memory_size = 4096;
	assert_ok(sode_pull_submit(queue, &run.pull, errands_note_end, &run));
	errands_wait(queue, &run);
	assert_int_equal(run.pull.bytes_read, size);
	assert_true(run.pull.device_hops < 512);
	assert_true(queue_stats(queue).returns >= 3);
	sode_program_free(run.pull.program);
	sode_close(range);
	sode_queue_destroy(queue);
}

static int
slow_down(void **state)
{
	rig_delay_reads(SLOW_READ_US);
	return rig_set_profile(NULL);
}

static int
speed_up(void **state)
{
	rig_delay_reads(0);
	return 0;
}

/* The target has one reactor. On a busy machine, the read may end before that has its turn. */
static void
a_pull_that_waits_for_a_read_does_not_hold_its_reactor(void **state)
{
	const struct errand peek = {.kind = ERRAND_PEEK}, spin = {.kind = ERRAND_SPIN};
	struct sode_queue *queue = queue_create(2);
	time_t start = time(NULL);

	for (bool overtaken = false; !overtaken; assert_patience(start)) {
		struct errands waits = {.pull = pull_of(&peek, 1, "device")};
		struct errands spins = {.pull = pull_of(&spin, 1, "device")};

		assert_ok(sode_pull_submit(queue, &waits.pull, errands_note_end, &waits));
		for (int i = 0; i < 3; i++) {
			spins.ended = false;
			assert_ok(sode_pull_submit(queue, &spins.pull, errands_note_end, &spins));
			errands_wait(queue, &spins);
		}
		overtaken = !waits.ended;
		errands_wait(queue, &waits);
	}
	sode_queue_destroy(queue);
}

static void
a_pull_ends_at_its_deadline(void **state)
{
	const struct errand list[] = {{.kind = ERRAND_PEEK}, {.kind = ERRAND_PEEK}};

	FOR_EACH(side, g_sides) {
		struct sode_pull pull = pull_of(list, 2, *side);

		pull.timeout_ms = 10;
		assert_fails(sode_pull(&pull), -ETIMEDOUT, "the pull passed its deadline of 10 ms");
	}
}

int
main(void)
{
	static const struct rig_opts in_place = {.base = RIG_RAM};
	static const struct rig_opts elsewhere = {
		.base = RIG_DELAY,
		.block_size = 4096,
		.processors = true,
		.params = "\"profile\": {\"processors\": {\"count\": 2}}"};
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_placement_gives_the_same_output_and_instructions),
		cmocka_unit_test(pulls_that_change_sides_carry_all_their_state),
		cmocka_unit_test(a_program_is_told_its_sizes),
		cmocka_unit_test(a_long_hop_returns_its_bytes_once),
		cmocka_unit_test(each_failure_has_its_own_error_and_leaves_no_output),
		cmocka_unit_test(the_hop_limit_bounds_the_reads),
		cmocka_unit_test(a_bad_pull_is_refused),
		cmocka_unit_test(a_trace_shows_reads_and_prints),
		cmocka_unit_test(a_truncation_starts_a_pull_again),
		cmocka_unit_test(filter_and_entropy_count_what_is_there),
	};
	const struct CMUnitTest again[] = {
		cmocka_unit_test(every_placement_gives_the_same_output_and_instructions),
		cmocka_unit_test(pulls_that_change_sides_carry_all_their_state),
		cmocka_unit_test(a_program_is_told_its_sizes),
		cmocka_unit_test(a_long_hop_returns_its_bytes_once),
		cmocka_unit_test(a_long_pull_on_the_host_tries_the_device_again),
		cmocka_unit_test_setup_teardown(
			a_pull_that_waits_for_a_read_does_not_hold_its_reactor, slow_down,
			speed_up),
		cmocka_unit_test_setup_teardown(a_pull_ends_at_its_deadline, slow_down, speed_up),
	};
	int failed;

	g_opts = &in_place;
	failed = rig_run("a RAM disk", tests, setup, teardown);
	g_rig.tcp = false;
	g_opts = &elsewhere;
	return failed + cmocka_run_group_tests(again, setup, teardown) != 0;
}
