/* SPDX-License-Identifier: BSD-3-Clause */

/* chain: the user's own chain program, on a file. */

#include <stdio.h>

#include "local.h"
#include "process.h"
#include "program.h"
#include "result.h"
#include "session.h"
#include "watch.h"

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

	if ((status = cli_check_out(args, args->text[OPT_OUT])) ||
	    (status = cli_expect_kind(args, CLI_KIND_CHAIN)) ||
	    (input && (status = cli_read_scratch(input, scratch, &request.input_len))) ||
	    (status = cli_open(&session, args, args->operands[1])) ||
	    (status = cli_load_program(&session, args, CLI_KIND_CHAIN)) ||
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
