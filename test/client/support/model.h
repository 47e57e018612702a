/* SPDX-License-Identifier: BSD-3-Clause */

/* Walks whose outcome is worked out natively, from copies of their files. It needs no cmocka. */

#ifndef SODE_TEST_MODEL_H
#define SODE_TEST_MODEL_H

#include "sode/sode.h"
#include "test/client/programs/walk.h"

#include <stdbool.h>

#define WALK_FILES 3

/* What walks run on. File i holds random_bytes() of some seed, which is kept in `bytes[i]`. */
struct walk_world {
	struct sode_program *program;
	uint32_t file_count;
	struct sode_file *files[WALK_FILES];
	uint8_t *bytes[WALK_FILES];
	/* The files are descriptors, on which "device" is only a preference. */
	bool has_descriptors;
};

/* The fields after `params` are those of the request. */
struct walk_shape {
	struct walk_params params;
	uint32_t file_count, length, input_len, result_len, scratch_size, data_size, trail_size;
	uint32_t fuel, job_count;
};

struct walk {
	struct sode_request request;
	struct walk_params params;
	/* What the request should give. `trail_len` is set even if it asks for no trail. */
	uint8_t *scratch, *data, *trail;
	uint32_t data_len, trail_len;
	bool needs_device;
};

/* Zeroed memory. It aborts rather than fail. */
void *must_alloc(size_t len);

/* A number below `bound`. It advances `*seed`. */
uint64_t random_below(uint64_t *seed, uint64_t bound);
/* The caller frees them. */
uint8_t *random_bytes(uint64_t seed, size_t len);

/* The path of a file, given relative to this executable. It lasts until the next call. */
const char *beside_executable(const char *name);

/* Six hops of one read, in a request that fits inside one command. */
struct walk_shape walk_simple_shape(uint32_t seed);
/* Any mixture of a request's features. */
struct walk_shape walk_random_shape(uint32_t seed, uint32_t max_files);

struct walk *walk_create(const struct walk_world *world, const struct walk_shape *shape,
			 const char *placement);
void walk_free(struct walk *walk);

/* NULL if the walk completed as the model did, or else what differs. */
const char *walk_mismatch(const struct walk *walk, int status);

#endif
