/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What it would take for `idle` to leave 38% of the hops on the device, in the kernel setup. The
 * paper's prototype ties each queue to one processor, so it is four machines of a quarter the size.
 */

#include "bench/paper/paper.h"

static const struct bench_table g_table = {
	"split",
	"The split with 12 threads at depth 6, if a task kept its processor for longer",
	BENCH_SIMULATED,
	(const struct bench_column[]){
		{"/device_task_ns", "Task, ns"},
		{"/shared/device_hops_percent", "On device %: any processor"},
		{"/tied/device_hops_percent", "The queue's own"},
		{},
	},
};

/* Simulates one of so many equal parts of the machine. */
static int
put_part(const struct paper *paper, uint32_t task_ns, uint32_t parts, struct json_object *row,
	 const char *key)
{
	struct sode_profile profile = paper->profiles[PAPER_KERNEL];
	struct bench_sim_setup setup = {
		.workload = &paper->workload,
		.profile = &profile,
		.costs = paper->costs[PAPER_KERNEL],
		.hosts = BENCH_SIM_HOSTS / parts,
		.reactors = BENCH_SIM_REACTORS / parts,
		.policy = paper->ways.policies[PAPER_SODE],
		.clients = PAPER_THREADS / parts,
		.requests = paper->context->quick ? 1000 : 20000,
	};
	struct bench_result result;
	int rc;

	profile.processors.count /= parts;
	profile.processors.slowdown = (double)task_ns / setup.costs.reactor_task_ns;
	if ((rc = bench_simulate(&setup, &result)) == 0) {
		bench_put_number(bench_put_object(row, key), "device_hops_percent",
				 100 * bench_device_share(&result), 0);
	}
	return rc;
}

int
paper_explain_split(struct paper *paper)
{
	uint32_t processors = paper->profiles[PAPER_KERNEL].processors.count;
	int rc = paper_load(paper, PAPER_DEPTH, 0);

	for (uint32_t times = 1; rc == 0 && times <= 16; times *= 2) {
		struct json_object *row = bench_report_row(paper->context->report, &g_table);
		uint32_t task_ns = times * PAPER_KV_DEVICE_NS;

		bench_put_count(row, "device_task_ns", task_ns);
		if ((rc = put_part(paper, task_ns, 1, row, "shared")) == 0) {
			rc = put_part(paper, task_ns, processors, row, "tied");
		}
	}
	return rc;
}
