/* SPDX-License-Identifier: BSD-3-Clause */

/* A volume under several threads, and calls that overlap at a chosen point. */

#include "fixture.h"

#define WORKERS 4
#define ROUNDS 60
#define RECORD 37

struct worker {
	const struct volume *volume;
	struct sode_inode *shared;
	pthread_t thread;
	uint8_t byte;
	int failures;
};

/* Whether what a snapshot shows, if it still holds afterwards, is all one worker's. */
static bool
reads_one_owner(const struct volume *volume, struct sode_inode *inode)
{
	struct sode_extent_map *map = snapshot(inode);
	uint8_t *bytes = read_map(volume->ram, map);
	bool ok = !sode_map_source_holds(sode_inode_map_source(inode), map) ||
		  (bytes[0] <= WORKERS && is_filled(bytes, bytes[0], map->size));

	free(bytes);
	sode_extent_map_put(map);
	return ok;
}

/* Publishes files of its own byte under one name, and writes its records in a shared file. */
static void *
work(void *arg)
{
	struct worker *worker = arg;
	struct sode_fs *fs = worker->volume->fs;
	const char name[] = {(char)('0' + worker->byte), '\0'};
	uint8_t bytes[5 * PAGE];
	unsigned seed = worker->byte;

	memset(bytes, worker->byte, sizeof(bytes));
	for (uint64_t round = 0; round < ROUNDS; round++) {
		uint64_t len = 1 + rand_r(&seed) % sizeof(bytes);
		uint64_t record = (round * WORKERS + worker->byte - 1) * RECORD;
		struct sode_inode *own, *latest;

		if (sode_fs_open(fs, name, SODE_OPEN_CREATE | SODE_OPEN_EXCLUSIVE, &own) != 0 ||
		    sode_inode_write(own, bytes, len, 0) != 0 ||
		    sode_fs_rename(fs, name, "latest") != 0 ||
		    sode_fs_open(fs, "latest", 0, &latest) != 0 ||
		    sode_inode_write(worker->shared, bytes, RECORD, record) != 0 ||
		    sode_inode_sync(worker->shared) != 0 ||
		    sode_inode_truncate(own, len / 4) != 0 ||
		    !reads_one_owner(worker->volume, latest) ||
		    sode_inode_write(own, bytes, len, len / 4) != 0 ||
		    sode_inode_sync(latest) != 0 || !reads_one_owner(worker->volume, latest)) {
			fprintf(stderr, "worker %s failed: %s\n", name, sode_last_error());
			worker->failures++;
			break;
		}
		sode_inode_close(own);
		sode_inode_close(latest);
	}
	return NULL;
}

static void
run_workers(struct volume *volume)
{
	struct sode_inode *shared = open_file(volume, "shared", SODE_OPEN_CREATE);
	uint8_t expected[ROUNDS * WORKERS * RECORD];
	struct worker workers[WORKERS];

	for (int i = 0; i < WORKERS; i++) {
		workers[i] = (struct worker){.volume = volume, .shared = shared, .byte = i + 1};
		assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
	}
	for (int i = 0; i < WORKERS; i++) {
		pthread_join(workers[i].thread, NULL);
	}
	for (int i = 0; i < WORKERS; i++) {
		assert_int_equal(workers[i].failures, 0);
	}
	sode_inode_close(shared);

	volume_remount(volume, false);
	for (size_t i = 0; i < sizeof(expected); i++) {
		expected[i] = 1 + i / RECORD % WORKERS;
	}
	shared = open_file(volume, "shared", 0);
	assert_bytes(volume, shared, expected, sizeof(expected));
	sode_inode_close(shared);
	assert_ok(sode_fs_delete(volume->fs, "shared"));
	assert_ok(sode_fs_delete(volume->fs, "latest"));
	assert_int_equal(volume_info(volume).available, volume_info(volume).capacity);
	volume_free(volume);
}

static void
threads_share_a_volume_that_they_drive_in_turn(void **state)
{
	struct volume volume = volume_create(4 * MIB, 512, PAGE);

	run_workers(&volume);
}

static void
threads_share_a_volume_that_a_reactor_runs(void **state)
{
	struct volume volume = volume_create(4 * MIB, PAGE, PAGE);

	ram_disk_start_reactor(volume.ram);
	run_workers(&volume);
}

/* A disk's hook runs inside a call, with that call's locks held, and so overlaps it exactly. */
static struct sode_inode *g_file, *g_other;
static struct sode_extent_map *g_map;

static void
write_other_and_take_snapshot(struct ram_disk *ram, bool is_flush)
{
	ram->hook = NULL;
	append(g_other, 2, 10);
	g_map = snapshot(g_file);
}

static void
disk_waits_hold_up_neither_snapshots_nor_other_files(void **state)
{
	struct volume volume = volume_create(MIB, 512, PAGE);

	g_file = open_file(&volume, "f", SODE_OPEN_CREATE);
	g_other = open_file(&volume, "other", SODE_OPEN_CREATE);
	append(g_other, 2, 10);

	volume.ram->hook = write_other_and_take_snapshot;
	append(g_file, 1, 3 * PAGE);
	assert_int_equal(g_map->size, 0);
	sode_extent_map_put(g_map);

	/* By the time that the clusters are being freed, a new snapshot has left them out. */
	volume.ram->hook = write_other_and_take_snapshot;
	assert_ok(sode_inode_truncate(g_file, 5));
	assert_int_equal(g_map->size, 5);
	sode_extent_map_put(g_map);

	assert_filled(&volume, g_other, 2, 30);
	sode_inode_close(g_file);
	sode_inode_close(g_other);
	volume_free(&volume);
}

static void
rewrite_into_other_clusters(struct ram_disk *ram, bool is_flush)
{
	ram->hook = NULL;
	assert_true(is_flush);
	assert_ok(sode_inode_truncate(g_file, 0));
	append(g_other, 2, 4 * PAGE);
	append(g_file, 1, 4 * PAGE);
}

static void
a_sync_overtaken_by_a_rewrite_stores_no_unflushed_byte(void **state)
{
	struct volume volume = volume_create(MIB, 512, PAGE), image = volume_copy(&volume);
	unsigned seed = 1;

	g_file = open_file(&volume, "f", SODE_OPEN_CREATE);
	g_other = open_file(&volume, "other", SODE_OPEN_CREATE);
	append(g_file, 1, 4 * PAGE);
	ram_disk_record(volume.ram);
	volume.ram->hook = rewrite_into_other_clusters;
	assert_ok(sode_inode_sync(g_file));

	for (size_t i = 0; i < 8 * (volume.ram->event_count + 1); i++) {
		struct sode_inode *file;

		ram_disk_cut(volume.ram, i / 8, &seed, image.ram);
		volume_remount(&image, true);
		file = open_file(&image, "f", 0);
		assert_filled(&image, file, 1, sode_inode_size(file));
		sode_inode_close(file);
	}
	assert_file(&image, "f", 1, 4 * PAGE);
	sode_inode_close(g_file);
	sode_inode_close(g_other);
	volume_free(&image);
	volume_free(&volume);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_share_a_volume_that_they_drive_in_turn),
		cmocka_unit_test(threads_share_a_volume_that_a_reactor_runs),
		cmocka_unit_test(disk_waits_hold_up_neither_snapshots_nor_other_files),
		cmocka_unit_test(a_sync_overtaken_by_a_rewrite_stores_no_unflushed_byte),
	};

	return cmocka_run_group_tests(tests, start_spdk, NULL);
}
