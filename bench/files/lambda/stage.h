/* SPDX-License-Identifier: BSD-3-Clause */

/* λ-IO's testbed: its board's profile, on both paths to the files, and a page cache of set size. */

#ifndef SODE_BENCH_FILES_LAMBDA_STAGE_H
#define SODE_BENCH_FILES_LAMBDA_STAGE_H

#include "bench/files/cgroup.h"
#include "bench/files/lambda/pass.h"
#include "bench/measure.h"

#define LAMBDA_TOGETHER 2
#define LAMBDA_MAX_WAYS 10
#define LAMBDA_ALL_APPS ((1U << LAMBDA_APPS) - 1)

struct lambda_needs {
	/* A bit for each application. */
	uint32_t apps;
	/* The largest file, as a multiple of the usual one. The default is 1. */
	uint32_t sizes;
	/* The usual file is half as large, to keep the run short. */
	bool halved;
	bool warms;
	bool no_optimiser;
};

struct lambda_stage {
	const struct bench_context *context;
	struct bench_files_rig rig;
	struct sode_profile profile;
	struct lambda_app apps[LAMBDA_APPS];
	/* What stands for the paper's 16 GB. */
	uint64_t size;
	struct bench_cgroup cgroup;
	bool confined;
};

enum lambda_warmup {
	LAMBDA_COLD,
	LAMBDA_SEQUENTIAL,
	LAMBDA_RANDOM,
};

extern const char *const lambda_warmup_names[];

/* Zeros give the paper's defaults. */
struct lambda_setting {
	/* They run at once, and share the threads. */
	enum lambda_app_id apps[LAMBDA_TOGETHER];
	uint32_t app_count;
	enum lambda_warmup warmup;
	uint64_t size;
	uint32_t chunk;
	/* By default, a native mode takes fewer if that is faster. */
	uint32_t threads;
};

/* Of one application in one way. */
struct lambda_outcome {
	struct bench_series seconds;
	struct bench_series compute_seconds;
	double device_percent;
	/* Of the file, as a pass began. */
	double cached_percent;
	double lag_percent;
	uint64_t chunks_checked;
	uint32_t threads;
};

/* Of each of the setting's applications. */
uint32_t lambda_threads(const struct lambda_setting *setting);

/* Sets a stage up, runs `figure` on it, and takes it down. */
int lambda_perform(const struct bench_context *context, const struct lambda_needs *needs,
		   int (*figure)(struct lambda_stage *stage));

/* Runs the ways in interleaved rounds. Each pass starts from the setting's page cache. */
int lambda_compare(struct lambda_stage *stage, const struct lambda_setting *setting,
		   const struct lambda_way *ways, uint32_t count,
		   struct lambda_outcome (*outcomes)[LAMBDA_TOGETHER]);

#endif
