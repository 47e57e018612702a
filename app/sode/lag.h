/* SPDX-License-Identifier: BSD-3-Clause */

/* Saying how well an emulating target kept to its profile while a command ran. */

#ifndef SODE_APP_LAG_H
#define SODE_APP_LAG_H

#include "sode/sode.h"

struct cli_lag {
	/* The target's totals at the start. */
	struct sode_emulation start;
	/* The command's chains, and their time on the wall clock. */
	uint64_t chains;
	uint64_t chains_ns;
};

/* Starts counting, or starts again. */
void cli_lag_start(struct cli_lag *lag, struct sode_conn *conn);

/* Writes a line to standard error if the target has emulated anything since. `conn` may be NULL. */
void cli_lag_show(const struct cli_lag *lag, struct sode_conn *conn, int status);

#endif
