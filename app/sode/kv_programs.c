/* SPDX-License-Identifier: BSD-3-Clause */

#include "kv_programs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "process.h"
#include "store/loader.h"

SODE_EMBED_PROGRAM(kv_get);
SODE_EMBED_PROGRAM(kv_multi_get);
SODE_EMBED_PROGRAM(kv_range);
SODE_EMBED_PROGRAM(kv_range_sum);

static const struct {
	const char *name, *start, *end;
} g_programs[] = {
	[KV_GET] = {"kv_get.o", kv_get_start, kv_get_end},
	[KV_MULTI_GET] = {"kv_multi_get.o", kv_multi_get_start, kv_multi_get_end},
	[KV_RANGE] = {"kv_range.o", kv_range_start, kv_range_end},
	[KV_RANGE_SUM] = {"kv_range_sum.o", kv_range_sum_start, kv_range_sum_end},
};

int
cli_kv_open(struct cli_session *session, const struct cli_args *args, enum cli_kv_program program)
{
	struct sode_program_opts opts = {.size = sizeof(opts), .name = g_programs[program].name};
	const char *start = g_programs[program].start;
	int status = cli_open(session, args, args->operands[0]);

	if (status != 0) {
		return status;
	}
	return cli_check(sode_program_load(session->conn, start, g_programs[program].end - start,
					   &opts, &session->program));
}

int
cli_kv_fail_format(const struct cli_args *args)
{
	return cli_fail("%s: not a BPF-KV file, or a damaged one", args->operands[0]);
}

int
cli_kv_run(struct cli_session *session, const struct cli_args *args, struct sode_request *request)
{
	int rc;

	if (cli_interrupted() || ferror(stdout)) {
		return CLI_FAILURE;
	}
	rc = cli_run(session, args, request);
	if (rc == -ERANGE || rc == -ELOOP) {
		cli_say("%s", sode_last_error());
	} else if (rc != -ECANCELED) {
		return cli_check(rc);
	}
	return cli_kv_fail_format(args);
}

const char *
cli_kv_text(const struct sode_kv_value *value, int *len)
{
	const char *text = value->text;

	for (*len = (int)strnlen(text, SODE_KV_VALUE_SIZE); *len > 0 && *text == ' '; --*len) {
		text++;
	}
	return text;
}
