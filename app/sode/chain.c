/* SPDX-License-Identifier: BSD-3-Clause */

/* verify and chain: the user's own programs. */

#include <stdio.h>

#include "local.h"
#include "process.h"
#include "result.h"
#include "session.h"
#include "watch.h"

static int
load_program(struct cli_session *session, const struct cli_args *args)
{
	struct sode_program_opts opts = {.size = sizeof(opts), .entry = args->text[OPT_ENTRY]};
	int rc;

	cli_allow_abandon(true);
	rc = sode_program_load_file(session->conn, args->operands[0], &opts, &session->program);
	cli_allow_abandon(false);
	return cli_check(rc);
}

static int
print_verdict(const struct sode_program *program, const struct cli_args *args)
{
	char hash[SODE_PROGRAM_HASH_SIZE];
	int rc = sode_program_get_hash(program, hash);

	if (args->text[OPT_HASH] == NULL) {
		printf("%s: ok\n", args->operands[0]);
	} else if (rc == 0) {
		puts(hash);
	}
	return cli_check(rc);
}

int
cli_verify(const struct cli_args *args)
{
	struct cli_session session = {};
	int status = args->text[OPT_TARGET] ? cli_connect(&session, args) : 0;

	if (status == 0 && (status = load_program(&session, args)) == 0) {
		status = print_verdict(session.program, args);
	}
	return cli_close(&session, status);
}

static int
run_watched(struct cli_session *session, const struct cli_args *args, struct sode_request *request)
{
	static struct cli_watch watch;
	int rc;

	cli_watch_start(&watch, request, args->text[OPT_TRACE] != NULL);
	rc = cli_run(session, args, request);
	cli_watch_end_line(&watch);
	return cli_check(rc);
}

int
cli_chain(const struct cli_args *args)
{
	unsigned char scratch[SODE_PAGE_SIZE] = {};
	struct sode_request request = {
		.offset = args->number[OPT_OFFSET],
		.length = args->number[OPT_LENGTH],
		.input = scratch,
		.result = scratch,
		.result_len = sizeof(scratch),
		.fuel = args->number[OPT_FUEL],
		.max_hops = args->number[OPT_MAX_HOPS],
		.job_count = args->number[OPT_JOBS],
		.timeout_ms = args->number[OPT_TIMEOUT],
	};
	const char *input = args->text[OPT_SCRATCH];
	struct cli_session session = {};
	int status;

	if ((input && (status = cli_read_scratch(input, scratch, &request.input_len))) ||
	    (status = cli_open(&session, args, args->operands[1])) ||
	    (status = load_program(&session, args)) ||
	    (status = run_watched(&session, args, &request))) {
		return cli_close(&session, status);
	}
	if (args->text[OPT_OUT]) {
		status = cli_result_save(scratch, sizeof(scratch), args->text[OPT_OUT]);
	} else {
		printf("hops: %u, on the device: %u, round trips: %u\n", request.hops,
		       request.device_hops, request.round_trips);
		cli_result_show(scratch);
	}
	return cli_close(&session, status);
}
