/* SPDX-License-Identifier: BSD-3-Clause */

/* Requests on zones: they end at the write pointer, and do not outlive a reset. */

#include "launch/rpc.h"
#include "support/zones.h"

#define BLOCK 4096U

static int
setup(void **state)
{
	zones_start((struct rig_opts){.base = RIG_DELAY, .block_size = BLOCK, .mib = 8});
	return 0;
}

static void
walks_over_zones_match_the_model(void **state)
{
	struct sode_queue *queue = queue_create(8);

	g_world.program = rig_load("walk", NULL);
	g_world.file_count = WALK_FILES;
	for (uint32_t i = 0; i < WALK_FILES; i++) {
		g_world.bytes[i] = random_bytes(i, SPDK_ALIGN_CEIL(WALK_FILE_SIZE, BLOCK));
		assert_ok(sode_open_zone(g_rig.conn, 2 * i, &g_world.files[i]));
		assert_ok(sode_zone_append(g_other, 2 * i, g_world.bytes[i],
					   SPDK_ALIGN_CEIL(WALK_FILE_SIZE, BLOCK), NULL));
	}
	FOR_EACH(placement, g_placements) {
		check_walks(&g_world, queue, 1, 8, *placement);
	}
	sode_queue_destroy(queue);
}

/* A chain whose second hop reads 8 bytes at `offset`. */
static int
read_by_chain(struct sode_file *file, uint64_t offset, const char *side, uint64_t *word)
{
	struct script script = {.steps = {{SCRIPT_READ, .value = offset, .size = sizeof(*word)}}};
	struct sode_request request = script_request(&script, &file, side);
	int rc;

	request.data = word;
	request.data_size = sizeof(*word);
	rc = sode_run(&request);
	assert_true(rc != 0 || request.device_hops == (strcmp(side, "host") == 0 ? 0 : 2));
	return rc;
}

static void
a_chain_stops_at_the_write_pointer_and_follows_it(void **state)
{
	struct sode_file *file = zone_fill(1, ZONE_CAPACITY), *raw;
	uint8_t buf[2 * BLOCK];
	uint64_t word;

	assert_ok(sode_open_raw(g_rig.conn, ZONE_SIZE, ZONE_SIZE, &raw));
	FOR_EACH(side, g_sides) {
		zone_rewrite(1, 8, BLOCK);
		assert_ok(read_by_chain(file, BLOCK - 8, *side, &word));
		assert_memory_equal(&word, g_bytes + BLOCK, 8);
		assert_fails(read_by_chain(file, BLOCK - 7, *side, &word), -ERANGE, "zone 1");
		assert_fails(read_by_chain(raw, BLOCK - 7, *side, &word), -ERANGE, "write pointer");
		assert_fails(sode_pread(raw, buf, sizeof(buf), 0), -ERANGE, "write pointer");
		assert_int_equal(sode_pread(file, buf, sizeof(buf), 0), BLOCK);

		assert_ok(sode_zone_append(g_other, 1, g_bytes, BLOCK, NULL));
		assert_ok(read_by_chain(file, BLOCK, *side, &word));
		assert_memory_equal(&word, g_bytes, 8);
		assert_ok(read_by_chain(raw, BLOCK + 8, *side, &word));
		assert_memory_equal(&word, g_bytes + 8, 8);

		assert_ok(sode_zone_finish(g_other, 1));
		assert_fails(read_by_chain(file, 2 * BLOCK, *side, &word), -ERANGE, "zone 1");
		assert_fails(read_by_chain(raw, 2 * BLOCK, *side, &word), -ERANGE, "write pointer");
	}
	sode_close(raw);
	sode_close(file);
}

static void
delay_reads(uint32_t us)
{
	static const char *const types[] = {"avg_read", "p99_read"};

	FOR_EACH(type, types) {
		char *params = spdk_sprintf_alloc("{\"delay_bdev_name\": \"Base\", "
						  "\"latency_type\": \"%s\", \"latency_us\": %u}",
						  *type, us);

		assert_ok(sode_rpc_call(sode_child_rpc_socket(g_rig.child),
					"bdev_delay_update_latency", json_tokener_parse(params),
					NULL));
		free(params);
	}
}

static uint64_t
base_reads(void)
{
	struct json_object *stats = rig_rpc(sode_child_rpc_socket(g_rig.child), "bdev_get_iostat");
	struct json_object *reads;
	uint64_t count;

	assert_int_equal(json_pointer_get(stats, "/bdevs/0/num_read_ops", &reads), 0);
	count = json_object_get_uint64(reads);
	json_object_put(stats);
	return count;
}

/* Returns once a request that was submitted at `reads` has read the base. */
static void
wait_for_a_read(struct sode_queue *queue, uint64_t reads)
{
	time_t start = time(NULL);

	while (base_reads() == reads) {
		assert_patience(start);
		sode_poll(queue);
	}
}

/* Only its first hop reads the zone that is reset. Returns false if the chain had ended by then. */
static bool
reset_during_chain(const char *side)
{
	struct sode_file *files[] = {zone_fill(1, BLOCK), zone_fill(2, BLOCK)};
	struct script script = {.steps = {{SCRIPT_READ, .file = 1, .size = 8},
					  {SCRIPT_READ, .file = 1, .size = 8}}};
	struct sode_request request = script_request(&script, files, side);
	struct sode_queue *queue = queue_create(1);
	struct outcome outcome = {};
	uint64_t trail[32], reads = base_reads();

	request.file_count = 2;
	request.length = 8;
	request.trail = trail;
	request.trail_size = sizeof(trail);
	assert_ok(sode_submit(queue, &request, record_outcome, &outcome));
	wait_for_a_read(queue, reads);
	assert_ok(sode_zone_reset(g_other, 1));
	queue_wait_for(queue, &outcome);
	sode_queue_destroy(queue);
	sode_close(files[0]);
	sode_close(files[1]);
	assert_ok(sode_zone_reset(g_other, SODE_ALL_ZONES));
	if (outcome.status == 0) {
		assert_memory_equal((struct sode_trail_entry *)trail + 1, g_bytes, 8);
		return false;
	}
	assert_int_equal(outcome.status, -ERANGE);
	assert_int_not_equal(request.retries, 0);
	assert_int_equal(request.trail_len, 0);
	return true;
}

/* Tries until the reset falls inside the request. */
static void
on_each_side(bool (*race)(const char *side))
{
	time_t start = time(NULL);

	FOR_EACH(side, g_sides) {
		while (!race(*side)) {
			assert_patience(start);
		}
	}
}

static void
a_reset_during_a_chain_discards_what_it_read(void **state)
{
	delay_reads(15000);
	on_each_side(reset_during_chain);
	delay_reads(0);
}

/* The real reads are then over long before the modelled ones. */
static void
so_it_does_on_an_emulated_device(void **state)
{
	assert_ok(rig_set_profile("{\"processors\": {\"count\": 1}, "
				  "\"media\": {\"read\": {\"delay_ns\": 15000000}}}"));
	on_each_side(reset_during_chain);
}

static void
a_reset_of_another_zone_costs_nothing(void **state)
{
	struct sode_file *file = zone_fill(1, BLOCK);

	FOR_EACH(side, g_sides) {
		struct script script = {};
		struct sode_request request = script_request(&script, &file, *side);

		zone_rewrite(0, 0, BLOCK);
		zone_rewrite(2, 0, BLOCK);
		assert_ok(sode_run(&request));
		assert_int_equal(request.retries, 0);
	}
	sode_close(file);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		zone_test(walks_over_zones_match_the_model),
		zone_test(a_chain_stops_at_the_write_pointer_and_follows_it),
		zone_test(a_reset_during_a_chain_discards_what_it_read),
		zone_test(so_it_does_on_an_emulated_device),
		zone_test(a_reset_of_another_zone_costs_nothing),
	};

	return rig_run("zone requests", tests, setup, zones_teardown) != 0;
}
