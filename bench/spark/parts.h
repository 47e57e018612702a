/* SPDX-License-Identifier: BSD-3-Clause */

/* What the spark suite compares, and how it shows each comparison. */

#ifndef SODE_BENCH_SPARK_PARTS_H
#define SODE_BENCH_SPARK_PARTS_H

#include "bench/spark/stage.h"

/* Those that λ-IO calls IO intensive. `pushdown_gain` is the best of them. */
#define SPARK_HEADLINE (SPARK_Q(6) | SPARK_Q(12) | SPARK_Q(14) | SPARK_Q(15) | SPARK_Q(19))

/* Its cells are called TABLE/QUERY, such as "queries/Q6". */
struct spark_part {
	struct bench_table table;
	uint32_t queries;
	/* A way's gain is over the last before it that has pushdown off, and the same tables. */
	struct spark_setting setting;
	/* May be NULL. The summary's figure for the best gain among SPARK_HEADLINE. */
	const char *figure;
	/* For SPARK_HEADLINE. The other queries have one. */
	uint32_t rounds;
	/* It has no warm-up, which would leave memory in the workers. */
	bool fresh;
};

/* The last has no queries. */
extern const struct spark_part spark_parts[];

#endif
