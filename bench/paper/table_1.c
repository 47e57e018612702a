/* SPDX-License-Identifier: BSD-3-Clause */

/* Table 1: a hop's tasks on each side. A search of a full page stands in for WiredTiger's. */

#include "bench/paper/paper.h"
#include "bpf/page.h"
#include "model/model.h"
#include "spdk/util.h"
#include "util/error.h"

#define PAGES 256
/* At this size a search takes about as long as the paper's. */
#define PAGE_BYTES 512

struct row {
	const char *name;
	uint32_t job_count;
	/* The paper's. It gives no time on the host for four jobs. */
	uint32_t host_ns;
	uint32_t device_ns;
};

static const struct row g_get = {"BPF-KV", 0, PAPER_KV_HOST_NS, PAPER_KV_DEVICE_NS};
static const struct row g_searches[] = {
	{"Page search", 0, 1867, 4403},
	{"Page search, 4 jobs", 4, 0, 993},
};

static const struct bench_table g_table = {
	"table_1",
	"Table 1: a hop's tasks, in ns",
	BENCH_EMULATED,
	(const struct bench_column[]){
		{"/workload", "Workload"},
		{"/host_ns", "Host, measured"},
		{"/device_ns", "Device"},
		{"/paper_host_ns", "The paper's: in-kernel"},
		{"/paper_device_ns", "On-device"},
		{"/lag_percent", "Lag %"},
		{},
	},
};

/* On media that never queues, a chain's modelled time is that of its reads and its tasks. */
static int
time_row(struct paper *paper, const struct row *row)
{
	const struct sode_profile *profile = &paper->profiles[PAPER_P5800X];
	const struct bench_ways ways = {1, {sode_policy_at(SODE_POLICY_DEVICE)}};
	struct bench_load load = {.in_flight = 1, .seconds = paper->context->quick ? 0.1 : 1};
	struct bench_result result;
	struct json_object *object;
	double hop_ns;
	int rc;

	if ((rc = bench_stage_set_profile(&paper->stage, profile)) != 0 ||
	    (rc = bench_stage_measure(&paper->stage, &ways, load, &result)) != 0) {
		return rc;
	}
	hop_ns = (double)(result.emulated_ns - result.lag_ns) / result.traffic.device_hops;
	object = bench_report_row(paper->context->report, &g_table);
	bench_put_text(object, "workload", row->name);
	bench_put_number(object, "host_ns", bench_workload_task_ns(paper->stage.workload), 0);
	bench_put_number(object, "device_ns", hop_ns - sode_profile_least_read(profile), 0);
	if (row->host_ns > 0) {
		bench_put_count(object, "paper_host_ns", row->host_ns);
	}
	bench_put_count(object, "paper_device_ns", row->device_ns);
	bench_put_number(object, "lag_percent", bench_lag_percent(&result), 1);
	return 0;
}

/* Writes a leaf that is full of keys as YCSB makes them, and asks for the last that fitted. */
static int
add_page(struct bench_workload *workload, uint32_t index, uint32_t job_count)
{
	unsigned short page[PAGE_BYTES / sizeof(unsigned short)] = {};
	struct sode_page_search search = {};
	struct sode_page_key key = {};
	uint32_t number = index * PAGE_BYTES;

	do {
		search.key = key;
		key.len = snprintf((char *)key.bytes, sizeof(key.bytes), "user%010u",
				   ++number * 2654435761U);
	} while (sode_page_append((struct sode_page *)page, PAGE_BYTES, &key, number));
	if (pwrite(workload->fd, page, PAGE_BYTES, (off_t)index * PAGE_BYTES) != PAGE_BYTES) {
		return sode_fail(-ENOMEM, "cannot write a page: %m");
	}
	return bench_workload_add(
		workload,
		&(struct bench_request){
			.offset = (uint64_t)index * PAGE_BYTES,
			.length = PAGE_BYTES,
			.job_count = job_count,
			.input = &search,
			.input_len = offsetof(struct sode_page_search, key.bytes) + search.key.len,
			.result_len = SODE_PAGE_SEARCH_RESULT,
		});
}

static int
open_searches(struct bench_workload *workload, uint32_t job_count)
{
	char path[PATH_MAX];
	int rc;

	bench_built_path("bpf/page_search.o", path);
	if ((rc = bench_workload_open(workload, path, NULL)) == 0) {
		rc = bench_workload_create_file(workload, PAGES * PAGE_BYTES);
	}
	for (uint32_t i = 0; rc == 0 && i < PAGES; i++) {
		rc = add_page(workload, i, job_count);
	}
	rc = rc != 0 ? rc : bench_workload_run_reference(workload);
	for (uint32_t i = 0; rc == 0 && i < PAGES; i++) {
		/* `found` comes first. */
		if (workload->requests[i].answer[0] != 1) {
			rc = sode_fail(-EBADMSG, "%s missed a key in the reference run", path);
		}
	}
	return rc;
}

int
paper_table_1(struct paper *paper)
{
	int rc = paper_load(paper, PAPER_DEPTH, 0);

	rc = rc != 0 ? rc : time_row(paper, &g_get);
	for (size_t i = 0; rc == 0 && i < SPDK_COUNTOF(g_searches); i++) {
		bench_workload_close(&paper->workload);
		paper->depth = 0;
		if ((rc = open_searches(&paper->workload, g_searches[i].job_count)) == 0 &&
		    (rc = bench_stage_load(&paper->stage, &paper->workload)) == 0) {
			rc = time_row(paper, &g_searches[i]);
		}
	}
	return rc;
}
