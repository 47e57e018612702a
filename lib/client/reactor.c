/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/reactor.h"

#include "spdk/cpuset.h"
#include "spdk/env.h"
#include "util/error.h"
#include "util/thread.h"

#define MAX_WAIT_MS 20

static struct reactor {
	pthread_mutex_t lock;
	LIST_HEAD(, sode_tenant) tenants;
} g_reactors[SPDK_CPUSET_SIZE] = {
	[0 ... SPDK_CPUSET_SIZE - 1] = {.lock = PTHREAD_MUTEX_INITIALIZER},
};

void
sode_reactor_add(uint32_t core, struct sode_tenant *tenant, struct spdk_thread *thread)
{
	tenant->thread = thread;
	pthread_mutex_lock(&g_reactors[core].lock);
	LIST_INSERT_HEAD(&g_reactors[core].tenants, tenant, link);
	pthread_mutex_unlock(&g_reactors[core].lock);
}

void
sode_reactor_remove(uint32_t core, struct sode_tenant *tenant)
{
	pthread_mutex_lock(&g_reactors[core].lock);
	LIST_REMOVE(tenant, link);
	pthread_mutex_unlock(&g_reactors[core].lock);
}

static struct reactor *
callers_reactor(void)
{
	uint32_t core = spdk_env_get_current_core();

	return core < SPDK_CPUSET_SIZE ? &g_reactors[core] : NULL;
}

bool
sode_reactor_drive(void)
{
	struct reactor *reactor = callers_reactor();
	char message[SODE_ERROR_MAX];
	struct sode_tenant *tenant;
	bool worked = false;

	if (reactor == NULL) {
		return false;
	}
	memcpy(message, sode_last_error(), strlen(sode_last_error()) + 1);
	pthread_mutex_lock(&reactor->lock);
	LIST_FOREACH(tenant, &reactor->tenants, link) {
		worked |= spdk_thread_poll(tenant->thread, 0, 0) > 0;
	}
	pthread_mutex_unlock(&reactor->lock);
	if (strcmp(message, sode_last_error()) != 0) {
		sode_set_error("%s", message);
	}
	return worked;
}

void
sode_reactor_pause(void)
{
	if (!sode_reactor_drive()) {
		sched_yield();
	}
}

void
sode_reactor_lock(pthread_mutex_t *lock)
{
	if (callers_reactor() == NULL) {
		pthread_mutex_lock(lock);
		return;
	}
	while (pthread_mutex_trylock(lock) != 0) {
		sode_reactor_pause();
	}
}

void
sode_reactor_wait(pthread_cond_t *cond, pthread_mutex_t *lock)
{
	if (callers_reactor() == NULL) {
		sode_cond_wait_ms(cond, lock, MAX_WAIT_MS);
		return;
	}
	pthread_mutex_unlock(lock);
	sode_reactor_pause();
	sode_reactor_lock(lock);
}
