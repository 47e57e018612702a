/* SPDX-License-Identifier: BSD-3-Clause */

/* sode_bench paper: the setups, their costs, and the order of the experiments. */

#include <err.h>

#include "bench/kv/workload.h"
#include "bench/paper/paper.h"
#include "bench/plots.h"
#include "bench/shipped.h"
#include "spdk/util.h"
#include "util/error.h"

/* The XRP paper's lookup at depth 6, which is 7 reads, on an Optane P5800X. */
#define XRP_PAPER_READS 7
#define XRP_PAPER_READ_NS 48800
#define XRP_PAPER_XRP_NS 29300
#define XRP_PAPER_SPDK_NS 20200

const char *const paper_setup_names[PAPER_SETUPS] = {"optane", "p5800x", "kernel"};

int
paper_load(struct paper *paper, uint32_t depth, uint32_t range)
{
	int rc;

	if (paper->depth == depth && paper->range == range) {
		return 0;
	}
	bench_workload_close(&paper->workload);
	paper->depth = depth;
	paper->range = range;
	rc = bench_kv_workload(&paper->workload, depth, range, paper->context->quick);
	return rc != 0 ? rc : bench_stage_load(&paper->stage, &paper->workload);
}

/*
 * What read() takes over SPDK is the kernel's path, once for each read. XRP pays that for its first
 * read, and the rest of what it takes over SPDK is its later hops. Both include the task.
 */
static struct bench_costs
add_kernel(struct bench_costs costs, const struct sode_profile *profile)
{
	uint32_t path_ns = (XRP_PAPER_READ_NS - XRP_PAPER_SPDK_NS) / XRP_PAPER_READS;
	uint32_t hop_ns = (XRP_PAPER_XRP_NS - XRP_PAPER_SPDK_NS - path_ns) / (XRP_PAPER_READS - 1);

	costs.plain_command_ns += path_ns - PAPER_KV_HOST_NS;
	costs.host_command_ns += hop_ns - PAPER_KV_HOST_NS;
	costs.round_trip_ns += hop_ns - PAPER_KV_HOST_NS;
	costs.request_ns += path_ns - hop_ns;
	costs.host_task_ns = PAPER_KV_HOST_NS;
	costs.reactor_task_ns = PAPER_KV_DEVICE_NS / profile->processors.slowdown;
	costs.gauge_round_trip_ns = costs.gauge_command_ns = 0;
	return costs;
}

static int
calibrate(struct paper *paper)
{
	const struct bench_context *context = paper->context;
	struct bench_sim_findings findings = {};
	int rc = paper_load(paper, PAPER_DEPTH, 0);

	/* A quick run checks only the faster device, where the machine's costs matter more. */
	for (int setup = context->quick ? PAPER_P5800X : 0; rc == 0 && setup < PAPER_KERNEL;
	     setup++) {
		rc = bench_sim_check(&paper->stage, &paper->profiles[setup], &paper->ways,
				     context->quick ? 1.5 : 10, context->report,
				     paper_setup_names[setup], &findings);
	}
	if (rc != 0) {
		return rc;
	}
	paper->reference_task_ns = bench_workload_task_ns(&paper->workload);
	paper->costs[PAPER_OPTANE] = bench_sim_conclude(context->report, &findings);
	paper->costs[PAPER_P5800X] = paper->costs[PAPER_OPTANE];
	paper->costs[PAPER_KERNEL] =
		add_kernel(paper->costs[PAPER_P5800X], &paper->profiles[PAPER_KERNEL]);
	bench_costs_report(&paper->costs[PAPER_OPTANE], context->report, "measured");
	bench_costs_report(&paper->costs[PAPER_KERNEL], context->report, "kernel");
	return 0;
}

static int
run_all(struct paper *paper)
{
	int rc;

	warnx("paper: the simulator's costs and error");
	if ((rc = bench_stage_start(&paper->stage, paper->context, BENCH_KV_FOLD)) != 0 ||
	    (rc = calibrate(paper)) != 0 || (rc = paper_explain_split(paper)) != 0 ||
	    (rc = paper_table_1(paper)) != 0) {
		return rc;
	}
	for (int sweep = 0; sweep < PAPER_SWEEPS; sweep++) {
		warnx("paper: experiment %d of %d", sweep + 1, PAPER_SWEEPS);
		if ((rc = paper_run_sweep(paper, sweep)) != 0) {
			return rc;
		}
	}
	paper_report_claims(paper);
	return 0;
}

static void
add_notes(const struct bench_context *context)
{
	static const char *const notes[] = {
		"read is plain SPDK reads, with the program run on the client. XRP is the "
		"placement host. SODE is idle, the paper's rule. On-device is device.",
		"Simulated points have 12 host cores, 4 reactors and 4 processors. Emulated points "
		"have one core a side, so their threads are requests in flight.",
		"optane is the paper's device, with 12 µs media in 8 units, and p5800x has 3.2 µs "
		"media. Both use costs measured here. kernel is p5800x with the costs of Linux "
		"from the XRP paper, and the task times of Table 1.",
		"We disagree over read, because ours crosses no kernel: only the kernel setup pays "
		"for one.",
		"We disagree over the split and over on-device, because a task of 633 ns for each "
		"read of 3.2 µs or more cannot keep 4 processors busy with 12 threads.",
		"We disagree over XRP where the media is the limit: every get reads the root, from "
		"one unit. Elsewhere the gain is the round trip's share of a hop. docs/paper.md "
		"says more.",
	};

	for (size_t i = 0; i < SPDK_COUNTOF(notes); i++) {
		bench_report_note(context->report, "%s", notes[i]);
	}
}

static int
prepare(struct paper *paper)
{
	const char *out = paper->context->options.out;
	int rc;

	paper->workload.fd = -1;
	paper->ways =
		(struct bench_ways){PAPER_SERIES,
				    {
					    [PAPER_XRP] = sode_policy_at(SODE_POLICY_HOST),
					    [PAPER_SODE] = sode_policy_at(SODE_POLICY_IDLE),
					    [PAPER_AUTO] = sode_policy_at(SODE_POLICY_AUTO),
					    [PAPER_ON_DEVICE] = sode_policy_at(SODE_POLICY_DEVICE),
				    }};
	if ((rc = bench_shipped_profile("optane", &paper->profiles[PAPER_OPTANE])) != 0 ||
	    (rc = bench_shipped_profile("optane-p5800x", &paper->profiles[PAPER_P5800X])) != 0) {
		return rc;
	}
	paper->profiles[PAPER_KERNEL] = paper->profiles[PAPER_P5800X];
	return out != NULL ? bench_prepare_plots(out) : 0;
}

int
bench_paper(const struct bench_context *context)
{
	struct paper paper = {.context = context};
	int rc = prepare(&paper);

	if (rc == 0 && !context->options.without_kv) {
		add_notes(context);
		rc = bench_stage_stop(&paper.stage, run_all(&paper));
		bench_workload_close(&paper.workload);
	}
	if (rc == 0 && !context->options.without_wiredtiger) {
		rc = paper_wiredtiger(&paper);
	}
	if (context->options.out == NULL) {
		bench_report_note(context->report, "Add --out DIR for the plots.");
	}
	return rc == 0 && context->options.out != NULL
		       ? bench_plot(context->report, context->options.out, "paper", "paper/plot.py")
		       : rc;
}
