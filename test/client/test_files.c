/* SPDX-License-Identifier: BSD-3-Clause */

/* Volumes and files, through a real transport. */

#include "support/rig.h"

#define NAMES 4
#define MAX_SIZE (600U << 10)

static const struct rig_opts *g_opts;
static const char *const g_names[NAMES] = {"a", "b/c", "d e", "\xc3\xa9"};

/* A file that is absent has no handle. Past `size`, the bytes are zeros. */
static struct model {
	struct sode_file *file;
	uint64_t size;
	uint8_t bytes[MAX_SIZE];
} g_models[NAMES];

static int
check_listed(const char *name, uint64_t size, void *arg)
{
	int *next = arg;

	while (*next < NAMES && g_models[*next].file == NULL) {
		++*next;
	}
	assert_true(*next < NAMES);
	assert_string_equal(name, g_names[*next]);
	assert_int_equal(size, g_models[(*next)++].size);
	return 0;
}

static void
assert_volume_matches(void)
{
	int next = 0;

	assert_ok(sode_list(g_rig.volume, check_listed, &next));
	for (int i = 0; i < NAMES; i++) {
		if (g_models[i].file != NULL) {
			assert_true(i < next);
			assert_file_holds(g_models[i].file, g_models[i].bytes, g_models[i].size);
		}
	}
}

static void
forget(struct model *model)
{
	sode_close(model->file);
	memset(model, 0, sizeof(*model));
}

static void
remount_and_reopen(void)
{
	FOR_EACH(model, g_models) {
		sode_close(model->file);
	}
	rig_unmount();
	assert_ok(sode_mount(g_rig.conn, NULL, &g_rig.volume));
	for (int i = 0; i < NAMES; i++) {
		if (g_models[i].file != NULL) {
			assert_ok(sode_open(g_rig.volume, g_names[i], 0, &g_models[i].file));
		}
	}
}

static void
change_at_random(uint64_t *seed)
{
	uint64_t index = random_below(seed, NAMES), other = (index + 1) % NAMES;
	/* From a byte up to more than one NVMe transfer. */
	uint64_t len = 1 + random_below(seed, 1U << (1 + random_below(seed, 19)));
	uint64_t offset = random_below(seed, MAX_SIZE - len), choice = random_below(seed, 16);
	struct model *model = &g_models[index];
	uint8_t *bytes = random_bytes(*seed, len);

	if (model->file == NULL) {
		assert_ok(sode_open(g_rig.volume, g_names[index],
				    SODE_OPEN_CREATE | SODE_OPEN_EXCLUSIVE, &model->file));
	} else if (choice == 0) {
		assert_ok(sode_delete(g_rig.volume, g_names[index]));
		forget(model);
	} else if (choice == 1) {
		assert_ok(sode_rename(g_rig.volume, g_names[index], g_names[other]));
		forget(&g_models[other]);
		g_models[other] = *model;
		memset(model, 0, sizeof(*model));
	} else if (choice < 4) {
		assert_ok(sode_truncate(model->file, offset));
		memset(model->bytes + offset, 0, MAX_SIZE - offset);
		model->size = offset;
	} else if (choice < 10) {
		rig_write(model->file, bytes, len, offset);
		memcpy(model->bytes + offset, bytes, len);
		model->size = spdk_max(model->size, offset + len);
	} else {
		uint64_t expected = offset < model->size ? spdk_min(len, model->size - offset) : 0;

		assert_int_equal(sode_pread(model->file, bytes, len, offset), expected);
		assert_true(memcmp(bytes, model->bytes + offset, expected) == 0);
	}
	free(bytes);
}

static void
random_operations_match_a_model_across_remounts(void **state)
{
	uint64_t seed = g_rig.tcp;

	for (int round = 0; round < 3; round++) {
		for (int i = 0; i < 50; i++) {
			change_at_random(&seed);
		}
		assert_volume_matches();
		remount_and_reopen();
		assert_volume_matches();
	}
	for (int i = 0; i < NAMES; i++) {
		forget(&g_models[i]);
	}
}

static void
a_full_volume_refuses_a_write_and_loses_nothing(void **state)
{
	struct sode_volume_info info = {.size = sizeof(info)};
	struct sode_file *kept = rig_create("kept", "precious", 8), *hog = rig_create("hog", "", 0);
	uint8_t *bytes = random_bytes(1, 2 * RIG_CLUSTER);

	assert_ok(sode_volume_get_info(g_rig.volume, &info));
	assert_int_equal(info.cluster_size, RIG_CLUSTER);
	assert_fails(sode_truncate(hog, info.available + 1), -ENOSPC, "full");
	assert_ok(sode_truncate(hog, info.available));
	assert_fails(sode_pwrite(kept, bytes, 2 * RIG_CLUSTER, 0), -ENOSPC, "full");
	assert_file_holds(kept, "precious", 8);

	sode_close(hog);
	assert_ok(sode_delete(g_rig.volume, "hog"));
	rig_write(kept, bytes, 2 * RIG_CLUSTER, 0);
	assert_file_holds(kept, bytes, 2 * RIG_CLUSTER);
	sode_close(kept);
	free(bytes);
}

static void
offsets_that_wrap_change_nothing(void **state)
{
	struct sode_file *file = rig_create("small", "precious", 8);
	char buf[16];

	assert_fails(sode_pwrite(file, "12345678", 8, UINT64_MAX - 3), -EFBIG, "small");
	assert_fails(sode_truncate(file, UINT64_MAX), -EFBIG, "small");
	assert_int_equal(sode_pread(file, buf, sizeof(buf), UINT64_MAX - 3), 0);
	assert_int_equal(sode_pread(file, buf, sizeof(buf), 8), 0);
	assert_file_holds(file, "precious", 8);
	sode_close(file);
}

static void
a_volume_with_an_open_file_stays_mounted(void **state)
{
	struct sode_file *file = rig_create("open", "x", 1);

	assert_fails(sode_unmount(g_rig.volume), -EBUSY, "open");
	assert_file_holds(file, "x", 1);
	sode_close(file);
}

static void
a_sync_reaches_the_base(void **state)
{
	struct sode_volume_info info = {.size = sizeof(info)};
	struct sode_file *file = rig_create("synced", "old", 3);
	uint64_t flushes;

	assert_ok(sode_volume_get_info(g_rig.volume, &info));
	assert_true(info.can_flush);
	assert_ok(sode_sync(file));
	flushes = rig_stat("flushes");
	rig_write(file, "new", 3, 0);
	assert_ok(sode_sync(file));
	assert_true(rig_stat("flushes") > flushes);
	sode_close(file);
}

static void
formatting_over_a_volume_needs_force(void **state)
{
	struct sode_format_opts odd = {sizeof(odd), 5000, SODE_FORMAT_FORCE};
	struct sode_file *file;

	sode_close(rig_create("kept", "precious", 8));
	rig_unmount();
	assert_fails(sode_format(g_rig.conn, NULL), -EEXIST, "force");
	assert_fails(sode_format(g_rig.conn, &odd), -EINVAL, "cluster");
	assert_ok(sode_mount(g_rig.conn, NULL, &g_rig.volume));
	assert_ok(sode_open(g_rig.volume, "kept", 0, &file));
	assert_file_holds(file, "precious", 8);
	sode_close(file);

	rig_format();
	assert_fails(sode_open(g_rig.volume, "kept", 0, &file), -ENOENT, "kept");
}

static void
a_blank_namespace_must_be_formatted_first(void **state)
{
	struct sode_mount_opts read_only = {sizeof(read_only), SODE_MOUNT_READ_ONLY};

	rig_start(&(struct rig_opts){.blank = true});
	assert_fails(sode_mount(g_rig.conn, NULL, &g_rig.volume), -EMEDIUMTYPE, "format");
	assert_fails(sode_mount(g_rig.conn, &read_only, &g_rig.volume), -EMEDIUMTYPE, "format");
	assert_ok(sode_format(g_rig.conn, NULL));
	assert_ok(sode_mount(g_rig.conn, NULL, &g_rig.volume));
}

static void
formatting_over_foreign_data_needs_force_and_changes_nothing(void **state)
{
	uint8_t *foreign = random_bytes(1, 8192);
	struct sode_file *raw;

	rig_start(&(struct rig_opts){.base = RIG_URING, .blank = true});
	assert_int_equal(pwrite(g_rig.image, foreign, 8192, 0), 8192);
	assert_fails(sode_mount(g_rig.conn, NULL, &g_rig.volume), -EMEDIUMTYPE, "format");
	assert_fails(sode_format(g_rig.conn, NULL), -EEXIST, "force");
	assert_ok(sode_open_raw(g_rig.conn, 0, 8192, &raw));
	assert_file_holds(raw, foreign, 8192);
	sode_close(raw);
	rig_format();
	free(foreign);
}

static int
setup(void **state)
{
	rig_start(g_opts);
	return 0;
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_operations_match_a_model_across_remounts),
		cmocka_unit_test(a_full_volume_refuses_a_write_and_loses_nothing),
		cmocka_unit_test(offsets_that_wrap_change_nothing),
		cmocka_unit_test(a_volume_with_an_open_file_stays_mounted),
		cmocka_unit_test(a_sync_reaches_the_base),
		cmocka_unit_test(formatting_over_a_volume_needs_force),
	};
	const struct CMUnitTest blank_tests[] = {
		cmocka_unit_test_teardown(a_blank_namespace_must_be_formatted_first, rig_teardown),
		cmocka_unit_test_teardown(
			formatting_over_foreign_data_needs_force_and_changes_nothing, rig_teardown),
	};
	int failed = rig_run("no volume", blank_tests, NULL, NULL);

	g_opts = &(struct rig_opts){.mib = 16};
	failed += rig_run("RAM", tests, setup, rig_teardown);
	g_opts = &(struct rig_opts){.base = RIG_URING, .block_size = 4096, .mib = 16};
	failed += rig_run("a file with 4 KiB blocks", tests, setup, rig_teardown);
	return failed != 0;
}
