/* SPDX-License-Identifier: BSD-3-Clause */

/* Requests on zones: they end at the write pointer, and do not outlive a reset. */

#include "sode/helper.h"
#include "support/errands.h"
#include "support/scans.h"
#include "support/zones.h"

#define BLOCK 4096U

static struct sode_program *g_errand;

static int
setup(void **state)
{
	zones_start((struct rig_opts){.base = RIG_DELAY, .block_size = BLOCK, .mib = 8});
	g_errand = rig_load("errand", NULL);
	g_churn = rig_load_scan("churn");
	g_data = g_bytes;
	return 0;
}

static int
teardown(void **state)
{
	sode_program_free(g_errand);
	sode_program_free(g_churn);
	return zones_teardown(state);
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

/* Returns once a request that was submitted at `reads` has read the base. */
static void
wait_for_a_read(struct sode_queue *queue, uint64_t reads)
{
	time_t start = time(NULL);

	while (rig_reads("Ram") == reads) {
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
	uint64_t trail[32], reads = rig_reads("Ram");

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
	rig_delay_reads(15000);
	on_each_side(reset_during_chain);
	rig_delay_reads(0);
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

static struct sode_pull
pull_of(struct sode_file *const *file, const struct errand *errands, size_t count, const char *side)
{
	static struct errand_answers output;

	return (struct sode_pull){.size = sizeof(struct sode_pull),
				  .program = g_errand,
				  .files = file,
				  .params = errands,
				  .params_len = count * sizeof(*errands),
				  .output = &output,
				  .output_size = sizeof(output),
				  .placement = side};
}

static void
a_pull_is_told_the_zone_as_it_is_and_stops_at_its_end(void **state)
{
	const struct errand ask = {.kind = ERRAND_ASK}, peek = {.kind = ERRAND_PEEK, .lba = 1};
	struct sode_file *file = zone_fill(3, 0);

	FOR_EACH(side, g_sides) {
		struct sode_pull asking = pull_of(&file, &ask, 1, *side);
		struct sode_pull peeking = pull_of(&file, &peek, 1, *side);
		const struct errand_answers *answers = asking.output;

		zone_rewrite(3, 0, BLOCK);
		assert_fails(sode_pull(&peeking), -ERANGE, "zone 3");
		assert_ok(sode_zone_append(g_other, 3, g_bytes + 5, BLOCK, NULL));
		assert_ok(sode_pull(&asking));
		assert_int_equal(answers->block_size, BLOCK);
		assert_int_equal(answers->zone_size, ZONE_SIZE / BLOCK);
		assert_int_equal(answers->zone_capacity, ZONE_CAPACITY / BLOCK);
		assert_int_equal(answers->written, 2 * BLOCK);
		assert_ok(sode_pull(&peeking));
		assert_memory_equal(peeking.output, g_bytes + 5, ERRAND_PEEK_SIZE);
	}
	sode_close(file);
}

static void
note_pull(struct sode_pull *pull, int status, void *outcome)
{
	record_outcome(NULL, status, outcome);
}

static bool
reset_during_pull(const char *side)
{
	const struct errand errands[] = {{.kind = ERRAND_PEEK}, {.kind = ERRAND_PEEK, .lba = 31}};
	struct sode_file *file = zone_fill(1, 32 * BLOCK);
	struct sode_pull pull = pull_of(&file, errands, 2, side);
	struct sode_queue *queue = queue_create(1);
	struct outcome outcome = {};
	uint64_t reads = rig_reads("Ram");

	assert_ok(sode_pull_submit(queue, &pull, note_pull, &outcome));
	wait_for_a_read(queue, reads);
	assert_ok(sode_zone_reset(g_other, 1));
	queue_wait_for(queue, &outcome);
	sode_queue_destroy(queue);
	sode_close(file);
	assert_true(outcome.status == 0 || outcome.status == -ERANGE);
	assert_int_equal(pull.output_len, outcome.status == 0 ? 2 * ERRAND_PEEK_SIZE : 0);
	return outcome.status != 0;
}

static void
a_reset_during_a_pull_discards_its_output(void **state)
{
	rig_delay_reads(15000);
	on_each_side(reset_during_pull);
	rig_delay_reads(0);
}

static struct sode_scan
scan_of(struct sode_file *file, uint64_t length, uint32_t chunk_size, const char *placement)
{
	static const struct churn_params params = {.body = 10};
	struct sode_scan scan = churn_read(&params, chunk_size, placement);

	scan.file = file;
	scan.length = length;
	return scan;
}

static void
a_scan_stops_at_the_write_pointer_and_follows_it(void **state)
{
	struct sode_file *file = zone_fill(1, 0), *raw;
	uint8_t output[4096];

	assert_ok(sode_open_raw(g_rig.conn, ZONE_SIZE, ZONE_SIZE, &raw));
	FOR_EACH(placement, g_scan_placements) {
		struct sode_scan scan = scan_of(file, 60 * BLOCK, 150001, *placement);

		zone_rewrite(1, 0, scan.length);
		check_read(&scan);
		scan.length++;
		assert_fails(sode_scan(&scan), -ERANGE, "past the end of zone 1");
		scan.file = raw;
		scan.output = output;
		scan.output_size = sizeof(output);
		assert_fails(sode_scan(&scan), -ERANGE, "write pointer");

		assert_ok(sode_zone_append(g_other, 1, g_bytes + 60 * BLOCK, BLOCK, NULL));
		check_read(&scan);
		scan.file = file;
		check_read(&scan);
	}
	sode_close(raw);
	sode_close(file);
}

static int
count_output(const void *output, size_t len, void *count)
{
	++*(int *)count;
	return 0;
}

static void
note_scan(struct sode_scan *scan, int status, void *outcome)
{
	record_outcome(NULL, status, outcome);
}

/* The scan moves only while it is polled. The zone is as long afterwards as it was before. */
static bool
reset_during_scan(const char *side)
{
	struct sode_file *file = zone_fill(1, 4 * BLOCK);
	struct sode_scan scan = scan_of(file, 4 * BLOCK, BLOCK, side);
	struct sode_queue *queue = queue_create(1);
	struct outcome outcome = {};
	int outputs = 0;

	scan.depth = 1;
	scan.consume = count_output;
	scan.consume_arg = &outputs;
	assert_ok(sode_scan_submit(queue, &scan, note_scan, &outcome));
	while (outputs == 0 && outcome.calls == 0) {
		sode_poll(queue);
	}
	zone_rewrite(1, 8, scan.length);
	queue_wait_for(queue, &outcome);
	sode_queue_destroy(queue);
	sode_close(file);
	assert_ok(sode_zone_reset(g_other, 1));
	if (outcome.status != 0) {
		assert_int_equal(outcome.status, -ESTALE);
		assert_non_null(strstr(outcome.message, "was reset"));
	}
	return outcome.status != 0;
}

static void *
reset_zone_1(void *rc)
{
	*(int *)rc = sode_zone_reset(g_other, 1);
	return NULL;
}

/* It may not call libsode itself. */
static int
reset_in_consume(const void *output, size_t len, void *arg)
{
	pthread_t thread;
	int rc;

	assert_int_equal(pthread_create(&thread, NULL, reset_zone_1, &rc), 0);
	pthread_join(thread, NULL);
	return rc;
}

static void
a_reset_during_a_scan_fails_it(void **state)
{
	struct sode_file *file;

	on_each_side(reset_during_scan);

	/* Even after its last read. */
	file = zone_fill(1, 0);
	FOR_EACH(side, g_sides) {
		struct sode_scan scan = scan_of(file, BLOCK, 0, *side);

		zone_rewrite(1, 0, BLOCK);
		scan.consume = reset_in_consume;
		assert_fails(sode_scan(&scan), -ESTALE, "zone 1 was reset during the scan");
	}
	sode_close(file);
}

static void
a_write_scan_appends_its_outputs_and_fills_the_last_block(void **state)
{
	static const struct {
		uint32_t length, chunk_size, body;
	} cases[] = {
		{0, 0, 0},	    {10, 0, 3},
		{1000, 0, 600001},  {1000, 300, 2 * BLOCK - sizeof(struct churn_receipt)},
		{9000, 1000, 1001}, {9000, 3500, 200003},
	};
	struct sode_file *file = zone_fill(4, 0);
	uint8_t *expected = must_alloc(ZONE_CAPACITY);

	FOR_EACH(placement, g_scan_placements) {
		FOR_EACH(shape, cases) {
			struct churn_params params = {.body = shape->body, .key = 3};
			struct sode_scan scan =
				churn_write(file, &params, shape->chunk_size, *placement);
			bool appends = (shape - cases) % 2 == 0;
			uint8_t *output;
			size_t len;

			zone_rewrite(4, 0, BLOCK);
			scan.flags |= appends ? SODE_SCAN_APPEND : 0;
			scan.offset = appends ? 0 : BLOCK;
			scan.length = shape->length;
			assert_ok(sode_scan(&scan));
			output = churn_model(&scan, &len);
			assert_int_equal(scan.output_len, len);
			assert_int_equal(scan.written_at, BLOCK);
			memcpy(expected, g_bytes, BLOCK);
			memset(mempcpy(expected + BLOCK, output, len), 0, BLOCK);
			assert_file_holds(file, expected, BLOCK + SPDK_ALIGN_CEIL(len, BLOCK));
			if (strcmp(*placement, "device") == 0 && shape->body > 100000) {
				assert_in_range(scan.bytes_moved, scan.length, len / 4);
			}
			free(output);
		}
	}
	free(expected);
	sode_close(file);
}

static void
a_write_scan_that_fails_leaves_the_zone_as_it_was(void **state)
{
	struct sode_file *file = zone_fill(4, 0);

	FOR_EACH(side, g_sides) {
		struct churn_params params = {
			.body = 200000, .mishap = CHURN_RETURN, .mishap_at = 2000};
		struct sode_scan scan = churn_write(file, &params, 1000, *side);

		zone_rewrite(4, 0, BLOCK);
		scan.length = 4000;
		assert_fails(sode_scan(&scan), -ESPIPE, "only at its end");
		scan.flags |= SODE_SCAN_APPEND;
		assert_fails(sode_scan(&scan), -ECANCELED, "returned -42");
		params.mishap = CHURN_NONE;
		assert_fails(sode_scan(&scan), -ENOSPC, "zone 4 is too full");
		assert_ok(sode_zone_finish(g_other, 4));
		scan.length = 1000;
		assert_fails(sode_scan(&scan), -ENOSPC, "zone 4 is full");
		assert_file_holds(file, g_bytes, BLOCK);
	}
	sode_close(file);
}

static const int *g_next_length;

static uint64_t
next_length(struct sode_call *call, const uint64_t args[5], void *arg)
{
	return (uint64_t)*g_next_length++;
}

static void
a_write_scan_whose_runs_differ_says_what_it_left(void **state)
{
	/* What the two chunks return, in one run and then in the other. */
	static const struct {
		int lengths[4], error;
	} cases[] = {
		{{BLOCK, 10, BLOCK, 11}, -EBADMSG},
		{{BLOCK, 10, BLOCK, 9}, -EBADMSG},
		{{BLOCK, 10, BLOCK, -1}, -ECANCELED},
	};
	struct sode_file *file = zone_fill(4, 0);
	struct churn_params params = {.body = BLOCK};
	struct sode_scan scan = churn_write(file, &params, BLOCK, "host");

	scan.program = rig_load_scan("fickle");
	scan.offset = BLOCK;
	scan.length = 2 * BLOCK;
	scan.depth = 1;
	FOR_EACH(run, cases) {
		g_next_length = run->lengths;
		zone_rewrite(4, 0, BLOCK);
		assert_fails(sode_scan(&scan), run->error,
			     "4096 bytes had been appended to zone 4, at 4096");
		assert_zone(4, SODE_ZONE_IMPLICITLY_OPEN, 2 * BLOCK);
	}
	sode_program_free(scan.program);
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
		zone_test(a_pull_is_told_the_zone_as_it_is_and_stops_at_its_end),
		zone_test(a_reset_during_a_pull_discards_its_output),
		zone_test(a_scan_stops_at_the_write_pointer_and_follows_it),
		zone_test(a_reset_during_a_scan_fails_it),
		zone_test(a_write_scan_appends_its_outputs_and_fills_the_last_block),
		zone_test(a_write_scan_that_fails_leaves_the_zone_as_it_was),
		zone_test(a_write_scan_whose_runs_differ_says_what_it_left),
	};

	return sode_helper_register(SODE_FIRST_APP_HELPER, next_length, NULL) != 0 ||
	       rig_run("zone requests", tests, setup, teardown) != 0;
}
