/* SPDX-License-Identifier: BSD-3-Clause */

/* Scans that write to a descriptor: all of the output shows, or none, as on a volume. */

#include <linux/fs.h>
#include <sys/statvfs.h>

#include "site.h"
#include "test/client/support/scans.h"

#define OLD_SIZE 700001U
#define ALIGNED_BODY (16UL * SITE_BLOCK - sizeof(struct churn_receipt))
/* Of 17 chunks, it is more than gathers in memory. */
#define LONG_BODY ((2U << 20) + 1)

static const int g_modes[] = {O_RDWR, O_RDWR | O_DIRECT};

static struct sode_file *
open_old(int mode, uint64_t flags)
{
	unlink("out");
	site_write("out", g_data, OLD_SIZE, 0);
	return site_open("out", mode, flags);
}

/* As another program sees it. */
static void
assert_out_holds(const uint8_t *bytes, size_t size)
{
	int fd = open("out", O_RDONLY);
	uint8_t *got = malloc(size + 1);

	assert_int_equal(read(fd, got, size + 1), size);
	assert_int_equal(memcmp(got, bytes, size), 0);
	free(got);
	close(fd);
}

static void
check_write(struct sode_scan *scan)
{
	uint64_t offset = scan->flags & SODE_SCAN_APPEND ? OLD_SIZE : scan->offset;
	size_t len;
	uint8_t *output = churn_model(scan, &len), *bytes = calloc(1, OLD_SIZE + offset + len);
	size_t size = len > 0 ? spdk_max(offset + len, OLD_SIZE) : OLD_SIZE;

	assert_ok(sode_scan(scan));
	assert_int_equal(scan->written_at, offset);
	assert_int_equal(scan->output_len, len);
	memcpy((uint8_t *)memcpy(bytes, g_data, OLD_SIZE) + offset, output, len);
	assert_out_holds(bytes, size);
	assert_int_equal(sode_file_size(scan->file), size);
	free(bytes);
	free(output);
}

static void
an_output_lands_anywhere_under_every_placement(void **state)
{
	static const struct {
		uint32_t offset, chunks, body, flags;
	} shapes[] = {
		{OLD_SIZE + 99, 0, 0, 0},	  {13, 1, 1, 0},
		{SITE_BLOCK, 1, ALIGNED_BODY, 0}, {2 * SITE_BLOCK, 20, ALIGNED_BODY, 0},
		{OLD_SIZE - 3, 7, 33333, 0},	  {3 * OLD_SIZE, 4, 50001, 0},
		{5, 9, 10001, SODE_SCAN_APPEND},
	};

	FOR_EACH(mode, g_modes) {
		FOR_EACH(placement, g_scan_placements) {
			FOR_EACH(shape, shapes) {
				struct churn_params params = {.body = shape->body, .key = 7};
				struct sode_scan scan =
					churn_write(open_old(*mode, 0), &params, 999, *placement);

				scan.flags |= shape->flags;
				scan.offset = shape->offset;
				scan.length = shape->chunks * 999UL;
				check_write(&scan);
				if (strcmp(*placement, "auto") == 0 || g_site.target == 0) {
					assert_int_equal(scan.device_chunks, 0);
				} else if (strcmp(*placement, "device") == 0) {
					assert_int_equal(scan.device_chunks, shape->chunks);
				}
				sode_close(scan.file);
			}
		}
	}
}

static struct sode_scan
long_write(struct sode_file *file, const struct churn_params *params, const char *placement)
{
	struct sode_scan scan = churn_write(file, params, 1000, placement);

	scan.offset = 4321;
	scan.length = 17000;
	return scan;
}

static void
an_output_too_long_for_memory_is_written_whole_or_not_at_all(void **state)
{
	for (size_t i = 0; i < SPDK_COUNTOF(g_modes); i++) {
		struct churn_params params = {
			.body = LONG_BODY, .mishap = CHURN_RETURN, .mishap_at = 4321 + 16000};
		struct sode_scan scan = long_write(open_old(g_modes[i], 0), &params, g_sides[i]);

		assert_fails(sode_scan(&scan), -ECANCELED, "at offset 16000 of the input");
		assert_out_holds(g_data, OLD_SIZE);
		params.mishap = CHURN_NONE;
		check_write(&scan);
		assert_int_equal(scan.chunks, 17);
		sode_close(scan.file);
	}
}

static void
a_chunk_that_fails_leaves_the_file_as_it_was(void **state)
{
	static const uint32_t offsets[] = {1, OLD_SIZE, 2 * OLD_SIZE};
	struct sode_file *file = open_old(O_RDWR, 0);

	FOR_EACH(offset, offsets) {
		FOR_EACH(side, g_sides) {
			struct churn_params params = {.body = 999,
						      .mishap = CHURN_CLAIM_MORE,
						      .mishap_at = *offset + 500};
			struct sode_scan scan = churn_write(file, &params, 100, *side);

			scan.offset = *offset;
			scan.length = 800;
			assert_fails(sode_scan(&scan), -ENOBUFS, "at offset 500 of the input");
			assert_out_holds(g_data, OLD_SIZE);
		}
	}
	assert_fails(sode_pwrite_lambda(file, g_data, 99, INT64_MAX - 1, g_churn, 0), -EFBIG,
		     "out: ");
	sode_close(file);
	file = site_open("out", O_RDONLY, 0);
	assert_fails(sode_pwrite_lambda(file, g_data, 99, 0, g_churn, 0), -EROFS, "O_RDWR");
	assert_out_holds(g_data, OLD_SIZE);
	sode_close(file);
}

static void
note_place(struct sode_scan *scan, int status, void *taken)
{
	assert_ok(status);
	assert_int_equal(scan->written_at % scan->output_len, 0);
	*(uint64_t *)taken |= UINT64_C(1) << scan->written_at / scan->output_len;
}

static void
appends_from_several_threads_do_not_overlap(void **state)
{
	const struct churn_params params = {.body = 30001};
	struct sode_file *file = site_open("out", O_RDWR | O_CREAT, 0);
	struct sode_queue *queues[4];
	struct sode_scan scans[32];
	uint64_t taken = 0;

	for (size_t i = 0; i < SPDK_COUNTOF(queues); i++) {
		assert_ok(sode_queue_create(g_rig.conn, NULL, &queues[i]));
	}
	for (size_t i = 0; i < SPDK_COUNTOF(scans); i++) {
		scans[i] = churn_write(file, &params, 10, NULL);
		scans[i].flags |= SODE_SCAN_APPEND;
		scans[i].length = 50;
		assert_ok(sode_scan_submit(queues[i % SPDK_COUNTOF(queues)], &scans[i], note_place,
					   &taken));
	}
	FOR_EACH(queue, queues) {
		sode_queue_destroy(*queue);
	}
	assert_int_equal(taken, UINT32_MAX);
	sode_close(file);
}

static uint64_t
free_bytes(void)
{
	struct statvfs system;

	assert_return_code(statvfs(".", &system), errno);
	return system.f_bfree * system.f_frsize;
}

/* Leaves about `room` bytes. */
static void
fill_disk(off_t room)
{
	int fd = open("filler", O_WRONLY | O_CREAT, 0600);
	off_t size = 0;

	assert_ok(syncfs(fd));
	for (off_t step = 16 << 20; step >= SITE_BLOCK;) {
		if (fallocate(fd, 0, size, step) == 0) {
			size += step;
		} else {
			step /= 4;
		}
	}
	assert_ok(ftruncate(fd, size - room) || syncfs(fd));
	close(fd);
}

static void
assert_no_room(struct sode_scan *scan, const uint8_t *bytes, size_t size)
{
	assert_fails(sode_scan(scan), -ENOSPC, "out: ");
	assert_int_equal(scan->output_len, 0);
	assert_out_holds(bytes, size);
}

static void
a_full_disk_fails_the_write_and_gets_its_room_back(void **state)
{
	static const uint32_t bodies[] = {LONG_BODY / 4, LONG_BODY};
	const off_t room = 4 << 20;
	uint64_t before;

	sode_close(open_old(O_RDWR, 0));
	fill_disk(room);
	before = free_bytes();
	FOR_EACH(mode, g_modes) {
		FOR_EACH(body, bodies) {
			struct churn_params params = {.body = *body};
			struct sode_scan scan =
				long_write(site_open("out", *mode, 0), &params, NULL);

			assert_no_room(&scan, g_data, OLD_SIZE);
			scan.flags |= SODE_SCAN_APPEND;
			assert_no_room(&scan, g_data, OLD_SIZE);
			assert_ok(sode_sync(scan.file));
			assert_true(free_bytes() > before - room / 4);
			sode_close(scan.file);
		}
	}
}

/* The second half is a hole, or on XFS shares its blocks with another file. */
static void
an_overwrite_that_needs_blocks_on_a_full_disk_changes_nothing(void **state)
{
	const struct churn_params params = {.body = SCAN_DATA_SIZE};
	const off_t half = 2 << 20;
	uint8_t *bytes = calloc(2, half);
	struct sode_scan scan;
	int out, twin;

	site_write("out", memcpy(bytes, g_data + 1, half), half, 0);
	site_write("twin", g_data, half, 0);
	out = open("out", O_RDWR);
	twin = open("twin", O_RDONLY);
	assert_ok(ftruncate(out, 2 * half));
	if (g_site.is_xfs) {
		struct file_clone_range range = {twin, 0, half, half};

		assert_ok(ioctl(out, FICLONERANGE, &range));
		memcpy(bytes + half, g_data, half);
	}
	fill_disk(half / 8);
	scan = churn_write(site_open("out", O_RDWR, 0), &params, 0, NULL);
	scan.length = 1000;
	assert_no_room(&scan, bytes, 2 * half);
	sode_close(scan.file);
	close(twin);
	close(out);
	free(bytes);
}

static uint64_t
read_receipt(struct sode_file *file, struct churn_receipt *receipt)
{
	static const struct churn_params params;
	struct sode_scan scan = churn_read(&params, 0, "device");

	scan.file = file;
	scan.length = OLD_SIZE;
	scan.output = receipt;
	scan.output_size = sizeof(*receipt);
	assert_ok(sode_scan(&scan));
	return scan.device_chunks;
}

static void
a_write_takes_the_file_from_the_device_until_it_is_settled(void **state)
{
	struct sode_file *file = open_old(O_RDWR, SODE_FD_VOUCHED);
	struct churn_receipt old, on_host, on_device;

	assert_int_equal(read_receipt(file, &old), 1);
	assert_int_equal(sode_pwrite_lambda(file, g_data, 99, 1, g_churn, 0), sizeof(old));
	assert_on_host(file, "it was written");
	read_receipt(file, &on_host);
	assert_int_not_equal(on_host.digest, old.digest);
	assert_ok(sode_fd_settle(file));
	assert_int_equal(read_receipt(file, &on_device), 1);
	assert_int_equal(on_device.digest, on_host.digest);
	sode_close(file);
}

static void
a_write_outlives_its_target(void **state)
{
	const struct churn_params params = {.body = 20001};
	struct sode_scan scan = long_write(open_old(O_RDWR, 0), &params, "device");

	site_stop_target();
	assert_return_code(kill(g_site.target, SIGKILL), errno);
	check_write(&scan);
	assert_int_equal(scan.device_chunks, 0);
	sode_close(scan.file);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest anywhere[] = {
		TEST(an_output_lands_anywhere_under_every_placement),
		TEST(an_output_too_long_for_memory_is_written_whole_or_not_at_all),
		TEST(a_chunk_that_fails_leaves_the_file_as_it_was),
		TEST(appends_from_several_threads_do_not_overlap),
	};
	/* These have a disk of their own. */
	const struct CMUnitTest with_target[] = {
		TEST(a_write_takes_the_file_from_the_device_until_it_is_settled),
		TEST(a_full_disk_fails_the_write_and_gets_its_room_back),
		TEST(an_overwrite_that_needs_blocks_on_a_full_disk_changes_nothing),
		TEST(a_write_outlives_its_target),
	};
	int failed;

	site_enter(argc, argv);
	scans_load();
	failed = cmocka_run_group_tests(anywhere, NULL, NULL);
	failed += g_site.target != 0 ? cmocka_run_group_tests(with_target, NULL, NULL) : 0;
	scans_unload();
	site_leave();
	return failed;
}
