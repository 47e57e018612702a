/* SPDX-License-Identifier: BSD-3-Clause */

/* pull: the user's own pull program, on a file or a zone. */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "process.h"
#include "program.h"
#include "pull_options.h"
#include "watch.h"

static int
run_watched(struct cli_session *session, const struct cli_args *args, struct sode_pull *pull)
{
	static struct cli_watch watch;
	struct sode_request watched = {.input = ""};
	int rc;

	cli_watch_start(&watch, &watched, args->text[OPT_TRACE] != NULL);
	pull->trace = watched.trace;
	pull->trace_arg = watched.trace_arg;
	pull->trace_flags = watched.trace_flags;
	pull->program = session->program;
	pull->files = &session->file;

	/* This leaves out the program's proof, which is no part of the result. */
	cli_lag_start(&session->lag, session->conn);
	/* As with a chain, nothing can cancel it, and nothing is lost by abandoning it. */
	cli_allow_abandon(true);
	rc = sode_pull(pull);
	cli_allow_abandon(false);
	cli_watch_end_line(&watch);
	return cli_check(rc);
}

static void
show_stats(const struct sode_pull *pull)
{
	fprintf(stderr, "hops: %u, on the device: %u, optimised: %u, round trips: %u\n", pull->hops,
		pull->device_hops, pull->optimised_hops, pull->round_trips);
	fprintf(stderr,
		"bytes read: %" PRIu64 ", returned: %" PRIu64 ", over the link: %" PRIu64
		", saved: %" PRId64 "\n",
		pull->bytes_read, pull->output_len, pull->bytes_moved, pull->bytes_saved);
	fprintf(stderr, "run time: %.3f ms, compile time: %.3f ms, instructions: %" PRIu64 "\n",
		(double)pull->run_ns / 1e6, (double)pull->compile_ns / 1e6, pull->instructions);
}

int
cli_pull(const struct cli_args *args)
{
	struct cli_session session = {};
	struct sode_pull pull;
	int status;

	if ((status = cli_pull_prepare(args, &pull)) == 0 &&
	    (status = cli_expect_kind(args, CLI_KIND_PULL)) == 0 &&
	    (status = cli_open(&session, args, args->operands[1])) == 0 &&
	    (status = cli_load_program(&session, args, CLI_KIND_PULL)) == 0 &&
	    (status = run_watched(&session, args, &pull)) == 0 &&
	    (status = cli_pull_save(args, &pull)) == 0 && args->text[OPT_STATS]) {
		show_stats(&pull);
	}
	free(pull.output);
	return cli_close(&session, status);
}
