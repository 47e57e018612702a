/* SPDX-License-Identifier: BSD-3-Clause */

/* Power cuts and disk errors at every point of a workload. */

#include "model.h"

#include "spdk/util.h"

#define MAX_STEPS 200
/* Enough for three metadata pages. */
#define MANY_EXTENTS 1100
#define FRAGMENTED_SIZE (MANY_EXTENTS * PAGE)

/* After each step of a workload: the model, and how many events the disk had seen. */
struct history {
	struct model states[MAX_STEPS + 1];
	size_t events[MAX_STEPS + 1];
	size_t count;
};

static const struct step g_script[] = {
	/* Appends, a gap, an overwrite, and a size that only the unmount stores. */
	{CREATE, 0, 'a', 0},
	{WRITE, 0, 0, 100},
	{SYNC, 0, 0, 0},
	{WRITE, 0, 100, 9000},
	{WRITE, 0, 30000, 5},
	{SYNC, 0, 0, 0},
	{WRITE, 0, 4000, 200},
	{WRITE, 0, 30005, 7000},
	{REMOUNT, 0, 0, 0},
	/* Clusters pass from one file to another. */
	{OPEN, 0, 0, 0},
	{TRUNCATE, 0, 5000, 0},
	{CREATE, 1, 'b', 0},
	{WRITE, 1, 0, 20000},
	{TRUNCATE, 0, 15000, 0},
	{SYNC, 0, 0, 0},
	/* Replacing an open file, and then giving up its name. */
	{RENAME, 1, 'a', 0},
	{WRITE, 0, 15000, 9000},
	{SYNC, 0, 0, 0},
	{RENAME, 1, 'c', 0},
	{CLOSE, 0, 0, 0},
	/* Replacing a closed file, whose blob comes first and then last. */
	{CLOSE, 1, 0, 0},
	{CREATE, 2, 'd', 0},
	{WRITE, 2, 0, 12345},
	{CLOSE, 2, 0, 0},
	{RENAME, 2, 'c', 0},
	{CREATE, 3, 'e', 0},
	{WRITE, 3, 0, 8192},
	{RENAME, 3, 'c', 0},
	/* Deleting an open file and a closed one. */
	{DELETE, 3, 0, 0},
	{CREATE, 4, 'c', 0},
	{WRITE, 4, 10, 10000},
	{CLOSE, 3, 0, 0},
	{CLOSE, 4, 0, 0},
	{DELETE, 4, 0, 0},
	{REMOUNT, 0, 0, 0},
};

/* For files 0 and 1, open as 'a' and 'b', whose extents fill several metadata pages. */
static const struct step g_fragmented_script[] = {
	{SYNC, 0, 0, 0},     {WRITE, 0, FRAGMENTED_SIZE, 5000},
	{SYNC, 0, 0, 0},     {TRUNCATE, 0, FRAGMENTED_SIZE * 2 / 3, 0},
	{CREATE, 2, 'c', 0}, {WRITE, 2, 0, 3 * PAGE},
	{CLOSE, 1, 0, 0},    {RENAME, 0, 'b', 0},
	{CLOSE, 0, 0, 0},    {DELETE, 0, 0, 0},
};

static void
remember(struct history *history, const struct model *model, const struct volume *volume)
{
	history->states[history->count] = model_copy(model);
	history->events[history->count++] = volume->ram->event_count;
}

/* Runs steps until one fails, then unmounts. Returns how many succeeded. */
static size_t
run(struct history *history, struct model *model, struct volume *volume, const struct step *steps,
    size_t count)
{
	size_t done;
	int rc = 0;

	history->count = 0;
	model->steps = 0;
	remember(history, model, volume);
	for (done = 0; done < count && rc == 0; done++) {
		rc = model_step(model, volume, &steps[done]);
		remember(history, model, volume);
	}
	if (rc != 0) {
		assert_fails(rc, -ENOTCONN, "injected failure");
	}
	model_free(model);
	if (volume->fs != NULL) {
		sode_fs_unmount(volume->fs);
		volume->fs = NULL;
	}
	return rc == 0 ? done : done - 1;
}

static void
forget(struct history *history)
{
	for (size_t i = 0; i < history->count; i++) {
		model_free(&history->states[i]);
	}
}

/* Whether the size, and each byte, is one that the file had in states `first` to `last`. */
static bool
file_fits(const struct history *history, int index, size_t first, size_t last, const uint8_t *bytes,
	  uint64_t size)
{
	bool fits = false;

	for (size_t i = first; i <= last; i++) {
		const struct model_file *file = &history->states[i].files[index];

		if (file->size == size && memcmp(file->bytes, bytes, size) == 0) {
			return true;
		}
		fits |= file->size == size;
	}
	for (uint64_t offset = 0; offset < size && fits; offset++) {
		fits = false;
		for (size_t i = first; i <= last && !fits; i++) {
			const struct model_file *file = &history->states[i].files[index];

			fits = offset < file->size && file->bytes[offset] == bytes[offset];
		}
	}
	return fits;
}

/* Whether the volume has exactly the names of a state, and files no older than their syncs. */
static bool
state_fits(const struct history *history, size_t state, size_t last, const struct volume *volume)
{
	uint64_t names = 0;
	bool fits = true;

	for (int i = 0; i < MODEL_FILES && fits; i++) {
		const struct model_file *file = &history->states[state].files[i];
		struct sode_extent_map *map;
		struct sode_inode *inode;
		uint8_t *bytes;

		if (file->name[0] == '\0') {
			continue;
		}
		if (sode_fs_open(volume->fs, file->name, 0, &inode) != 0) {
			return false;
		}
		map = snapshot(inode);
		bytes = read_map(volume->ram, map);
		fits = file_fits(history, i, file->synced, last, bytes, map->size);
		names++;
		free(bytes);
		sode_extent_map_put(map);
		sode_inode_close(inode);
	}
	return fits && volume_info(volume).file_count == names;
}

/* Whether the disk mounts as it was before or after the step that follows state `done`. */
static bool
recovers(const struct history *history, size_t done, struct ram_disk *ram, bool read_only)
{
	size_t last = spdk_min(done + 1, history->count - 1);
	struct volume volume = {.ram = ram};
	bool fits;

	if (sode_fs_check(&ram->disk, &(struct sode_fsck_opts){0}, &(struct sode_fsck_result){0}) !=
		    0 ||
	    sode_fs_mount(&ram->disk, read_only, &volume.fs) != 0) {
		return false;
	}
	fits = state_fits(history, done, last, &volume) || state_fits(history, last, last, &volume);
	assert_ok(sode_fs_unmount(volume.fs));
	return fits;
}

static int
delete_listed(const char *name, uint64_t size, void *arg)
{
	return sode_fs_delete(arg, name);
}

static int
add_clusters(const char *name, uint64_t size, void *arg)
{
	*(uint64_t *)arg += SPDK_ALIGN_CEIL(size, PAGE);
	return 0;
}

static void
assert_nothing_leaks_or_returns(struct ram_disk *ram)
{
	struct volume volume = {.ram = ram};
	uint64_t used = 0;

	volume_remount(&volume, false);
	assert_ok(sode_fs_list(volume.fs, "", add_clusters, &used));
	assert_int_equal(volume_info(&volume).available + used, volume_info(&volume).capacity);
	assert_ok(sode_fs_list(volume.fs, "", delete_listed, volume.fs));
	volume_remount(&volume, true);
	assert_int_equal(volume_info(&volume).file_count, 0);
	assert_ok(sode_fs_unmount(volume.fs));
}

/* Returns the first count of events after which a cut breaks a promise, or -1. */
static long
first_bad_cut(const struct history *history, const struct ram_disk *ram, int tries)
{
	struct ram_disk *image = ram_disk_create(ram->disk.capacity, ram->disk.block_size, 0);
	unsigned seed = 1;
	size_t done = 0;
	long bad = -1;

	for (size_t cut = 0; cut <= ram->event_count && bad < 0; cut++) {
		bool has_choice = cut > 0 && ram->events[cut - 1].len > 0;

		while (done + 1 < history->count && history->events[done + 1] <= cut) {
			done++;
		}
		for (int i = 0; i < (has_choice ? tries : 1) && bad < 0; i++) {
			ram_disk_cut(ram, cut, &seed, image);
			if (recovers(history, done, image, true) &&
			    recovers(history, done, image, false)) {
				assert_nothing_leaks_or_returns(image);
			} else {
				bad = (long)cut;
			}
		}
	}
	ram_disk_free(image);
	return bad;
}

static void
assert_survives_cuts(struct volume *volume, struct model *model, const struct step *steps,
		     size_t count, int tries)
{
	struct history history;

	ram_disk_record(volume->ram);
	assert_int_equal(run(&history, model, volume, steps, count), count);
	assert_true(volume->ram->event_count > count);
	assert_int_equal(first_bad_cut(&history, volume->ram, tries), -1);
	forget(&history);
	volume_free(volume);
}

static void
a_cut_at_any_write_keeps_every_promise(void **state)
{
	for (uint32_t block_size = 512; block_size <= PAGE; block_size *= 8) {
		struct volume volume = volume_create(MIB, block_size, PAGE);

		assert_survives_cuts(&volume, &(struct model){0}, g_script, SPDK_COUNTOF(g_script),
				     8);
	}
}

/* Many random steps would be skipped. A rehearsal finds those, and leaves them out. */
static void
choose_steps(struct step *steps, size_t count, unsigned seed)
{
	struct volume volume = volume_create(2 * MIB, 512, PAGE);
	struct model model = {0};

	for (size_t i = 0; i < count; i++) {
		do {
			steps[i] = random_step(&seed, 32 * KIB);
		} while (model_skips(&model, &steps[i]));
		assert_ok(model_step(&model, &volume, &steps[i]));
	}
	model_free(&model);
	volume_free(&volume);
}

static void
a_cut_in_a_random_workload_keeps_every_promise(void **state)
{
	for (unsigned round = 1; round <= 4; round++) {
		struct volume volume = volume_create(2 * MIB, 512, PAGE);
		struct step steps[MAX_STEPS];

		choose_steps(steps, MAX_STEPS, round);
		assert_survives_cuts(&volume, &(struct model){0}, steps, MAX_STEPS, 2);
	}
}

static void
a_cut_never_splits_metadata_of_several_pages(void **state)
{
	struct volume volume = volume_create(19 * MIB, PAGE, PAGE);
	struct model model = {0};

	assert_ok(model_step(&model, &volume, &(struct step){CREATE, 0, 'a', 0}));
	assert_ok(model_step(&model, &volume, &(struct step){CREATE, 1, 'b', 0}));
	for (int i = 0; i < 2 * MANY_EXTENTS; i++) {
		append(model.files[i % 2].inode, 1 + i % 2, PAGE);
	}
	for (int i = 0; i < 2; i++) {
		struct model_file *file = &model.files[i];

		assert_ok(sode_inode_sync(file->inode));
		free(file->bytes);
		file->size = FRAGMENTED_SIZE;
		file->bytes = memset(malloc(file->size), 1 + i, file->size);
		file->synced = 0;
	}
	assert_survives_cuts(&volume, &model, g_fragmented_script,
			     SPDK_COUNTOF(g_fragmented_script), 4);
}

static void
the_cuts_catch_a_missing_flush(void **state)
{
	/* Only the flush between the data and the size that covers it. */
	static const struct step steps[] = {
		{CREATE, 0, 'a', 0}, {WRITE, 0, 0, 9000}, {SYNC, 0, 0, 0}};
	struct volume volume = volume_create(MIB, 512, PAGE);
	struct history history;
	struct disk_event *flush;

	ram_disk_record(volume.ram);
	run(&history, &(struct model){0}, &volume, steps, SPDK_COUNTOF(steps));
	flush = &volume.ram->events[history.events[2]];
	assert_int_equal(flush->len, 0);
	*flush = (struct disk_event){.address = MIB - 1, .len = 1, .bytes = calloc(1, 1)};
	assert_true(first_bad_cut(&history, volume.ram, 16) > 0);
	forget(&history);
	volume_free(&volume);
}

static void
a_disk_error_at_any_call_is_reported_and_damages_nothing(void **state)
{
	bool failed = true;

	for (long call = 1; failed; call++) {
		struct volume volume = volume_create(MIB, 512, PAGE);
		struct history history;
		size_t done;

		volume.ram->fail_in = call;
		done = run(&history, &(struct model){0}, &volume, g_script, SPDK_COUNTOF(g_script));
		failed = volume.ram->fail_in == 0;
		volume.ram->fail_in = 0;
		assert_true(failed || call > 100);
		if (!recovers(&history, done, volume.ram, false)) {
			fail_msg("failing call %ld, in step %zu, broke a promise", call, done);
		}
		assert_nothing_leaks_or_returns(volume.ram);
		forget(&history);
		volume_free(&volume);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cut_at_any_write_keeps_every_promise),
		cmocka_unit_test(a_cut_in_a_random_workload_keeps_every_promise),
		cmocka_unit_test(a_cut_never_splits_metadata_of_several_pages),
		cmocka_unit_test(the_cuts_catch_a_missing_flush),
		cmocka_unit_test(a_disk_error_at_any_call_is_reported_and_damages_nothing),
	};

	return cmocka_run_group_tests(tests, start_spdk, NULL);
}
