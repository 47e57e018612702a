/* SPDX-License-Identifier: BSD-3-Clause */

/* Pulls of errand.bpf.c, whose output is worked out natively from copies of their files. */

#ifndef SODE_TEST_ERRANDS_H
#define SODE_TEST_ERRANDS_H

#include "rig.h"
#include "sode/pull.h"
#include "test/client/programs/errand.h"

#define ERRANDS_MOST 40

/* It points into itself, so it cannot be copied. */
struct errands {
	struct sode_pull pull;
	struct errand list[ERRANDS_MOST];
	/* What the pull should return and read. */
	uint8_t *output;
	uint64_t output_len;
	uint64_t bytes_read;
	/* For errands_note_end(). */
	bool ended;
	int status;
};

/* Some reads, returns and loops on the world's files, which `program` is to do. */
struct errands *errands_create(const struct walk_world *world, struct sode_program *program,
			       uint32_t block_size, uint64_t seed);

/* A sode_pull_done_fn, whose argument is the struct errands. */
void errands_note_end(struct sode_pull *pull, int status, void *arg);

/* Waits for one that was submitted with that, and expects it to succeed. */
void errands_wait(struct sode_queue *queue, const struct errands *errands);

/* Checks a pull that has succeeded against the model. */
void errands_check(const struct errands *errands);

void errands_free(struct errands *errands);

#endif
