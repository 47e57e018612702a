/* SPDX-License-Identifier: BSD-3-Clause */

/* Targets that hold TPC-H's tables, and single runs of a query on them. */

#ifndef SODE_BENCH_SPARK_STAGE_H
#define SODE_BENCH_SPARK_STAGE_H

#include "bench/files/rig.h"
#include "bench/spark/driver.h"

#define SPARK_QUERIES 22
/* A query's bit in a set of them. */
#define SPARK_Q(number) (1U << (number))
#define SPARK_MAX_WAYS 6

/* One way to read the tables. */
struct spark_way {
	const char *key;
	/* How many the tables are spread over. With 0, Spark's own reader reads local files. */
	uint32_t targets;
	/* NULL turns pushdown off. */
	const char *placement;
	/* The tables are a quarter of the run's. */
	bool quarter;
};

enum spark_storage {
	SPARK_VOLUMES,
	/* lineitem is an ordinary file on an emulated device, and not in the page cache. */
	SPARK_COLD_FILE,
	/* Its end is, as after λ-IO's warm-up. */
	SPARK_WARM_FILE,
};

struct spark_setting {
	enum spark_storage storage;
	/* Spark may use the targets' CPUs too. */
	bool shared;
	/* A NULL key ends them. */
	struct spark_way ways[SPARK_MAX_WAYS + 1];
};

struct spark_stage {
	const struct bench_context *context;
	struct spark_driver *driver;
	const struct spark_setting *setting;
	double scale;
	uint32_t queries;

	uint32_t target_count;
	const char *addresses[SPARK_MAX_TARGETS];
	/* One of these is in use. */
	struct bench_rig volumes[SPARK_MAX_TARGETS];
	struct bench_files_rig files;
	char file[PATH_MAX];
};

/* What one run cost. */
struct spark_cost {
	double seconds;
	/* The bytes that programs read on the targets. */
	int64_t scanned;
	/* With volumes, the bytes that crossed the link. */
	int64_t moved;
	int64_t emulated_ns;
	int64_t lag_ns;
	/* The peak resident bytes of the largest executor's JVM, and of its Python worker. */
	uint64_t jvm;
	uint64_t python;
};

/* Takes the members up to `queries`, and zeros in the rest. Stop the stage even if this fails. */
int spark_stage_start(struct spark_stage *stage);

/* Runs a query in each way, to start and connect the workers, and to make their code hot. */
int spark_stage_warm_up(struct spark_stage *stage, uint32_t query);

/* Fails if the answer is wrong. */
int spark_stage_run(struct spark_stage *stage, uint32_t query, const struct spark_way *way,
		    struct spark_cost *cost);

/* As bench_rig_stop(). */
int spark_stage_stop(struct spark_stage *stage, int rc);

#endif
