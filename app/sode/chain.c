/* SPDX-License-Identifier: BSD-3-Clause */

/* verify and chain: the user's own programs. */

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "copy.h"
#include "local.h"
#include "process.h"
#include "session.h"
#include "sode/bpf.h"

#define DUMP_WIDTH 16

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

int
cli_verify(const struct cli_args *args)
{
	struct cli_session session = {};
	int status = args->text[OPT_TARGET] ? cli_connect(&session, args) : 0;

	if (status == 0 && (status = load_program(&session, args)) == 0) {
		printf("%s: ok\n", args->operands[0]);
	}
	return cli_close(&session, status);
}

static ssize_t
read_result(const struct cli_source *source, void *buf, size_t len, uint64_t offset)
{
	len = len < source->size - offset ? len : source->size - offset;
	memcpy(buf, (const char *)source->arg + offset, len);
	return len;
}

/* Leaves out the rows that are all zeros. */
static void
dump(const unsigned char *scratch)
{
	static const unsigned char zeros[DUMP_WIDTH];

	for (int offset = 0; offset < SODE_PAGE_SIZE; offset += DUMP_WIDTH) {
		const unsigned char *row = scratch + offset;

		if (memcmp(row, zeros, DUMP_WIDTH) == 0) {
			continue;
		}
		printf("%04x ", offset);
		for (int i = 0; i < DUMP_WIDTH; i++) {
			printf(" %02x", row[i]);
		}
		printf("  |");
		for (int i = 0; i < DUMP_WIDTH; i++) {
			putchar(row[i] >= ' ' && row[i] <= '~' ? row[i] : '.');
		}
		printf("|\n");
	}
}

int
cli_chain(const struct cli_args *args)
{
	unsigned char scratch[SODE_PAGE_SIZE] = {};
	struct cli_source result = {.read = read_result, .arg = scratch, .size = sizeof(scratch)};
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
	    (status = cli_check(cli_run(&session, args, &request)))) {
		return cli_close(&session, status);
	}
	if (args->text[OPT_OUT]) {
		status = cli_copy_to_local(&result, args->text[OPT_OUT], true);
	} else {
		printf("hops: %u, on the device: %u, round trips: %u\n", request.hops,
		       request.device_hops, request.round_trips);
		dump(scratch);
	}
	return cli_close(&session, status);
}
