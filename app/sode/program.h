/* SPDX-License-Identifier: BSD-3-Clause */

/* PROG.o, the first operand. */

#ifndef SODE_APP_PROGRAM_H
#define SODE_APP_PROGRAM_H

#include "session.h"

enum cli_kind {
	CLI_KIND_CHAIN,
	CLI_KIND_SCAN,
	/* No prototype tells it, but the helpers that it calls. */
	CLI_KIND_PULL,
	CLI_KIND_UNKNOWN,
};

/* Fails if the object's debug information shows a program of another kind. */
int cli_expect_kind(const struct cli_args *args, enum cli_kind kind);

/* Sets the session's program, on its connection if it has one. */
int cli_load_program(struct cli_session *session, const struct cli_args *args, enum cli_kind kind);

#endif
