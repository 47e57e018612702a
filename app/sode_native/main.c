/* SPDX-License-Identifier: BSD-3-Clause */

/* `sode native`: builds a program's C for this machine, with ASan, and runs it on a file. */

#include <stdio.h>
#include <stdlib.h>

#include "app/sode/local.h"
#include "app/sode/native.h"
#include "app/sode/process.h"
#include "app/sode/pull_options.h"
#include "app/sode/result.h"
#include "compile.h"
#include "resubmit/pull.h"
#include "run.h"

static unsigned char g_scratch[SODE_PAGE_SIZE];
static struct sode_request g_request = {.input = g_scratch, .result = g_scratch};
static struct cli_watch g_watch;
static struct sode_code g_code = {.request = &g_request, .watch = &g_watch};

static int
load_program(const struct cli_args *args)
{
	const char *source = args->operands[0];
	char path[NATIVE_PATH_SIZE];
	int status;

	if ((status = native_compile(source, args->operands + 2, args->operand_count - 2, path)) ||
	    (status = native_library_load(source, path, args->text[OPT_ENTRY], &g_code.library))) {
		return status;
	}
	g_code.padded = args->text[OPT_PADDED] != NULL;
	return native_code_prepare(&g_code);
}

static int
check_options(const struct cli_args *args)
{
	const char *const *given = args->text;

	if (!g_code.library.pulls) {
		return given[OPT_CAPACITY] || given[OPT_PARAMS] || given[OPT_MEMORY]
			       ? cli_misuse("--capacity, --params and --memory are for a program "
					    "that includes sode/bpf_pull.h")
			       : 0;
	}
	return given[OPT_OFFSET] || given[OPT_LENGTH] || given[OPT_SCRATCH] || given[OPT_JOBS] ||
			       given[OPT_PADDED]
		       ? cli_misuse("--offset, --length, --scratch, --jobs and --padded are not "
				    "for a pull program")
		       : 0;
}

static void
start_watch(const struct cli_args *args)
{
	cli_watch_start(&g_watch, &g_request, args->text[OPT_TRACE] != NULL);
	g_watch.native = true;
}

static int
run_chain(const struct cli_args *args)
{
	int status;

	g_request.offset = args->number[OPT_OFFSET];
	g_request.length = args->number[OPT_LENGTH] ?: SODE_DEFAULT_LENGTH;
	g_request.max_hops = args->number[OPT_MAX_HOPS] ?: SODE_DEFAULT_HOPS;
	g_request.job_count = args->number[OPT_JOBS];
	start_watch(args);
	if ((status = native_run(&g_code, args->operands[1], &g_request)) != 0) {
		return status;
	}
	if (args->text[OPT_OUT]) {
		/* Not before now, so that Ctrl-C ends an endless loop at once. */
		cli_catch_signals();
		return cli_result_save(g_scratch, sizeof(g_scratch), args->text[OPT_OUT]);
	}
	printf("hops: %u\n", g_request.hops);
	cli_result_show(g_scratch);
	return 0;
}

static int
run_pull(const struct cli_args *args)
{
	struct sode_pull pull;
	int status = cli_pull_prepare(args, &pull);

	start_watch(args);
	g_request.input = pull.params;
	g_request.input_len = pull.params_len;
	g_request.data_size = pull.memory_size ?: SODE_DEFAULT_PULL_MEMORY;
	g_request.trail = pull.output;
	g_request.trail_size = (uint32_t)pull.output_size;
	g_request.max_hops = pull.max_hops ?: SODE_MAX_HOPS;
	if (status == 0 && (status = native_run(&g_code, args->operands[1], &g_request)) == 0) {
		pull.output_len = g_request.trail_len;
		cli_catch_signals();
		status = cli_pull_save(args, &pull);
	}
	free(pull.output);
	return status;
}

static int
run(const struct cli_args *args)
{
	const char *input = args->text[OPT_SCRATCH];
	int status;

	if (args->text[OPT_TARGET]) {
		return cli_misuse("native reads a local file: copy it out with 'sode get'");
	}
	if ((status = cli_check_out(args, args->text[OPT_OUT])) ||
	    (input && (status = cli_read_scratch(input, g_scratch, &g_request.input_len))) ||
	    (status = cli_load_extensions(args)) || (status = load_program(args)) ||
	    (status = check_options(args))) {
		return status;
	}
	return g_code.library.pulls ? run_pull(args) : run_chain(args);
}

int
main(int argc, char **argv)
{
	static const struct cli_command commands[] = {
		{"native", "PROG.c FILE", CLI_NATIVE_SUMMARY, run, 2, INT_MAX, CLI_NATIVE_OPTIONS,
		 0},
		{},
	};
	const struct cli_command *command;
	struct cli_args args = {};
	int status;

	cli_start();
	status = cli_parse(argc, argv, commands, &command, &args);
	return cli_finish(command ? command->run(&args) : status);
}
