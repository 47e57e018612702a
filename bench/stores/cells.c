/* SPDX-License-Identifier: BSD-3-Clause */

/* YCSB A to F on one open store: how long each cell runs, and its rows. */

#include <fnmatch.h>

#include "bench/stores/stores.h"
#include "spdk/util.h"
#include "util/error.h"

/* They are thrown away, while auto and the cache get used to the workload. */
#define WARMING_ROUNDS 8
/* Rounds between looks at the gain, and before the first: a few can agree by chance. */
#define BATCH_ROUNDS 8
#define LEAST_ROUNDS 24
/* The least that pushdown may leave of the rate without it. */
#define BAR 0.95
/* Of a cell's even share of the time that is left: what it takes as a rule, and at most. */
#define USUAL_SHARE 0.9
#define LARGEST_SHARE 5

enum mode {
	MODE_OFF,
	MODE_AUTO,
	MODE_ON,
	MODES,
};

struct effort {
	double turn_seconds;
	/* Rounds with all modes, for most cells and for uniform reads. `on` has no others. */
	uint32_t rounds;
	uint32_t lookup_rounds;
	/* The standard error that is good enough for a gain near 1. */
	double error;
};

struct cell {
	struct bench_job job;
	const char *keys;
	char name[64];
};

/* For a full run and a quick one. */
static const struct effort g_efforts[] = {{0.002, 48, 256, 0.004}, {0.0005, 16, 96, 0.008}};

static const struct bench_mode g_modes[MODES] = {
	{"off", "off", NULL, 0}, {"auto", "auto", NULL, 0}, {"on", "on", NULL, 0}};

/* Reads come first, on the database as it was loaded, and inserts last. Each runs twice. */
static const char g_workloads[] = "CBAFDE";
#define CELLS (2 * (sizeof(g_workloads) - 1))

static const struct bench_table g_lookups_table = {
	"lookups",
	"Uniform reads, and what each costs",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/transport", "Link"},
		{"/store", "Store"},
		{"/setting", "Setting"},
		{"/auto/gain", "Gain: auto"},
		{"/on/gain", "on"},
		{"/off/median_us", "Median µs: off"},
		{"/auto/median_us", "auto"},
		{"/off/p99_us", "p99 µs: off"},
		{"/auto/p99_us", "auto"},
		{"/off/round_trips", "Round trips: off"},
		{"/auto/round_trips", "auto"},
		{"/on/round_trips", "on"},
		{"/off/media_reads", "Media reads: off"},
		{"/auto/media_reads", "auto"},
		{"/on/media_reads", "on"},
		{},
	},
};

static const struct bench_table g_ycsb_table = {
	"ycsb",
	"YCSB, with each mode's rate over that of off",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/cell", "Cell"},
		{"/auto/gain", "auto"},
		{"/auto/gain_low", "From"},
		{"/auto/gain_high", "To"},
		{"/auto/untrimmed_gain", "Untrimmed"},
		{"/on/gain", "on"},
		{"/off/thousands_per_second", "Thousands /s: off"},
		{"/off/p99_us", "p99 µs: off"},
		{"/auto/p99_us", "auto"},
		{"/off/round_trips", "Round trips: off"},
		{"/auto/round_trips", "auto"},
		{"/auto/chains", "Chains: auto"},
		{"/auto/rounds", "Rounds"},
		{},
	},
};

static bool
is_lookups(const struct bench_job *job)
{
	return job->workload == 'C' && job->skew == 0;
}

/* Returns whether it is wanted. A quick run keeps to YCSB's own distributions, and the lookups. */
static bool
make_cell(const struct bench_stores *stores, const struct bench_setting *setting, uint32_t index,
	  struct cell *cell)
{
	const char *pattern = stores->context->options.cells;
	bool zipfian = index % 2;

	cell->job = (struct bench_job){g_workloads[index / 2], zipfian ? BENCH_YCSB_SKEW : 0, 1, 0};
	cell->keys = zipfian ? "zipfian" : "uniform";
	snprintf(cell->name, sizeof(cell->name), "%s/%s/%s/%c/%s",
		 bench_transport_names[setting->transport], setting->ops->name, setting->name,
		 cell->job.workload, cell->keys);
	if (pattern != NULL) {
		return fnmatch(pattern, cell->name, FNM_EXTMATCH) == 0;
	}
	return !stores->context->quick || zipfian || is_lookups(&cell->job);
}

uint32_t
bench_stores_count_cells(const struct bench_stores *stores, const struct bench_setting *setting)
{
	uint32_t count = 0;
	struct cell cell;

	for (uint32_t i = 0; i < CELLS; i++) {
		count += make_cell(stores, setting, i, &cell);
	}
	return count;
}

static int
run_rounds(struct bench_trial *trial, uint32_t rounds, uint32_t mode_count)
{
	int rc = 0;

	for (uint32_t i = 0; rc == 0 && i < rounds; i++) {
		rc = bench_trial_round(trial, mode_count);
	}
	return rc;
}

/*
 * Time goes to the cells that are too near the bar to tell. The rule treats both sides of it alike,
 * and no round is dropped, so a cell that is on the bar is as likely to end below it as above.
 */
static bool
goes_on(const struct bench_trial *trial, const struct effort *effort, double shares_spent)
{
	uint32_t rounds = trial->scores[MODE_OFF].rounds;
	struct bench_gain gain = bench_trial_gain(trial, MODE_AUTO, MODE_OFF);
	double distance = fabs(log(gain.value / BAR));

	if (rounds + BATCH_ROUNDS > BENCH_TRIAL_MAX_ROUNDS || rounds < LEAST_ROUNDS) {
		return rounds < LEAST_ROUNDS;
	}
	if (shares_spent > USUAL_SHARE) {
		return shares_spent < LARGEST_SHARE && distance < 2 * gain.error;
	}
	return gain.error > effort->error * fmax(1, distance / (1 - BAR) / 2);
}

static int
measure(struct bench_trial *trial, const struct effort *effort, double start, double share)
{
	int rc = run_rounds(trial, WARMING_ROUNDS, MODE_ON);

	bench_trial_reset(trial);
	if (rc == 0) {
		rc = run_rounds(trial,
				is_lookups(&trial->job) ? effort->lookup_rounds : effort->rounds,
				MODES);
	}
	while (rc == 0 && goes_on(trial, effort, (bench_seconds() - start) / share)) {
		rc = run_rounds(trial, BATCH_ROUNDS, MODE_ON);
	}
	return rc;
}

static void
put_row(struct json_object *row, const struct bench_setting *setting, const struct cell *cell,
	const struct bench_trial *trial)
{
	bench_put_text(row, "cell", cell->name);
	bench_put_text(row, "transport", bench_transport_names[setting->transport]);
	bench_put_text(row, "store", setting->ops->name);
	bench_put_text(row, "setting", setting->name);
	bench_put_text(row, "workload", (char[]){cell->job.workload, '\0'});
	bench_put_text(row, "keys", cell->keys);
	bench_trial_put(trial, row);
}

static void
record(struct bench_stores *stores, const struct bench_setting *setting, const struct cell *cell,
       const struct bench_trial *trial)
{
	struct bench_report *report = stores->context->report;
	double gain = bench_trial_gain(trial, MODE_AUTO, MODE_OFF).value;

	if (is_lookups(&cell->job)) {
		put_row(bench_report_row(report, &g_lookups_table), setting, cell, trial);
		if (setting->headline != NULL) {
			bench_put_number(bench_report_summary(report), setting->headline, gain, 3);
		}
	}
	put_row(bench_report_row(report, &g_ycsb_table), setting, cell, trial);
	if (gain < stores->worst_ratio) {
		stores->worst_ratio = gain;
		snprintf(stores->worst_cell, sizeof(stores->worst_cell), "%s", cell->name);
	}
}

static int
run_cell(struct bench_stores *stores, const struct bench_setting *setting, const struct cell *cell,
	 struct bench_db *db)
{
	const struct effort *effort = &g_efforts[stores->context->quick];
	double start = bench_seconds();
	double share = fmax(stores->seconds_left / (stores->cells_left + 2), 1e-3);
	struct bench_trial *trial;
	int rc = bench_trial_create(db, &cell->job, g_modes, MODES, effort->turn_seconds, &trial);

	if (rc == 0 && (rc = measure(trial, effort, start, share)) == 0) {
		record(stores, setting, cell, trial);
	}
	bench_trial_free(trial);
	stores->cells_left--;
	stores->seconds_left -= bench_seconds() - start;
	return rc == 0 ? 0 : sode_fail(rc, "%s: %s", cell->name, sode_last_error());
}

int
bench_stores_run_cells(struct bench_stores *stores, const struct bench_setting *setting,
		       struct bench_db *db)
{
	struct cell cell;
	int rc = 0;

	for (uint32_t i = 0; rc == 0 && i < CELLS; i++) {
		if (make_cell(stores, setting, i, &cell)) {
			rc = run_cell(stores, setting, &cell, db);
		}
	}
	return rc;
}
