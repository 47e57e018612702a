/* SPDX-License-Identifier: BSD-3-Clause */

/* What files and names do on a healthy volume, from one thread. */

#include "model.h"

#include "spdk/util.h"

static void
random_steps_agree_with_the_model(void **state)
{
	static const uint32_t geometries[][2] = {
		{512, PAGE}, {PAGE, PAGE}, {512, 64 * KIB}, {PAGE, 16 * KIB}, {2048, MIB},
	};

	for (unsigned i = 0; i < SPDK_COUNTOF(geometries); i++) {
		struct volume volume = volume_create(12 * MIB, geometries[i][0], geometries[i][1]);
		struct model model = {0};
		unsigned seed = i;

		for (int n = 0; n < 4000; n++) {
			struct step step = random_step(&seed, 100 * KIB);

			assert_ok(model_step(&model, &volume, &step));
			assert_model(&model, &volume);
		}
		model_free(&model);
		volume_free(&volume);
	}
}

static void
bad_names_flags_and_offsets_are_refused(void **state)
{
	struct volume volume = volume_create(MIB, 512, PAGE);
	struct sode_inode *file = open_file(&volume, "f", SODE_OPEN_CREATE), *other;
	char name[SODE_MAX_NAME + 2] = "";

	assert_fails(sode_fs_open(volume.fs, "", SODE_OPEN_CREATE, &other), -EINVAL, "empty");
	assert_fails(sode_fs_open(volume.fs, "f", 1U << 9, &other), -EINVAL, "flags");
	assert_fails(sode_fs_open(volume.fs, "gone", 0, &other), -ENOENT, "gone");
	assert_fails(sode_fs_open(volume.fs, "f", SODE_OPEN_CREATE | SODE_OPEN_EXCLUSIVE, &other),
		     -EEXIST, "f: ");
	assert_fails(sode_fs_delete(volume.fs, "gone"), -ENOENT, "gone");
	assert_fails(sode_fs_rename(volume.fs, "gone", "f"), -ENOENT, "gone");
	assert_fails(sode_inode_write(file, "xy", 2, UINT64_MAX), -EFBIG, "larger");
	assert_fails(sode_inode_write(file, "xy", 2, INT64_MAX - 1), -EFBIG, "larger");
	assert_fails(sode_inode_truncate(file, UINT64_MAX), -EFBIG, "larger");
	assert_fails(sode_inode_truncate(file, INT64_MAX), -ENOSPC, "full");
	assert_fails(sode_fs_unmount(volume.fs), -EBUSY, "open");
	append(file, 1, 10);
	sode_inode_close(file);

	memset(name, '\xe9', SODE_MAX_NAME + 1);
	assert_fails(sode_fs_rename(volume.fs, "f", name), -ENAMETOOLONG, "1023");
	name[SODE_MAX_NAME] = '\0';
	assert_ok(sode_fs_rename(volume.fs, "f", name));
	volume_remount(&volume, false);
	assert_file(&volume, name, 1, 10);
	volume_free(&volume);
}

struct listing {
	struct volume *volume;
	char text[64];
};

static int
note_and_copy(const char *name, uint64_t size, void *arg)
{
	struct listing *listing = arg;
	size_t len = strlen(listing->text);
	char copy[16];

	snprintf(listing->text + len, sizeof(listing->text) - len, "%s=%" PRIu64 " ", name, size);
	snprintf(copy, sizeof(copy), "%s~", name);
	put_file(listing->volume, copy, 1, 0);
	return size == 4 ? 7 : 0;
}

static void
a_listing_is_sorted_stoppable_and_may_change_the_volume(void **state)
{
	struct volume volume = volume_create(MIB, 512, PAGE);
	struct listing listing = {.volume = &volume};

	put_file(&volume, "\xc3\xa9", 1, 4);
	put_file(&volume, "a/b", 1, 3);
	put_file(&volume, "\xff", 1, 5);
	put_file(&volume, "B", 1, 1);
	put_file(&volume, "a", 1, 2);
	assert_int_equal(sode_fs_list(volume.fs, "", note_and_copy, &listing), 7);
	assert_string_equal(listing.text, "B=1 a=2 a/b=3 \xc3\xa9=4 ");
	volume_free(&volume);
}

static void
a_small_append_is_one_write_and_closing_is_none(void **state)
{
	struct volume volume = volume_create(MIB, 512, PAGE);
	struct sode_inode *file = open_file(&volume, "log", SODE_OPEN_CREATE);
	struct ram_disk *ram = volume.ram;

	assert_ptr_equal(open_file(&volume, "log", 0), file);
	sode_inode_close(file);
	ram->reads = ram->writes = ram->flushes = 0;
	for (int i = 0; i < 1000; i++) {
		append(file, 1, 100);
	}
	sode_inode_close(file);
	assert_int_equal(ram->writes, 1000);
	assert_int_equal(ram->reads + ram->flushes, 0);
	volume_remount(&volume, true);
	assert_file(&volume, "log", 1, 100000);
	volume_free(&volume);
}

static void
a_snapshot_is_shared_and_holds_until_bytes_are_given_up(void **state)
{
	struct volume volume = volume_create(MIB, 512, PAGE);
	struct sode_inode *file = open_file(&volume, "f", SODE_OPEN_CREATE);
	struct sode_map_source *source = sode_inode_map_source(file);
	struct sode_extent_map *first, *again, *longer;

	append(file, 1, 5 * PAGE);
	first = snapshot(file);
	assert_int_equal(first->count, 1);
	assert_ok(sode_inode_write(file, "\1", 1, 7));
	again = snapshot(file);
	assert_ptr_equal(again, first);

	append(file, 1, 10);
	longer = snapshot(file);
	assert_true(longer->version > first->version && longer->size == first->size + 10);
	assert_ok(sode_fs_delete(volume.fs, "f"));
	assert_true(sode_map_source_holds(source, first));

	assert_ok(sode_inode_truncate(file, 5 * PAGE + 9));
	assert_false(sode_map_source_holds(source, longer));
	assert_filled(&volume, file, 1, 5 * PAGE + 9);
	sode_extent_map_put(first);
	sode_extent_map_put(again);
	sode_extent_map_put(longer);
	sode_inode_close(file);
	volume_free(&volume);
}

static void
a_full_volume_leaves_the_file_as_it_was(void **state)
{
	struct volume volume = volume_create(4 * MIB, 512, 64 * KIB);
	uint64_t capacity = volume_info(&volume).capacity;
	struct sode_inode *file = open_file(&volume, "f", SODE_OPEN_CREATE);
	uint8_t *bytes = calloc(1, capacity);

	append(file, 1, 100);
	put_file(&volume, "filler", 2, capacity - 128 * KIB);
	assert_fails(sode_inode_write(file, bytes, 128 * KIB + 1, 0), -ENOSPC, "full");
	assert_fails(sode_inode_write(file, bytes, 1, 128 * KIB), -ENOSPC, "full");
	assert_filled(&volume, file, 1, 100);
	append(file, 1, 128 * KIB - 100);
	assert_int_equal(volume_info(&volume).available, 0);

	assert_ok(sode_fs_rename(volume.fs, "f", "filler"));
	append(file, 1, capacity - 128 * KIB);
	sode_inode_close(file);
	volume_remount(&volume, false);
	assert_file(&volume, "filler", 1, capacity);
	free(bytes);
	volume_free(&volume);
}

static const char *
numbered(uint64_t number)
{
	static char name[24];

	snprintf(name, sizeof(name), "%" PRIu64, number);
	return name;
}

static void
small_files_use_every_cluster(void **state)
{
	for (uint32_t cluster_size = PAGE; cluster_size <= MIB; cluster_size *= 16) {
		struct volume volume = volume_create(32 * MIB, PAGE, cluster_size);
		uint64_t count = volume_info(&volume).capacity / cluster_size;

		for (uint64_t i = 0; i < count; i++) {
			put_file(&volume, numbered(i), (uint8_t)i, 1 + i % PAGE);
		}
		volume_remount(&volume, false);
		assert_int_equal(volume_info(&volume).available, 0);
		for (uint64_t i = 0; i < count; i++) {
			assert_file(&volume, numbered(i), (uint8_t)i, 1 + i % PAGE);
		}
		volume_free(&volume);
	}
}

static void
the_most_files_leave_room_for_the_most_extents(void **state)
{
	struct volume volume = volume_create(164 * MIB, PAGE, PAGE), killed;
	uint64_t clusters = volume_info(&volume).capacity / PAGE / 2, count = 0;
	struct sode_inode *even = open_file(&volume, "even", SODE_OPEN_CREATE);
	struct sode_inode *odd = open_file(&volume, "odd", SODE_OPEN_CREATE), *empty;
	struct sode_extent_map *map;
	int rc;

	while ((rc = sode_fs_open(volume.fs, numbered(count), SODE_OPEN_CREATE, &empty)) == 0) {
		sode_inode_close(empty);
		count++;
	}
	assert_fails(rc, -ENOSPC, "files");
	for (uint64_t i = 0; i < clusters; i++) {
		append(even, 2, PAGE);
		append(odd, 1, PAGE);
	}
	map = snapshot(odd);
	assert_int_equal(map->count, clusters);
	assert_true(clusters > 10000);
	sode_extent_map_put(map);
	assert_ok(sode_inode_sync(even));
	assert_ok(sode_inode_sync(odd));
	assert_ok(sode_fs_rename(volume.fs, "odd", "0"));
	put_file(&volume, "one more", 0, 0);

	killed = volume_copy(&volume);
	volume_remount(&killed, false);
	assert_int_equal(volume_info(&killed).file_count, count + 2);
	assert_file(&killed, "even", 2, clusters * PAGE);
	assert_file(&killed, "0", 1, clusters * PAGE);
	volume_free(&killed);
	sode_inode_close(even);
	sode_inode_close(odd);
	volume_free(&volume);
}

static void
a_reader_never_writes_even_after_a_crash(void **state)
{
	struct volume volume = volume_create(MIB, 512, PAGE), killed;
	struct sode_inode *orphan = open_file(&volume, "orphan", SODE_OPEN_CREATE), *file;

	append(orphan, 2, 3 * PAGE);
	assert_ok(sode_fs_delete(volume.fs, "orphan"));
	put_file(&volume, "new", 1, 5000);
	assert_ok(sode_fs_rename(volume.fs, "new", "f"));
	killed = volume_copy(&volume);
	sode_inode_close(orphan);
	volume_free(&volume);

	volume_remount(&killed, true);
	assert_int_equal(volume_info(&killed).file_count, 1);
	assert_fails(sode_fs_open(killed.fs, "g", SODE_OPEN_CREATE, &file), -EROFS, "read-only");
	assert_fails(sode_fs_open(killed.fs, "f", SODE_OPEN_TRUNCATE, &file), -EROFS, "read-only");
	assert_fails(sode_fs_rename(killed.fs, "f", "g"), -EROFS, "read-only");
	assert_fails(sode_fs_delete(killed.fs, "f"), -EROFS, "read-only");
	file = open_file(&killed, "f", SODE_OPEN_CREATE);
	assert_fails(sode_inode_write(file, "x", 1, 0), -EROFS, "read-only");
	assert_ok(sode_inode_sync(file));
	assert_filled(&killed, file, 1, 5000);
	sode_inode_close(file);
	volume_remount(&killed, true);
	assert_int_equal(killed.ram->writes + killed.ram->flushes, 0);
	volume_free(&killed);
}

static void
a_failed_write_fails_alone_but_a_failed_flush_stops_the_volume(void **state)
{
	struct volume volume = volume_create(MIB, 512, PAGE);
	struct sode_inode *file = open_file(&volume, "f", SODE_OPEN_CREATE);
	uint64_t capacity = volume_info(&volume).capacity;

	volume.ram->fail_in = 1;
	assert_fails(sode_inode_truncate(file, 9000), -ENOTCONN, "injected");
	assert_int_equal(volume_info(&volume).available, capacity);
	append(file, 1, 10);
	assert_ok(sode_inode_sync(file));

	append(file, 2, 9000);
	volume.ram->fail_in = 1;
	assert_fails(sode_inode_sync(file), -ENOTCONN, "injected");
	volume.ram->writes = 0;
	assert_fails(sode_inode_sync(file), -ENOTCONN, "mounted again");
	assert_fails(sode_inode_write(file, "x", 1, 0), -ENOTCONN, "injected");
	sode_inode_close(file);
	assert_fails(sode_fs_unmount(volume.fs), -ENOTCONN, "injected");
	assert_int_equal(volume.ram->writes, 0);

	volume.fs = NULL;
	volume_remount(&volume, false);
	assert_file(&volume, "f", 1, 10);
	volume_free(&volume);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_steps_agree_with_the_model),
		cmocka_unit_test(bad_names_flags_and_offsets_are_refused),
		cmocka_unit_test(a_listing_is_sorted_stoppable_and_may_change_the_volume),
		cmocka_unit_test(a_small_append_is_one_write_and_closing_is_none),
		cmocka_unit_test(a_snapshot_is_shared_and_holds_until_bytes_are_given_up),
		cmocka_unit_test(a_full_volume_leaves_the_file_as_it_was),
		cmocka_unit_test(small_files_use_every_cluster),
		cmocka_unit_test(the_most_files_leave_room_for_the_most_extents),
		cmocka_unit_test(a_reader_never_writes_even_after_a_crash),
		cmocka_unit_test(a_failed_write_fails_alone_but_a_failed_flush_stops_the_volume),
	};

	return cmocka_run_group_tests(tests, start_spdk, NULL);
}
