/* SPDX-License-Identifier: BSD-3-Clause */

/* A benchmark's target: on its own core, and with one transport. */

#ifndef SODE_BENCH_TARGET_H
#define SODE_BENCH_TARGET_H

#include "bench/suite.h"
#include "launch/child.h"

enum bench_transport {
	BENCH_VFIO,
	BENCH_TCP,
	BENCH_TRANSPORTS,
};

/* As reports name them. */
extern const char *const bench_transport_names[BENCH_TRANSPORTS];

/* That of --transport. */
static inline enum bench_transport
bench_chosen_transport(const struct bench_context *context)
{
	return context->options.tcp ? BENCH_TCP : BENCH_VFIO;
}

/*
 * `bdevs` and `exports` are as in struct sode_child_opts. It frees `bdevs`, and takes NULL there
 * for a failure to allocate it.
 */
int bench_target_start(const struct bench_context *context, enum bench_transport transport,
		       char *bdevs, const char *const *exports, struct sode_child **child);

/* Each export has two clients, 0 and 1. Over TCP they share an address, and there may be more. */
const char *bench_target_address(const struct sode_child *child, uint32_t export, uint32_t client);

#endif
