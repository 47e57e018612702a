/* SPDX-License-Identifier: BSD-3-Clause */

#include "load.h"

#include <stdatomic.h>

#include "spdk/util.h"
#include "util/monotonic.h"

#define WRITERS 2
#define WORKERS (WRITERS + 2)
#define MAX_SIZE (1U << 20)
#define MAX_WRITE (300U << 10)
#define DEPTH 8
#define DEADLINE_MS 200

struct chain {
	struct worker *worker;
	struct walk *walk;
	uint64_t started_us;
};

static struct worker {
	pthread_t thread;
	uint64_t seed;
	_Atomic uint64_t successes, expiries;
	uint64_t worst_lateness_us;
	/* A writer's file, as it should be. */
	char name[32];
	uint64_t size;
	uint8_t bytes[MAX_SIZE];
} g_workers[WORKERS];

static struct sode_conn *g_conn;
static struct sode_volume *g_volume;
static const struct walk_world *g_world;
static atomic_bool g_stopping;

static uint64_t
now_us(void)
{
	return sode_monotonic_ns() / 1000;
}

static void
compare(const struct worker *writer, struct sode_file *file)
{
	uint8_t *bytes = must_alloc(MAX_SIZE);
	ssize_t len;

	MUST(len = sode_pread(file, bytes, MAX_SIZE, 0));
	if ((uint64_t)len != writer->size || memcmp(bytes, writer->bytes, len) != 0) {
		errx(1, "%s is not what was written", writer->name);
	}
	free(bytes);
}

static void
write_somewhere(struct worker *writer, struct sode_file *file)
{
	uint64_t *seed = &writer->seed;
	uint64_t len = 1 + random_below(seed, random_below(seed, 8) == 0 ? MAX_WRITE : 5000);
	uint64_t offset = random_below(seed, spdk_min(writer->size + 9000, MAX_SIZE - len));
	uint8_t *bytes = random_bytes(*seed, len);

	MUST(sode_pwrite(file, bytes, len, offset));
	memcpy(writer->bytes + offset, bytes, len);
	writer->size = spdk_max(writer->size, offset + len);
	free(bytes);
}

static void
change(struct worker *writer, struct sode_file *file)
{
	uint64_t choice = random_below(&writer->seed, 100);
	char name[sizeof(writer->name)];

	if (choice < 2) {
		MUST(sode_sync(file));
	} else if (choice < 3) {
		writer->size = random_below(&writer->seed, writer->size + 1);
		memset(writer->bytes + writer->size, 0, MAX_SIZE - writer->size);
		MUST(sode_truncate(file, writer->size));
	} else if (choice < 4) {
		snprintf(name, sizeof(name), "%c-%" PRIu64, writer->name[0], writer->successes);
		MUST(sode_rename(g_volume, writer->name, name));
		memcpy(writer->name, name, sizeof(name));
	} else if (choice < 15) {
		compare(writer, file);
	} else {
		write_somewhere(writer, file);
	}
}

static void *
keep_changing(void *arg)
{
	struct worker *writer = arg;
	struct sode_file *file;

	MUST(sode_open(g_volume, writer->name, SODE_OPEN_CREATE, &file));
	for (; !g_stopping; writer->successes++) {
		change(writer, file);
	}
	sode_close(file);
	return NULL;
}

static struct sode_request *
prepare(struct chain *chain, struct worker *worker)
{
	static const char *const placements[] = {"device", "host", "idle", "auto"};
	struct walk_shape shape = walk_random_shape(random_below(&worker->seed, UINT32_MAX), 1);

	chain->worker = worker;
	chain->walk = walk_create(g_world, &shape, placements[random_below(&worker->seed, 4)]);
	chain->walk->request.timeout_ms = DEADLINE_MS;
	chain->started_us = now_us();
	return &chain->walk->request;
}

/* A chain may fail only by running out of time. */
static void
judge(struct sode_request *request, int status, void *arg)
{
	struct chain *chain = arg;
	struct worker *worker = chain->worker;
	int64_t late_us = (int64_t)(now_us() - chain->started_us) - DEADLINE_MS * INT64_C(1000);
	const char *mismatch;

	if ((status == -ENOTCONN || status == -ETIMEDOUT) && late_us > -DEADLINE_MS * 10) {
		worker->worst_lateness_us = spdk_max((int64_t)worker->worst_lateness_us, late_us);
		worker->expiries++;
	} else if ((mismatch = walk_mismatch(chain->walk, status)) != NULL) {
		errx(1, "a chain went wrong: %s", mismatch);
	} else {
		worker->successes++;
	}
	walk_free(chain->walk);
	chain->walk = NULL;
}

static void *
keep_running(void *worker)
{
	struct chain chain;

	while (!g_stopping) {
		judge(NULL, sode_run(prepare(&chain, worker)), &chain);
	}
	return NULL;
}

/* Chains that expired keep their place until the target answers, as it does after a slow proof. */
static void
submit(struct sode_queue *queue, struct chain *chain, struct worker *worker)
{
	int rc = sode_submit(queue, prepare(chain, worker), judge, chain);

	if (rc == -EAGAIN) {
		walk_free(chain->walk);
		chain->walk = NULL;
		usleep(1000);
	} else {
		MUST(rc);
	}
}

static void *
keep_submitting(void *worker)
{
	struct chain chains[DEPTH] = {};
	struct sode_queue *queue;

	MUST(sode_queue_create(g_conn, NULL, &queue));
	while (!g_stopping) {
		for (struct chain *chain = chains; chain < chains + DEPTH; chain++) {
			if (chain->walk == NULL) {
				submit(queue, chain, worker);
			}
		}
		sode_wait(queue);
	}
	sode_queue_destroy(queue);
	return NULL;
}

void
load_start(struct sode_conn *conn, struct sode_volume *volume, const struct walk_world *world,
	   uint64_t seed)
{
	g_conn = conn;
	g_volume = volume;
	g_world = world;
	for (int i = 0; i < WORKERS; i++) {
		struct worker *worker = &g_workers[i];

		worker->seed = seed * WORKERS + i;
		worker->name[0] = (char)('a' + i);
		pthread_create(&worker->thread, NULL,
			       i < WRITERS    ? keep_changing
			       : i == WRITERS ? keep_running
					      : keep_submitting,
			       worker);
	}
}

static void
await_rise(const _Atomic uint64_t *count, uint64_t by)
{
	for (uint64_t goal = *count + by; *count < goal;) {
		usleep(1000);
	}
}

void
load_await_progress(void)
{
	for (int i = 0; i < WORKERS; i++) {
		await_rise(&g_workers[i].successes, i < WORKERS - 1 ? 3 : 2 * DEPTH);
	}
}

void
load_await_expiry(void)
{
	for (int i = WRITERS; i < WORKERS; i++) {
		await_rise(&g_workers[i].expiries, 1);
	}
}

void
load_stop(struct load_counts *counts)
{
	*counts = (struct load_counts){};
	g_stopping = true;
	for (int i = 0; i < WORKERS; i++) {
		const struct worker *worker = &g_workers[i];

		pthread_join(worker->thread, NULL);
		*(i < WRITERS ? &counts->changes : &counts->chains) += worker->successes;
		counts->expired += worker->expiries;
		counts->worst_lateness_us =
			spdk_max(counts->worst_lateness_us, worker->worst_lateness_us);
	}
}

void
load_verify(struct sode_volume *volume)
{
	struct sode_file *file;

	for (int i = 0; i < WRITERS; i++) {
		MUST(sode_open(volume, g_workers[i].name, 0, &file));
		compare(&g_workers[i], file);
		sode_close(file);
	}
}
