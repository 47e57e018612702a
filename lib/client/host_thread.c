/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/host_thread.h"

#include <stdatomic.h>

#include "client/env.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/thread.h"

static void *
poll_until_exit(void *thread)
{
	struct sode_waiter waiter = {};

	while (!spdk_thread_is_exited(thread)) {
		if (spdk_thread_poll(thread, 0, 0) > 0) {
			waiter.since = 0;
		} else {
			sode_waiter_pause(&waiter);
		}
	}
	return NULL;
}

/* A reactor runs every thread of an SPDK application, so the caller's core is a reactor too. */
static int
choose_reactor(uint64_t *core)
{
	uint32_t reactor = spdk_env_get_current_core();

	if (*core == SODE_CALLERS_CORE) {
		*core = reactor != SPDK_ENV_LCORE_ID_ANY ? reactor : spdk_env_get_main_core();
	}
	SPDK_ENV_FOREACH_CORE(reactor) {
		if (reactor == *core) {
			return 0;
		}
	}
	return sode_fail(-EINVAL, "core %" PRIu64 " is not one of the reactors", *core);
}

static int
start_pthread(struct sode_host_thread *host)
{
	cpu_set_t cpus;
	int rc;

	CPU_ZERO(&cpus);
	CPU_SET(host->core, &cpus);
	rc = sode_thread_start(&host->pthread, "sode_host", &cpus, poll_until_exit, host->thread);
	if (rc != 0) {
		sode_set_error("core %" PRIu64 ": %s", host->core, sode_last_error());
		host->core = SODE_CALLERS_CORE;
		sode_host_thread_stop(host);
	}
	return rc;
}

int
sode_host_thread_start(struct sode_host_thread *host, const char *prefix, uint64_t core)
{
	static atomic_uint serial;
	struct spdk_cpuset mask = {};
	char name[64];

	if (sode_env_is_lent()) {
		if (choose_reactor(&core) != 0) {
			return -EINVAL;
		}
		spdk_cpuset_set_cpu(&mask, (uint32_t)core, true);
	}
	snprintf(name, sizeof(name), "%s_%u", prefix, serial++);
	host->core = core;
	host->thread = spdk_thread_get_count() < sode_env_max_threads()
			       ? spdk_thread_create(name, sode_env_is_lent() ? &mask : NULL)
			       : NULL;
	if (host->thread == NULL) {
		return sode_env_fail_heap("another SPDK thread");
	}
	spdk_thread_bind(host->thread, true);
	if (sode_env_is_lent()) {
		sode_reactor_add((uint32_t)core, &host->tenant, host->thread);
		return 0;
	}
	return core == SODE_CALLERS_CORE ? 0 : start_pthread(host);
}

void
sode_host_thread_drive(struct sode_host_thread *host)
{
	/* While the caller is on the thread's own reactor, that reactor is polling nothing else. */
	if (host->core == SODE_CALLERS_CORE ||
	    (sode_env_is_lent() && host->core == spdk_env_get_current_core())) {
		spdk_thread_poll(host->thread, 0, 0);
	}
}

struct call {
	spdk_msg_fn fn;
	void *arg;
	atomic_bool done;
};

static void
make_call(void *arg)
{
	struct call *call = arg;

	call->fn(call->arg);
	call->done = true;
}

void
sode_host_thread_call(struct sode_host_thread *host, spdk_msg_fn fn, void *arg)
{
	struct call call = {.fn = fn, .arg = arg};
	struct sode_waiter waiter = {};

	spdk_thread_send_msg(host->thread, make_call, &call);
	while (!call.done) {
		sode_host_thread_drive(host);
		sode_waiter_pause(&waiter);
	}
}

static void
exit_thread(void *thread)
{
	spdk_thread_exit(thread);
}

void
sode_host_thread_stop(struct sode_host_thread *host)
{
	if (host->thread == NULL) {
		return;
	}
	if (sode_env_is_lent()) {
		sode_reactor_remove((uint32_t)host->core, &host->tenant);
	}
	spdk_thread_send_msg(host->thread, exit_thread, host->thread);
	/* A reactor destroys its threads once they have exited. */
	if (!sode_env_is_lent()) {
		if (host->core == SODE_CALLERS_CORE) {
			poll_until_exit(host->thread);
		} else {
			pthread_join(host->pthread, NULL);
		}
		spdk_thread_destroy(host->thread);
	}
	host->thread = NULL;
}

uint64_t
sode_host_thread_busy_ns(struct sode_host_thread *host)
{
	struct spdk_thread *caller = spdk_get_thread();
	struct spdk_thread_stats stats = {};

	/* SPDK gives the statistics of the current thread only. */
	spdk_set_thread(host->thread != NULL ? host->thread : caller);
	if (spdk_get_thread() != NULL) {
		spdk_thread_get_stats(&stats);
	}
	spdk_set_thread(caller);
	return (uint64_t)((double)stats.busy_tsc * SPDK_SEC_TO_NSEC / (double)spdk_get_ticks_hz());
}
