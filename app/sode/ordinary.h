/* SPDX-License-Identifier: BSD-3-Clause */

/* FILE as an ordinary file, given by descriptor: --local, --direct and --vouch. */

#ifndef SODE_APP_ORDINARY_H
#define SODE_APP_ORDINARY_H

#include "session.h"

/* Opens a regular file for reading. */
int cli_open_regular(const char *path, int *fd);

/* cli_connect() for a command that may have been given --profile. */
int cli_ordinary_connect(struct cli_session *session, const struct cli_args *args);

/* Makes the session's file of `fd`, which the caller still closes. */
int cli_ordinary_adopt(struct cli_session *session, const struct cli_args *args, int fd,
		       const char *path);

/* All of those, and cli_ordinary_warn() if the options ask for the device. */
int cli_ordinary_open(struct cli_session *session, const struct cli_args *args, const char *path);

/* Says why, once, if the device does not have the file that it was meant to. */
void cli_ordinary_warn(struct cli_session *session);

#endif
