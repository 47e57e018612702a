/* SPDX-License-Identifier: BSD-3-Clause */

#include "chains.h"

struct walk_world g_world;
struct sode_program *g_script;

/* Appends to each file in turn, so that their clusters interleave. */
static void
write_fragmented(struct walk_world *world)
{
	uint64_t seed = 1;

	for (uint64_t offset = 0, len; offset < WALK_FILE_SIZE; offset += len) {
		len = 1 + random_below(&seed, 3 * RIG_CLUSTER);
		len = spdk_min(len, WALK_FILE_SIZE - offset);
		for (uint32_t i = 0; i < world->file_count; i++) {
			rig_write(world->files[i], world->bytes[i] + offset, len, offset);
		}
	}
}

void
world_fill(void)
{
	static const char *const names[WALK_FILES] = {"walk0", "walk1", "walk2"};

	g_world.file_count = WALK_FILES;
	for (uint32_t i = 0; i < WALK_FILES; i++) {
		g_world.bytes[i] = random_bytes(i, WALK_FILE_SIZE);
		g_world.files[i] = rig_create(names[i], "", 0);
	}
	write_fragmented(&g_world);
}

void
world_start(const struct rig_opts *opts)
{
	rig_start(opts);
	g_script = rig_load("script", NULL);
	g_world.program = rig_load("walk", NULL);
	world_fill();
}

int
world_setup(void **state)
{
	world_start(&(struct rig_opts){0});
	return 0;
}

int
world_teardown(void **state)
{
	for (uint32_t i = 0; i < WALK_FILES; i++) {
		sode_close(g_world.files[i]);
		free(g_world.bytes[i]);
	}
	sode_program_free(g_world.program);
	sode_program_free(g_script);
	g_world = (struct walk_world){0};
	g_script = NULL;
	return rig_teardown(state);
}

void
record_outcome(struct sode_request *request, int status, void *arg)
{
	struct outcome *outcome = arg;

	outcome->calls++;
	outcome->status = status;
	snprintf(outcome->message, sizeof(outcome->message), "%s", status ? sode_last_error() : "");
}

struct sode_queue *
queue_create(uint32_t depth)
{
	struct sode_queue_opts opts = {.size = sizeof(opts), .depth = depth};
	struct sode_queue *queue = NULL;

	assert_ok(sode_queue_create(g_rig.conn, &opts, &queue));
	return queue;
}

struct sode_queue_stats
queue_stats(struct sode_queue *queue)
{
	struct sode_queue_stats stats = {.size = sizeof(stats)};

	assert_ok(sode_queue_get_stats(queue, &stats));
	return stats;
}

void
queue_wait_for(struct sode_queue *queue, const struct outcome *outcome)
{
	while (outcome->calls == 0) {
		assert_true(sode_wait(queue) > 0);
	}
	assert_int_equal(outcome->calls, 1);
}

void
finish_walk(struct walk *walk, int status)
{
	const char *mismatch = walk_mismatch(walk, status);

	if (mismatch != NULL) {
		fail_msg("walk %u, placed %s, gave %d: %s", walk->params.seed,
			 walk->request.placement ?: "by default", status, mismatch);
	}
	walk_free(walk);
}

struct sode_request
check_walk(const struct walk_world *world, struct walk_shape shape, const char *placement)
{
	struct walk *walk = walk_create(world, &shape, placement);
	int status = sode_run(&walk->request);
	struct sode_request request = walk->request;

	finish_walk(walk, status);
	return request;
}

void
check_walks(const struct walk_world *world, struct sode_queue *queue, uint32_t first_seed,
	    uint32_t count, const char *placement)
{
	struct {
		struct walk *walk;
		struct outcome outcome;
	} *runs = must_alloc(count * sizeof(*runs));

	for (uint32_t i = 0; i < count; i++) {
		struct walk_shape shape = walk_random_shape(first_seed + i, world->file_count);

		runs[i].walk = walk_create(world, &shape, placement);
	}
	for (uint32_t i = 0; i < count; i++) {
		assert_ok(sode_submit(queue, &runs[i].walk->request, record_outcome,
				      &runs[i].outcome));
	}
	for (uint32_t i = 0; i < count; i++) {
		queue_wait_for(queue, &runs[i].outcome);
	}
	for (uint32_t i = 0; i < count; i++) {
		assert_string_equal(runs[i].outcome.message, "");
		finish_walk(runs[i].walk, runs[i].outcome.status);
	}
	free(runs);
}

struct sode_request
script_request(struct script *script, struct sode_file *const *file, const char *placement)
{
	return (struct sode_request){
		.size = sizeof(struct sode_request),
		.program = g_script,
		.files = file,
		.input = script,
		.input_len = sizeof(*script),
		.result = script,
		.result_len = sizeof(*script),
		.placement = placement,
	};
}
