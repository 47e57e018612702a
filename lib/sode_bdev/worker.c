/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/worker.h"

#include "spdk/env.h"
#include "util/error.h"
#include "util/thread.h"

TAILQ_HEAD(work_list, sode_work);

struct worker_thread {
	struct sode_worker *worker;
	pthread_t id;
	/* Whether it has work in hand, and whose. */
	bool busy;
	uintptr_t client;
};

struct sode_worker {
	pthread_mutex_t lock;
	pthread_cond_t wake;
	struct work_list queue;
	bool stopping;
	uint32_t share;
	uint32_t thread_count;
	struct worker_thread threads[];
};

static bool
has_its_share(const struct sode_worker *worker, uintptr_t client)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < worker->thread_count; i++) {
		count += worker->threads[i].busy && worker->threads[i].client == client;
	}
	return count >= worker->share;
}

static struct sode_work *
take(struct sode_worker *worker)
{
	struct sode_work *work;

	TAILQ_FOREACH(work, &worker->queue, link) {
		if (!has_its_share(worker, work->client)) {
			TAILQ_REMOVE(&worker->queue, work, link);
			work->queued = false;
			break;
		}
	}
	return work;
}

/* For a client that has had a turn. */
static void
send_to_back(struct sode_worker *worker, uintptr_t client)
{
	struct work_list own = TAILQ_HEAD_INITIALIZER(own);
	struct sode_work *work, *next;

	TAILQ_FOREACH_SAFE(work, &worker->queue, link, next) {
		if (work->client == client) {
			TAILQ_REMOVE(&worker->queue, work, link);
			TAILQ_INSERT_TAIL(&own, work, link);
		}
	}
	TAILQ_CONCAT(&worker->queue, &own, link);
}

static void *
worker_main(void *arg)
{
	struct worker_thread *thread = arg;
	struct sode_worker *worker = thread->worker;

	pthread_mutex_lock(&worker->lock);
	while (!worker->stopping) {
		struct sode_work *work = take(worker);

		if (work == NULL) {
			pthread_cond_wait(&worker->wake, &worker->lock);
			continue;
		}
		thread->busy = true;
		thread->client = work->client;
		work->thread = (uint32_t)(thread - worker->threads);
		pthread_mutex_unlock(&worker->lock);
		work->run(work);
		spdk_thread_send_msg(work->origin, work->done, work);
		pthread_mutex_lock(&worker->lock);
		thread->busy = false;
		if (worker->thread_count > 1) {
			send_to_back(worker, thread->client);
			/* This thread may take another's work, and leave the client's next. */
			pthread_cond_signal(&worker->wake);
		}
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

/* Every CPU that is not a reactor's, or every CPU if that leaves none. */
static void
choose_cpus(cpu_set_t *cpus)
{
	long count = sysconf(_SC_NPROCESSORS_ONLN);
	uint32_t core;

	memset(cpus, 0xff, sizeof(*cpus));
	if (count > spdk_env_get_core_count()) {
		SPDK_ENV_FOREACH_CORE(core) {
			CPU_CLR(core, cpus);
		}
	}
}

int
sode_worker_create_shared(const char *name, uint32_t threads, uint32_t share,
			  struct sode_worker **_worker)
{
	struct sode_worker *worker =
		calloc(1, sizeof(*worker) + threads * sizeof(worker->threads[0]));
	cpu_set_t cpus;
	int rc = 0;

	if (worker == NULL) {
		return sode_fail_nomem();
	}
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->wake, NULL);
	TAILQ_INIT(&worker->queue);
	worker->share = share;
	choose_cpus(&cpus);
	while (rc == 0 && worker->thread_count < threads) {
		struct worker_thread *thread = &worker->threads[worker->thread_count];

		thread->worker = worker;
		rc = sode_thread_start(&thread->id, name, NULL, worker_main, thread);
		if (rc == 0) {
			/* A cgroup may forbid all of these CPUs. It then shares this reactor's. */
			pthread_setaffinity_np(thread->id, sizeof(cpus), &cpus);
			worker->thread_count++;
		}
	}
	if (rc != 0) {
		sode_worker_destroy(worker);
		return rc;
	}
	*_worker = worker;
	return 0;
}

int
sode_worker_create(const char *name, struct sode_worker **worker)
{
	return sode_worker_create_shared(name, 1, 1, worker);
}

void
sode_worker_destroy(struct sode_worker *worker)
{
	if (worker == NULL) {
		return;
	}
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_broadcast(&worker->wake);
	pthread_mutex_unlock(&worker->lock);
	for (uint32_t i = 0; i < worker->thread_count; i++) {
		pthread_join(worker->threads[i].id, NULL);
	}
	pthread_cond_destroy(&worker->wake);
	pthread_mutex_destroy(&worker->lock);
	free(worker);
}

void
sode_worker_submit(struct sode_worker *worker, struct sode_work *work)
{
	bool can_start;

	work->origin = spdk_get_thread();
	pthread_mutex_lock(&worker->lock);
	TAILQ_INSERT_TAIL(&worker->queue, work, link);
	work->queued = true;
	can_start = !has_its_share(worker, work->client);
	pthread_mutex_unlock(&worker->lock);
	if (can_start) {
		pthread_cond_signal(&worker->wake);
	}
}

bool
sode_worker_withdraw(struct sode_worker *worker, struct sode_work *work)
{
	bool queued;

	pthread_mutex_lock(&worker->lock);
	queued = work->queued;
	if (queued) {
		TAILQ_REMOVE(&worker->queue, work, link);
		work->queued = false;
	}
	pthread_mutex_unlock(&worker->lock);
	return queued;
}
