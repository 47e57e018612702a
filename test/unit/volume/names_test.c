/* SPDX-License-Identifier: BSD-3-Clause */

/* Links, renaming a prefix and growing, with a power cut at every write. */

#include "fixture.h"

#include "spdk/util.h"

#define CAPACITY (4 * MIB)
#define CUTS_A_POINT 4

struct description {
	struct volume *volume;
	char text[256];
};

/* A step, and the names afterwards, each with the byte that its file is full of. */
struct change {
	int (*call)(struct sode_fs *fs, const char *from, const char *to);
	const char *from, *to, *names;
};

static int
describe_file(const char *name, uint64_t size, void *arg)
{
	struct description *description = arg;
	struct sode_inode *inode = open_file(description->volume, name, 0);
	struct sode_extent_map *map = snapshot(inode);
	uint8_t *bytes = read_map(description->volume->ram, map);
	size_t len = strlen(description->text);

	assert_int_equal(size, PAGE);
	assert_true(is_filled(bytes, bytes[0], size));
	snprintf(description->text + len, sizeof(description->text) - len, "%s=%c ", name,
		 bytes[0]);
	free(bytes);
	sode_extent_map_put(map);
	sode_inode_close(inode);
	return 0;
}

static struct description
describe(struct volume *volume)
{
	struct description description = {.volume = volume};

	assert_ok(sode_fs_list(volume->fs, "", describe_file, &description));
	return description;
}

static int
delete_name(struct sode_fs *fs, const char *name, const char *unused)
{
	return sode_fs_delete(fs, name);
}

static int
delete_listed(const char *name, uint64_t size, void *fs)
{
	return sode_fs_delete(fs, name);
}

/* Readers and writers agree, and nothing is left behind: no space, and no name that comes back. */
static void
check_image(struct volume *image, const char *before, const char *after)
{
	struct description seen;

	volume_remount(image, true);
	seen = describe(image);
	if (strcmp(seen.text, before) != 0) {
		assert_string_equal(seen.text, after);
	}
	volume_remount(image, false);
	assert_string_equal(describe(image).text, seen.text);
	assert_ok(sode_fs_list(image->fs, "", delete_listed, image->fs));
	volume_remount(image, true);
	assert_int_equal(volume_info(image).file_count, 0);
	assert_int_equal(volume_info(image).available, volume_info(image).capacity);
	assert_ok(sode_fs_unmount(image->fs));
	image->fs = NULL;
}

static void
check_cuts(struct volume *volume, size_t first, const char *before, const char *after)
{
	struct volume image = volume_copy(volume);
	size_t last = volume->ram->event_count;
	unsigned seed = 1;

	for (size_t count = first; count <= last; count++) {
		for (int i = 0; i < CUTS_A_POINT; i++) {
			ram_disk_cut(volume->ram, count, &seed, image.ram);
			check_image(&image, count < last ? before : after, after);
		}
	}
	volume_free(&image);
}

static void
each_change_of_names_is_all_or_nothing(void **state)
{
	static const struct change changes[] = {
		{sode_fs_link, "d/a", "d/l", "d/a=A d/b=B d/l=A e/=C "},
		{sode_fs_link, "d/l", "m", "d/a=A d/b=B d/l=A e/=C m=A "},
		{sode_fs_link, "d/b", "d/", "d/=B d/a=A d/b=B d/l=A e/=C m=A "},
		{sode_fs_rename_prefix, "d/", "e/", "e/=B e/a=A e/b=B e/l=A m=A "},
		/* A file replaces one that has links, a link replaces a link, and then its own
		   file. */
		{sode_fs_rename, "e/b", "e/a", "e/=B e/a=B e/l=A m=A "},
		{sode_fs_rename, "m", "e/l", "e/=B e/a=B e/l=A "},
		{sode_fs_rename, "e/", "e/a", "e/a=B e/l=A "},
		{sode_fs_rename, "e/l", "e/a", "e/a=A "},
		{delete_name, "e/a", NULL, ""},
	};
	struct volume volume = volume_create(CAPACITY, 512, 16 * KIB);
	const char *before = "d/a=A d/b=B e/=C ";

	put_file(&volume, "d/a", 'A', PAGE);
	put_file(&volume, "d/b", 'B', PAGE);
	put_file(&volume, "e/", 'C', PAGE);
	volume_remount(&volume, false);
	ram_disk_record(volume.ram);
	for (size_t i = 0; i < SPDK_COUNTOF(changes); before = changes[i++].names) {
		size_t first = volume.ram->event_count;

		assert_ok(changes[i].call(volume.fs, changes[i].from, changes[i].to));
		assert_string_equal(describe(&volume).text, changes[i].names);
		check_cuts(&volume, first, before, changes[i].names);
	}
	assert_int_equal(volume_info(&volume).available, volume_info(&volume).capacity);
	volume_free(&volume);
}

static void
a_write_through_one_name_shows_through_the_other(void **state)
{
	struct volume volume = volume_create(CAPACITY, 512, 16 * KIB);
	struct sode_inode *inode = open_file(&volume, "a", SODE_OPEN_CREATE);

	assert_ok(sode_fs_link(volume.fs, "a", "b"));
	assert_ok(sode_fs_delete(volume.fs, "a"));
	append(inode, 'x', 50000);
	sode_inode_close(inode);
	assert_file(&volume, "b", 'x', 50000);
	volume_remount(&volume, true);
	assert_file(&volume, "b", 'x', 50000);
	assert_int_equal(volume_info(&volume).file_count, 1);
	volume_free(&volume);
}

static void
a_refused_change_changes_nothing(void **state)
{
	struct volume volume = volume_create(CAPACITY, 512, 16 * KIB);
	char far[SODE_MAX_NAME + 1] = {};

	put_file(&volume, "d/a", 'A', PAGE);
	put_file(&volume, "e/b", 'B', PAGE);
	assert_fails(sode_fs_link(volume.fs, "d/a", "e/b"), -EEXIST, "e/b");
	assert_fails(sode_fs_link(volume.fs, "x", "y"), -ENOENT, "x");
	assert_fails(sode_fs_rename_prefix(volume.fs, "d/", "e/"), -ENOTEMPTY, "e/b exists");
	assert_fails(sode_fs_rename_prefix(volume.fs, "d/", "d/d/"), -EINVAL, "inside");
	assert_fails(sode_fs_rename_prefix(volume.fs, "x/", "y/"), -ENOENT, "x/");
	assert_fails(sode_fs_rename_prefix(volume.fs, "d/", memset(far, 'f', SODE_MAX_NAME)),
		     -ENAMETOOLONG, "d/a");
	volume_remount(&volume, true);
	assert_fails(sode_fs_link(volume.fs, "d/a", "l"), -EROFS, "read-only");
	assert_fails(sode_fs_rename_prefix(volume.fs, "d/", "f/"), -EROFS, "read-only");
	assert_fails(sode_fs_grow(volume.fs), -EROFS, "read-only");
	assert_string_equal(describe(&volume).text, "d/a=A e/b=B ");
	volume_free(&volume);
}

/* A volume of `formatted` bytes with one file, mounted on a larger disk. */
static struct volume
enlarged(uint64_t formatted, uint64_t capacity, uint32_t cluster_size)
{
	struct volume small = volume_create(formatted, 512, cluster_size);
	struct volume large = {.ram = ram_disk_create(capacity, 512, OLD_BYTE)};

	put_file(&small, "a", 'A', PAGE);
	volume_remount(&small, true);
	memcpy(large.ram->bytes, small.ram->bytes, formatted);
	volume_free(&small);
	volume_remount(&large, false);
	return large;
}

static void
a_growth_that_was_cut_short_can_be_repeated(void **state)
{
	struct volume volume = enlarged(CAPACITY, 2 * CAPACITY, 16 * KIB);
	uint64_t capacity = volume_info(&volume).capacity;
	unsigned seed = 1;

	ram_disk_record(volume.ram);
	assert_ok(sode_fs_grow(volume.fs));
	volume_remount(&volume, true);
	assert_int_equal(volume_info(&volume).capacity, capacity + CAPACITY);
	for (size_t i = 0; i <= volume.ram->event_count * CUTS_A_POINT; i++) {
		struct volume image = volume_copy(&volume);

		ram_disk_cut(volume.ram, i / CUTS_A_POINT, &seed, image.ram);
		volume_remount(&image, false);
		assert_ok(sode_fs_grow(image.fs));
		put_file(&image, "b", 'B', capacity + CAPACITY - 16 * KIB);
		volume_remount(&image, true);
		assert_int_equal(volume_info(&image).available, 0);
		assert_file(&image, "a", 'A', PAGE);
		assert_file(&image, "b", 'B', capacity + CAPACITY - 16 * KIB);
		volume_free(&image);
	}
	volume_free(&volume);
}

static void
growth_ends_where_the_metadata_does(void **state)
{
	struct volume volume = enlarged(CAPACITY, 160 * MIB, PAGE);

	assert_ok(sode_fs_grow(volume.fs));
	assert_in_range(volume_info(&volume).capacity, 120 * MIB, 128 * MIB);
	assert_fails(sode_fs_grow(volume.fs), -ENOSPC, "a new volume");
	put_file(&volume, "b", 'B', 100 * MIB);
	volume_remount(&volume, true);
	assert_file(&volume, "a", 'A', PAGE);
	assert_file(&volume, "b", 'B', 100 * MIB);
	volume_free(&volume);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_change_of_names_is_all_or_nothing),
		cmocka_unit_test(a_write_through_one_name_shows_through_the_other),
		cmocka_unit_test(a_refused_change_changes_nothing),
		cmocka_unit_test(a_growth_that_was_cut_short_can_be_repeated),
		cmocka_unit_test(growth_ends_where_the_metadata_does),
	};

	return cmocka_run_group_tests(tests, start_spdk, NULL);
}
