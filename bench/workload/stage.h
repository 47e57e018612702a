/* SPDX-License-Identifier: BSD-3-Clause */

/* A target with a workload's file and program, and a client for each way of running it. */

#ifndef SODE_BENCH_WORKLOAD_STAGE_H
#define SODE_BENCH_WORKLOAD_STAGE_H

#include "bench/rig.h"
#include "bench/workload/workload.h"
#include "model/profile.h"
#include "resubmit/placement.h"

#define BENCH_MAX_WAYS (1 + SODE_MAX_POLICIES)

/* The ways to compare. NULL stands for plain reads. */
struct bench_ways {
	uint32_t count;
	const struct sode_policy *policies[BENCH_MAX_WAYS];
};

struct bench_stage {
	struct bench_rig rig;
	const struct bench_workload *workload;
	struct sode_file *file;
	struct sode_program *program;
	/* NULL for none. */
	const struct sode_profile *profile;
	/* All clients draw from one stream, so that none finds another's blocks in a cache. */
	uint32_t position;

	struct bench_variant *plain;
	/* By policy, made when first needed. Each has a queue, and so estimates, of its own. */
	struct bench_variant *chains[SODE_MAX_POLICIES];
};

static inline const char *
bench_way_name(const struct sode_policy *policy)
{
	return policy != NULL ? policy->name : "plain";
}

/* Plain reads, and then the policies of `--placement`, or else all that this process has. */
struct bench_ways bench_ways_chosen(const struct bench_options *options);

/* For files of up to `bytes`. Stop the stage even if this fails. */
int bench_stage_start(struct bench_stage *stage, const struct bench_context *context,
		      uint64_t bytes);

/* As bench_rig_stop(). */
int bench_stage_stop(struct bench_stage *stage, int rc);

/* Each replaces the last, and must stay valid while it is measured. Loading drops the profile. */
int bench_stage_load(struct bench_stage *stage, const struct bench_workload *workload);
int bench_stage_set_profile(struct bench_stage *stage, const struct sode_profile *profile);

int bench_stage_variant(struct bench_stage *stage, const struct sode_policy *policy,
			struct bench_variant **variant);

/* bench_measure(), with the lag, and with turns long enough for the profile and the rate. */
int bench_stage_measure(struct bench_stage *stage, const struct bench_ways *ways,
			struct bench_load load, struct bench_result *results);

/* The clients. Free each even if making it fails. */
int bench_chain_client_create(struct bench_stage *stage, const struct sode_policy *policy,
			      struct bench_variant **variant);
void bench_chain_client_free(struct bench_variant *variant);
struct sode_queue *bench_chain_client_queue(struct bench_variant *variant);

/* With `dry`, it only repeats the reference run's reads: it runs no program and has no answers. */
int bench_plain_client_create(struct bench_stage *stage, bool dry, struct bench_variant **variant);
void bench_plain_client_free(struct bench_variant *variant);

#endif
