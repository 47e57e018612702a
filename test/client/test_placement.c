/* SPDX-License-Identifier: BSD-3-Clause */

/* Every placement gives the native model's bytes, on every kind of base. */

#include "support/chains.h"

#define PROFILE                                                                                    \
	"\"profile\": {\"processors\": {\"count\": 4, \"slowdown\": 8}, "                          \
	"\"media\": {\"units\": 8, \"read\": {\"delay_ns\": 3000, \"chunk_ns\": 500}}, "           \
	"\"link\": {\"latency_ns\": 500, \"mb_per_s\": 8000}}"

static const struct rig_opts *g_opts;

static int
setup(void **state)
{
	world_start(g_opts);
	return 0;
}

static void
random_walks_match_the_model_one_at_a_time(void **state)
{
	FOR_EACH(placement, g_placements) {
		for (uint32_t seed = 0; seed < 24; seed++) {
			check_walk(&g_world, walk_random_shape(seed, WALK_FILES), *placement);
		}
	}
}

static void
random_walks_match_the_model_with_many_in_flight(void **state)
{
	struct sode_queue *queue = queue_create(64);
	uint32_t seed = 1000;

	FOR_EACH(placement, g_placements) {
		for (int round = 0; round < 2; round++, seed += 64) {
			check_walks(&g_world, queue, seed, 64, *placement);
		}
	}
	sode_queue_destroy(queue);
}

/* Each of these is more than one NVMe transfer holds. */
static struct walk_shape
largest_shape(uint32_t seed)
{
	return (struct walk_shape){
		.params = {seed, 4, SODE_MAX_READS, 14, WALK_FULL},
		.file_count = WALK_FILES,
		.length = SODE_MAX_DATA,
		.input_len = SODE_MAX_SCRATCH,
		.result_len = SODE_MAX_SCRATCH,
		.data_size = SODE_MAX_DATA,
		.fuel = 1U << 24,
	};
}

/* Two hops, whose 17 reads fill the trail to its last byte. */
static struct walk_shape
full_trail_shape(uint32_t seed)
{
	struct walk_shape shape = largest_shape(seed);

	shape.params.hops = 2;
	shape.params.max_len_log2 = 13;
	shape.trail_size = SODE_MAX_TRAIL;
	shape.length = SODE_MAX_TRAIL - SODE_MAX_READS * SODE_TRAIL_ENTRY_SIZE(1U << 13) -
		       sizeof(struct sode_trail_entry);
	return shape;
}

static void
scratch_data_and_trail_reach_their_limits(void **state)
{
	FOR_EACH(placement, g_placements) {
		assert_int_equal(check_walk(&g_world, largest_shape(1), *placement).data_len,
				 SODE_MAX_DATA);
		assert_int_equal(check_walk(&g_world, full_trail_shape(2), *placement).trail_len,
				 SODE_MAX_TRAIL);
	}
}

static void
the_largest_requests_share_a_queue(void **state)
{
	struct sode_queue *queue = queue_create(0);

	FOR_EACH(placement, g_placements) {
		struct outcome outcomes[12] = {0};
		struct walk *walks[12];

		for (uint32_t i = 0; i < SPDK_COUNTOF(walks); i++) {
			struct walk_shape shape = i % 2 ? largest_shape(i) : full_trail_shape(i);

			walks[i] = walk_create(&g_world, &shape, *placement);
		}
		for (uint32_t i = 0; i < SPDK_COUNTOF(walks); i++) {
			assert_ok(sode_submit(queue, &walks[i]->request, record_outcome,
					      &outcomes[i]));
		}
		for (uint32_t i = 0; i < SPDK_COUNTOF(walks); i++) {
			queue_wait_for(queue, &outcomes[i]);
			assert_string_equal(outcomes[i].message, "");
			finish_walk(walks[i], outcomes[i].status);
		}
	}
	sode_queue_destroy(queue);
}

static void
raw_ranges_at_odd_offsets_match_the_model(void **state)
{
	static const uint64_t offsets[WALK_FILES] = {1, 4095, 300001};
	struct walk_world raw = {.program = g_world.program, .file_count = WALK_FILES};
	uint8_t *disk = must_alloc(1U << 20);
	struct sode_conn_info info = {.size = sizeof(info)};
	struct sode_queue *queue = queue_create(0);
	struct sode_file *whole;
	uint64_t start = 0;

	/* The ranges start in a file's first block, so that they hold more than zeros. */
	assert_ok(sode_conn_get_info(g_rig.conn, &info));
	assert_ok(sode_open_raw(g_rig.conn, 0, info.capacity, &whole));
	for (const uint8_t *found = NULL; found == NULL; start += found ? found - disk : 1U << 20) {
		assert_int_equal(sode_pread(whole, disk, 1U << 20, start), 1U << 20);
		found = memmem(disk, 1U << 20, g_world.bytes[0], 512);
	}
	assert_int_equal(sode_pread(whole, disk, 1U << 20, start), 1U << 20);
	sode_close(whole);

	for (uint32_t i = 0; i < WALK_FILES; i++) {
		assert_ok(sode_open_raw(g_rig.conn, start + offsets[i], WALK_FILE_SIZE,
					&raw.files[i]));
		raw.bytes[i] = disk + offsets[i];
		assert_file_holds(raw.files[i], raw.bytes[i], WALK_FILE_SIZE);
	}
	FOR_EACH(placement, g_placements) {
		check_walks(&raw, queue, 0, 32, *placement);
	}
	sode_queue_destroy(queue);
	for (uint32_t i = 0; i < WALK_FILES; i++) {
		sode_close(raw.files[i]);
	}
	free(disk);
}

static void
a_simple_chain_takes_one_round_trip_on_the_device(void **state)
{
	struct walk_shape two_commands = walk_simple_shape(2);

	two_commands.input_len = 1000;
	check_walk(&g_world, walk_simple_shape(0), "device");
	assert_int_equal(check_walk(&g_world, walk_simple_shape(1), "device").round_trips, 1);
	assert_int_equal(check_walk(&g_world, two_commands, "device").round_trips, 1);
	assert_int_equal(check_walk(&g_world, walk_simple_shape(1), "host").round_trips, 6);
}

/* The walk's hash lives in a program variable, so a match shows that variables travel too. */
static void
idle_hands_hops_to_the_host_and_chains_return(void **state)
{
	uint64_t offloads = rig_stat("reverse_offloads"), returns = rig_stat("returns");
	struct sode_queue *queue = queue_create(64);
	struct sode_queue_stats stats = {0};
	time_t start = time(NULL);

	for (uint32_t seed = 0; stats.returns < 16; seed += 64) {
		assert_patience(start);
		check_walks(&g_world, queue, seed, 64, "idle");
		stats = queue_stats(queue);
	}
	sode_queue_destroy(queue);
	assert_true(stats.device_hops > 0);
	assert_true(stats.host_hops >= stats.reverse_offloads);
	assert_true(stats.reverse_offloads >= stats.returns);
	assert_int_equal(rig_stat("reverse_offloads") - offloads, stats.reverse_offloads);
	assert_int_equal(rig_stat("returns") - returns, stats.returns);
}

int
main(void)
{
	static const struct {
		const char *name;
		struct rig_opts opts;
	} rigs[] = {
		{"RAM", {.base = RIG_RAM}},
		{"RAM with 4 KiB blocks and processors", {.block_size = 4096, .processors = true}},
		{"a file", {.base = RIG_URING, .params = "\"placement\": \"idle\""}},
		{"a slow disk with 4 KiB blocks and processors",
		 {.base = RIG_DELAY, .read_delay_us = 20, .block_size = 4096, .processors = true}},
		{"an emulated device", {.params = PROFILE}},
		{"an emulated device over a file, with processors",
		 {.base = RIG_URING, .params = PROFILE, .processors = true}},
	};
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_walks_match_the_model_one_at_a_time),
		cmocka_unit_test(random_walks_match_the_model_with_many_in_flight),
		cmocka_unit_test(scratch_data_and_trail_reach_their_limits),
		cmocka_unit_test(the_largest_requests_share_a_queue),
		cmocka_unit_test(raw_ranges_at_odd_offsets_match_the_model),
		cmocka_unit_test(a_simple_chain_takes_one_round_trip_on_the_device),
		cmocka_unit_test(idle_hands_hops_to_the_host_and_chains_return),
	};
	int failed = 0;

	FOR_EACH(rig, rigs) {
		g_opts = &rig->opts;
		if (rig == rigs || strcmp(getenv("SODE_STRESS") ?: "", "long") == 0) {
			failed += rig_run(rig->name, tests, setup, world_teardown);
			continue;
		}
		/* A short round gives each further base one transport, in turn. */
		g_rig.tcp = !g_rig.tcp;
		print_message("%s, over %s\n", rig->name, g_rig.tcp ? "TCP" : "vfio-user");
		failed += cmocka_run_group_tests_name(rig->name, tests, setup, world_teardown);
	}
	return failed != 0;
}
