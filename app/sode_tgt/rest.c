/* SPDX-License-Identifier: BSD-3-Clause */

/* The linker sends the reactors' calls of spdk_thread_poll() here. */

#include "app/sode_tgt/rest.h"

#include <stdatomic.h>

#include "spdk/env.h"
#include "spdk/likely.h"
#include "spdk/string.h"
#include "spdk/thread.h"
#include "spdk/util.h"
#include "util/error.h"

#define VARIABLE "SODE_REST_AFTER_US"
#define DEFAULT_AFTER_US 50000
#define MAX_AFTER_US 3600000000LL

/* A rest starts with yields, which delay nothing unless another thread wants the CPU. */
#define YIELD_US 2000
/* Then come naps, each a small share of the pause so far. */
#define NAP_SHARE 64
#define MAX_NAP_US 200

#define NEVER UINT64_MAX

int real_poll(struct spdk_thread *thread, uint32_t max_msgs,
	      uint64_t now) __asm__("__real_spdk_thread_poll");
int poll_or_rest(struct spdk_thread *thread, uint32_t max_msgs,
		 uint64_t now) __asm__("__wrap_spdk_thread_poll");

static uint64_t g_after_us = DEFAULT_AFTER_US;
static _Atomic uint64_t g_after_ticks = NEVER;

/* When this reactor last had work, in ticks. */
static __thread uint64_t t_worked;
/* The thread after whose turn it rests, so that it rests once a round. */
static __thread uint64_t t_resting_thread;

int
sode_rest_configure(void)
{
	const char *text = getenv(VARIABLE);
	long long us;

	if (text == NULL || text[0] == '\0') {
		return 0;
	}
	us = spdk_strtoll(text, 10);
	if (us < 0 || us > MAX_AFTER_US) {
		return sode_fail(-EINVAL,
				 VARIABLE " is '%s', but must be microseconds up to %lld, or 0 for "
					  "never",
				 text, MAX_AFTER_US);
	}
	g_after_us = us;
	return 0;
}

static uint64_t
ticks_per_us(void)
{
	return spdk_max(spdk_get_ticks_hz() / SPDK_SEC_TO_USEC, 1);
}

void
sode_rest_allow(void)
{
	g_after_ticks = g_after_us > 0 ? g_after_us * ticks_per_us() : NEVER;
}

void
sode_rest_forbid(void)
{
	g_after_ticks = NEVER;
}

static void
rest(struct spdk_thread *thread, uint64_t pause_ticks)
{
	uint64_t id = spdk_thread_get_id(thread), pause_us = pause_ticks / ticks_per_us();

	/* The oldest thread, which is the least likely to go away. */
	if (t_resting_thread == 0 || id < t_resting_thread) {
		t_resting_thread = id;
	}
	if (id != t_resting_thread) {
		return;
	}
	if (pause_us < g_after_us + YIELD_US) {
		sched_yield();
	} else {
		usleep(spdk_min(pause_us / NAP_SHARE, MAX_NAP_US));
	}
}

int
poll_or_rest(struct spdk_thread *thread, uint32_t max_msgs, uint64_t now)
{
	uint64_t after = atomic_load_explicit(&g_after_ticks, memory_order_relaxed);
	int rc = real_poll(thread, max_msgs, now);

	if (rc > 0) {
		/* The application thread's RPC poller always claims to have worked. */
		if (!spdk_thread_is_app_thread(thread)) {
			t_worked = spdk_thread_get_last_tsc(thread);
			t_resting_thread = 0;
		}
	} else if (spdk_unlikely(now > t_worked && now - t_worked > after)) {
		rest(thread, now - t_worked);
	}
	return rc;
}
