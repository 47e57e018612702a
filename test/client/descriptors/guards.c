/* SPDX-License-Identifier: BSD-3-Clause */

/* When the device gets a file, loses it, and gets it back. */

#include "client/fd/fd.h"
#include "client/fd/fiemap.h"
#include "site.h"

static struct sode_file **const g_file = &g_world.files[0];

static void
assert_guard(enum sode_fd_guard guard)
{
	struct sode_fd_info info = site_info(*g_file);

	assert_string_equal(info.reason, "");
	assert_int_equal(info.guard, guard);
	assert_true(site_walks_on_device());
	assert_int_equal(site_info(*g_file).checks, info.checks + 1);
}

static void
wait_for_device(void)
{
	for (time_t start = time(NULL); !site_walks_on_device(); usleep(10000)) {
		assert_patience(start);
	}
}

static void
a_writer_ends_the_lease_and_it_comes_back_unasked(void **state)
{
	int writer;

	site_make_world(1);
	*g_file = site_open("walk", O_RDONLY, 0);
	assert_guard(SODE_FD_GUARD_LEASE);
	writer = must_open("walk", O_WRONLY);
	assert_on_host(*g_file, "for writing");
	site_make_world(2);
	assert_ok(sode_fd_settle(*g_file));
	assert_on_host(*g_file, "a process has it open for writing");
	assert_false(site_walks_on_device());
	close(writer);
	wait_for_device();
	assert_guard(SODE_FD_GUARD_LEASE);
}

static void
a_shared_mapping_counts_as_a_writer(void **state)
{
	uint8_t *pages;
	int fd;

	site_make_world(1);
	fd = must_open("walk", O_RDWR);
	pages = mmap(NULL, WALK_FILE_SIZE, PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	*g_file = site_open("walk", O_RDONLY, 0);
	assert_on_host(*g_file, "open for writing");
	memset(pages, 7, WALK_FILE_SIZE);
	memset(g_world.bytes[0], 7, WALK_FILE_SIZE);
	assert_false(site_walks_on_device());
	munmap(pages, WALK_FILE_SIZE);
	assert_ok(sode_fd_settle(*g_file));
	assert_guard(SODE_FD_GUARD_LEASE);
}

static void
closing_or_declining_leaves_no_lease(void **state)
{
	int writer;

	site_make_world(1);
	sode_close(site_open("walk", O_RDONLY, 0));
	*g_file = site_open("walk", O_RDONLY, SODE_FD_NO_LEASE);
	assert_on_host(*g_file, "no lease");
	writer = must_open("walk", O_WRONLY | O_NONBLOCK);
	close(writer);
	assert_false(site_walks_on_device());
}

/* If it did, writers would wait out lease-break-time once the parent had exited. */
static void
a_child_does_not_hold_the_lease(void **state)
{
	int lease, status;
	pid_t child;

	site_make_world(1);
	*g_file = site_open("walk", O_RDONLY, 0);
	lease = (*g_file)->fd->lease_number;
	child = fork();
	if (child == 0) {
		_exit(fcntl(lease, F_GETLEASE) == F_RDLCK);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
	assert_guard(SODE_FD_GUARD_LEASE);
}

static void
an_immutable_file_is_the_devices_until_it_changes(void **state)
{
	site_make_world(1);
	site_set_immutable("walk", true);
	*g_file = site_open("walk", O_RDONLY, SODE_FD_NO_LEASE);
	assert_guard(SODE_FD_GUARD_IMMUTABLE);
	site_set_immutable("walk", false);
	site_make_world(2);
	site_set_immutable("walk", true);
	assert_false(site_walks_on_device());
	wait_for_device();
	assert_guard(SODE_FD_GUARD_IMMUTABLE);
}

/* ext4 refuses such a write, and XFS allows it. */
static void
a_descriptor_older_than_the_attribute_cannot_write_unseen(void **state)
{
	uint8_t *other = random_bytes(2, WALK_FILE_SIZE);
	int writer;

	site_make_world(1);
	writer = must_open("walk", O_WRONLY);
	site_set_immutable("walk", true);
	*g_file = site_open("walk", O_RDONLY, 0);
	assert_guard(SODE_FD_GUARD_IMMUTABLE);
	if (pwrite(writer, other, WALK_FILE_SIZE, 0) == WALK_FILE_SIZE) {
		memcpy(g_world.bytes[0], other, WALK_FILE_SIZE);
		assert_false(site_walks_on_device());
	} else {
		assert_true(site_walks_on_device());
	}
	close(writer);
	free(other);
}

static void
a_writable_descriptor_needs_vouching_for(void **state)
{
	site_make_world(1);
	*g_file = site_open("walk", O_RDWR, 0);
	assert_on_host(*g_file, "open it read-only");
	assert_false(site_walks_on_device());
	sode_close(*g_file);
	*g_file = site_open("walk", O_RDWR, SODE_FD_VOUCHED);
	assert_guard(SODE_FD_GUARD_VOUCHED);
	memset(g_world.bytes[0], 3, WALK_FILE_SIZE);
	rig_write(*g_file, g_world.bytes[0], WALK_FILE_SIZE, 0);
	assert_false(site_walks_on_device());
	wait_for_device();
	assert_guard(SODE_FD_GUARD_VOUCHED);
}

static void
a_file_of_many_extents_needs_more_than_a_lease_on_xfs(void **state)
{
	const uint32_t blocks = 2 * SODE_FIEMAP_MAX_COMPARED;
	struct sode_file *file;

	for (uint32_t i = 0; i < blocks; i++) {
		site_write("comb", "tooth", 5, (off_t)i * 2 * SITE_BLOCK);
	}
	if (g_site.is_xfs) {
		file = site_open("comb", O_RDONLY, 0);
		assert_on_host(file, "the limit is 256");
		sode_close(file);
	}
	file = site_open("comb", O_RDONLY, g_site.is_xfs ? SODE_FD_VOUCHED : 0);
	assert_int_equal(site_info(file).extents, 2 * blocks - 1);
	assert_int_equal(site_info(file).hole_bytes, (blocks - 1) * SITE_BLOCK);
	sode_close(file);
}

static void
an_empty_or_deleted_file_is_like_any_other(void **state)
{
	struct sode_request request =
		script_request(&(struct script){}, &g_world.files[1], "device");

	g_world.files[1] = site_open("empty", O_RDONLY | O_CREAT, 0);
	assert_fails(sode_run(&request), -ERANGE, "empty");
	site_make_world(1);
	*g_file = site_open("walk", O_RDONLY, 0);
	unlink("walk");
	assert_guard(SODE_FD_GUARD_LEASE);
}

/* It is the last test. */
static void
chains_go_on_when_the_target_dies(void **state)
{
	struct walk_shape shape = walk_simple_shape(1);
	struct sode_queue *queue = queue_create(4);
	struct outcome outcome = {};
	struct walk *walk;

	site_make_world(1);
	*g_file = site_open("walk", O_RDONLY, 0);
	walk = walk_create(&g_world, &shape, "device");
	site_stop_target();
	assert_ok(sode_submit(queue, &walk->request, record_outcome, &outcome));
	kill(g_site.target, SIGKILL);
	queue_wait_for(queue, &outcome);
	assert_int_equal(walk->request.device_hops, 0);
	finish_walk(walk, outcome.status);
	check_walks(&g_world, queue, 0, 4, "device");
	sode_queue_destroy(queue);
	assert_false(site_walks_on_device());
	queue = queue_create(4);
	check_walks(&g_world, queue, 0, 4, "device");
	sode_queue_destroy(queue);
}

int
main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_writer_ends_the_lease_and_it_comes_back_unasked),
		TEST(a_shared_mapping_counts_as_a_writer),
		TEST(closing_or_declining_leaves_no_lease),
		TEST(a_child_does_not_hold_the_lease),
		TEST(an_immutable_file_is_the_devices_until_it_changes),
		TEST(a_descriptor_older_than_the_attribute_cannot_write_unseen),
		TEST(a_writable_descriptor_needs_vouching_for),
		TEST(a_file_of_many_extents_needs_more_than_a_lease_on_xfs),
		TEST(an_empty_or_deleted_file_is_like_any_other),
		TEST(chains_go_on_when_the_target_dies),
	};
	int failed;

	site_enter(argc, argv);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	site_leave();
	return failed;
}
