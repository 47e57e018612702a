/* SPDX-License-Identifier: BSD-3-Clause */

/* One writer, or any number of readers. test_takeover.py has the clients that die or stall. */

#include "client/pool.h"
#include "client/transfer.h"
#include "support/rig.h"

static const struct sode_mount_opts g_read_only = {sizeof(g_read_only), SODE_MOUNT_READ_ONLY};
static const struct sode_format_opts g_force = {sizeof(g_force), .flags = SODE_FORMAT_FORCE};

static struct sode_conn *g_others[RIG_ENDPOINTS - 1];

static void
a_writer_excludes_everyone_until_it_unmounts(void **state)
{
	struct sode_volume *volume;

	assert_fails(sode_mount(g_others[0], NULL, &volume), -EBUSY, "mounted");
	assert_fails(sode_mount(g_others[0], &g_read_only, &volume), -EBUSY, "mounted");
	assert_fails(sode_format(g_others[0], &g_force), -EBUSY, "mounted");
	assert_fails(sode_mount(g_rig.conn, NULL, &volume), -EBUSY, "mounted");
	assert_fails(sode_format(g_rig.conn, &g_force), -EBUSY, "mounted");
	sode_close(rig_create("after", "x", 1));

	rig_unmount();
	assert_ok(sode_mount(g_others[0], NULL, &g_rig.volume));
	assert_ok(sode_delete(g_rig.volume, "after"));
	rig_format();
}

static void
readers_share_and_exclude_a_writer_until_the_last_unmounts(void **state)
{
	struct sode_volume *readers[SPDK_COUNTOF(g_others)];
	struct sode_file *file;

	sode_close(rig_create("shared", "precious", 8));
	rig_unmount();
	for (size_t i = 0; i < SPDK_COUNTOF(readers); i++) {
		assert_ok(sode_mount(g_others[i], &g_read_only, &readers[i]));
	}
	FOR_EACH(reader, readers) {
		assert_fails(sode_mount(g_rig.conn, NULL, &g_rig.volume), -EBUSY, "mounted");
		assert_fails(sode_format(g_rig.conn, &g_force), -EBUSY, "mounted");
		assert_ok(sode_open(*reader, "shared", 0, &file));
		assert_file_holds(file, "precious", 8);
		sode_close(file);
		assert_ok(sode_unmount(*reader));
	}
	assert_ok(sode_mount(g_rig.conn, NULL, &g_rig.volume));
}

static void
a_reader_changes_no_byte_of_the_namespace(void **state)
{
	struct sode_file *raw, *file, *absent;
	const size_t len = 8U << 20;
	uint8_t *before = must_alloc(len);

	sode_close(rig_create("shared", "precious", 8));
	rig_unmount();
	assert_ok(sode_open_raw(g_rig.conn, 0, len, &raw));
	assert_int_equal(sode_pread(raw, before, len, 0), len);

	assert_ok(sode_mount(g_rig.conn, &g_read_only, &g_rig.volume));
	assert_ok(sode_open(g_rig.volume, "shared", 0, &file));
	assert_fails(sode_pwrite(file, "x", 1, 0), -EROFS, "read-only");
	assert_fails(sode_truncate(file, 0), -EROFS, "read-only");
	assert_fails(sode_open(g_rig.volume, "new", SODE_OPEN_CREATE, &absent), -EROFS,
		     "read-only");
	assert_fails(sode_rename(g_rig.volume, "shared", "new"), -EROFS, "read-only");
	assert_fails(sode_delete(g_rig.volume, "shared"), -EROFS, "read-only");
	sode_close(file);
	rig_unmount();

	assert_file_holds(raw, before, len);
	sode_close(raw);
	free(before);
	rig_format();
}

/* Bare leases stand in for the readers, whose mounts would take gigabytes. They stay. */
static void
the_reader_past_the_most_is_told_so(void **state)
{
	struct sode_wire_cmd wire = {.opcode = SODE_OP_LEASE, .action = SODE_LEASE_ACQUIRE_READ};
	struct sode_transfer transfer;
	struct sode_wire_lease lease;
	struct sode_volume *volume;

	rig_unmount();
	for (wire.mount = 1; wire.mount < SODE_MAX_READERS; wire.mount++) {
		sode_transfer_command(&transfer, &wire, &lease, sizeof(lease));
		assert_ok(sode_pool_transfer(g_rig.conn, &transfer));
	}
	assert_ok(sode_mount(g_rig.conn, &g_read_only, &g_rig.volume));
	assert_fails(sode_mount(g_others[0], &g_read_only, &volume), -ENOMEM, "4096 readers");
	rig_unmount();
	assert_ok(sode_mount(g_rig.conn, &g_read_only, &g_rig.volume));
}

static int
setup(void **state)
{
	rig_start(&(struct rig_opts){.mib = 8, .params = "\"lease_ms\": 600000"});
	for (uint32_t i = 0; i < SPDK_COUNTOF(g_others); i++) {
		assert_ok(sode_connect(rig_target(i + 1), NULL, &g_others[i]));
	}
	return 0;
}

static int
teardown(void **state)
{
	FOR_EACH(conn, g_others) {
		sode_disconnect(*conn);
	}
	return rig_teardown(state);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_writer_excludes_everyone_until_it_unmounts),
		cmocka_unit_test(readers_share_and_exclude_a_writer_until_the_last_unmounts),
		cmocka_unit_test(a_reader_changes_no_byte_of_the_namespace),
		cmocka_unit_test(the_reader_past_the_most_is_told_so),
	};

	return rig_run("leases", tests, setup, teardown) != 0;
}
