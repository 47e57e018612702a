/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs steps on a volume and on a plain model of it. Files are numbered, and names are letters. */

#ifndef SODE_TEST_VOLUME_MODEL_H
#define SODE_TEST_VOLUME_MODEL_H

#include "fixture.h"

#define MODEL_FILES 6

enum action {
	CREATE,
	OPEN,
	CLOSE,
	WRITE,
	TRUNCATE,
	SYNC,
	RENAME,
	DELETE,
	REMOUNT
};

struct step {
	enum action action;
	int file;
	/* The name to give, the offset to write at, or the size to truncate to. */
	uint64_t arg;
	uint64_t len;
};

struct model_file {
	/* Empty if the file has no name. */
	char name[2];
	struct sode_inode *inode;
	uint8_t *bytes;
	uint64_t size;
	/* How many steps had run when the file was last made durable. */
	size_t synced;
};

struct model {
	struct model_file files[MODEL_FILES];
	size_t steps;
};

/* Whether the step makes no sense in the model's state, such as a write to a closed file. */
bool model_skips(struct model *model, const struct step *step);

/* Returns the volume's error. The model takes the step regardless. */
int model_step(struct model *model, struct volume *volume, const struct step *step);

/* A step that keeps files under 2 * `scale` bytes. */
struct step random_step(unsigned *seed, uint64_t scale);

/* The volume has the model's names, bytes and free space. */
void assert_model(const struct model *model, const struct volume *volume);

/* A copy that shares no bytes. */
struct model model_copy(const struct model *model);
void model_close_all(struct model *model);
void model_free(struct model *model);

#endif
