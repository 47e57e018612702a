/* SPDX-License-Identifier: BSD-3-Clause */

/* Running walks and scripts on the rig. */

#ifndef SODE_TEST_CHAINS_H
#define SODE_TEST_CHAINS_H

#include "rig.h"
#include "test/client/programs/script.h"

/* Fragmented files on g_rig.volume, and the programs for them. */
extern struct walk_world g_world;
extern struct sode_program *g_script;

/* Gives g_world its files, and no program. */
void world_fill(void);
/* rig_start(), and then fills g_world and g_script. */
void world_start(const struct rig_opts *opts);
/* cmocka fixtures. */
int world_setup(void **state);
int world_teardown(void **state);

/* How a submitted chain ended. */
struct outcome {
	int calls;
	int status;
	char message[512];
};

/* A sode_done_fn, whose argument is a zeroed struct outcome. */
void record_outcome(struct sode_request *request, int status, void *arg);

struct sode_queue *queue_create(uint32_t depth);
struct sode_queue_stats queue_stats(struct sode_queue *queue);
void queue_wait_for(struct sode_queue *queue, const struct outcome *outcome);

/* Checks a completed walk against the model, and frees it. */
void finish_walk(struct walk *walk, int status);

/* Runs a walk with sode_run(), and checks it. Returns the request, for its counters only. */
struct sode_request check_walk(const struct walk_world *world, struct walk_shape shape,
			       const char *placement);

/* Runs and checks `count` random walks, all in flight at once. */
void check_walks(const struct walk_world *world, struct sode_queue *queue, uint32_t first_seed,
		 uint32_t count, const char *placement);

/* A request for g_script on one file, with `script` as both input and result. */
struct sode_request script_request(struct script *script, struct sode_file *const *file,
				   const char *placement);

#endif
