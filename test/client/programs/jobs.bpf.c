/* SPDX-License-Identifier: BSD-3-Clause */

#include "jobs.h"

#include "sode/bpf.h"

int
add_bytes(struct bpf_sode *ctx)
{
	volatile struct jobs *jobs = (struct jobs *)ctx->scratch;
	unsigned int job = ctx->job, bit = 1U << job;

	if (jobs->returning & bit) {
		return 100 + (int)job;
	}
	if (jobs->straying & bit) {
		ctx->data[1 << 20] = 1;
	}
	while (jobs->looping & bit) {
	}
	if (job < ctx->job_count) {
		for (unsigned int i = job; i < ctx->data_len; i += ctx->job_count) {
			ctx->results[job] += (unsigned char)ctx->data[i];
		}
		return 0;
	}
	for (unsigned int i = 0; i < SODE_MAX_JOBS; i++) {
		jobs->sum += ctx->results[i];
	}
	ctx->done = 1;
	return 0;
}
