/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A function that a reactor runs a slice at a time, on a stack of its own.
 *
 * A chunk can take seconds, and a check of the time in its loops would keep them from being
 * vectorised. So a timer's signal, SIGURG, suspends it. That happens only inside generated code,
 * which holds nothing, and therefore a suspended fiber may simply be forgotten.
 */

#ifndef SODE_BDEV_SCAN_FIBER_H
#define SODE_BDEV_SCAN_FIBER_H

#include <signal.h>
#include <time.h>
#include <ucontext.h>

#include "program/program.h"

#define SODE_FIBER_STACK (256U << 10)

/* Belongs to one thread at a time. */
struct sode_fiber {
	/* For the runs of programs on it. */
	struct sode_watch watch;
	void (*fn)(struct sode_fiber *fiber);
	uint8_t *stack;
	bool finished;

	/* The ticks of the slices that have ended, and the present one's bounds. */
	uint64_t ticks;
	uint64_t slice_start;
	uint64_t slice_end;
	/* Of the thread that runs this slice. Code on the fiber may remember another's variables.
	 */
	timer_t timer;
	bool timer_set;
	volatile sig_atomic_t in_code;
	volatile sig_atomic_t expired;

	ucontext_t context;
	ucontext_t caller;
	/* For AddressSanitizer. */
	const void *caller_stack;
	size_t caller_stack_size;
};

/* `stack` has SODE_FIBER_STACK bytes. */
void sode_fiber_init(struct sode_fiber *fiber, void (*fn)(struct sode_fiber *fiber),
		     uint8_t *stack);

/* Runs it until it has `finished`, or for about `ticks`. Returns false if it cannot be timed. */
bool sode_fiber_run(struct sode_fiber *fiber, uint64_t ticks);

/* On the fiber, outside generated code: ends the slice if it is over. */
void sode_fiber_offer_turn(struct sode_fiber *fiber);

/* On the fiber: the ticks that it has run for. */
uint64_t sode_fiber_ticks(const struct sode_fiber *fiber);

#endif
