/* SPDX-License-Identifier: BSD-3-Clause */

/* The target's caches are bounded, and a miss costs the caller nothing but time. */

#include "support/chains.h"

#define PROGRAMS 5
#define FILES 40
#define MAX_PROGRAMS 2
#define MAX_MAPS 32

static struct sode_program *g_programs[PROGRAMS];
/* File i holds the word 1000 * i. */
static struct sode_file *g_files[FILES];

struct sum {
	struct sode_request request;
	struct outcome outcome;
	uint64_t result;
};

static void
prepare_sum(struct sum *sum, uint32_t program, uint32_t file)
{
	*sum = (struct sum){0};
	sum->request = (struct sode_request){
		.size = sizeof(sum->request),
		.program = g_programs[program],
		.files = &g_files[file],
		.length = sizeof(uint64_t),
		.result = &sum->result,
		.result_len = sizeof(sum->result),
		.placement = "device",
	};
}

static void
check_sum(uint32_t program, uint32_t file)
{
	struct sum sum;

	prepare_sum(&sum, program, file);
	assert_ok(sode_run(&sum.request));
	assert_int_equal(sum.result, 1000 * file + program);
	assert_int_equal(sum.request.device_hops, 1);
}

static void
assert_bounded(void)
{
	assert_in_range(rig_stat("cached_programs"), 1, MAX_PROGRAMS);
	assert_in_range(rig_stat("cached_maps"), 1, MAX_MAPS);
}

static void
an_evicted_program_is_sent_again(void **state)
{
	uint64_t misses = rig_stat("program_misses");

	for (uint32_t i = 0; i < PROGRAMS; i++) {
		check_sum(i, 0);
		assert_bounded();
	}
	assert_true(rig_stat("program_misses") >= misses + PROGRAMS - MAX_PROGRAMS);
}

static void
an_evicted_map_is_sent_again(void **state)
{
	uint64_t misses = rig_stat("map_misses");

	for (uint32_t i = 0; i < 2 * FILES; i++) {
		check_sum(0, i % FILES);
		assert_bounded();
	}
	assert_true(rig_stat("map_misses") >= misses + FILES - MAX_MAPS);
}

static void
what_fits_is_not_sent_again(void **state)
{
	uint64_t misses = 0;

	for (int round = 0; round < 4; round++) {
		misses = rig_stat("program_misses") + rig_stat("map_misses");
		check_sum(1, 1);
		check_sum(2, 2);
	}
	assert_int_equal(rig_stat("program_misses") + rig_stat("map_misses"), misses);
}

static void
chains_in_flight_finish_though_they_evict_each_other(void **state)
{
	struct sode_queue *queue = queue_create(PROGRAMS * FILES);
	static struct sum sums[PROGRAMS * FILES];

	for (uint32_t i = 0; i < SPDK_COUNTOF(sums); i++) {
		prepare_sum(&sums[i], i % PROGRAMS, i % FILES);
		assert_ok(sode_submit(queue, &sums[i].request, record_outcome, &sums[i].outcome));
	}
	sode_queue_destroy(queue);
	for (uint32_t i = 0; i < SPDK_COUNTOF(sums); i++) {
		assert_string_equal(sums[i].outcome.message, "");
		assert_int_equal(sums[i].result, 1000 * (i % FILES) + i % PROGRAMS);
	}
	assert_bounded();
}

static void
a_request_may_name_as_many_files_as_the_cache_holds(void **state)
{
	struct sum sum;

	prepare_sum(&sum, 1, 2);
	sum.request.file_count = SODE_MAX_FILES;
	assert_ok(sode_run(&sum.request));
	assert_int_equal(sum.result, 2001);
}

static void
appending_sends_no_map_until_a_chain_needs_the_new_bytes(void **state)
{
	struct sode_file *log = rig_create("log", &(uint64_t){7}, 8);
	struct script script = {.steps = {{SCRIPT_READ, .value = 0}}};
	struct sode_request request;
	uint64_t misses, word;

	g_script = rig_load("script", NULL);
	request = script_request(&script, &log, "device");
	request.length = 8;
	request.result_len = 0;
	assert_ok(sode_run(&request));
	misses = rig_stat("map_misses");
	for (uint64_t i = 1; i <= 10; i++) {
		rig_write(log, &i, 8, 8 * i);
		assert_ok(sode_run(&request));
	}
	assert_int_equal(rig_stat("map_misses"), misses);

	script.steps[0].value = 80;
	request.data = &word;
	request.data_size = 8;
	assert_ok(sode_run(&request));
	assert_int_equal(word, 10);
	sode_program_free(g_script);
	sode_close(log);
}

static int
setup(void **state)
{
	rig_start(&(struct rig_opts){
		.params = "\"max_programs\": " SPDK_STRINGIFY(
			MAX_PROGRAMS) ", \"max_maps\": " SPDK_STRINGIFY(MAX_MAPS)});
	for (uint32_t i = 0; i < PROGRAMS; i++) {
		char entry[16];

		snprintf(entry, sizeof(entry), "add_%u", i);
		g_programs[i] = rig_load("numbered", entry);
	}
	for (uint32_t i = 0; i < FILES; i++) {
		g_files[i] = rig_create((char[]){'a' + i, 0}, &(uint64_t){1000 * i}, 8);
	}
	return 0;
}

static int
teardown(void **state)
{
	FOR_EACH(file, g_files) {
		sode_close(*file);
	}
	FOR_EACH(program, g_programs) {
		sode_program_free(*program);
	}
	return rig_teardown(state);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_evicted_program_is_sent_again),
		cmocka_unit_test(an_evicted_map_is_sent_again),
		cmocka_unit_test(what_fits_is_not_sent_again),
		cmocka_unit_test(chains_in_flight_finish_though_they_evict_each_other),
		cmocka_unit_test(a_request_may_name_as_many_files_as_the_cache_holds),
		cmocka_unit_test(appending_sends_no_map_until_a_chain_needs_the_new_bytes),
	};

	return rig_run("tiny caches", tests, setup, teardown) != 0;
}
