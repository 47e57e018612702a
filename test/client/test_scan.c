/* SPDX-License-Identifier: BSD-3-Clause */

/* Scans that read: the same outputs and errors on either side, over any base. */

#include "support/scans.h"

#define CHUNK (256U << 10)
#define CHUNKS SPDK_CEIL_DIV(SCAN_DATA_SIZE, CHUNK)

static const struct churn_params g_plain = {};

/* Keeps the outputs, and does something once it has had `at` of them. */
struct collector {
	uint8_t bytes[CHUNKS * sizeof(struct churn_receipt)];
	size_t len;
	uint32_t count;
	uint32_t at;
	int refusal;
};

static int
collect(const void *output, size_t len, void *arg)
{
	struct collector *collector = arg;

	assert_in_range(len, 0, sizeof(collector->bytes) - collector->len);
	memcpy(collector->bytes + collector->len, output, len);
	collector->len += len;
	return ++collector->count == collector->at ? collector->refusal : 0;
}

static struct sode_scan
collecting(const struct churn_params *params, const char *placement, struct collector *collector)
{
	struct sode_scan scan = churn_read(params, CHUNK, placement);

	scan.consume = collect;
	scan.consume_arg = collector;
	return scan;
}

static void
assert_collected(const struct sode_scan *scan, uint32_t chunks)
{
	const struct collector *collector = scan->consume_arg;
	size_t len;
	uint8_t *expected = churn_model(scan, &len);

	assert_int_equal(collector->count, chunks);
	assert_memory_equal(collector->bytes, expected, chunks * sizeof(struct churn_receipt));
	free(expected);
}

static void
note_status(struct sode_scan *scan, int status, void *out)
{
	*(int *)out = status;
}

static void
every_placement_gives_the_same_outputs(void **state)
{
	uint64_t fuel = 0;

	FOR_EACH(placement, g_scan_placements) {
		struct sode_scan scan = churn_read(&g_plain, CHUNK, *placement);

		check_read(&scan);
		assert_int_equal(scan.chunks, CHUNKS);
		fuel = fuel != 0 ? fuel : scan.fuel_used;
		assert_int_equal(scan.fuel_used, fuel);
		if (placement == &g_scan_placements[0]) {
			assert_int_equal(scan.device_chunks, CHUNKS);
			assert_in_range(scan.bytes_moved, 1, SCAN_DATA_SIZE / 32);
		} else if (placement == &g_scan_placements[1]) {
			assert_int_equal(scan.device_chunks, 0);
			assert_int_equal(scan.bytes_moved, SCAN_DATA_SIZE);
		}
	}
	assert_true(fuel > SCAN_DATA_SIZE);
}

static void
ranges_chunks_and_outputs_may_have_any_size(void **state)
{
	static const struct {
		uint32_t offset, length, chunk_size, body, depth;
	} cases[] = {
		{0, 0, 0, 0, 0},
		{SCAN_DATA_SIZE, 0, 0, 0, 0},
		{SCAN_DATA_SIZE - 1, 1, 0, 3, 0},
		{513, 100, 1, 1, SODE_MAX_SCAN_DEPTH},
		{4095, 70001, 4097, 8000, 1},
		{1, 700000, 300001, 40000, 0},
		{7, 99999, 33333, 1500001, 0},
		{3, SCAN_DATA_SIZE - 3, 4U << 20, 9000, 0},
	};

	FOR_EACH(side, g_sides) {
		FOR_EACH(shape, cases) {
			struct churn_params params = {.body = shape->body, .key = 7};
			struct sode_scan scan = churn_read(&params, shape->chunk_size, *side);

			scan.offset = shape->offset;
			scan.length = shape->length;
			scan.depth = shape->depth;
			check_read(&scan);
		}
	}
}

static void
each_mishap_has_its_error_after_the_chunks_before_it(void **state)
{
	static const struct {
		enum churn_mishap mishap;
		int error;
		const char *text;
	} cases[] = {
		{CHURN_RETURN, -ECANCELED, "returned -42, in the chunk at offset 524288 of data"},
		{CHURN_SPIN, -EDQUOT, "units of fuel"},
		{CHURN_WRITE_PAST, -ENOBUFS, "at least 41 bytes, but its capacity is 40"},
		{CHURN_CLAIM_MORE, -ENOBUFS, "at least 41 bytes, but its capacity is 40"},
		{CHURN_READ_NULL, -EFAULT, "null pointer"},
	};

	FOR_EACH(side, g_sides) {
		FOR_EACH(mishap, cases) {
			struct churn_params params = {.mishap = mishap->mishap,
						      .mishap_at = 2 * CHUNK};
			struct collector collector = {};
			struct sode_scan scan = collecting(&params, *side, &collector);

			scan.fuel = 32 * CHUNK;
			assert_fails(sode_scan(&scan), mishap->error, mishap->text);
			assert_collected(&scan, 2);
			assert_int_equal(scan.program_status,
					 mishap->error == -ECANCELED ? -42 : 0);
		}
	}
}

static void
a_scan_ends_when_its_outputs_are_refused(void **state)
{
	FOR_EACH(side, g_sides) {
		struct collector collector = {.at = 3, .refusal = -EPIPE};
		struct sode_scan scan = collecting(&g_plain, *side, &collector);

		assert_fails(sode_scan(&scan), -EPIPE, "consume");
		assert_collected(&scan, 3);

		scan = churn_read(&g_plain, CHUNK, *side);
		scan.output = collector.bytes;
		scan.output_size = 100;
		assert_fails(sode_scan(&scan), -EMSGSIZE,
			     "at least 120 bytes, but output_size is 100");
		assert_int_equal(scan.output_len, 80);
	}
}

static void
a_scan_that_makes_no_sense_is_refused(void **state)
{
	const struct sode_scan good = churn_read(&g_plain, CHUNK, NULL);
	struct sode_program *chain = rig_load("residue", NULL);
	struct sode_scan scan;

#define REFUSED(change, error, text)                                                               \
	scan = good;                                                                               \
	scan.change;                                                                               \
	assert_fails(sode_scan(&scan), error, text)
	REFUSED(offset = 1, -ERANGE, "past the end of data, which has 3146505 bytes");
	REFUSED(offset = UINT64_MAX, -ERANGE, "past the end");
	REFUSED(size = 16, -EINVAL, "size");
	REFUSED(flags = 4, -EINVAL, "unknown flags");
	REFUSED(flags = SODE_SCAN_APPEND, -EINVAL, "need SODE_SCAN_WRITE");
	REFUSED(flags = SODE_SCAN_WRITE, -EINVAL, "input is NULL");
	REFUSED(program = chain, -EINVAL, "SODE_PROGRAM_SCAN");
	REFUSED(file = NULL, -EINVAL, "file");
	REFUSED(params = NULL, -EINVAL, "params is NULL");
	REFUSED(params_len = SODE_MAX_PARAMS + 1, -E2BIG, "params_len");
	REFUSED(chunk_size = SODE_MAX_CHUNK + 1, -E2BIG, "chunk_size");
	REFUSED(capacity = SODE_MAX_CHUNK + 1, -E2BIG, "capacity");
	REFUSED(depth = SODE_MAX_SCAN_DEPTH + 1, -E2BIG, "depth");
	REFUSED(profile_length = 201, -EINVAL, "profile_period");
	REFUSED(placement = "moon", -EINVAL, "auto, device, host, idle or periodic");
#undef REFUSED
	sode_program_free(chain);
}

static void
the_lambda_call_is_one_chunk(void **state)
{
	struct churn_receipt receipt;

	assert_int_equal(
		sode_pread_lambda(g_data_file, &receipt, 2U << 20, 9, g_churn, sizeof(receipt)),
		sizeof(receipt));
	assert_int_equal(receipt.offset, 9);
	assert_int_equal(receipt.length, 2U << 20);
	assert_true(receipt.last);
	assert_fails(sode_pread_lambda(g_data_file, &receipt, 8, 0, g_churn, 0), -ENOBUFS,
		     "capacity is 8");
	assert_fails(sode_pread_lambda(g_data_file, &receipt, 1ULL << 32, 0, g_churn, 8), -E2BIG,
		     "sode_scan()");
}

static void
a_queue_runs_several_scans_at_once(void **state)
{
	const struct sode_queue_opts options[] = {
		{.size = sizeof(options[0]), .depth = SPDK_COUNTOF(g_scan_placements)},
		{.size = sizeof(options[0]),
		 .depth = SPDK_COUNTOF(g_scan_placements),
		 .flags = SODE_QUEUE_OWN_CORE,
		 .core = rig_first_cpu()},
	};

	FOR_EACH(opts, options) {
		struct collector collectors[SPDK_COUNTOF(g_scan_placements)] = {};
		struct sode_scan scans[SPDK_COUNTOF(collectors)], extra;
		int statuses[SPDK_COUNTOF(collectors)];
		struct sode_queue *queue;

		assert_ok(sode_queue_create(g_rig.conn, opts, &queue));
		for (size_t i = 0; i < SPDK_COUNTOF(scans); i++) {
			extra = scans[i] =
				collecting(&g_plain, g_scan_placements[i], &collectors[i]);
			statuses[i] = 1;
			assert_ok(sode_scan_submit(queue, &scans[i], note_status, &statuses[i]));
		}
		assert_fails(sode_scan_submit(queue, &extra, note_status, NULL), -EAGAIN, "full");
		sode_queue_destroy(queue);
		for (size_t i = 0; i < SPDK_COUNTOF(scans); i++) {
			assert_int_equal(statuses[i], 0);
			assert_collected(&scans[i], CHUNKS);
		}
	}
}

static int
count_output(const void *output, size_t len, void *count)
{
	(*(uint32_t *)count)++;
	return 0;
}

/* The long ones want more commands than the queue has, and are on both sides all the time. */
static void
a_short_scan_overtakes_long_ones_on_its_queue(void **state)
{
	FOR_EACH(placement, g_scan_placements) {
		const char *const placements[] = {"device", "host", *placement};
		const struct sode_queue_opts opts = {.size = sizeof(opts), .depth = 3};
		struct sode_scan scans[3];
		uint32_t counts[3] = {};
		int statuses[3] = {1, 1, 1};
		struct sode_queue *queue;

		assert_ok(sode_queue_create(g_rig.conn, &opts, &queue));
		for (size_t i = 0; i < SPDK_COUNTOF(scans); i++) {
			scans[i] = churn_read(&g_plain, 512, placements[i]);
			scans[i].length = 512UL * (i < 2 ? 1000 : 8);
			scans[i].depth = SODE_MAX_SCAN_DEPTH;
			scans[i].consume = count_output;
			scans[i].consume_arg = &counts[i];
			assert_ok(sode_scan_submit(queue, &scans[i], note_status, &statuses[i]));
		}
		while (statuses[2] == 1) {
			sode_wait(queue);
		}
		assert_in_range(counts[0], 0, 900);
		sode_queue_destroy(queue);
		assert_true(spdk_mem_all_zero(statuses, sizeof(statuses)));
	}
}

static void
a_truncation_ends_the_scan(void **state)
{
	FOR_EACH(side, g_sides) {
		struct collector collector = {};
		struct sode_scan scan = collecting(&g_plain, *side, &collector);
		struct sode_queue *queue;
		uint32_t before;
		int status = 1;

		scan.file = rig_create("victim", g_data, SCAN_DATA_SIZE);
		scan.depth = 2;
		assert_ok(sode_queue_create(g_rig.conn, NULL, &queue));
		assert_ok(sode_scan_submit(queue, &scan, note_status, &status));
		while ((before = collector.count) == 0) {
			sode_poll(queue);
		}
		assert_ok(sode_truncate(scan.file, 0));
		sode_wait(queue);
		assert_fails(status, -ESTALE, "victim was truncated");
		assert_collected(&scan, before);
		sode_queue_destroy(queue);
		sode_close(scan.file);
	}
}

/* The chunk has fuel for seconds, and chains finish all the while. */
static void
an_endless_chunk_holds_up_nothing_and_times_out(void **state)
{
	struct churn_params params = {.mishap = CHURN_SPIN};
	struct sode_scan scan = churn_read(&params, CHUNK, "device");
	struct sode_program *chain = rig_load("residue", NULL);
	uint64_t word = 0, chains = 0;
	struct sode_request request = {.size = sizeof(request),
				       .program = chain,
				       .files = &g_data_file,
				       .result = &word,
				       .result_len = sizeof(word),
				       .placement = "device"};
	struct sode_queue *queue;
	int status = 1;

	scan.fuel = UINT32_MAX;
	scan.timeout_ms = 100;
	assert_ok(sode_queue_create(g_rig.conn, NULL, &queue));
	assert_ok(sode_scan_submit(queue, &scan, note_status, &status));
	for (; sode_poll(queue) == 0; chains++) {
		assert_ok(sode_run(&request));
		assert_int_equal(word, 0);
	}
	assert_fails(status, -ETIMEDOUT, "finished no chunk within its timeout of 100 ms");
	assert_true(chains > 1);
	assert_true(rig_stat("scan_preemptions") > 0);
	sode_queue_destroy(queue);
	sode_program_free(chain);
	scan = churn_read(&g_plain, CHUNK, "device");
	check_read(&scan);
}

static void
a_slow_device_loses_its_chunks_to_the_host(void **state)
{
	static const char *const placements[] = {"auto", "periodic"};

	assert_ok(rig_set_profile("{\"processors\": {\"count\": 1, \"slowdown\": 1000}}"));
	FOR_EACH(placement, placements) {
		struct sode_scan scan = churn_read(&g_plain, 2048, *placement);

		scan.length = 200 * 1024;
		scan.file = rig_create("fresh", g_data, scan.length);
		scan.depth = 4;
		check_read(&scan);
		assert_in_range(scan.device_chunks, 0, scan.chunks / 2);
		sode_close(scan.file);
	}
	assert_ok(rig_set_profile(NULL));
}

static int
setup(void **state)
{
	rig_setup(state);
	scans_setup();
	return 0;
}

static int
setup_file_base(void **state)
{
	rig_start(&(struct rig_opts){.base = RIG_URING, .block_size = 4096, .processors = true});
	scans_setup();
	return 0;
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_placement_gives_the_same_outputs),
		cmocka_unit_test(ranges_chunks_and_outputs_may_have_any_size),
		cmocka_unit_test(each_mishap_has_its_error_after_the_chunks_before_it),
		cmocka_unit_test(a_scan_ends_when_its_outputs_are_refused),
		cmocka_unit_test(a_scan_that_makes_no_sense_is_refused),
		cmocka_unit_test(the_lambda_call_is_one_chunk),
		cmocka_unit_test(a_queue_runs_several_scans_at_once),
		cmocka_unit_test(a_short_scan_overtakes_long_ones_on_its_queue),
		cmocka_unit_test(a_truncation_ends_the_scan),
		cmocka_unit_test(an_endless_chunk_holds_up_nothing_and_times_out),
		cmocka_unit_test(a_slow_device_loses_its_chunks_to_the_host),
	};
	const struct CMUnitTest file_tests[] = {
		cmocka_unit_test(ranges_chunks_and_outputs_may_have_any_size),
		cmocka_unit_test(a_scan_ends_when_its_outputs_are_refused),
	};

	return rig_run("scan", tests, setup, scans_teardown) +
	       rig_run("scan on a file", file_tests, setup_file_base, scans_teardown);
}
