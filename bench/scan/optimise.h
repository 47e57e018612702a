/* SPDX-License-Identifier: BSD-3-Clause */

/* Optimising a scan's program on both sides, as they would once it was hot. */

#ifndef SODE_BENCH_SCAN_OPTIMISE_H
#define SODE_BENCH_SCAN_OPTIMISE_H

#include "sode/sode.h"

/* Scans on the device. Returns whether that ran optimised code, or a negative errno. */
typedef int bench_probe_fn(void *arg);

/* Only a scan shows whether the device has finished, so this repeats one until it has. */
int bench_scan_optimise(struct sode_program *program, const char *name, bench_probe_fn *probe,
			void *arg);

#endif
