/* SPDX-License-Identifier: BSD-3-Clause */

/* The files suite: its parts, and their names, by which --cells chooses among them. */

#include <err.h>
#include <fnmatch.h>

#include "bench/files/parts.h"
#include "bench/plots.h"
#include "spdk/util.h"
#include "util/error.h"

static const struct part {
	const char *name;
	bench_suite_fn *run;
	/* Whether --quick has it, when there is no --cells. */
	bool quick;
} g_parts[] = {
	{"lookups", bench_files_lookups, true},
	{"warm", bench_files_warm, true},
	/* λ-IO's evaluation. */
	{"figure_4", bench_files_figure_4, false},
	{"figure_5", bench_files_figure_5, false},
	{"figure_6", bench_files_figure_6, false},
	{"figure_7", bench_files_figure_7, false},
	{"figure_8", bench_files_figure_8, false},
	{"figure_9", bench_files_figure_9, false},
	{"table_4", bench_files_table_4, false},
	{"rocksdb/partitioned", bench_files_rocksdb_partitioned, false},
	{"rocksdb/default", bench_files_rocksdb_default, false},
	{"rocksdb/cached", bench_files_rocksdb_cached, false},
	{"rocksdb/uncached", bench_files_rocksdb_uncached, false},
};

static bool
is_chosen(const struct part *part, const struct bench_context *context)
{
	const char *pattern = context->options.cells;

	return pattern != NULL ? fnmatch(pattern, part->name, FNM_EXTMATCH) == 0
			       : part->quick || !context->quick;
}

static int
fail_unknown(const char *pattern)
{
	sode_set_error("no part matches '%.80s'. There are:", pattern);
	for (size_t i = 0; i < SPDK_COUNTOF(g_parts); i++) {
		sode_set_error("%s %s", sode_last_error(), g_parts[i].name);
	}
	return -EINVAL;
}

int
bench_files(const struct bench_context *context)
{
	const struct bench_options *options = &context->options;
	bool any = false;
	int rc;

	for (size_t i = 0; i < SPDK_COUNTOF(g_parts); i++) {
		any |= is_chosen(&g_parts[i], context);
	}
	if (!any) {
		return fail_unknown(options->cells);
	}
	if (context->dry_run) {
		return 0;
	}
	if (options->out != NULL && (rc = bench_prepare_plots(options->out)) != 0) {
		return rc;
	}
	bench_report_note(context->report, "The files are on %s, and the link is %s.",
			  options->device ?: "ext4, on a loop device over RAM",
			  options->tcp ? "TCP" : "vfio-user");
	for (const struct part *part = g_parts; part < g_parts + SPDK_COUNTOF(g_parts); part++) {
		if (!is_chosen(part, context)) {
			continue;
		}
		warnx("%s", part->name);
		if ((rc = part->run(context)) != 0) {
			return sode_fail(rc, "%s: %s", part->name, sode_last_error());
		}
	}
	return options->out != NULL
		       ? bench_plot(context->report, options->out, "files", "files/plot_lambda.py")
		       : 0;
}
