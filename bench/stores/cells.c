/* SPDX-License-Identifier: BSD-3-Clause */

/* YCSB A to F on one open store: how long each cell runs, and its rows. */

#include <fnmatch.h>

#include "bench/clock.h"
#include "bench/stores/stores.h"
#include "spdk/util.h"
#include "util/error.h"

/* They are thrown away, while auto and the cache get used to the workload. */
#define WARMING_ROUNDS 8
/* A database's first cell is its lookups. These outlast auto's first trials. */
#define WARMING_LOOKUPS 256
/* Rounds between looks at the gain, and before the first: a few can agree by chance. */
#define BATCH_ROUNDS 8
#define LEAST_ROUNDS 24
#define SUSTAINED_ROUNDS 6
/* Of a cell's even share of the time that is left: what it takes as a rule, and at most. */
#define USUAL_SHARE 0.8
#define LARGEST_SHARE 5
/* Of the first cell's share, what the last is sure to have. */
#define SMALLEST_SHARE 0.7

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
	/* For each of the long turns of uniform reads. */
	double sustained_seconds;
};

struct cell {
	struct bench_job job;
	const char *keys;
	char name[64];
};

/* For a full run, a quick one and a smoke run. */
static const struct effort g_efforts[] = {
	{0.002, 48, 256, 0.004, 0.2}, {0.0005, 16, 96, 0.008, 0.04}, {0.0002, 8, 96, 1, 0.004}};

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
		{"/sustained/auto/raw_gain", "Sustained: gain"},
		{"/sustained/off/p99_us", "p99 µs: off"},
		{"/sustained/auto/p99_us", "auto"},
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
		{"/auto/raw_gain", "Raw"},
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
		bench_trial_dodge_stalls(trial);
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
	double distance = fabs(log(gain.value / BENCH_STORES_BAR));

	if (rounds + BATCH_ROUNDS > BENCH_TRIAL_MAX_ROUNDS || rounds < LEAST_ROUNDS) {
		return rounds < LEAST_ROUNDS;
	}
	if (shares_spent > USUAL_SHARE) {
		return shares_spent < LARGEST_SHARE && distance < 2.5 * gain.error;
	}
	return gain.error > effort->error * fmax(1, distance / (1 - BENCH_STORES_BAR) / 2);
}

static int
measure(struct bench_trial *trial, const struct effort *effort, double start, double share)
{
	uint32_t warming = is_lookups(&trial->job) ? WARMING_LOOKUPS / trial->operations : 0;
	int rc = run_rounds(trial, WARMING_ROUNDS + warming, MODE_ON);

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

/* In long turns, each mode pays for the work that it leaves to the store's own threads. */
static int
put_sustained(struct json_object *row, struct bench_trial *trial, const struct effort *effort)
{
	int rc = 0;

	trial->operations = effort->sustained_seconds * bench_trial_rate(trial, MODE_OFF) + 1;
	bench_trial_reset(trial);
	for (uint32_t i = 0; rc == 0 && i < SUSTAINED_ROUNDS; i++) {
		rc = bench_trial_round(trial, MODE_ON);
	}
	if (rc == 0) {
		bench_trial_put(trial, bench_put_object(row, "sustained"));
	}
	return rc;
}

static int
record(struct bench_stores *stores, const struct bench_setting *setting, const struct cell *cell,
       struct bench_trial *trial)
{
	const struct bench_context *context = stores->context;
	struct bench_gain gain = bench_trial_gain(trial, MODE_AUTO, MODE_OFF);
	struct json_object *row =
		is_lookups(&cell->job) ? bench_report_row(context->report, &g_lookups_table) : NULL;
	int rc;

	put_row(bench_report_row(context->report, &g_ycsb_table), setting, cell, trial);
	stores->doubtful_cells += gain.value / bench_gain_reach(gain) < BENCH_STORES_BAR;
	if (gain.value < stores->worst_ratio) {
		stores->worst_ratio = gain.value;
		snprintf(stores->worst_cell, sizeof(stores->worst_cell), "%s", cell->name);
	}
	if (row == NULL) {
		return 0;
	}
	put_row(row, setting, cell, trial);
	if (context->quick && setting->headline == NULL) {
		return 0;
	}
	rc = put_sustained(row, trial, &g_efforts[context->quick + context->smoke]);
	if (rc == 0 && setting->headline != NULL) {
		bench_put_number(
			bench_report_summary(context->report), setting->headline,
			bench_trial_rate(trial, MODE_AUTO) / bench_trial_rate(trial, MODE_OFF), 3);
	}
	return rc;
}

static int
run_cell(struct bench_stores *stores, const struct bench_setting *setting, const struct cell *cell,
	 struct bench_db *db)
{
	const struct effort *effort = &g_efforts[stores->context->quick + stores->context->smoke];
	double start = bench_seconds();
	double share = fmax(stores->seconds_left / stores->cells_left,
			    SMALLEST_SHARE * stores->first_share);
	struct bench_trial *trial;
	int rc = bench_trial_create(db, &cell->job, g_modes, MODES, effort->turn_seconds, &trial);

	if (rc == 0 && (rc = measure(trial, effort, start, share)) == 0) {
		rc = record(stores, setting, cell, trial);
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
	/* A store's threads have the CPUs of whoever started them, even the target's. */
	int rc = bench_pin_others(&stores->context->cpus);
	struct cell cell;

	for (uint32_t i = 0; rc == 0 && i < CELLS; i++) {
		if (make_cell(stores, setting, i, &cell)) {
			rc = run_cell(stores, setting, &cell, db);
		}
	}
	return rc;
}
