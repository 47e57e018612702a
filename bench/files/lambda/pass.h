/* SPDX-License-Identifier: BSD-3-Clause */

/* One application's checked pass over its file, in one of the paper's modes. */

#ifndef SODE_BENCH_FILES_LAMBDA_PASS_H
#define SODE_BENCH_FILES_LAMBDA_PASS_H

#include "bench/files/lambda/app.h"

/* The paper's B, I, M, K, D and λ, and then ours. */
enum lambda_mode {
	LAMBDA_BUFFERED,
	LAMBDA_DIRECT,
	LAMBDA_MMAP,
	LAMBDA_HOST,
	LAMBDA_DEVICE,
	LAMBDA_PERIODIC,
	LAMBDA_AUTO,
	LAMBDA_MODES,
};

/* From LAMBDA_HOST on, they are placements. */
extern const char *const lambda_mode_names[LAMBDA_MODES];

struct lambda_way {
	enum lambda_mode mode;
	/* For LAMBDA_PERIODIC. The defaults are the paper's. */
	uint32_t profile_period;
	uint32_t profile_length;
};

struct lambda_pass {
	struct lambda_app *app;
	struct lambda_way way;
	/* A native mode's threads, or a scan's chunks in flight. */
	uint32_t threads;
	/* For a scan. */
	struct sode_queue *queue;

	/* Out: the real time that the program ran for, and the chunks that ran on the device. */
	double compute_seconds;
	uint64_t device_chunks;
};

/* They return once a write is on the disk. lambda_app_check_file() is left to the caller. */
int lambda_pass_native(struct lambda_pass *pass);
int lambda_pass_scan(struct lambda_pass *pass);

#endif
