/* SPDX-License-Identifier: BSD-3-Clause */

/* sode_bench: the command line and the table of suites. */

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/suite.h"
#include "sode/sode.h"
#include "spdk/util.h"

#define EXIT_USAGE 2

struct suite {
	const char *name;
	const char *description;
	bench_suite_fn *run;
};

static const struct suite g_suites[] = {
	{"kv", "BPF-KV lookups, as chains and as plain SPDK reads", bench_kv},
	{"dispatch", "auto against the fixed placements, and the emulator's fidelity",
	 bench_dispatch},
};

static void
usage(FILE *out)
{
	fprintf(out, "usage: sode_bench SUITE [--quick] [--json] [--verbose]\n\nSuites:\n");
	for (size_t i = 0; i < SPDK_COUNTOF(g_suites); i++) {
		fprintf(out, "  %-11s%s\n", g_suites[i].name, g_suites[i].description);
	}
	fprintf(out, "\nOptions:\n"
		     "  --quick    use less data and time: end within 45 seconds\n"
		     "  --json     print one JSON object instead of Markdown tables\n"
		     "  --verbose  let SPDK and the target log to standard error\n");
}

static const struct suite *
find_suite(const char *name)
{
	for (size_t i = 0; i < SPDK_COUNTOF(g_suites); i++) {
		if (strcmp(g_suites[i].name, name) == 0) {
			return &g_suites[i];
		}
	}
	return NULL;
}

static int
run_suite(const struct suite *suite, struct bench_context *context, bool json)
{
	struct sode_init_opts init = {
		.size = sizeof(init),
		.flags = context->verbose ? SODE_INIT_VERBOSE : 0,
	};
	int rc;

	/* Pinned first, so that the library's threads stay off the target's core too. */
	if ((rc = bench_choose_cpus(&context->cpus)) != 0 ||
	    (rc = bench_pin(context->cpus.client)) != 0 || (rc = sode_init(&init)) != 0) {
		return rc;
	}
	context->report =
		bench_report_create(suite->name, context->quick, bench_hardware(&context->cpus));
	rc = suite->run(context);
	if (rc == 0) {
		rc = bench_report_print(context->report, json);
	}
	bench_report_free(context->report);
	return rc;
}

int
main(int argc, char **argv)
{
	static const struct option options[] = {
		{"quick", no_argument, NULL, 'q'},
		{"json", no_argument, NULL, 'j'},
		{"verbose", no_argument, NULL, 'v'},
		{"help", no_argument, NULL, 'h'},
		{},
	};
	struct bench_context context = {};
	const struct suite *suite;
	bool json = false;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		switch (option) {
		case 'q':
			context.quick = true;
			break;
		case 'j':
			json = true;
			break;
		case 'v':
			context.verbose = true;
			break;
		case 'h':
			usage(stdout);
			return EXIT_SUCCESS;
		default:
			usage(stderr);
			return EXIT_USAGE;
		}
	}
	if (optind != argc - 1) {
		warnx("name one suite");
		usage(stderr);
		return EXIT_USAGE;
	}
	suite = find_suite(argv[optind]);
	if (suite == NULL) {
		warnx("no suite is called '%s'", argv[optind]);
		usage(stderr);
		return EXIT_USAGE;
	}
	if (run_suite(suite, &context, json) != 0) {
		warnx("%s", sode_last_error());
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
