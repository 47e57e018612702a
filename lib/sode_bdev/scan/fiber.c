/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/scan/fiber.h"

#include <sanitizer/asan_interface.h>

#include "sode_bdev/wall.h"
#include "spdk/env.h"
#include "spdk/util.h"

/* Its default is to be ignored, and debuggers let it pass. */
#define TIMER_SIGNAL SIGURG

#ifdef __SANITIZE_ADDRESS__
#define leave_stack(fake, bottom, size) __sanitizer_start_switch_fiber(fake, bottom, size)
#define reach_stack(fake, bottom, size) __sanitizer_finish_switch_fiber(fake, bottom, size)
#else
#define leave_stack(fake, bottom, size) ((void)(fake))
#define reach_stack(fake, bottom, size) ((void)(fake))
#endif

static pthread_once_t g_once = PTHREAD_ONCE_INIT;
/* What the application had for the signal. It still gets those that are not ours. */
static struct sigaction g_earlier;
/* A switch keeps each side's rights, since other bdevs or the application may have keys. */
static bool g_has_rights;

/* An SPDK thread may move, so the timer is the kernel thread's. It lasts as long as the process. */
static __thread timer_t t_timer;
static __thread bool t_has_timer;
static __thread struct sode_fiber *volatile t_fiber;

/* swapcontext() would do, but AddressSanitizer warns of it. */
static void
switch_context(ucontext_t *from, const ucontext_t *to)
{
	volatile bool resumed = false;

	getcontext(from);
	if (!resumed) {
		resumed = true;
		setcontext(to);
	}
}

static void
suspend(struct sode_fiber *fiber)
{
	uint32_t rights = g_has_rights ? sode_pkru_read() : 0;
	void *fake = NULL;

	leave_stack(fiber->finished ? NULL : &fake, fiber->caller_stack, fiber->caller_stack_size);
	switch_context(&fiber->context, &fiber->caller);
	reach_stack(fake, &fiber->caller_stack, &fiber->caller_stack_size);
	if (g_has_rights) {
		sode_pkru_write(rights);
	}
}

static void
set_timer(const struct sode_fiber *fiber, uint64_t ns)
{
	const struct itimerspec once = {.it_value.tv_nsec = (long)ns};

	timer_settime(fiber->timer, 0, &once, NULL);
}

/* Returns with time left in the slice, and the timer set for its end. */
static void
resume_code(struct sode_fiber *fiber)
{
	do {
		fiber->in_code = false;
		if (fiber->expired) {
			suspend(fiber);
		}
		if (!fiber->timer_set) {
			uint64_t now = spdk_min(spdk_get_ticks(), fiber->slice_end);

			fiber->timer_set = true;
			set_timer(fiber, (fiber->slice_end - now) * SPDK_SEC_TO_NSEC /
							 spdk_get_ticks_hz() +
						 1);
		}
		fiber->in_code = true;
	} while (fiber->expired);
}

static void
on_signal(int number, siginfo_t *info, void *context)
{
	struct sode_fiber *fiber = t_fiber;
	int error = errno;

	if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &g_once) {
		if (g_earlier.sa_flags & SA_SIGINFO) {
			g_earlier.sa_sigaction(number, info, context);
		} else if (g_earlier.sa_handler != SIG_DFL && g_earlier.sa_handler != SIG_IGN) {
			g_earlier.sa_handler(number);
		}
	} else if (fiber != NULL) {
		fiber->expired = true;
		/* The next signal is blocked until this returns, so handlers never pile up. */
		if (fiber->in_code) {
			resume_code(fiber);
		}
	}
	errno = error;
}

static void
handle_signal(void)
{
	struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};

	g_has_rights = sode_pkru_exists();
	sigaction(TIMER_SIGNAL, &action, &g_earlier);
}

static bool
create_timer(void)
{
	struct sigevent event = {
		.sigev_notify = SIGEV_THREAD_ID,
		.sigev_signo = TIMER_SIGNAL,
		.sigev_value.sival_ptr = &g_once,
		._sigev_un._tid = gettid(),
	};
	sigset_t signals;

	pthread_once(&g_once, handle_signal);
	sigemptyset(&signals);
	sigaddset(&signals, TIMER_SIGNAL);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	t_has_timer = timer_create(CLOCK_MONOTONIC, &event, &t_timer) == 0;
	return t_has_timer;
}

static void
enter_code(struct sode_watch *watch)
{
	resume_code(SPDK_CONTAINEROF(watch, struct sode_fiber, watch));
}

static void
leave_code(struct sode_watch *watch)
{
	SPDK_CONTAINEROF(watch, struct sode_fiber, watch)->in_code = false;
}

static void
start(void)
{
	struct sode_fiber *fiber = t_fiber;

	reach_stack(NULL, &fiber->caller_stack, &fiber->caller_stack_size);
	fiber->fn(fiber);
	fiber->finished = true;
	suspend(fiber);
}

void
sode_fiber_init(struct sode_fiber *fiber, void (*fn)(struct sode_fiber *fiber), uint8_t *stack)
{
	fiber->watch = (struct sode_watch){enter_code, leave_code};
	fiber->fn = fn;
	fiber->stack = stack;
	fiber->finished = false;
	fiber->ticks = 0;
	fiber->in_code = false;
	/* The last fiber on it never returned from its frames. */
	ASAN_UNPOISON_MEMORY_REGION(stack, SODE_FIBER_STACK);
	getcontext(&fiber->context);
	sigdelset(&fiber->context.uc_sigmask, TIMER_SIGNAL);
	fiber->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SODE_FIBER_STACK};
	fiber->context.uc_link = NULL;
	makecontext(&fiber->context, start, 0);
}

bool
sode_fiber_run(struct sode_fiber *fiber, uint64_t ticks)
{
	uint32_t rights;
	void *fake = NULL;

	if ((!t_has_timer && !create_timer()) || !sode_wall_allow_signals()) {
		return false;
	}
	rights = g_has_rights ? sode_pkru_read() : 0;
	fiber->slice_start = spdk_get_ticks();
	fiber->slice_end = fiber->slice_start + ticks;
	fiber->timer = t_timer;
	fiber->timer_set = false;
	fiber->expired = false;
	t_fiber = fiber;
	leave_stack(&fake, fiber->stack, SODE_FIBER_STACK);
	switch_context(&fiber->caller, &fiber->context);
	reach_stack(fake, NULL, NULL);
	t_fiber = NULL;
	/* A handler starts with the rights to key 0 alone. */
	if (g_has_rights) {
		sode_pkru_write(rights);
	}
	if (fiber->timer_set && !fiber->expired) {
		set_timer(fiber, 0);
	}
	fiber->ticks += spdk_get_ticks() - fiber->slice_start;
	return true;
}

void
sode_fiber_offer_turn(struct sode_fiber *fiber)
{
	if (spdk_get_ticks() >= fiber->slice_end) {
		suspend(fiber);
	}
}

uint64_t
sode_fiber_ticks(const struct sode_fiber *fiber)
{
	return fiber->ticks + spdk_get_ticks() - fiber->slice_start;
}
