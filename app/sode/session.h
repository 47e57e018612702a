/* SPDX-License-Identifier: BSD-3-Clause */

/* What a subcommand holds of a target. Start it as zeros, and close it whatever has failed. */

#ifndef SODE_APP_SESSION_H
#define SODE_APP_SESSION_H

#include "args.h"
#include "lag.h"
#include "sode/sode.h"

struct cli_session {
	/* The embedded target, if there is no --target. */
	struct sode_child *child;
	struct sode_conn *conn;
	struct sode_volume *volume;
	struct sode_file *file;
	struct sode_program *program;
	struct cli_lag lag;
	/* An ordinary file's path, for as long as the user may think that the device has it. */
	const char *on_device;
	/* The totals of cli_run(), which cli_close() shows for --stats. */
	bool show_hops;
	uint64_t hops, device_hops, round_trips;
};

int cli_connect_to(struct cli_session *session, const struct cli_args *args, const char *target);

/* Connects to --target, or to none. */
int cli_connect(struct cli_session *session, const struct cli_args *args);

/* Connects to --target and mounts its volume. `flags` is SODE_MOUNT_*. */
int cli_mount(struct cli_session *session, const struct cli_args *args, uint64_t flags);

/*
 * cli_mount() for a command that runs programs, which may have been given --profile. A zoned
 * namespace has no volume, so there it opens the zone `name`.
 */
int cli_mount_to_run(struct cli_session *session, const struct cli_args *args, const char *name,
		     uint64_t flags);

/* Opens for reading: an ordinary file, a name or a zone on --target, or by an embedded target. */
int cli_open(struct cli_session *session, const struct cli_args *args, const char *name);

int cli_parse_zone(const char *text, uint64_t *zone);

/* Opens a zone, once connected. */
int cli_open_zone(struct cli_session *session, const char *number);

/* Runs a request with the session's program and file, and --placement. Returns as sode_run(). */
int cli_run(struct cli_session *session, const struct cli_args *args, struct sode_request *request);

/* Shows any lag, and releases everything. Returns `status`, or if that is 0, that of doing so. */
int cli_close(struct cli_session *session, int status);

#endif
