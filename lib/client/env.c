/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/env.h"

#include "client/reactor.h"
#include "client/sized.h"
#include "spdk/log.h"
#include "spdk/string.h"
#include "spdk/thread.h"
#include "spdk/util.h"
#include "util/dpdk/runtime_dir.h"
#include "util/error.h"
#include "util/thread.h"

#define DEFAULT_HEAP_MIB 96
#define MIN_HEAP_MIB 16
#define MAX_HEAP_MIB (64U << 10)

/* Each SPDK thread hoards this many messages, and SPDK aborts if the pool runs dry. */
#define MESSAGES_PER_THREAD 1024

#define SPIN_US 10
#define YIELD_US 2000
#define MAX_SLEEP_US 500

static struct {
	pthread_mutex_t lock;
	bool started;
	/* DPDK can be started only once, so a failure is final. */
	int rc;
	bool lent;
	struct sode_init_opts opts;
} g_env = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool
sode_env_is_lent(void)
{
	return g_env.lent;
}

uint32_t
sode_env_max_threads(void)
{
	return g_env.lent ? UINT32_MAX : spdk_min(g_env.opts.heap_mib / 2, 1024);
}

int
sode_env_fail_heap(const char *what)
{
	return sode_fail(-ENOMEM, "SPDK's heap has no room for %s: %s", what,
			 g_env.lent ? "give the application more memory"
				    : "raise heap_mib in sode_init()");
}

/* On a thread of its own, because DPDK pins the thread that starts it. */
static void *
start_spdk(void *unused)
{
	bool verbose = g_env.opts.flags & SODE_INIT_VERBOSE;
	struct spdk_env_opts opts = {.opts_size = sizeof(opts)};
	char lcores[32];

	spdk_log_set_level(SPDK_LOG_DISABLED);
	spdk_log_set_print_level(verbose ? SPDK_LOG_NOTICE : SPDK_LOG_DISABLED);
	snprintf(lcores, sizeof(lcores), "0@%d", sched_getcpu());
	spdk_env_opts_init(&opts);
	opts.name = "libsode";
	opts.core_mask = NULL;
	opts.lcore_map = lcores;
	opts.no_huge = true;
	opts.no_pci = true;
	opts.mem_size = (int)g_env.opts.heap_mib;
	opts.env_context = verbose ? NULL : "--log-level=lib.eal:error";

	sode_runtime_dir_skip();
	g_env.rc = spdk_env_init(&opts);
	if (g_env.rc == 0) {
		g_env.rc = spdk_thread_lib_init_ext(
			NULL, NULL, 0, (sode_env_max_threads() + 1) * MESSAGES_PER_THREAD - 1);
	}
	return NULL;
}

static int
start_once(const struct sode_init_opts *opts, bool *was_started)
{
	pthread_t thread;
	int rc = 0;

	pthread_mutex_lock(&g_env.lock);
	*was_started = g_env.started;
	if (!g_env.started) {
		g_env.opts = *opts;
		g_env.lent = spdk_thread_get_app_thread() != NULL;
		if (!g_env.lent &&
		    (rc = sode_thread_start(&thread, "sode_init", NULL, start_spdk, NULL)) == 0) {
			pthread_join(thread, NULL);
		}
		g_env.started = rc == 0;
	}
	if (g_env.rc != 0) {
		rc = sode_fail(g_env.rc, "cannot start SPDK with a heap of %u MiB: %s",
			       g_env.opts.heap_mib, spdk_strerror(-g_env.rc));
	}
	pthread_mutex_unlock(&g_env.lock);
	return rc;
}

int
sode_env_ensure(void)
{
	bool was_started;

	return start_once(&(struct sode_init_opts){.heap_mib = DEFAULT_HEAP_MIB}, &was_started);
}

int
sode_init(const struct sode_init_opts *user_opts)
{
	struct sode_init_opts opts;
	bool was_started;
	int rc;

	if ((rc = sode_sized_in(&opts, sizeof(opts), user_opts)) != 0 ||
	    (rc = sode_check_flags(opts.flags, SODE_INIT_VERBOSE)) != 0) {
		return rc;
	}
	if (opts.heap_mib == 0) {
		opts.heap_mib = DEFAULT_HEAP_MIB;
	}
	if (opts.heap_mib < MIN_HEAP_MIB || opts.heap_mib > MAX_HEAP_MIB) {
		return sode_fail(-EINVAL, "heap_mib is %u, but must be from %u to %u",
				 opts.heap_mib, MIN_HEAP_MIB, MAX_HEAP_MIB);
	}
	/* SPDK registers memory in units of 2 MiB. */
	opts.heap_mib += opts.heap_mib % 2;
	rc = start_once(&opts, &was_started);
	return rc == 0 && was_started ? sode_fail(-EALREADY, "libsode has started already") : rc;
}

void
sode_waiter_pause(struct sode_waiter *waiter)
{
	uint64_t now = spdk_get_ticks();
	uint64_t ticks_per_us = spdk_get_ticks_hz() / SPDK_SEC_TO_USEC;

	if ((g_env.lent && sode_reactor_drive()) || waiter->since == 0) {
		waiter->since = now;
	} else if (now - waiter->since > YIELD_US * ticks_per_us) {
		usleep(spdk_min((now - waiter->since) / ticks_per_us / 32, MAX_SLEEP_US));
	} else if (now - waiter->since > SPIN_US * ticks_per_us) {
		sched_yield();
	}
}
