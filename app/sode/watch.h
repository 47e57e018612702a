/* SPDX-License-Identifier: BSD-3-Clause */

/* Showing a chain as it runs, on standard error: what it prints, and with --trace all its events.
 */

#ifndef SODE_APP_WATCH_H
#define SODE_APP_WATCH_H

#include <stdbool.h>

#include "sode/bpf.h"
#include "sode/sode.h"

/* Belongs to the thread that runs the chain. */
struct cli_watch {
	bool tracing;
	/* Set by the caller if the program runs natively, and so has no side and no fuel. */
	bool native;
	uint32_t job_count;
	enum sode_event_kind last_kind;
	/* A print has left its line unfinished. */
	bool mid_line;
	/* As of the last event. */
	unsigned char scratch[SODE_PAGE_SIZE];
};

/* Has `request`, whose input and jobs are set and whose scratch is 4 KiB, report to `watch`. */
void cli_watch_start(struct cli_watch *watch, struct sode_request *request, bool tracing);

/* Finishes the program's last line, so that a message can follow. */
void cli_watch_end_line(struct cli_watch *watch);

#endif
