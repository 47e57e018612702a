/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/worker.h"

#include "spdk/env.h"
#include "util/error.h"
#include "util/thread.h"

struct sode_worker {
	pthread_t thread;
	pthread_mutex_t lock;
	pthread_cond_t wake;
	STAILQ_HEAD(, sode_work) queue;
	bool stopping;
};

static void *
worker_main(void *arg)
{
	struct sode_worker *worker = arg;

	pthread_mutex_lock(&worker->lock);
	while (!worker->stopping) {
		struct sode_work *work = STAILQ_FIRST(&worker->queue);

		if (work == NULL) {
			pthread_cond_wait(&worker->wake, &worker->lock);
			continue;
		}
		STAILQ_REMOVE_HEAD(&worker->queue, link);
		pthread_mutex_unlock(&worker->lock);
		work->run(work);
		spdk_thread_send_msg(work->origin, work->done, work);
		pthread_mutex_lock(&worker->lock);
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
sode_worker_create(const char *name, struct sode_worker **_worker)
{
	struct sode_worker *worker = calloc(1, sizeof(*worker));
	cpu_set_t cpus;
	int rc;

	if (worker == NULL) {
		return sode_fail_nomem();
	}
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->wake, NULL);
	STAILQ_INIT(&worker->queue);
	rc = sode_thread_start(&worker->thread, name, NULL, worker_main, worker);
	if (rc != 0) {
		free(worker);
		return rc;
	}
	/* A cgroup may forbid all of these CPUs. The worker then shares this reactor's. */
	choose_cpus(&cpus);
	pthread_setaffinity_np(worker->thread, sizeof(cpus), &cpus);
	*_worker = worker;
	return 0;
}

void
sode_worker_destroy(struct sode_worker *worker)
{
	if (worker == NULL) {
		return;
	}
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_signal(&worker->wake);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	pthread_cond_destroy(&worker->wake);
	pthread_mutex_destroy(&worker->lock);
	free(worker);
}

void
sode_worker_submit(struct sode_worker *worker, struct sode_work *work)
{
	work->origin = spdk_get_thread();
	pthread_mutex_lock(&worker->lock);
	STAILQ_INSERT_TAIL(&worker->queue, work, link);
	pthread_cond_signal(&worker->wake);
	pthread_mutex_unlock(&worker->lock);
}
