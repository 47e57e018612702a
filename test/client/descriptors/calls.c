/* SPDX-License-Identifier: BSD-3-Clause */

/* What a descriptor does on any file system, with a target or without one. */

#include <sys/syscall.h>

#include "resubmit/chain.h"
#include "site.h"
#include "sode/zone.h"
#include "test/client/support/errands.h"

#define WALKS 24

static const int g_modes[] = {O_RDONLY, O_RDONLY | O_DIRECT};

static void
forget_pages(const char *name)
{
	int fd = must_open(name, O_RDONLY);

	assert_return_code(fsync(fd), errno);
	assert_int_equal(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED), 0);
	close(fd);
}

/* The files' blocks interleave. The second has holes, and the third unwritten extents. */
static void
make_world(void)
{
	static const char *const names[WALK_FILES] = {"0", "1", "2"};
	uint8_t *junk = random_bytes(9, 4 * WALK_FILE_SIZE);
	int fds[WALK_FILES];

	site_write("junk", junk, 4 * WALK_FILE_SIZE, 0);
	forget_pages("junk");
	unlink("junk");
	free(junk);
	g_world.file_count = WALK_FILES;
	for (uint32_t i = 0; i < WALK_FILES; i++) {
		g_world.bytes[i] = random_bytes(i, WALK_FILE_SIZE);
		fds[i] = must_open(names[i], O_WRONLY | O_CREAT);
		assert_return_code(ftruncate(fds[i], WALK_FILE_SIZE), errno);
	}
	assert_return_code(fallocate(fds[2], 0, 0, WALK_FILE_SIZE), errno);
	for (uint32_t at = 0, turn = 0; at < WALK_FILE_SIZE; at += 8 * SITE_BLOCK, turn++) {
		size_t len = spdk_min(8 * SITE_BLOCK, WALK_FILE_SIZE - at);

		for (uint32_t i = 0; i < WALK_FILES; i++) {
			if (i > 0 && turn % 3 == i - 1) {
				memset(g_world.bytes[i] + at, 0, len);
			} else {
				assert_int_equal(pwrite(fds[i], g_world.bytes[i] + at, len, at),
						 len);
				sync_file_range(fds[i], 0, 0, turn % 2 ? SYNC_FILE_RANGE_WRITE : 0);
			}
		}
	}
	for (uint32_t i = 0; i < WALK_FILES; i++) {
		close(fds[i]);
	}
}

static void
open_world(int mode)
{
	for (uint32_t i = 0; i < WALK_FILES; i++) {
		sode_close(g_world.files[i]);
		g_world.files[i] = site_open((char[]){(char)('0' + i), '\0'}, mode, 0);
		assert_int_equal(site_info(g_world.files[i]).direct, (mode & O_DIRECT) != 0);
	}
}

static void
check_every_placement(void)
{
	make_world();
	FOR_EACH(mode, g_modes) {
		open_world(*mode);
		FOR_EACH(placement, g_placements) {
			struct sode_queue *queue = queue_create(WALKS);
			bool forced = *placement != NULL && strcmp(*placement, "device") == 0;
			struct sode_queue_stats stats;

			check_walks(&g_world, queue, 0, WALKS, *placement);
			stats = queue_stats(queue);
			if (g_site.target == 0 || (*placement && strcmp(*placement, "host") == 0)) {
				assert_int_equal(stats.device_hops, 0);
				assert_int_equal(stats.commands, 0);
			} else if (forced) {
				assert_int_equal(stats.host_hops, 0);
			}
			sode_queue_destroy(queue);
			forget_pages("0");
		}
	}
}

static void
every_placement_reads_dirty_pages_holes_and_unwritten_extents(void **state)
{
	check_every_placement();
	for (uint32_t i = 0; i < WALK_FILES && g_site.target != 0; i++) {
		assert_int_equal(site_info(g_world.files[i]).hole_bytes > 0, i > 0);
	}
}

static void
pulls_give_the_same_output_on_each_side(void **state)
{
	struct sode_conn_info info = {.size = sizeof(info)};
	struct sode_program *program = rig_load("errand", NULL);

	assert_ok(sode_conn_get_info(g_rig.conn, &info));
	make_world();
	FOR_EACH(mode, g_modes) {
		open_world(*mode);
		FOR_EACH(placement, g_placements) {
			struct errands *errands = errands_create(&g_world, program, info.block_size,
								 placement - g_placements);

			errands->pull.placement = *placement;
			assert_ok(sode_pull(&errands->pull));
			errands_check(errands);
			errands_free(errands);
		}
	}
	sode_program_free(program);
}

static void
auto_runs_cached_hops_on_the_host(void **state)
{
	site_make_world(1);
	g_world.files[0] = site_open("walk", O_RDONLY, 0);
	for (uint32_t seed = 0; seed < 100; seed++) {
		assert_int_equal(check_walk(&g_world, walk_simple_shape(seed), "auto").round_trips,
				 0);
	}
}

static void
reads_and_writes_take_any_alignment(void **state)
{
	const size_t size = 400000;
	uint64_t seed = 5;

	FOR_EACH(mode, g_modes) {
		struct sode_file *file = site_open("data", *mode | O_RDWR | O_CREAT | O_TRUNC, 0);
		uint8_t *bytes = random_bytes(1, size), *model = must_alloc(size);
		uint8_t *read = aligned_alloc(SITE_BLOCK, 128 * SITE_BLOCK);

		assert_ok(sode_truncate(file, size));
		for (int i = 0; i < 40; i++) {
			uint64_t unit = i % 2 ? SITE_BLOCK : 1;
			uint64_t at = random_below(&seed, size / unit) * unit;
			uint64_t len = random_below(&seed, (size - at) / unit + 1) * unit;

			memcpy(read, bytes, len);
			memcpy(model + at, bytes, len);
			rig_write(file, read, len, at);
			at = random_below(&seed, size / unit) * unit;
			assert_int_equal(sode_pread(file, read + i % 3, size, at), size - at);
			assert_memory_equal(read + i % 3, model + at, size - at);
		}
		assert_ok(sode_sync(file));
		assert_int_equal(sode_pread(file, read, 10, size), 0);
		assert_int_equal(sode_pread(file, read, 10, UINT64_MAX - 3), 0);
		assert_fails(sode_pwrite(file, read, 10, UINT64_MAX - 3), -EFBIG, "data");
		assert_int_equal(sode_file_size(file), size);
		sode_close(file);
		free(read);
		free(model);
		free(bytes);
	}
}

static void
an_unaligned_write_that_gets_no_descriptor_says_so(void **state)
{
	struct sode_file *file = site_open("data", O_RDWR | O_CREAT | O_DIRECT, 0);
	struct rlimit limit;
	ssize_t rc;

	assert_return_code(getrlimit(RLIMIT_NOFILE, &limit), errno);
	assert_return_code(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), errno);
	rc = sode_pwrite(file, "x", 1, 0);
	assert_return_code(setrlimit(RLIMIT_NOFILE, &limit), errno);
	assert_fails(rc, -EMFILE, "unaligned");
	assert_int_equal(sode_pwrite(file, "x", 1, 0), 1);
	sode_close(file);
}

static int
read_in_second_hop(struct sode_file *file, uint64_t offset, char text[8])
{
	struct script script = {.steps = {{SCRIPT_READ, .value = offset, .size = 8}}};
	struct sode_request request = script_request(&script, &file, "device");

	request.length = 1;
	request.data = text;
	request.data_size = 8;
	return sode_run(&request);
}

static void
chains_follow_a_file_that_grows_and_shrinks(void **state)
{
	FOR_EACH(mode, g_modes) {
		struct sode_file *file;
		char text[8];

		site_write("log", "first..", 8, 0);
		file = site_open("log", *mode, 0);
		assert_fails(read_in_second_hop(file, 9001, text), -ERANGE, "log");
		site_write("log", "second.", 8, 9001);
		assert_ok(read_in_second_hop(file, 9001, text));
		assert_string_equal(text, "second.");
		assert_return_code(truncate("log", 9005), errno);
		assert_fails(read_in_second_hop(file, 9001, text), -ERANGE, "9005");
		assert_int_equal(sode_file_size(file), 9005);
		sode_close(file);
	}
}

static void
a_chain_on_the_host_meets_its_deadline(void **state)
{
	struct script script = {.steps = {{SCRIPT_READ_FOR_EVER, .size = 1, .more = 7}}};
	struct sode_request request = script_request(&script, g_world.files, "host");

	site_make_world(1);
	FOR_EACH(mode, g_modes) {
		g_world.files[0] = site_open("walk", *mode, 0);
		request.timeout_ms = 1;
		request.max_hops = SODE_MAX_HOPS;
		assert_fails(sode_run(&request), -ETIMEDOUT, "deadline");
		sode_close(g_world.files[0]);
		g_world.files[0] = NULL;
	}
}

static void
assert_refused(const char *name, int mode, int error, const char *text)
{
	int fd = open(name, mode);
	struct sode_file *file;

	assert_fails(sode_open_fd(g_rig.conn, fd, NULL, &file), error, text);
	close(fd);
}

static void
bad_descriptors_and_calls_are_refused(void **state)
{
	struct sode_fd_opts opts = {.size = sizeof(opts), .flags = 1 << 20};
	struct sode_file *file;

	site_make_world(1);
	assert_refused("absent", O_RDONLY, -EBADF, "descriptor -1");
	assert_refused(".", O_RDONLY, -EINVAL, "not a regular file");
	assert_refused("walk", O_WRONLY, -EBADF, "walk is not open for reading");
	assert_refused("walk", O_PATH, -EBADF, "not open for reading");
	assert_fails(sode_open_fd(g_rig.conn, 0, &opts, &file), -EINVAL, "flags");
	g_world.files[0] = site_open("walk", O_RDONLY, 0);
	g_world.files[1] = site_open("walk", O_RDWR | O_APPEND, 0);
	for (int i = 0; i < 2; i++) {
		assert_fails(sode_pwrite(g_world.files[i], "x", 1, 0), -EROFS, "O_RDWR");
		assert_fails(sode_truncate(g_world.files[i], 0), -EROFS, "O_APPEND");
	}
	assert_file_holds(g_world.files[0], g_world.bytes[0], WALK_FILE_SIZE);
	if (g_site.target != 0) {
		struct sode_request request =
			script_request(&(struct script){}, g_world.files, NULL);

		assert_ok(sode_open_raw(g_rig.conn, 0, SITE_BLOCK, &g_world.files[2]));
		assert_fails(sode_fd_settle(g_world.files[2]), -EINVAL, "sode_open_fd");
		request.file_count = 3;
		assert_fails(sode_run(&request), -EINVAL, "all be descriptors");
	} else {
		assert_on_host(g_world.files[0], "no target");
		assert_fails(sode_open_raw(g_rig.conn, 0, 0, &file), -ENOTCONN, "no target");
		assert_fails(sode_mount(g_rig.conn, NULL, &g_rig.volume), -ENOTCONN, "no target");
		assert_fails(sode_format(g_rig.conn, NULL), -ENOTCONN, "no target");
		assert_fails(sode_open_zone(g_rig.conn, 0, &file), -ENOTCONN, "no target");
	}
}

/* As a container's default profile does. It lasts, so this is the last test. */
static void
chains_run_where_io_uring_is_forbidden(void **state)
{
	site_forbid(__NR_io_uring_setup, EPERM);
	check_every_placement();
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(every_placement_reads_dirty_pages_holes_and_unwritten_extents),
		TEST(pulls_give_the_same_output_on_each_side),
		TEST(auto_runs_cached_hops_on_the_host),
		TEST(reads_and_writes_take_any_alignment),
		TEST(an_unaligned_write_that_gets_no_descriptor_says_so),
		TEST(chains_follow_a_file_that_grows_and_shrinks),
		TEST(a_chain_on_the_host_meets_its_deadline),
		TEST(bad_descriptors_and_calls_are_refused),
		TEST(chains_run_where_io_uring_is_forbidden),
	};
	int failed;

	site_enter(argc, argv);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	site_leave();
	return failed;
}
