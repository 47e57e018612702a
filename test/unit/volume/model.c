/* SPDX-License-Identifier: BSD-3-Clause */

#include "model.h"

#include "spdk/util.h"

static struct model_file *
find_name(struct model *model, char name)
{
	for (int i = 0; i < MODEL_FILES; i++) {
		if (model->files[i].name[0] == name) {
			return &model->files[i];
		}
	}
	return NULL;
}

static void
resize(struct model_file *file, uint64_t size)
{
	uint8_t *bytes = calloc(1, size + 1);

	if (file->bytes != NULL) {
		memcpy(bytes, file->bytes, spdk_min(size, file->size));
	}
	free(file->bytes);
	file->bytes = bytes;
	file->size = size;
}

static int
write_step(struct model *model, const struct step *step)
{
	struct model_file *file = &model->files[step->file];

	if (step->len > 0) {
		resize(file, spdk_max(file->size, step->arg + step->len));
	}
	/* The high half of a byte names its file, so no two files can explain the same byte. */
	for (uint64_t i = step->arg; i < step->arg + step->len; i++) {
		file->bytes[i] = (step->file + 1) << 4 | (model->steps + i / 7) % 16;
	}
	return sode_inode_write(file->inode, file->bytes + spdk_min(step->arg, file->size),
				step->len, step->arg);
}

static int
remount_step(struct model *model, struct volume *volume)
{
	int rc;

	model_close_all(model);
	for (int i = 0; i < MODEL_FILES; i++) {
		model->files[i].synced = model->steps;
	}
	rc = sode_fs_unmount(volume->fs);
	volume->fs = NULL;
	return rc != 0 ? rc : sode_fs_mount(&volume->ram->disk, false, &volume->fs);
}

static int
step_by_handle(struct model *model, const struct step *step)
{
	struct model_file *file = &model->files[step->file];

	switch (step->action) {
	case CLOSE:
		sode_inode_close(file->inode);
		file->inode = NULL;
		return 0;
	case WRITE:
		return write_step(model, step);
	case TRUNCATE:
		resize(file, step->arg);
		return sode_inode_truncate(file->inode, step->arg);
	default:
		file->synced = model->steps;
		return sode_inode_sync(file->inode);
	}
}

bool
model_skips(struct model *model, const struct step *step)
{
	const struct model_file *file = &model->files[step->file];
	bool named = file->name[0] != '\0', open = file->inode != NULL;

	switch (step->action) {
	case CREATE:
		return named || open || find_name(model, (char)step->arg) != NULL;
	case OPEN:
		return !named || open;
	case RENAME:
	case DELETE:
		return !named;
	case REMOUNT:
		return false;
	default:
		return !open;
	}
}

int
model_step(struct model *model, struct volume *volume, const struct step *step)
{
	struct model_file *file = &model->files[step->file];
	struct model_file *holder = find_name(model, (char)step->arg);
	const char old_name[] = {file->name[0], '\0'};

	model->steps++;
	if (model_skips(model, step)) {
		return 0;
	}
	switch (step->action) {
	case CREATE:
		resize(file, 0);
		file->name[0] = (char)step->arg;
		file->synced = model->steps;
		return sode_fs_open(volume->fs, file->name, SODE_OPEN_CREATE | SODE_OPEN_EXCLUSIVE,
				    &file->inode);
	case OPEN:
		return sode_fs_open(volume->fs, file->name, 0, &file->inode);
	case RENAME:
		if (holder != NULL) {
			holder->name[0] = '\0';
		}
		file->name[0] = (char)step->arg;
		file->synced = model->steps;
		return sode_fs_rename(volume->fs, old_name, file->name);
	case DELETE:
		file->name[0] = '\0';
		return sode_fs_delete(volume->fs, old_name);
	case REMOUNT:
		return remount_step(model, volume);
	default:
		return step_by_handle(model, step);
	}
}

/* Often on or beside a block's boundary, where the cases are. */
static uint64_t
random_position(unsigned *seed, uint64_t scale)
{
	uint64_t position = rand_r(seed) % (rand_r(seed) % 2 == 0 ? scale : scale / 16);
	uint64_t unit = rand_r(seed) % 2 == 0 ? 512 : PAGE;

	if (rand_r(seed) % 2 == 0) {
		return position;
	}
	position -= position % unit;
	return position > 0 && rand_r(seed) % 2 == 0 ? position - 1 + rand_r(seed) % 3 : position;
}

struct step
random_step(unsigned *seed, uint64_t scale)
{
	static const enum action actions[] = {
		CREATE, CREATE, CREATE, OPEN,  OPEN,	 OPEN,	   CLOSE, WRITE,  WRITE,
		WRITE,	WRITE,	WRITE,	WRITE, TRUNCATE, TRUNCATE, SYNC,  RENAME, DELETE,
	};
	struct step step = {.action = actions[rand_r(seed) % SPDK_COUNTOF(actions)]};

	step.file = rand_r(seed) % MODEL_FILES;
	step.arg = random_position(seed, scale);
	step.len = random_position(seed, scale);
	if (step.action == CREATE || step.action == RENAME) {
		step.arg = 'a' + rand_r(seed) % MODEL_FILES;
	}
	if (rand_r(seed) % 100 == 0) {
		step.action = REMOUNT;
	}
	return step;
}

static int
check_listed(const char *name, uint64_t size, void *arg)
{
	struct model_file *file = find_name(arg, name[0]);

	assert_true(file != NULL && file->size == size);
	return 0;
}

void
assert_model(const struct model *model, const struct volume *volume)
{
	struct sode_volume_info info = volume_info(volume);
	uint64_t names = 0, used = 0;

	for (int i = 0; i < MODEL_FILES; i++) {
		const struct model_file *file = &model->files[i];

		if (file->inode != NULL) {
			assert_bytes(volume, file->inode, file->bytes, file->size);
		} else if (file->name[0] != '\0') {
			struct sode_inode *inode = open_file(volume, file->name, 0);

			assert_bytes(volume, inode, file->bytes, file->size);
			sode_inode_close(inode);
		} else {
			continue;
		}
		names += file->name[0] != '\0';
		used += SPDK_ALIGN_CEIL(file->size, info.cluster_size);
	}
	assert_int_equal(info.file_count, names);
	assert_int_equal(info.available, info.capacity - used);
	assert_ok(sode_fs_list(volume->fs, "", check_listed, (void *)model));
}

struct model
model_copy(const struct model *model)
{
	struct model copy = *model;

	for (int i = 0; i < MODEL_FILES; i++) {
		struct model_file *file = &copy.files[i];

		file->inode = NULL;
		if (file->bytes != NULL) {
			file->bytes = memcpy(malloc(file->size + 1), file->bytes, file->size);
		}
	}
	return copy;
}

void
model_close_all(struct model *model)
{
	for (int i = 0; i < MODEL_FILES; i++) {
		if (model->files[i].inode != NULL) {
			sode_inode_close(model->files[i].inode);
			model->files[i].inode = NULL;
		}
	}
}

void
model_free(struct model *model)
{
	model_close_all(model);
	for (int i = 0; i < MODEL_FILES; i++) {
		free(model->files[i].bytes);
	}
}
