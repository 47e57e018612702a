/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The heavy program: BPF-KV's get, with a random number generator stepped at each hop. The
 * generator is linear, so the client can check that every step was taken without taking them
 * itself.
 */

#ifndef SODE_BENCH_HEAVY_GET_H
#define SODE_BENCH_HEAVY_GET_H

#include "bpf/kv.h"

/* The input is `key` and `steps`. The generator starts from the key. */
struct bench_heavy_get {
	sode_u32 key;
	sode_u32 steps;
	sode_u64 state;
	struct sode_kv_value value;
};

static inline sode_u64
bench_heavy_step(sode_u64 state, sode_u64 steps)
{
	for (; steps > 0; steps--) {
		state = state * 1664525 + 1013904223;
		/* Keeps the compiler from merging steps. */
		__asm__ volatile("" : "+r"(state));
	}
	return state;
}

#endif
