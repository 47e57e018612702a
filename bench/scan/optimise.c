/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/scan/optimise.h"

#include <errno.h>
#include <unistd.h>

#include "bench/clock.h"
#include "util/error.h"

#define OPTIMISE_SECONDS 60
#define RETRY_US 100000

int
bench_scan_optimise(struct sode_program *program, const char *name, bench_probe_fn *probe,
		    void *arg)
{
	double deadline = bench_seconds() + OPTIMISE_SECONDS;
	int rc;

	while ((rc = sode_program_optimise(program) ?: probe(arg)) == 0) {
		if (bench_seconds() > deadline) {
			return sode_fail(-ETIMEDOUT,
					 "the device has not optimised %s in %d seconds", name,
					 OPTIMISE_SECONDS);
		}
		/* The optimiser shares the reactor's core, and has it once the reactor rests. */
		usleep(RETRY_US);
	}
	return rc < 0 ? rc : 0;
}
