/* SPDX-License-Identifier: BSD-3-Clause */

/* Formatting, the stored format, and the disks that are refused. Offsets are docs/volume.md's. */

#include "fixture.h"

#include "spdk/crc32.h"
#include "spdk/endian.h"
#include "spdk/util.h"

#define STORE_ADDRESS (64 * KIB)
/* In blobstore's super block. */
#define SUPER_MD_START 48

static const struct sode_format_opts g_small = {.size = sizeof(g_small), .cluster_size = PAGE};

/* An unmounted volume with the files "empty" and "full". */
static struct volume
sample_volume(void)
{
	struct volume volume = volume_create(MIB, 512, PAGE);

	put_file(&volume, "empty", 0, 0);
	put_file(&volume, "full", 1, 5000);
	assert_ok(sode_fs_unmount(volume.fs));
	volume.fs = NULL;
	volume.ram->writes = volume.ram->flushes = 0;
	return volume;
}

static void
mend_checksum(uint8_t *page)
{
	to_le32(page + PAGE - 4, ~spdk_crc32c_update(page, PAGE - 4, ~0U));
}

static uint8_t *
find_page(const struct volume *volume, const char *name)
{
	uint8_t *bytes = volume->ram->bytes;
	uint8_t *found = memmem(bytes, volume->ram->disk.capacity, name, strlen(name));

	assert_non_null(found);
	return bytes + SPDK_ALIGN_FLOOR(found - bytes, PAGE);
}

static void
assert_refused(struct volume *volume, int error, const char *text)
{
	assert_fails(sode_fs_mount(&volume->ram->disk, true, &volume->fs), error, text);
	assert_fails(sode_fs_mount(&volume->ram->disk, false, &volume->fs), error, text);
	assert_int_equal(sode_fs_check(&volume->ram->disk, &(struct sode_fsck_opts){0},
				       &(struct sode_fsck_result){0}),
			 error);
	assert_int_equal(volume->ram->writes + volume->ram->flushes, 0);
	volume_free(volume);
}

static void
formatting_over_data_needs_force(void **state)
{
	struct sode_format_opts forced = {.size = sizeof(forced), .flags = SODE_FORMAT_FORCE};

	for (uint64_t capacity = 8 * MIB + 512; capacity < 2048 * MIB; capacity *= 129) {
		struct ram_disk *ram = ram_disk_create(capacity, 512, 0);
		uint64_t places[] = {
			0,	 PAGE - 1,	     PAGE,	  2 * PAGE - 1, 2 * PAGE,
			3 * MIB, capacity - 3 * MIB, capacity - 1};

		assert_ok(sode_fs_check_format(&ram->disk, &g_small));
		for (size_t i = 0; i < SPDK_COUNTOF(places); i++) {
			ram->bytes[places[i]] = 1;
			assert_fails(sode_fs_check_format(&ram->disk, &g_small), -EEXIST,
				     "holds data");
			assert_ok(sode_fs_check_format(&ram->disk, &forced));
			ram->bytes[places[i]] = 0;
		}
		memset(ram->bytes + capacity / 2, 1, capacity / 256);
		assert_fails(sode_fs_check_format(&ram->disk, &g_small), -EEXIST, "holds data");
		assert_int_equal(ram->writes, 0);

		assert_ok(sode_fs_format(&ram->disk, &forced));
		assert_fails(sode_fs_check_format(&ram->disk, &g_small), -EEXIST, "holds a volume");
		assert_fails(sode_fs_recheck_format(&ram->disk, &g_small), -EEXIST,
			     "holds a volume");
		assert_ok(sode_fs_recheck_format(&ram->disk, &forced));
		ram_disk_free(ram);
	}
}

static void
assert_byte_is_seen(struct ram_disk *ram, uint64_t address)
{
	ram->bytes[address] ^= 1;
	assert_fails(sode_fs_check_format(&ram->disk, &g_small), -EEXIST, "holds data");
	ram->bytes[address] ^= 1;
}

static void
only_a_whole_lease_record_is_not_data(void **state)
{
	struct ram_disk *ram = ram_disk_create(MIB, 512, 0);
	uint8_t *record = ram->bytes + PAGE;

	memcpy(record, "SODELEAS", sizeof("SODELEAS"));
	to_le64(record + 8, 7);
	to_le32(record + 16, ~spdk_crc32c_update(record, 16, ~0U));
	assert_ok(sode_fs_check_format(&ram->disk, &g_small));
	for (uint64_t i = 0; i < PAGE; i++) {
		/* The count of resumptions follows the checksum, and may be anything. */
		if (i < 20 || i >= 24) {
			assert_byte_is_seen(ram, PAGE + i);
		}
	}
	ram_disk_free(ram);
}

static void
one_byte_anywhere_on_a_small_disk_is_data(void **state)
{
	struct ram_disk *ram = ram_disk_create(1024 * MIB, 512, 0);

	for (uint64_t address = 300 * MIB + 200 * KIB; address < 1024 * MIB; address += 300 * MIB) {
		assert_byte_is_seen(ram, address);
	}
	ram_disk_free(ram);
}

static void
a_large_disk_is_searched_at_its_ends_and_where_partitions_start(void **state)
{
	uint64_t capacity = 1500 * MIB + 512;
	struct ram_disk *ram = ram_disk_create(capacity, 512, 0);

	assert_byte_is_seen(ram, 128 * MIB - 1);
	assert_byte_is_seen(ram, capacity - 128 * MIB);
	/* Where ext4 and Btrfs have their super blocks. */
	assert_byte_is_seen(ram, 301 * MIB + KIB);
	assert_byte_is_seen(ram, 513 * MIB + 64 * KIB);
	ram_disk_free(ram);
}

static void
bad_format_options_are_refused(void **state)
{
	static const uint32_t sizes[] = {512, 3 * PAGE, 128 * MIB};
	struct ram_disk *ram = ram_disk_create(MIB, 512, 0);
	struct sode_format_opts opts = {.size = sizeof(opts), .flags = 2};

	assert_fails(sode_fs_check_format(&ram->disk, &opts), -EINVAL, "flags");
	opts.flags = 0;
	for (size_t i = 0; i < SPDK_COUNTOF(sizes); i++) {
		opts.cluster_size = sizes[i];
		assert_fails(sode_fs_check_format(&ram->disk, &opts), -EINVAL, "cluster size");
	}
	ram->disk.capacity = MIB * MIB;
	assert_fails(sode_fs_format(&ram->disk, &g_small), -EINVAL, "larger cluster size");
	assert_int_equal(ram->writes, 0);
	ram_disk_free(ram);
}

static void
a_disk_is_either_too_small_or_takes_a_file(void **state)
{
	for (uint32_t cluster_size = PAGE; cluster_size <= MIB; cluster_size *= 16) {
		struct sode_format_opts opts = {.size = sizeof(opts), .cluster_size = cluster_size};
		struct volume volume = {.ram = ram_disk_create(4 * MIB, 512, 0)};
		struct sode_disk *disk = &volume.ram->disk;
		int rc;

		for (disk->capacity = 512; (rc = sode_fs_format(disk, &opts)) != 0;
		     disk->capacity += 512) {
			assert_fails(rc, -ENOSPC, "too small");
			assert_fails(sode_fs_probe(disk), -EMEDIUMTYPE, "format it");
			assert_true(disk->capacity < 3 * MIB);
		}
		volume_remount(&volume, false);
		put_file(&volume, "f", 1, cluster_size);
		volume_free(&volume);
	}
}

static void
an_interrupted_format_leaves_the_old_volume_or_none(void **state)
{
	struct volume old = sample_volume(), image = volume_copy(&old);
	bool seen[3] = {false};
	unsigned seed = 1;

	ram_disk_record(old.ram);
	assert_ok(sode_fs_format(&old.ram->disk, &g_small));
	for (size_t i = 0; i < 8 * (old.ram->event_count + 1); i++) {
		size_t cut = i / 8;

		ram_disk_cut(old.ram, cut, &seed, image.ram);
		if (sode_fs_probe(&image.ram->disk) == -EMEDIUMTYPE) {
			assert_true(cut < old.ram->event_count);
			seen[0] = true;
			continue;
		}
		volume_remount(&image, false);
		if (cut <= 1) {
			assert_file(&image, "full", 1, 5000);
			seen[1] = true;
		} else {
			assert_true(cut >= old.ram->event_count - 1);
			assert_int_equal(volume_info(&image).file_count, 0);
			seen[2] = true;
		}
		assert_ok(sode_fs_unmount(image.fs));
		image.fs = NULL;
	}
	assert_true(seen[0] && seen[1] && seen[2]);
	volume_free(&image);
	volume_free(&old);
}

static void
a_failed_format_reports_the_disks_error(void **state)
{
	for (long call = 1;; call++) {
		struct ram_disk *ram = ram_disk_create(MIB, 512, 0);
		bool failed;
		int rc;

		ram->fail_in = call;
		rc = sode_fs_format(&ram->disk, &g_small);
		failed = ram->fail_in == 0;
		ram_disk_free(ram);
		if (!failed) {
			assert_true(rc == 0 && call > 10);
			return;
		}
		assert_fails(rc, -ENOTCONN, "injected failure");
	}
}

static void
the_header_and_a_record_are_as_documented(void **state)
{
	static const char record[] = "size\x88\x13\0\0\0\0\0\0"
				     "\2\x14\0\0\0\4\0\x0c\0name\2\0\0\0\0\0\0\0full";
	struct volume volume = sample_volume();
	uint8_t *bytes = volume.ram->bytes;

	assert_memory_equal(bytes, "SODE-VOL\1\0\0\0\0\x10\0\0", 16);
	assert_true(is_filled(bytes + 16, 0, 24));
	assert_false(is_filled(bytes + 40, 0, 16));
	assert_int_equal(from_le64(bytes + 56), STORE_ADDRESS);
	assert_int_equal(from_le64(bytes + 64), MIB - STORE_ADDRESS);
	assert_true(is_filled(bytes + 76, 0, PAGE - 80));
	assert_true(is_filled(bytes + PAGE, OLD_BYTE, PAGE));
	assert_int_equal(from_le64(bytes + 2 * PAGE), 2);
	assert_memory_equal(bytes + STORE_ADDRESS, "SPDKBLOB", 8);
	assert_non_null(memmem(find_page(&volume, "full"), PAGE, record, sizeof(record) - 1));

	volume.ram->disk.block_size = PAGE;
	volume.ram->disk.can_flush = false;
	volume_remount(&volume, false);
	assert_file(&volume, "full", 1, 5000);
	assert_false(volume_info(&volume).can_flush);
	volume_free(&volume);
}

static void
a_foreign_newer_or_impossible_header_is_refused(void **state)
{
	static const struct {
		size_t offset;
		uint8_t byte;
		int error;
		const char *text;
	} cases[] = {
		{0, 'X', -EMEDIUMTYPE, "format it"},
		{8, 2, -EPROTONOSUPPORT, "later release"},
		{23, 0x80, -EPROTONOSUPPORT, "later release"},
		{13, 0, -EUCLEAN, "impossible"},
		{13, 0x20, -EUCLEAN, "disagrees"},
		{58, 0, -EUCLEAN, "impossible"},
		{63, 0xff, -EUCLEAN, "larger than the namespace"},
		{66, 0x10, -EUCLEAN, "larger than the namespace"},
		{73, 1, -EUCLEAN, "disagrees"},
	};

	for (size_t i = 0; i < SPDK_COUNTOF(cases); i++) {
		struct volume volume = sample_volume();

		volume.ram->bytes[cases[i].offset] = cases[i].byte;
		mend_checksum(volume.ram->bytes);
		assert_fails(sode_fs_probe(&volume.ram->disk), cases[i].error, cases[i].text);
		assert_refused(&volume, cases[i].error, cases[i].text);
	}
}

static void
unknown_features_allow_what_their_kind_says(void **state)
{
	struct volume volume = sample_volume();

	volume.ram->bytes[32] = 1;
	mend_checksum(volume.ram->bytes);
	volume_remount(&volume, false);
	volume.ram->bytes[24] = 1;
	mend_checksum(volume.ram->bytes);
	volume_remount(&volume, true);
	assert_file(&volume, "full", 1, 5000);
	assert_fails(sode_fs_mount(&volume.ram->disk, false, &volume.fs), -EPROTONOSUPPORT,
		     "read-only");
	volume_free(&volume);
}

static void
damaged_metadata_is_refused_without_a_write(void **state)
{
	struct volume volume = sample_volume();
	uint8_t *page;

	volume.ram->bytes[2000] ^= 1;
	assert_refused(&volume, -EUCLEAN, "header");

	volume = sample_volume();
	volume.ram->bytes[STORE_ADDRESS + 2000] ^= 1;
	assert_refused(&volume, -EUCLEAN, "super block");

	/* Metadata pages that leave no room for the bitmaps. */
	volume = sample_volume();
	to_le32(volume.ram->bytes + STORE_ADDRESS + SUPER_MD_START, 1);
	mend_checksum(volume.ram->bytes + STORE_ADDRESS);
	assert_refused(&volume, -EUCLEAN, "disagrees");

	for (int sealed = 0; sealed <= 1; sealed++) {
		volume = sample_volume();
		volume.ram->bytes[2 * PAGE] ^= !sealed;
		find_page(&volume, "full")[2000] ^= 1;
		assert_refused(&volume, -EUCLEAN, "checksum");
	}

	volume = sample_volume();
	memset(find_page(&volume, "empty"), 0, PAGE);
	assert_refused(&volume, -EUCLEAN, "missing");

	/* A size that passes the file's clusters. */
	volume = sample_volume();
	page = find_page(&volume, "full");
	((uint8_t *)memmem(page, PAGE, "size", 4))[6] = 1;
	mend_checksum(page);
	assert_refused(&volume, -EUCLEAN, "inconsistent");
}

static void
a_failed_mount_reports_the_disks_error_and_can_be_repeated(void **state)
{
	for (int sealed = 0; sealed <= 1; sealed++) {
		bool failed = true;

		for (long call = 1; failed; call++) {
			struct volume volume = sample_volume();
			int rc;

			volume.ram->bytes[2 * PAGE] ^= !sealed;
			volume.ram->fail_in = call;
			rc = sode_fs_mount(&volume.ram->disk, false, &volume.fs);
			failed = volume.ram->fail_in == 0;
			volume.ram->fail_in = 0;
			if (failed) {
				assert_fails(rc, -ENOTCONN, "injected failure");
			} else {
				assert_true(rc == 0 && call > 5);
			}
			volume_remount(&volume, false);
			assert_file(&volume, "full", 1, 5000);
			volume_free(&volume);
		}
	}
}

static void
damaged_bitmaps_are_rebuilt(void **state)
{
	for (uint64_t bitmap = 1; bitmap <= 3; bitmap++) {
		struct volume volume = sample_volume();

		memset(volume.ram->bytes + STORE_ADDRESS + bitmap * PAGE + 5, 0, PAGE - 5);
		volume_remount(&volume, false);
		put_file(&volume, "new", 2, 9000);
		volume_remount(&volume, false);
		assert_file(&volume, "empty", 0, 0);
		assert_file(&volume, "full", 1, 5000);
		assert_file(&volume, "new", 2, 9000);
		volume_free(&volume);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(formatting_over_data_needs_force),
		cmocka_unit_test(only_a_whole_lease_record_is_not_data),
		cmocka_unit_test(one_byte_anywhere_on_a_small_disk_is_data),
		cmocka_unit_test(a_large_disk_is_searched_at_its_ends_and_where_partitions_start),
		cmocka_unit_test(bad_format_options_are_refused),
		cmocka_unit_test(a_disk_is_either_too_small_or_takes_a_file),
		cmocka_unit_test(an_interrupted_format_leaves_the_old_volume_or_none),
		cmocka_unit_test(a_failed_format_reports_the_disks_error),
		cmocka_unit_test(the_header_and_a_record_are_as_documented),
		cmocka_unit_test(a_foreign_newer_or_impossible_header_is_refused),
		cmocka_unit_test(unknown_features_allow_what_their_kind_says),
		cmocka_unit_test(damaged_metadata_is_refused_without_a_write),
		cmocka_unit_test(a_failed_mount_reports_the_disks_error_and_can_be_repeated),
		cmocka_unit_test(damaged_bitmaps_are_rebuilt),
	};

	return cmocka_run_group_tests(tests, start_spdk, NULL);
}
