/* SPDX-License-Identifier: BSD-3-Clause */

/* Scans that write: all of the output shows, or none. */

#include "support/scans.h"

#define OLD_SIZE 300001U
#define INPUT 200000U

static uint64_t
free_bytes(void)
{
	struct sode_volume_info info = {.size = sizeof(info)};

	assert_ok(sode_volume_get_info(g_rig.volume, &info));
	return info.available;
}

/* For a file that held the first OLD_SIZE bytes of g_data. */
static void
assert_written(const struct sode_scan *scan, uint64_t offset)
{
	size_t len;
	uint8_t *output = churn_model(scan, &len);
	size_t size = len > 0 ? spdk_max(OLD_SIZE, offset + len) : OLD_SIZE;
	uint8_t *expected = calloc(1, size + offset);

	assert_int_equal(scan->output_len, len);
	assert_int_equal(scan->written_at, offset);
	memcpy(expected, g_data, OLD_SIZE);
	memcpy(expected + offset, output, len);
	assert_file_holds(scan->file, expected, size);
	free(expected);
	free(output);
}

static void
an_output_lands_anywhere_in_the_file(void **state)
{
	static const struct {
		uint32_t offset, length, chunk_size, body;
	} cases[] = {
		{OLD_SIZE + 5, 0, 0, 0},
		{1001, 10, 0, 3},
		{4096, INPUT, 0, 65536 - sizeof(struct churn_receipt)},
		{1001, INPUT, 0, 20000},
		{1001, INPUT, 70000, 20000},
		{OLD_SIZE - 7, INPUT, 70000, 150001},
		{OLD_SIZE, INPUT, 9000, 1001},
		{OLD_SIZE + 70001, INPUT, 99999, 40003},
		{3, 1500001, 800000, 2300000},
	};

	FOR_EACH(side, g_sides) {
		FOR_EACH(shape, cases) {
			struct churn_params params = {.body = shape->body, .key = 3};
			struct sode_file *file = rig_create("out", g_data, OLD_SIZE);
			struct sode_scan scan =
				churn_write(file, &params, shape->chunk_size, *side);
			uint64_t total = free_bytes() + SPDK_ALIGN_CEIL(OLD_SIZE, RIG_CLUSTER);

			scan.offset = shape->offset;
			scan.length = shape->length;
			assert_ok(sode_scan(&scan));
			assert_written(&scan, shape->offset);
			assert_int_equal(free_bytes(), total - SPDK_ALIGN_CEIL(sode_file_size(file),
									       RIG_CLUSTER));
			sode_close(file);
		}
	}
}

static void
an_append_gives_the_same_file_under_every_placement(void **state)
{
	const struct churn_params params = {.body = 70001};

	FOR_EACH(placement, g_scan_placements) {
		struct sode_file *file = rig_create("out", g_data, OLD_SIZE);
		struct sode_scan scan = churn_write(file, &params, 1000, *placement);

		scan.flags |= SODE_SCAN_APPEND;
		scan.length = 12000;
		assert_ok(sode_scan(&scan));
		assert_written(&scan, OLD_SIZE);
		if (placement == &g_scan_placements[0]) {
			assert_in_range(scan.bytes_moved, scan.length, scan.output_len / 2);
		}
		sode_close(file);
	}
}

static void
a_write_that_fails_leaves_the_file_as_it_was(void **state)
{
	static const uint32_t offsets[] = {0, OLD_SIZE - 1, OLD_SIZE, OLD_SIZE + 9999};
	struct sode_file *file = rig_create("out", g_data, OLD_SIZE);
	uint64_t room = free_bytes();
	uint8_t *zeros = calloc(1, OLD_SIZE);

	FOR_EACH(side, g_sides) {
		FOR_EACH(offset, offsets) {
			struct churn_params params = {
				.body = 30001, .mishap = CHURN_RETURN, .mishap_at = *offset + 3000};
			struct sode_scan scan = churn_write(file, &params, 1000, *side);

			scan.offset = *offset;
			scan.length = 9000;
			assert_fails(sode_scan(&scan), -ECANCELED, "at offset 3000 of the input");
			assert_int_equal(scan.output_len, 0);
			assert_file_holds(file, g_data, OLD_SIZE);
			assert_int_equal(free_bytes(), room);
		}
	}
	/* Nor does what it left past the end ever show. */
	assert_ok(sode_truncate(file, 2 * OLD_SIZE));
	assert_int_equal(sode_pread(file, zeros, OLD_SIZE, OLD_SIZE), OLD_SIZE);
	assert_true(spdk_mem_all_zero(zeros, OLD_SIZE));
	free(zeros);
	sode_close(file);
}

static void
a_full_volume_fails_the_append(void **state)
{
	const struct churn_params params = {.body = 100000};
	struct sode_file *file = rig_create("out", g_data, OLD_SIZE);
	struct sode_file *filler = rig_create("filler", "", 0);
	uint64_t room = 64 * RIG_CLUSTER;

	assert_ok(sode_truncate(filler, free_bytes() - room));
	FOR_EACH(side, g_sides) {
		struct sode_scan scan = churn_write(file, &params, 100, *side);

		scan.flags |= SODE_SCAN_APPEND;
		scan.length = 1000;
		assert_fails(sode_scan(&scan), -ENOSPC, "out: ");
		assert_file_holds(file, g_data, OLD_SIZE);
		assert_int_equal(free_bytes(), room);
	}
	assert_ok(sode_truncate(filler, 0));
	sode_close(filler);
	sode_close(file);
}

static void
count_success(struct sode_scan *scan, int status, void *count)
{
	assert_ok(status);
	(*(int *)count)++;
}

static void
a_queues_appends_land_in_turn_and_outlast_the_mount(void **state)
{
	const struct churn_params params = {.body = 20001};
	struct sode_file *file = rig_create("out", "", 0);
	struct sode_scan scans[4];
	struct sode_queue *queue;
	uint8_t *output, *got;
	int count = 0;
	size_t len;

	assert_ok(sode_queue_create(g_rig.conn, NULL, &queue));
	for (size_t i = 0; i < SPDK_COUNTOF(scans); i++) {
		scans[i] = churn_write(file, &params, 1000, g_sides[i % 2]);
		scans[i].flags |= SODE_SCAN_APPEND;
		scans[i].length = 2500;
		assert_ok(sode_scan_submit(queue, &scans[i], count_success, &count));
	}
	sode_queue_destroy(queue);
	assert_int_equal(count, SPDK_COUNTOF(scans));

	sode_close(file);
	sode_close(g_data_file);
	rig_unmount();
	assert_ok(sode_mount(g_rig.conn, NULL, &g_rig.volume));
	assert_ok(sode_open(g_rig.volume, "data", 0, &g_data_file));
	assert_ok(sode_open(g_rig.volume, "out", 0, &file));
	output = churn_model(&scans[0], &len);
	got = malloc(len);
	for (size_t i = 0; i < SPDK_COUNTOF(scans); i++) {
		assert_int_equal(scans[i].written_at, i * len);
		assert_int_equal(sode_pread(file, got, len, i * len), len);
		assert_int_equal(memcmp(got, output, len), 0);
	}
	free(got);
	free(output);
	sode_close(file);
}

/* Together they want more outputs kept than the device has room for. */
static void
a_crowd_of_writers_runs_each_chunk_once(void **state)
{
	const struct churn_params params = {.body = 9000};
	const struct sode_queue_opts opts = {.size = sizeof(opts), .depth = 1};
	uint64_t before = rig_stat("scan_chunks");
	struct sode_scan scans[10];
	struct sode_queue *queues[SPDK_COUNTOF(scans)];
	int count = 0;

	for (size_t i = 0; i < SPDK_COUNTOF(scans); i++) {
		char name[] = {(char)('a' + i), 0};

		scans[i] = churn_write(rig_create(name, g_data, OLD_SIZE), &params, 100, "device");
		scans[i].flags |= SODE_SCAN_APPEND;
		scans[i].length = 2400;
		assert_ok(sode_queue_create(g_rig.conn, &opts, &queues[i]));
	}
	for (size_t i = 0; i < SPDK_COUNTOF(scans); i++) {
		assert_ok(sode_scan_submit(queues[i], &scans[i], count_success, &count));
	}
	for (size_t i = 0; i < SPDK_COUNTOF(scans); i++) {
		sode_queue_destroy(queues[i]);
		assert_written(&scans[i], OLD_SIZE);
		sode_close(scans[i].file);
	}
	assert_int_equal(rig_stat("scan_chunks") - before, SPDK_COUNTOF(scans) * 24);
}

static void
the_lambda_call_writes_one_chunk_that_a_scan_then_sees(void **state)
{
	struct sode_file *file = rig_create("out", "", 0), *raw;
	struct churn_receipt receipt, again;

	assert_int_equal(sode_pwrite_lambda(file, g_data, 2U << 20, 0, g_churn, 0),
			 sizeof(receipt));
	assert_int_equal(sode_pread(file, &receipt, sizeof(receipt), 0), sizeof(receipt));
	assert_int_equal(receipt.length, 2U << 20);
	assert_int_equal(sode_pread_lambda(file, &again, sizeof(receipt), 0, g_churn, 0),
			 sizeof(again));
	assert_int_equal(sode_pwrite_lambda(file, &receipt, sizeof(receipt), 0, g_churn, 0),
			 sizeof(receipt));
	assert_file_holds(file, &again, sizeof(again));
	assert_fails(sode_pwrite_lambda(file, g_data, 99, INT64_MAX - 1, g_churn, 0), -EFBIG,
		     "out: ");
	assert_ok(sode_open_raw(g_rig.conn, 0, 4096, &raw));
	assert_fails(sode_pwrite_lambda(raw, g_data, 99, 0, g_churn, 0), -EROFS, "read-only");
	sode_close(raw);
	sode_close(file);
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
	rig_start(&(struct rig_opts){.base = RIG_URING, .block_size = 4096});
	scans_setup();
	return 0;
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_output_lands_anywhere_in_the_file),
		cmocka_unit_test(an_append_gives_the_same_file_under_every_placement),
		cmocka_unit_test(a_write_that_fails_leaves_the_file_as_it_was),
		cmocka_unit_test(a_full_volume_fails_the_append),
		cmocka_unit_test(a_queues_appends_land_in_turn_and_outlast_the_mount),
		cmocka_unit_test(a_crowd_of_writers_runs_each_chunk_once),
		cmocka_unit_test(the_lambda_call_writes_one_chunk_that_a_scan_then_sees),
	};
	const struct CMUnitTest file_tests[] = {
		cmocka_unit_test(an_output_lands_anywhere_in_the_file),
	};

	return rig_run("write scan", tests, setup, scans_teardown) +
	       rig_run("write scan on a file", file_tests, setup_file_base, scans_teardown);
}
