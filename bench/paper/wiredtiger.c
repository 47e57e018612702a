/* SPDX-License-Identifier: BSD-3-Clause */

/* Figures 9 to 13: YCSB on the real WiredTiger, over an emulated device. Nothing is simulated. */

#include <err.h>

#include "bench/clock.h"
#include "bench/paper/paper.h"
#include "bench/stores/stores.h"
#include "spdk/util.h"
#include "util/error.h"

#define QUICK_RECORDS 200000
#define LEAST_ROUNDS 4
/* Figure 10's load on each thread, a second. */
#define PAPER_OPERATIONS 20000
#define PAPER_SCANS 5000

enum mode {
	MODE_READ,
	MODE_XRP,
	MODE_SODE,
	MODE_AUTO,
	/* Only in Figure 13. */
	MODE_SINGLE,
	MODES,
};

enum claim {
	CLAIM_RATE,
	CLAIM_SPLIT_1,
	CLAIM_SPLIT_3,
	CLAIM_TAIL,
	CLAIM_SKEW,
	CLAIM_CHAIN,
	CLAIM_OVER_READ,
	CLAIM_OVER_XRP,
	CLAIM_SINGLE,
	CLAIMS,
};

struct study {
	struct paper *paper;
	struct bench_rig rig;
	struct bench_db db;
	enum paper_setup setup;
	/* The emulated setups are those before PAPER_KERNEL. */
	struct paper_span spans[CLAIMS][PAPER_KERNEL];
};

static const struct bench_mode g_modes[MODES] = {
	{"read", "off", "auto", 0},  {"xrp", "on", "host", 0},	  {"sode", "on", "idle", 4},
	{"auto", "auto", "auto", 0}, {"single", "on", "idle", 0},
};

/* The figure, the claim, and the paper's number. */
static const char *const g_claims[CLAIMS][3] = {
	{"9", "throughput above XRP's", "1.56 to 3.29"},
	{"9", "hops on the device, C with 1 thread", "most"},
	{"9", "hops on the device, C with 3 threads", "69"},
	{"10", "p99 below XRP's, on C", "up to 3.39"},
	{"11", "throughput above XRP's", "2 to 5"},
	{"12", "a chain's time below XRP's", "up to 9.4"},
	{"13", "throughput above read's, 4 jobs", "19"},
	{"13", "throughput above XRP's, 4 jobs", "2"},
	{"13", "throughput above read's, 1 job", "-54"},
};

#define GAINS {"/xrp/gain", "Over read: XRP"}, {"/sode/gain", "SODE"}, {"/auto/gain", "auto"}
#define TABLE(name, title, ...)                                                                    \
	{                                                                                          \
		name, title, BENCH_EMULATED, (const struct bench_column[])                         \
		{                                                                                  \
			{"/setup", "Setup"}, __VA_ARGS__, {"/sode/lag_percent", "SODE's lag %"},   \
			{                                                                          \
			}                                                                          \
		}                                                                                  \
	}

static const struct bench_table g_ycsb_table =
	TABLE("wiredtiger_ycsb", "Figures 9 and 12: WiredTiger's throughput, and a chain's time",
	      {"/workload", "YCSB"}, {"/threads", "Threads"},
	      {"/read/thousands_per_second", "Thousands /s: read"}, GAINS,
	      {"/xrp/chain_us", "Chain µs: XRP"}, {"/sode/chain_us", "SODE"},
	      {"/sode/device_hops_percent", "On the device %"});
static const struct bench_table g_tail_table =
	TABLE("wiredtiger_tail", "Figure 10: p99 of reads and scans under a fixed load",
	      {"/workload", "YCSB"}, {"/threads", "Threads"}, {"/offered_per_second", "Each, /s"},
	      {"/read/p99_us", "p99 µs: read"}, {"/xrp/p99_us", "XRP"}, {"/sode/p99_us", "SODE"},
	      {"/auto/p99_us", "auto"});
static const struct bench_table g_skew_table =
	TABLE("wiredtiger_skew", "Figure 11: YCSB C by its Zipfian constant, where 0 is uniform",
	      {"/skew", "Constant"}, {"/read/store_reads", "Reads a search"}, GAINS);
static const struct bench_table g_jobs_table =
	TABLE("wiredtiger_jobs", "Figure 13: YCSB C with four jobs for each page, and with one",
	      GAINS, {"/single/gain", "SODE, 1 job"}, {"/xrp/chain_us", "Chain µs: XRP"},
	      {"/sode/chain_us", "4 jobs"}, {"/single/chain_us", "1 job"},
	      {"/single/lag_percent", "1 job's lag %"});

static const struct bench_table g_claims_table = {
	"claims_wiredtiger",
	"The paper's numbers for WiredTiger, and ours on one host core",
	BENCH_EMULATED,
	(const struct bench_column[]){
		{"/figure", "Figure"},
		{"/claim", "SODE's, in %"},
		{"/paper", "The paper"},
		{"/optane/text", "optane"},
		{"/p5800x/text", "p5800x"},
		{},
	},
};

static void
note(struct study *study, enum claim claim, double fraction)
{
	paper_widen(&study->spans[claim][study->setup], 100 * fraction);
}

static double
excess(const struct bench_trial *trial, enum mode mode, enum mode base)
{
	return bench_trial_gain(trial, mode, base).value - 1;
}

static double
quotient(const struct bench_trial *trial, enum mode mode, enum bench_counter above,
	 enum bench_counter below)
{
	return (double)trial->scores[mode].counters[above] / trial->scores[mode].counters[below];
}

/* Measures a job for about `weight` times the usual time, and adds its row. Free the trial. */
static int
measure(struct study *study, const struct bench_table *table, const struct bench_job *job,
	double weight, struct bench_trial **trial)
{
	const struct bench_context *context = study->paper->context;
	uint32_t modes = table == &g_jobs_table ? MODES : MODE_SINGLE;
	double end = bench_seconds() + weight * (context->quick ? 0.05 : 0.8);
	int rc = bench_trial_create(&study->db, job, g_modes, modes, context->quick ? 0.001 : 0.004,
				    trial);
	struct json_object *row;

	if (rc != 0 || (rc = bench_trial_round(*trial, modes)) != 0) {
		return rc;
	}
	bench_trial_reset(*trial);
	for (uint32_t i = 0;
	     i < LEAST_ROUNDS || (i < BENCH_TRIAL_MAX_ROUNDS && bench_seconds() < end); i++) {
		if ((rc = bench_trial_round(*trial, modes)) != 0) {
			return rc;
		}
		bench_trial_dodge_stalls(*trial);
	}
	row = bench_report_row(context->report, table);
	bench_put_text(row, "setup", paper_setup_names[study->setup]);
	bench_put_text(row, "workload", (char[]){job->workload, '\0'});
	bench_put_number(row, "skew", job->skew, 2);
	bench_put_count(row, "threads", job->threads);
	if (job->rate > 0) {
		bench_put_number(row, "offered_per_second", job->rate, 0);
	}
	bench_trial_put(*trial, row);
	return 0;
}

static int
figure_13(struct study *study)
{
	struct bench_trial *trial;
	int rc = measure(study, &g_jobs_table, &(struct bench_job){'C', BENCH_YCSB_SKEW, 1, 0}, 4,
			 &trial);

	if (rc == 0) {
		note(study, CLAIM_OVER_READ, excess(trial, MODE_SODE, MODE_READ));
		note(study, CLAIM_OVER_XRP, excess(trial, MODE_SODE, MODE_XRP));
		note(study, CLAIM_SINGLE, excess(trial, MODE_SINGLE, MODE_READ));
	}
	bench_trial_free(trial);
	return rc;
}

static int
figure_11(struct study *study)
{
	static const double skews[] = {0, 0.6, 0.8, 0.9, BENCH_YCSB_SKEW, 1.1, 1.2, 1.3, 1.4};
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < SPDK_COUNTOF(skews);
	     i += study->paper->context->quick ? 4 : 1) {
		struct bench_trial *trial;

		rc = measure(study, &g_skew_table, &(struct bench_job){'C', skews[i], 1, 0}, 1,
			     &trial);
		if (rc == 0) {
			note(study, CLAIM_SKEW, excess(trial, MODE_SODE, MODE_XRP));
		}
		bench_trial_free(trial);
	}
	return rc;
}

/* Sets the job's rate for Figure 10: the paper's, or half of what the slowest mode can do here. */
static int
figures_9_and_12(struct study *study, struct bench_job *job)
{
	struct bench_trial *trial;
	int rc = measure(study, &g_ycsb_table, job, 1, &trial);

	if (rc == 0) {
		note(study, CLAIM_RATE, excess(trial, MODE_SODE, MODE_XRP));
		note(study, CLAIM_CHAIN,
		     1 - quotient(trial, MODE_SODE, BENCH_CHAIN_NS, BENCH_CHAINS) /
				     quotient(trial, MODE_XRP, BENCH_CHAIN_NS, BENCH_CHAINS));
		if (job->workload == 'C' && job->threads != 2) {
			note(study, job->threads == 1 ? CLAIM_SPLIT_1 : CLAIM_SPLIT_3,
			     quotient(trial, MODE_SODE, BENCH_DEVICE_HOPS, BENCH_HOPS));
		}
		job->rate = job->workload == 'E' ? PAPER_SCANS : PAPER_OPERATIONS;
		for (uint32_t mode = 0; mode < trial->mode_count; mode++) {
			job->rate =
				fmin(job->rate, bench_trial_rate(trial, mode) / job->threads / 2);
		}
	}
	bench_trial_free(trial);
	return rc;
}

static int
figure_10(struct study *study, const struct bench_job *job)
{
	struct bench_trial *trial;
	int rc = measure(study, &g_tail_table, job, 1, &trial);

	if (rc == 0 && job->workload == 'C') {
		note(study, CLAIM_TAIL,
		     1 - bench_histogram_us(trial->scores[MODE_SODE].latencies, 0.99) /
				     bench_histogram_us(trial->scores[MODE_XRP].latencies, 0.99));
	}
	bench_trial_free(trial);
	return rc;
}

static int
run_workload(struct study *study, char workload)
{
	int rc = 0;

	for (uint32_t threads = 1; rc == 0 && threads <= BENCH_DB_MAX_THREADS;
	     threads += study->paper->context->quick ? 2 : 1) {
		struct bench_job job = {workload, BENCH_YCSB_SKEW, threads, 0};

		rc = figures_9_and_12(study, &job);
		rc = rc != 0 ? rc : figure_10(study, &job);
	}
	return rc;
}

/* Reads come first, on the tree as it was loaded, and inserts last. */
static int
run_figures(struct study *study)
{
	int rc = bench_trial_prove(&study->db);

	for (const char *workload = "CBAFDE"; rc == 0 && *workload != '\0'; workload++) {
		for (int setup = 0; rc == 0 && setup < PAPER_KERNEL; setup++) {
			study->setup = setup;
			rc = bench_rig_emulate(&study->rig, &study->paper->profiles[setup]);
			if (rc == 0 && *workload == 'C' && (rc = figure_13(study)) == 0) {
				rc = figure_11(study);
			}
			rc = rc != 0 ? rc : run_workload(study, *workload);
		}
	}
	return rc;
}

static void
report_claims(const struct study *study)
{
	for (int claim = 0; claim < CLAIMS; claim++) {
		struct json_object *row =
			bench_report_row(study->paper->context->report, &g_claims_table);

		bench_put_text(row, "figure", g_claims[claim][0]);
		bench_put_text(row, "claim", g_claims[claim][1]);
		bench_put_text(row, "paper", g_claims[claim][2]);
		for (int setup = 0; setup < PAPER_KERNEL; setup++) {
			paper_put_span(bench_put_object(row, paper_setup_names[setup]),
				       study->spans[claim][setup]);
		}
	}
}

static int
run_on_image(struct study *study, const struct bench_image *image,
	     const struct bench_records *records)
{
	struct bench_rig_opts opts = {
		.transport = BENCH_VFIO, .file_bytes = 3 * image->bytes, .no_bare = true};
	const char *target;
	int rc;

	if ((rc = bench_rig_start(&study->rig, study->paper->context, &opts)) == 0 &&
	    (rc = bench_rig_mount(&study->rig)) == 0 &&
	    (rc = bench_image_copy(image, study->rig.volume)) == 0 &&
	    (rc = bench_rig_hand_over(&study->rig, &target)) == 0 &&
	    (rc = bench_db_open(&study->db, image->layout, records, target)) == 0 &&
	    (rc = bench_pin_others(&study->paper->context->cpus)) == 0 &&
	    (rc = run_figures(study)) == 0) {
		report_claims(study);
	}
	return bench_rig_stop(&study->rig, bench_db_close(&study->db, rc));
}

int
paper_wiredtiger(struct paper *paper)
{
	const struct bench_context *context = paper->context;
	uint32_t count = context->quick ? QUICK_RECORDS : BENCH_STORES_RECORDS;
	struct bench_layout layout = {"paper", &bench_wiredtiger, BENCH_SMALL_PAGES,
				      context->quick ? 1 : 2};
	struct bench_image image = {.layout = &layout};
	struct study study = {.paper = paper};
	struct bench_records records;
	int rc;

	warnx("paper: WiredTiger");
	bench_report_note(
		context->report,
		"WiredTiger's figures are all emulated, on a B-tree with 512-byte pages. read is "
		"pushdown off, SODE has four jobs for each page, and auto is the plug-in's "
		"defaults. Its threads are real, and share one core.");
	for (int i = 0; i < CLAIMS * PAPER_KERNEL; i++) {
		study.spans[i / PAPER_KERNEL][i % PAPER_KERNEL] = PAPER_NO_SPAN;
	}
	if ((rc = bench_records_init(&records, count, 2 * count)) == 0 &&
	    (rc = bench_images_build(&image, 1, &records, &context->cpus)) == 0) {
		rc = run_on_image(&study, &image, &records);
	}
	bench_image_free(&image);
	bench_records_free(&records);
	return rc;
}
