/* SPDX-License-Identifier: BSD-3-Clause */

/* The embedded target, which serves one local file. */

#ifndef SODE_APP_EMBEDDED_H
#define SODE_APP_EMBEDDED_H

#include "session.h"

/* Starts the target, with --profile if that is given, connects to it and opens the file. */
int cli_embedded_open(struct cli_session *session, const struct cli_args *args, const char *path);

#endif
