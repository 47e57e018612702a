/* SPDX-License-Identifier: BSD-3-Clause */

/* Running the BPF-KV programs, which are part of the executable. FILE is the first operand. */

#ifndef SODE_APP_KV_PROGRAMS_H
#define SODE_APP_KV_PROGRAMS_H

#include "bpf/kv.h"
#include "session.h"

enum cli_kv_program {
	KV_GET,
	KV_MULTI_GET,
	KV_RANGE,
	KV_RANGE_SUM,
};

/* Opens FILE and loads a program. */
int cli_kv_open(struct cli_session *session, const struct cli_args *args,
		enum cli_kv_program program);

/* Runs it. Fails without doing so once a signal has come or standard output is broken. */
int cli_kv_run(struct cli_session *session, const struct cli_args *args,
	       struct sode_request *request);

/* Reports that FILE is not a sound tree. */
int cli_kv_fail_format(const struct cli_args *args);

/* Returns a value's text without its padding. It is not terminated: `*len` is its length. */
const char *cli_kv_text(const struct sode_kv_value *value, int *len);

#endif
