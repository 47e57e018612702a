/* SPDX-License-Identifier: BSD-3-Clause */

#include "lag.h"

#include <inttypes.h>
#include <stdio.h>

#include "process.h"

#define TOLERATED_PERCENT 5

void
cli_lag_start(struct cli_lag *lag, struct sode_conn *conn)
{
	/* If the target has gone, the command's next call says so. */
	lag->start.size = sizeof(lag->start);
	sode_conn_get_emulation(conn, &lag->start);
}

void
cli_lag_show(const struct cli_lag *lag, struct sode_conn *conn, int status)
{
	struct sode_emulation end = {.size = sizeof(end)};
	char chains[80] = "";
	double time_ns, lag_ns, percent;

	/* After a failure, the target may be in no state to answer. */
	if (!conn || cli_interrupted() || (status != 0 && !lag->start.active) ||
	    sode_conn_get_emulation(conn, &end) != 0 || end.commands == lag->start.commands) {
		return;
	}
	time_ns = (double)(end.time_ns - lag->start.time_ns);
	lag_ns = (double)(end.lag_ns - lag->start.lag_ns);
	percent = time_ns > 0 ? 100 * lag_ns / time_ns : 0;
	if (lag->chains > 0) {
		snprintf(chains, sizeof(chains), "%" PRIu64 " chain%s in %.1f us, ", lag->chains,
			 lag->chains == 1 ? "" : "s", (double)lag->chains_ns / 1e3);
	}
	fflush(stdout);
	cli_say("emulated: %slag %.1f us of the device's %.1f us (%.1f%%)%s", chains, lag_ns / 1e3,
		time_ns / 1e3, percent,
		percent > TOLERATED_PERCENT ? ": this machine fell behind the profile" : "");
}
