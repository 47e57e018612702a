/* SPDX-License-Identifier: BSD-3-Clause */

/* sode_bench stores: the databases, and their way on to each target. */

#include <err.h>

#include "bench/stores/stores.h"
#include "spdk/util.h"
#include "util/error.h"

#define FILTERS                                                                                    \
	";block_based_table_factory.filter_policy=bloomfilter:10:false"                            \
	";block_based_table_factory.partition_filters=true"

/* Only a limit. WiredTiger evicts once a twentieth of it is dirty, so it is far above the data. */
#define WHOLE_CACHE_MIB 8192

struct allowance {
	uint32_t records;
	/* For all cells together. Loading takes the rest of a run's time. */
	uint32_t seconds;
	/* For what the workloads write to each database, and to all of a store's. */
	uint32_t inserts;
	uint64_t room;
};

/* For a full run, a quick one and a smoke run. */
static const struct allowance g_allowances[] = {
	{BENCH_STORES_RECORDS, 380, 1700000, 1700 * BENCH_MIB},
	{BENCH_STORES_RECORDS, 15, 400000, 400 * BENCH_MIB},
	{300000, 1, 100000, 150 * BENCH_MIB}};

static const struct allowance *
allowance_of(const struct bench_context *context)
{
	return &g_allowances[context->quick + context->smoke];
}

struct database {
	struct bench_layout layout;
	/* Its figure in the summary, over TCP. */
	const char *headline;
	/* Afterwards it runs again as "cached". */
	bool cached_too;
	/* A quick run leaves it out, unless --cells asks for it. */
	bool full_only;
};

/* Those of one store are together. */
static const struct database g_databases[] = {
	{{"partitioned", &bench_rocksdb, BENCH_PARTITIONED, 1}, "rocksdb_gain", false, false},
	{{"filters", &bench_rocksdb, BENCH_PARTITIONED FILTERS, 1}, NULL, false, true},
	{{"default", &bench_rocksdb, "", 0}, NULL, true, false},
	{{"small-pages", &bench_wiredtiger, BENCH_SMALL_PAGES, 2}, "wiredtiger_gain", false, false},
	{{"default", &bench_wiredtiger, "", 0}, NULL, true, false},
};
#define DATABASES SPDK_COUNTOF(g_databases)

static const struct bench_table g_databases_table = {
	"databases",
	"The databases, as loaded",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/transport", "Link"},
		{"/store", "Store"},
		{"/version", "Version"},
		{"/setting", "Setting"},
		{"/records_mb", "Records, MB"},
		{"/files_mb", "Files, MB"},
		{"/levels", "Levels"},
		{"/cache_mib", "Cache, MiB"},
		{"/options", "Options"},
		{},
	},
};

struct run {
	struct bench_stores stores;
	struct bench_records records;
	struct bench_rig rig;
	/* By database. */
	struct bench_image images[DATABASES];
	struct bench_db dbs[DATABASES];
};

static struct bench_setting
setting_of(uint32_t index, enum bench_transport transport, bool cached)
{
	const struct database *database = &g_databases[index];

	return (struct bench_setting){transport, database->layout.ops,
				      cached ? "cached" : database->layout.name,
				      transport == BENCH_TCP ? database->headline : NULL};
}

static uint32_t
count_cells(const struct run *run, uint32_t index, enum bench_transport transport)
{
	const struct bench_context *context = run->stores.context;
	struct bench_setting loaded = setting_of(index, transport, false);
	struct bench_setting cached = setting_of(index, transport, true);

	if (g_databases[index].full_only && context->quick && context->options.cells == NULL) {
		return 0;
	}
	return bench_stores_count_cells(&run->stores, &loaded) +
	       (g_databases[index].cached_too ? bench_stores_count_cells(&run->stores, &cached)
					      : 0);
}

static void
describe(const struct run *run, uint32_t index)
{
	struct json_object *row = bench_report_row(run->stores.context->report, &g_databases_table);
	const struct bench_layout *layout = &g_databases[index].layout;

	bench_put_text(row, "transport", bench_transport_names[run->rig.transport]);
	bench_put_text(row, "store", layout->ops->name);
	bench_put_text(row, "version", layout->ops->version());
	bench_put_text(row, "setting", layout->name);
	bench_put_number(row, "records_mb", run->records.loaded * sizeof(struct bench_record) / 1e6,
			 0);
	bench_put_number(row, "files_mb", run->images[index].bytes / 1e6, 0);
	if (layout->ops->levels != NULL) {
		bench_put_count(row, "levels", layout->ops->levels(run->dbs[index].store));
	}
	if (layout->cache_mib > 0) {
		bench_put_count(row, "cache_mib", layout->cache_mib);
	}
	bench_put_text(row, "options", layout->options);
}

static int
run_database(struct run *run, uint32_t index)
{
	struct bench_setting setting = setting_of(index, run->rig.transport, false);
	struct bench_db *db = &run->dbs[index];
	int rc;

	warnx("stores: %s over %s, %s", setting.ops->name, bench_transport_names[setting.transport],
	      setting.name);
	describe(run, index);
	if ((rc = bench_trial_prove(db)) != 0 ||
	    (rc = bench_stores_run_cells(&run->stores, &setting, db)) != 0) {
		return rc;
	}
	setting = setting_of(index, run->rig.transport, true);
	if (!g_databases[index].cached_too ||
	    bench_stores_count_cells(&run->stores, &setting) == 0) {
		return 0;
	}
	rc = db->ops->fill_cache(db->store, WHOLE_CACHE_MIB);
	return rc != 0 ? rc : bench_stores_run_cells(&run->stores, &setting, db);
}

/* All are opened first, so that they share one mount and the program is proved once. */
static int
run_store(struct run *run, const uint32_t *indexes, uint32_t count)
{
	const char *target = NULL;
	int rc = bench_rig_mount(&run->rig);

	for (uint32_t i = 0; rc == 0 && i < count; i++) {
		rc = bench_image_copy(&run->images[indexes[i]], run->rig.volume);
	}
	rc = rc != 0 ? rc : bench_rig_hand_over(&run->rig, &target);
	for (uint32_t i = 0; rc == 0 && i < count; i++) {
		rc = bench_db_open(&run->dbs[indexes[i]], &g_databases[indexes[i]].layout,
				   &run->records, target);
	}
	for (uint32_t i = 0; i < count; i++) {
		rc = bench_db_close(&run->dbs[indexes[i]],
				    rc != 0 ? rc : run_database(run, indexes[i]));
	}
	return rc;
}

/* The stores take turns on the volume. */
static uint64_t
largest_store_bytes(const struct run *run)
{
	uint64_t bytes = 0, largest = 0;

	for (uint32_t i = 0; i < DATABASES; i++) {
		bool same = i > 0 && g_databases[i].layout.ops == g_databases[i - 1].layout.ops;

		bytes = (same ? bytes : 0) + run->images[i].bytes;
		largest = spdk_max(largest, bytes);
	}
	return largest;
}

static int
run_transport(struct run *run, enum bench_transport transport)
{
	const struct bench_context *context = run->stores.context;
	struct bench_rig_opts opts = {
		.transport = transport,
		.file_bytes = largest_store_bytes(run) + allowance_of(context)->room,
		.no_bare = true,
	};
	uint32_t indexes[DATABASES], count = 0;
	int rc = 0;

	run->rig = (struct bench_rig){};
	for (uint32_t i = 0; rc == 0 && i < DATABASES; i++) {
		if (count_cells(run, i, transport) > 0) {
			indexes[count++] = i;
		}
		if (count > 0 && (i + 1 == DATABASES ||
				  g_databases[i + 1].layout.ops != g_databases[i].layout.ops)) {
			rc = run->rig.child == NULL ? bench_rig_start(&run->rig, context, &opts)
						    : 0;
			rc = rc != 0 ? rc : run_store(run, indexes, count);
			count = 0;
		}
	}
	return bench_rig_stop(&run->rig, rc);
}

static int
run_all(struct run *run)
{
	const struct bench_context *context = run->stores.context;
	uint32_t records = context->options.records ?: allowance_of(context)->records;
	int rc;

	for (uint32_t i = 0; i < DATABASES; i++) {
		uint32_t cells = count_cells(run, i, BENCH_TCP) + count_cells(run, i, BENCH_VFIO);

		run->images[i].layout = cells > 0 ? &g_databases[i].layout : NULL;
		run->stores.cells_left += cells;
	}
	if (run->stores.cells_left == 0) {
		return sode_fail(-EINVAL,
				 "no cell matches '%.80s': they have names such as "
				 "tcp/rocksdb/partitioned/C/uniform",
				 context->options.cells);
	}
	if (context->dry_run) {
		return 0;
	}
	run->stores.first_share = run->stores.seconds_left / run->stores.cells_left;
	warnx("stores: loading");
	if ((rc = bench_records_init(&run->records, records,
				     records + allowance_of(context)->inserts)) != 0 ||
	    (rc = bench_images_build(run->images, DATABASES, &run->records, &context->cpus)) != 0 ||
	    (rc = run_transport(run, BENCH_TCP)) != 0 ||
	    (rc = run_transport(run, BENCH_VFIO)) != 0) {
		return rc;
	}
	bench_put_number(bench_report_summary(context->report), "worst_ratio",
			 run->stores.worst_ratio, 3);
	bench_report_note(context->report,
			  "A gain is the rate with pushdown over that with it off, for one client "
			  "thread. The summary is of auto, the default, and its two gains are the "
			  "sustained ones, with no time left out. Every value was checked.");
	bench_report_note(context->report,
			  "The worst cell is %s. The 95%% intervals of %u cells reach below %.2f.",
			  run->stores.worst_cell, run->stores.doubtful_cells, BENCH_STORES_BAR);
	if (context->options.cells != NULL || records < BENCH_STORES_RECORDS) {
		bench_report_note(context->report, "With --cells or fewer records, the summary is "
						   "not comparable with that of a whole run.");
	}
	return 0;
}

int
bench_stores(const struct bench_context *context)
{
	struct run *run = calloc(1, sizeof(*run));
	int rc;

	if (run == NULL) {
		return sode_fail_nomem();
	}
	run->stores = (struct bench_stores){
		.context = context,
		.seconds_left = context->options.seconds ?: allowance_of(context)->seconds,
		.worst_ratio = INFINITY,
	};
	rc = run_all(run);
	for (uint32_t i = 0; i < DATABASES; i++) {
		bench_image_free(&run->images[i]);
	}
	bench_records_free(&run->records);
	free(run);
	return rc;
}
