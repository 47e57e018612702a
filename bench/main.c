/* SPDX-License-Identifier: BSD-3-Clause */

/* sode_bench: the command line and the table of suites. */

#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/measure.h"
#include "bench/suite.h"
#include "sode/sode.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/extension.h"

#define EXIT_USAGE 2

#define OPT(name) (1U << BENCH_OPT_##name)
#define WORKLOAD_OPTIONS                                                                           \
	(OPT(PROFILE) | OPT(TRANSPORT) | OPT(CLIENTS) | OPT(RATE) | OPT(PLACEMENT) | OPT(ENTRY) |  \
	 OPT(EXTENSION) | OPT(SECONDS))

struct suite {
	const char *name;
	const char *description;
	bench_suite_fn *run;
	/* Beside those of every suite. One that takes --entry also takes a workload. */
	uint32_t options;
};

static const struct suite g_suites[] = {
	{"kv", "BPF-KV lookups, as chains and as plain SPDK reads", bench_kv, 0},
	{"dispatch", "auto against the fixed placements, and the emulator's fidelity",
	 bench_dispatch, OPT(CELLS)},
	{"run", "your program under each placement and as plain reads, on a real target", bench_run,
	 WORKLOAD_OPTIONS},
	{"sim", "the same on simulated cores, with the simulator's error", bench_sim,
	 WORKLOAD_OPTIONS | OPT(HOSTS) | OPT(REACTORS) | OPT(COSTS)},
	{"paper", "the SODE paper's evaluation, beside its numbers", bench_paper,
	 OPT(OUT) | OPT(PART)},
	{"stores", "YCSB on RocksDB and WiredTiger, with pushdown and without", bench_stores,
	 OPT(CELLS) | OPT(RECORDS) | OPT(SECONDS)},
	{"scan", "scans against native code and plain reads, and their placements", bench_scan,
	 OPT(CELLS) | OPT(SECONDS) | OPT(CHUNKS)},
	{"neighbours", "a client's latency beside a bad neighbour, and the cost of many",
	 bench_neighbours, 0},
	{"zcsd", "ZCSD's Figure 2: filtering a zone natively, and by each compiler", bench_zcsd,
	 OPT(CELLS) | OPT(TRANSPORT) | OPT(CHUNKS)},
	{"files", "chains and scans on ext4, against the system calls; λ-IO's evaluation",
	 bench_files,
	 OPT(CELLS) | OPT(TRANSPORT) | OPT(SECONDS) | OPT(RECORDS) | OPT(CHUNKS) | OPT(DIR) |
		 OPT(DEVICE) | OPT(OUT) | OPT(PROFILE)},
	{"spark", "TPC-H on Spark SQL, with pushdown and without; λ-IO's case study", bench_spark,
	 OPT(CELLS) | OPT(SCALE) | OPT(ROUNDS) | OPT(PROFILE) | OPT(OUT)},
};

static const struct option g_options[] = {
	{"quick", no_argument, NULL, 'q'},
	{"smoke", no_argument, NULL, 's'},
	{"json", no_argument, NULL, 'j'},
	{"verbose", no_argument, NULL, 'v'},
	{"dry-run", no_argument, NULL, 'n'},
	{"help", no_argument, NULL, 'h'},
	{"profile", required_argument, NULL, BENCH_OPT_PROFILE},
	{"transport", required_argument, NULL, BENCH_OPT_TRANSPORT},
	{"clients", required_argument, NULL, BENCH_OPT_CLIENTS},
	{"rate", required_argument, NULL, BENCH_OPT_RATE},
	{"placement", required_argument, NULL, BENCH_OPT_PLACEMENT},
	{"entry", required_argument, NULL, BENCH_OPT_ENTRY},
	{"seconds", required_argument, NULL, BENCH_OPT_SECONDS},
	{"hosts", required_argument, NULL, BENCH_OPT_HOSTS},
	{"reactors", required_argument, NULL, BENCH_OPT_REACTORS},
	{"cells", required_argument, NULL, BENCH_OPT_CELLS},
	{"records", required_argument, NULL, BENCH_OPT_RECORDS},
	{"chunks", required_argument, NULL, BENCH_OPT_CHUNKS},
	{"costs", required_argument, NULL, BENCH_OPT_COSTS},
	{"extension", required_argument, NULL, BENCH_OPT_EXTENSION},
	{"part", required_argument, NULL, BENCH_OPT_PART},
	{"dir", required_argument, NULL, BENCH_OPT_DIR},
	{"device", required_argument, NULL, BENCH_OPT_DEVICE},
	{"scale", required_argument, NULL, BENCH_OPT_SCALE},
	{"rounds", required_argument, NULL, BENCH_OPT_ROUNDS},
	{"out", required_argument, NULL, BENCH_OPT_OUT},
	{},
};

static void
usage(FILE *out)
{
	fprintf(out, "usage: sode_bench SUITE [--quick] [--json] [--verbose]\n"
		     "       sode_bench run|sim [PROG.o FILE REQUESTS] [OPTION]...\n\nSuites:\n");
	for (size_t i = 0; i < SPDK_COUNTOF(g_suites); i++) {
		fprintf(out, "  %-12s%s\n", g_suites[i].name, g_suites[i].description);
	}
	fprintf(out,
		"\nOptions:\n"
		"  --quick            use less data and time: end within 45 seconds\n"
		"  --smoke            only show that it runs: the figures mean nothing\n"
		"  --json             print one JSON object instead of Markdown tables\n"
		"  --verbose          let SPDK and the target log to standard error\n"
		"  --dry-run          only check the options, the cells and a workload's files\n"
		"\nFor dispatch and stores:\n"
		"  --cells PATTERN    only some of the grid, such as 'tcp/heavy/4/*/@(1|64)'\n"
		"                     or 'tcp/rocksdb/*/[AC]/uniform'\n"
		"\nFor stores:\n"
		"  --records N        the size of each database, at 123 bytes a record\n"
		"  --seconds N        about how long all the cells may take together\n"
		"\nFor scan:\n"
		"  --cells PATTERN    only some cells, such as 'compute', 'gain/tcp/stats64',\n"
		"                     'auto/*/nand/knn', 'pair/*', 'chains/*' or 'memory/*'\n"
		"  --seconds N        how long each cell's rounds take\n"
		"  --chunks N         each scan's length in MiB (default 64)\n"
		"\nFor zcsd:\n"
		"  --cells PATTERN    only some ways beside the native ones, such as '*/jit'\n"
		"  --transport T      vfio (the default) or tcp\n"
		"  --chunks N         the zone's size in MiB (default 256)\n"
		"\nFor files, which needs root:\n"
		"  --cells PATTERN    only some parts, such as 'lookups' or 'figure_[47]'\n"
		"  --dir DIR          keep the files there, and not on a loop device over RAM\n"
		"  --device DEV       the block device that holds DIR, for the target to read\n"
		"  --transport T      vfio (the default) or tcp\n"
		"  --seconds N        how long each comparison's rounds take\n"
		"  --chunks N         the size of a scanned file in MiB\n"
		"  --records N        the size of RocksDB's database\n"
		"  --profile P        the device of λ-IO's figures, in place of lambda-io\n"
		"  --out DIR          also write files.json and the plots there\n"
		"\nFor spark:\n"
		"  --cells PATTERN    only some cells, such as 'gain/Q6' or 'figure_1?/*'\n"
		"  --scale N          TPC-H's scale factor (default 1)\n"
		"  --rounds N         how often each way runs a query, in every part\n"
		"  --profile P        the device of λ-IO's figures, in place of lambda-io\n"
		"  --out DIR          also write spark.json and the plots there\n"
		"\nFor run and sim, which without operands use BPF-KV gets:\n"
		"  --profile P        a profile's file, or the name of a shipped one\n"
		"  --transport T      vfio (the default) or tcp\n"
		"  --clients N,...    requests in flight: at most 64 for run, and 256 for sim\n"
		"  --rate N,...       an open loop, with so many arrivals a second\n"
		"  --placement P,...  those to compare with plain reads (default: all)\n"
		"  --entry NAME       the function to use, if the object has several\n"
		"  --extension LIB    add a library's helpers and policies (repeatable)\n"
		"  --seconds N        real time for each load of run, or for all of sim's checks\n"
		"\nFor sim:\n"
		"  --hosts N          the host's cores (default 12)\n"
		"  --reactors N       the device's cores that take commands (default 4)\n"
		"  --costs JSON       a file of costs, instead of measuring them\n"
		"\nFor paper:\n"
		"  --out DIR          also write paper.json and the plots there\n"
		"  --part P           only kv (to Figure 8) or wiredtiger (from Figure 9)\n"
		"\nREQUESTS has a request on each line, such as: offset=0 length=512 result=80 "
		"u64=7\n");
}

/* It may quote a user's file, whose control characters a terminal would obey. */
static void
show_error(void)
{
	char message[SODE_ERROR_MAX];

	snprintf(message, sizeof(message), "%s", sode_last_error());
	for (unsigned char *c = (unsigned char *)message; *c != '\0'; c++) {
		if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0) {
			c[0] = c[1] = '?';
		} else if (iscntrl(*c) && *c != '\n') {
			*c = '?';
		}
	}
	warnx("%s", message);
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
		/* Each stands in for many processes. */
		.heap_mib = suite->run == bench_neighbours || suite->run == bench_scan ||
					    suite->run == bench_files
				    ? 512
				    : 0,
	};
	int rc;

	/* Pinned first, so that the library's threads stay off the target's core too. */
	if ((rc = bench_choose_cpus(&context->cpus)) != 0 ||
	    (rc = bench_pin(context->cpus.client)) != 0 || (rc = sode_init(&init)) != 0) {
		return rc;
	}
	context->report =
		bench_report_create(suite->name, context->quick, bench_hardware(&context->cpus));
	if (context->smoke) {
		bench_hurry();
		bench_report_note(context->report, "A smoke run: its figures mean nothing.");
	}
	rc = suite->run(context);
	if (rc == 0) {
		rc = bench_report_print(context->report, json);
	}
	bench_report_free(context->report);
	return rc;
}

/* Parsing has checked all that the other suites take. */
static int
check_suite(const struct suite *suite, struct bench_context *context)
{
	/* A workload's reference run needs SPDK's clock. */
	int rc = suite->options & OPT(ENTRY) ? sode_init(NULL) : 0;

	if (rc == 0 && suite->options & (OPT(CELLS) | OPT(ENTRY))) {
		context->report = bench_report_create(suite->name, context->quick,
						      bench_hardware(&context->cpus));
		rc = suite->run(context);
		bench_report_free(context->report);
	}
	return rc;
}

static int
check_real_loads(const struct bench_options *options)
{
	for (uint32_t i = 0; i < BENCH_MAX_LIST; i++) {
		if (options->clients.values[i] > BENCH_MAX_IN_FLIGHT) {
			return sode_fail(-EINVAL, "run takes %d clients at most: use sim for more",
					 BENCH_MAX_IN_FLIGHT);
		}
		if (i < options->rates.count && options->rates.values[i] < BENCH_LEAST_REAL_RATE) {
			return sode_fail(-EINVAL,
					 "run needs a rate of %d at least: use sim for less",
					 BENCH_LEAST_REAL_RATE);
		}
	}
	return 0;
}

/* `given` has a bit for each option that only some suites take. */
static int
take_operands(char **operands, int count, uint32_t given, struct bench_options *options,
	      const struct suite **suite)
{
	*suite = count > 0 ? find_suite(operands[0]) : NULL;
	if (count > 0 && *suite == NULL) {
		return sode_fail(-EINVAL, "no suite is called '%s'", operands[0]);
	}
	if (*suite == NULL || (count > 1 && !((*suite)->options & OPT(ENTRY)))) {
		return sode_fail(-EINVAL, "name one suite");
	}
	for (const struct option *option = g_options; option->name != NULL; option++) {
		if (option->has_arg && (given & ~(*suite)->options) & 1U << option->val) {
			return sode_fail(-EINVAL, "%s does not take --%s", (*suite)->name,
					 option->name);
		}
	}
	if (count == 4) {
		options->program = operands[1];
		options->file = operands[2];
		options->requests = operands[3];
	} else if (count > 1 || options->entry != NULL) {
		return sode_fail(-EINVAL, "%s takes PROG.o, FILE and REQUESTS, or none of them",
				 (*suite)->name);
	}
	return (*suite)->run == bench_run ? check_real_loads(options) : 0;
}

/* Ahead of the other options, since --placement can name their policies. */
static int
load_extensions(int argc, char **argv)
{
	int option, rc = 0;

	/* The '-' leaves the arguments in order, and the ':' leaves complaints to the next pass. */
	while (rc == 0 && (option = getopt_long(argc, argv, "-:h", g_options, NULL)) != -1) {
		rc = option == BENCH_OPT_EXTENSION ? sode_extension_load(optarg) : 0;
	}
	optind = 0;
	return rc;
}

int
main(int argc, char **argv)
{
	struct bench_context context = {};
	const struct suite *suite = NULL;
	uint32_t given = 0;
	bool json = false;
	int option, rc = 0;

	if (load_extensions(argc, argv) != 0) {
		show_error();
		return EXIT_FAILURE;
	}
	while (rc == 0 && (option = getopt_long(argc, argv, "h", g_options, NULL)) != -1) {
		switch (option) {
		case 'q':
			context.quick = true;
			break;
		case 's':
			context.quick = context.smoke = true;
			break;
		case 'j':
			json = true;
			break;
		case 'v':
			context.verbose = true;
			break;
		case 'n':
			context.dry_run = true;
			break;
		case 'h':
			usage(stdout);
			return EXIT_SUCCESS;
		case '?':
			usage(stderr);
			return EXIT_USAGE;
		default:
			given |= 1U << option;
			rc = bench_options_set(&context.options, option, optarg);
			break;
		}
	}
	if (rc != 0 ||
	    take_operands(argv + optind, argc - optind, given, &context.options, &suite) != 0) {
		show_error();
		usage(stderr);
		return EXIT_USAGE;
	}
	rc = context.dry_run ? check_suite(suite, &context) : run_suite(suite, &context, json);
	if (rc != 0) {
		show_error();
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
