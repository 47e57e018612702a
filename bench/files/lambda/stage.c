/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/files/lambda/stage.h"

#include "bench/files/delay.h"
#include "bench/shipped.h"
#include "spdk/util.h"

/* A 128th of the paper's. */
#define FILE_MIB 128
#define SMOKE_FILE_MIB 4
/* So that half of a file is whole chunks, of any size that is tried. */
#define FILE_STEP_MIB 4

static int
start(struct lambda_stage *stage, const struct bench_context *context,
      const struct lambda_needs *needs)
{
	uint64_t mib = context->smoke			 ? SMOKE_FILE_MIB
		       : context->quick || needs->halved ? FILE_MIB / 2
							 : FILE_MIB;
	uint64_t bytes;
	int rc;

	*stage = (struct lambda_stage){
		.context = context,
		.size = SPDK_ALIGN_CEIL(context->options.chunks ?: mib, FILE_STEP_MIB) * BENCH_MIB,
	};
	bytes = stage->size * (needs->sizes ?: 1) * __builtin_popcount(needs->apps);
	rc = needs->no_optimiser ? bench_files_rig_start_jit(&stage->rig, context, bytes)
				 : bench_files_rig_start(&stage->rig, context, bytes);
	for (enum lambda_app_id id = 0; rc == 0 && id < LAMBDA_APPS; id++) {
		rc = needs->apps & 1U << id ? lambda_app_open(&stage->apps[id], &stage->rig, id)
					    : 0;
	}
	rc = rc ?: bench_choose_profile(context->options.profile ?: "lambda-io", &stage->profile)
			   ?: bench_rig_emulate(&stage->rig.target, &stage->profile);
	if (rc != 0) {
		return rc;
	}
	bench_delay_set(&stage->profile);
	if (needs->warms) {
		rc = bench_cgroup_make(&stage->cgroup) ?: bench_cgroup_enter(&stage->cgroup);
		stage->confined = rc == 0;
	}
	return rc;
}

static int
stop(struct lambda_stage *stage, int rc)
{
	bench_delay_set(NULL);
	for (enum lambda_app_id id = 0; id < LAMBDA_APPS; id++) {
		lambda_app_close(&stage->apps[id]);
	}
	if (stage->confined) {
		int left = bench_cgroup_leave(&stage->cgroup);

		rc = rc ?: left;
	}
	return bench_files_rig_stop(&stage->rig, bench_cgroup_remove(&stage->cgroup, rc));
}

int
lambda_perform(const struct bench_context *context, const struct lambda_needs *needs,
	       int (*figure)(struct lambda_stage *stage))
{
	struct lambda_stage stage;
	int rc = start(&stage, context, needs) ?: figure(&stage);

	return stop(&stage, rc);
}
