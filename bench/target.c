/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/target.h"

#include <stdlib.h>

#include "util/error.h"

#define CLIENTS 2

const char *const bench_transport_names[] = {[BENCH_VFIO] = "vfio", [BENCH_TCP] = "tcp"};

int
bench_target_start(const struct bench_context *context, enum bench_transport transport, char *bdevs,
		   const char *const *exports, struct sode_child **child)
{
	struct sode_child_opts opts = {
		.bdevs = bdevs,
		.exports = exports,
		.endpoints = transport == BENCH_VFIO ? CLIENTS : 0,
		.tcp = transport == BENCH_TCP,
		.verbose = context->verbose,
	};
	/* The child inherits the core, so that none of its threads runs on the client's. */
	int rc = bdevs != NULL ? bench_pin(context->cpus.target) : sode_fail_nomem();

	if (rc == 0 && (rc = sode_child_start(&opts, child)) == 0) {
		rc = bench_pin(context->cpus.client);
	}
	free(bdevs);
	return rc;
}

const char *
bench_target_address(const struct sode_child *child, uint32_t export, uint32_t client)
{
	return sode_child_tcp(child, export) ?: sode_child_vfio(child, export, client);
}
