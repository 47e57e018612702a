/* SPDX-License-Identifier: BSD-3-Clause */

/* Maps with holes, on each path by which the device reads. */

#include "client/conn.h"
#include "client/handles.h"
#include "client/transfer.h"
#include "support/chains.h"
#include "support/errands.h"
#include "support/scans.h"

#define SECTOR 512
#define DEPTH 16

static struct rig_opts g_opts;
static const char *g_profile;

/* Closes a file, and returns a raw range of its blocks with random holes. They are zeroed in
 * `bytes`. */
static struct sode_file *
perforate(struct sode_file *file, uint8_t *bytes, uint64_t seed, uint32_t most_sectors)
{
	struct sode_extent_map *whole = file->source->snapshot(file->source);
	struct sode_extent_map *map = sode_extent_map_alloc(whole->size / SECTOR + 1);
	struct sode_file *raw;

	map->count = 0;
	for (uint64_t len; map->size < whole->size; map->size += len) {
		struct sode_extent *extent = &map->extents[map->count++];

		len = SECTOR * (1 + random_below(&seed, most_sectors));
		*extent = (struct sode_extent){map->size,
					       sode_extent_map_lookup(whole, map->size, &len)};
		if (random_below(&seed, 2) == 0) {
			extent->address = SODE_HOLE;
			memset(bytes + map->size, 0, len);
		}
	}
	assert_ok(sode_open_raw(g_rig.conn, 0, 0, &raw));
	map->version = raw->raw_map->version;
	sode_extent_map_put(raw->raw_map);
	raw->raw_map = map;
	sode_extent_map_put(whole);
	sode_close(file);
	return raw;
}

static int
setup(void **state)
{
	world_start(&g_opts);
	scans_setup();
	for (uint32_t i = 0; i < WALK_FILES; i++) {
		g_world.files[i] = perforate(g_world.files[i], g_world.bytes[i], i + 1, 6);
	}
	g_data_file = perforate(g_data_file, g_data, 1, 600);
	assert_ok(rig_set_profile(g_profile));
	return 0;
}

static int
teardown(void **state)
{
	scans_unload();
	sode_close(g_data_file);
	return world_teardown(state);
}

static void
chains_read_zeros(void **state)
{
	struct sode_queue *queue = queue_create(DEPTH);

	check_walks(&g_world, queue, 0, DEPTH, "device");
	/* Once their program has been timed, these take the short cut on a RAM disk. */
	for (uint32_t seed = 0; seed < 100; seed++) {
		struct sode_request done = check_walk(&g_world, walk_simple_shape(seed), "device");

		assert_int_equal(done.device_hops, done.hops);
	}
	sode_queue_destroy(queue);
}

static void
pulls_read_zeros(void **state)
{
	struct sode_program *program = rig_load("errand", NULL);

	for (uint64_t seed = 0; seed < 4; seed++) {
		struct errands *errands =
			errands_create(&g_world, program, g_rig.conn->block_size, seed);

		errands->pull.placement = "device";
		assert_ok(sode_pull(&errands->pull));
		errands_check(errands);
		errands_free(errands);
	}
	sode_program_free(program);
}

static void
scans_read_zeros(void **state)
{
	static const uint32_t chunk_sizes[] = {1U << 20, 70001};
	struct churn_params params = {.body = 64};

	FOR_EACH(chunk_size, chunk_sizes) {
		struct sode_scan scan = churn_read(&params, *chunk_size, "device");

		check_read(&scan);
	}
}

static int
load_hole(uint64_t size)
{
	static struct sode_link tags;
	struct {
		struct sode_wire_map header;
		struct sode_extent extent;
	} message = {{.id = size, .size = size}, {0, SODE_HOLE}};
	struct sode_transfer transfer;

	sode_transfer_command(&transfer, &(struct sode_wire_cmd){.opcode = SODE_OP_LOAD_MAP}, NULL,
			      0);
	sode_transfer_add_message(&transfer, &tags, &message, sizeof(message));
	return sode_pool_transfer(g_rig.conn, &transfer);
}

static void
a_sparse_file_may_outgrow_the_disk_but_not_off_t(void **state)
{
	assert_ok(load_hole(INT64_MAX));
	assert_fails(load_hole((uint64_t)INT64_MAX + 1), -EPROTO, "refused");
}

static void
nothing_can_be_written_to_a_hole(void **state)
{
	static const uint8_t opcodes[] = {SODE_OP_WRITE, SODE_OP_ZERO, SODE_OP_STORE_KEPT};
	static uint8_t block[4096];
	struct sode_file *file = rig_create("leased", "", 0);

	FOR_EACH(opcode, opcodes) {
		struct sode_wire_cmd wire = {.opcode = *opcode,
					     .mount = file->grant->journal.mount,
					     .epoch = file->grant->epoch,
					     .offset = SODE_HOLE};
		struct sode_transfer transfer;

		sode_transfer_range(&transfer, &wire, *opcode != SODE_OP_ZERO ? block : NULL,
				    sizeof(block));
		assert_int_equal(sode_pool_transfer(g_rig.conn, &transfer), -EPROTO);
		assert_int_equal(transfer.status, SODE_STATUS_MALFORMED);
	}
	sode_close(file);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(chains_read_zeros),
		cmocka_unit_test(pulls_read_zeros),
		cmocka_unit_test(scans_read_zeros),
		cmocka_unit_test(a_sparse_file_may_outgrow_the_disk_but_not_off_t),
		cmocka_unit_test(nothing_can_be_written_to_a_hole),
	};
	int failed;

	failed = cmocka_run_group_tests_name("holes in RAM", tests, setup, teardown);

	g_opts = (struct rig_opts){.base = RIG_URING, .block_size = 4096};
	g_profile = "{\"processors\": {\"count\": 2}, \"media\": {\"units\": 4, \"read\": "
		    "{\"delay_ns\": 1000}}}";
	g_rig.tcp = true;
	failed += cmocka_run_group_tests_name("holes in a file, with a profile", tests, setup,
					      teardown);
	return failed != 0;
}
