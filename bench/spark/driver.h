/* SPDX-License-Identifier: BSD-3-Clause */

/* The process that runs Spark, and takes the orders that driver.py describes. */

#ifndef SODE_BENCH_SPARK_DRIVER_H
#define SODE_BENCH_SPARK_DRIVER_H

#include <stdio.h>

#include "bench/suite.h"

#define SPARK_MAX_TARGETS 4

/* Zeros mean not started. */
struct spark_driver {
	pid_t pid;
	FILE *link;
	/* Those that this process may use, in order. The last `target_cpus` are the targets'. */
	int cpus[CPU_SETSIZE];
	uint32_t cpu_count;
	uint32_t target_cpus;
	/* To the last order. */
	struct json_object *reply;
};

/* Does not wait for Spark. Stop the driver even if this fails. */
int spark_driver_start(struct spark_driver *driver, const struct bench_context *context);

/* Takes over `arguments`, and waits for `reply`. */
int spark_driver_ask(struct spark_driver *driver, const char *order, struct json_object *arguments);

/* Returns `rc` if that is a failure. If this process dies first, the driver ends then. */
int spark_driver_stop(struct spark_driver *driver, int rc);

#endif
