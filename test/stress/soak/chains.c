/* SPDX-License-Identifier: BSD-3-Clause */

/* Chains of every shape and placement, while their files and programs come and go. */

#include "add.h"
#include "soak.h"

#define BATCH 12
#define MAX_OBJECT 16384

static const char *const g_placements[] = {"device", "host", "idle", "auto"};
static const char *const g_names[WALK_FILES] = {"walk/0", "walk/1", "walk/2"};

/* Its bytes outlast a mount. */
static struct walk_world g_world = {.file_count = WALK_FILES};
static struct sode_queue *g_queue;

static void
replace(uint32_t index)
{
	uint8_t *bytes = random_bytes(draw(UINT64_MAX), WALK_FILE_SIZE);
	struct sode_file *file;

	EXPECT(sode_open(g_soak.volume, "walk/new", SODE_OPEN_CREATE, &file) == 0);
	EXPECT(sode_pwrite(file, bytes, WALK_FILE_SIZE, 0) == WALK_FILE_SIZE);
	EXPECT(sode_rename(g_soak.volume, "walk/new", g_names[index]) == 0);
	sode_close(g_world.files[index]);
	free(g_world.bytes[index]);
	g_world.files[index] = file;
	g_world.bytes[index] = bytes;
	g_soak.maps++;
}

void
chains_replace_a_file(void)
{
	replace(draw(WALK_FILES));
}

void
chains_open(void)
{
	const char *path = beside_executable("../../client/programs/walk.o");

	EXPECT(sode_program_load_file(g_soak.conn, path, NULL, &g_world.program) == 0);
	EXPECT(sode_queue_create(g_soak.conn, NULL, &g_queue) == 0);
	for (uint32_t i = 0; i < WALK_FILES; i++) {
		if (g_world.bytes[i] == NULL) {
			replace(i);
		} else {
			EXPECT(sode_open(g_soak.volume, g_names[i], 0, &g_world.files[i]) == 0);
		}
	}
}

void
chains_close(void)
{
	sode_queue_destroy(g_queue);
	for (uint32_t i = 0; i < WALK_FILES; i++) {
		sode_close(g_world.files[i]);
		g_world.files[i] = NULL;
	}
	sode_program_free(g_world.program);
}

static struct walk *
any_walk(void)
{
	struct walk_shape shape = walk_random_shape(draw(UINT32_MAX), WALK_FILES);

	return walk_create(&g_world, &shape, g_placements[draw(SPDK_COUNTOF(g_placements))]);
}

static void
judge(struct sode_request *request, int status, void *arg)
{
	struct walk *walk = arg;
	const char *mismatch = walk_mismatch(walk, status);

	if (mismatch != NULL) {
		errx(1, "walk %u, placed by %s: %s", walk->params.seed, request->placement,
		     mismatch);
	}
	g_soak.chains++;
	g_soak.parallel_chains += request->job_count > 0;
}

void
chains_run(void (*meanwhile)(void))
{
	uint64_t expected = g_soak.chains + BATCH;
	struct walk *walks[BATCH];

	for (int i = 0; i < BATCH; i++) {
		walks[i] = any_walk();
	}
	for (int i = 1; i < BATCH; i++) {
		EXPECT(sode_submit(g_queue, &walks[i]->request, judge, walks[i]) == 0);
	}
	sode_poll(g_queue);
	meanwhile();
	judge(&walks[0]->request, sode_run(&walks[0]->request), walks[0]);
	while (sode_wait(g_queue) > 0) {
	}
	EXPECT(g_soak.chains == expected);
	for (int i = 0; i < BATCH; i++) {
		walk_free(walks[i]);
	}
}

static struct sode_program *
load_adder(uint32_t addend)
{
	FILE *file = fopen(beside_executable("add.o"), "rb");
	const uint32_t original = ADDEND;
	static char object[MAX_OBJECT];
	struct sode_program *program;
	void *immediate;
	size_t len;

	EXPECT(file != NULL);
	len = fread(object, 1, sizeof(object), file);
	fclose(file);
	immediate = memmem(object, len, &original, sizeof(original));
	EXPECT(immediate != NULL);
	memcpy(immediate, &addend, sizeof(addend));
	EXPECT(sode_program_load(g_soak.conn, object, len, NULL, &program) == 0);
	return program;
}

void
chains_try_a_program(void)
{
	uint32_t addend = draw(INT32_MAX);
	struct sode_program *program = load_adder(addend);

	for (size_t i = 0; i < SPDK_COUNTOF(g_placements); i++) {
		uint64_t word, sum = 0;
		struct sode_request request = {
			.size = sizeof(request),
			.program = program,
			.files = g_world.files,
			.offset = draw(WALK_FILE_SIZE - sizeof(word)),
			.length = sizeof(word),
			.result = &sum,
			.result_len = sizeof(sum),
			.placement = g_placements[i],
		};

		memcpy(&word, g_world.bytes[0] + request.offset, sizeof(word));
		EXPECT(sode_run(&request) == 0 && sum == word + addend);
		g_soak.chains++;
	}
	sode_program_free(program);
	g_soak.programs++;
}
