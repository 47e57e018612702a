/* SPDX-License-Identifier: BSD-3-Clause */

#include "session.h"

#include <inttypes.h>
#include <stdio.h>

#include "directory.h"
#include "embedded.h"
#include "launch/child.h"
#include "ordinary.h"
#include "process.h"
#include "sode/fd.h"
#include "sode/zone.h"
#include "util/monotonic.h"

/* Long enough to touch all that a chain's first hops do. */
#define WARM_UP_MS 100

int
cli_connect_to(struct cli_session *session, const struct cli_args *args, const char *target)
{
	struct sode_init_opts opts = {
		.size = sizeof(opts),
		.flags = args->text[OPT_VERBOSE] ? SODE_INIT_VERBOSE : 0,
	};
	/* Nothing restarts an embedded target. */
	struct sode_connect_opts connect = {
		.size = sizeof(connect),
		.flags = session->child != NULL ? SODE_CONNECT_ONCE : 0,
	};
	int status = cli_check(sode_init(&opts));

	if (status == 0) {
		status = cli_check(target != NULL ? sode_connect(target, &connect, &session->conn)
						  : sode_connect_none(&session->conn));
	}
	if (status == 0) {
		cli_lag_start(&session->lag, session->conn);
	}
	return status;
}

int
cli_connect(struct cli_session *session, const struct cli_args *args)
{
	return cli_connect_to(session, args, args->text[OPT_TARGET]);
}

static int
mount_volume(struct cli_session *session, uint64_t flags)
{
	struct sode_mount_opts opts = {.size = sizeof(opts), .flags = flags};

	return cli_check(sode_mount(session->conn, &opts, &session->volume));
}

int
cli_mount(struct cli_session *session, const struct cli_args *args, uint64_t flags)
{
	return cli_connect(session, args) ?: mount_volume(session, flags);
}

int
cli_parse_zone(const char *text, uint64_t *zone)
{
	return cli_number("a zone", text, 0, UINT32_MAX, zone);
}

int
cli_open_zone(struct cli_session *session, const char *number)
{
	uint64_t zone;

	return cli_parse_zone(number, &zone)
		       ?: cli_check(sode_open_zone(session->conn, zone, &session->file));
}

int
cli_mount_to_run(struct cli_session *session, const struct cli_args *args, const char *name,
		 uint64_t flags)
{
	struct sode_zones_info zones = {.size = sizeof(zones)};
	int status;

	if (args->text[OPT_PROFILE]) {
		return cli_misuse("--profile is for the embedded target: give a running one its "
				  "profile with the RPC bdev_sode_set_profile");
	}
	if ((status = cli_connect(session, args)) != 0) {
		return status;
	}
	return sode_conn_get_zones(session->conn, &zones) == 0 ? cli_open_zone(session, name)
							       : mount_volume(session, flags);
}

int
cli_open(struct cli_session *session, const struct cli_args *args, const char *name)
{
	int status;

	if (cli_by_descriptor(args)) {
		return cli_ordinary_open(session, args, name);
	}
	if (!args->text[OPT_TARGET]) {
		return cli_embedded_open(session, args, name);
	}
	status = cli_mount_to_run(session, args, name, SODE_MOUNT_READ_ONLY);
	if (status != 0 || session->file != NULL) {
		return status;
	}
	name = cli_file_name(session->volume, name);
	return cli_check(sode_open(session->volume, name, 0, &session->file));
}

static void
ignore_event(const struct sode_trace_event *event, void *arg)
{
}

/* A new target's first chain waits for page faults and cold caches, which no profile describes. */
static void
warm_up(const struct sode_request *request)
{
	struct sode_request rehearsal = *request;

	rehearsal.result_len = 0;
	rehearsal.trace = request->trace != NULL ? ignore_event : NULL;
	rehearsal.timeout_ms = WARM_UP_MS;
	sode_run(&rehearsal);
}

int
cli_run(struct cli_session *session, const struct cli_args *args, struct sode_request *request)
{
	uint64_t start;
	int rc;

	request->size = sizeof(*request);
	request->program = session->program;
	request->files = &session->file;
	request->placement = args->text[OPT_PLACEMENT];

	/*
	 * A chain cannot be cancelled, and may last a minute. Abandoning one loses nothing: a
	 * reader's lease runs out, and an embedded target's warden cleans up.
	 */
	cli_allow_abandon(true);
	if (session->lag.chains == 0) {
		if (args->text[OPT_PROFILE]) {
			warm_up(request);
		}
		/* This leaves out the program's proof, which is no part of the result. */
		cli_lag_start(&session->lag, session->conn);
	}
	start = sode_monotonic_ns();
	rc = sode_run(request);
	session->lag.chains_ns += sode_monotonic_ns() - start;
	session->lag.chains++;
	cli_allow_abandon(false);
	if (rc == 0) {
		session->show_hops = args->text[OPT_STATS] != NULL;
		session->hops += request->hops;
		session->device_hops += request->device_hops;
		session->round_trips += request->round_trips;
	}
	return rc;
}

int
cli_close(struct cli_session *session, int status)
{
	if (session->show_hops && !cli_interrupted()) {
		fflush(stdout);
		fprintf(stderr,
			"hops: %" PRIu64 ", on the device: %" PRIu64 ", round trips: %" PRIu64 "\n",
			session->hops, session->device_hops, session->round_trips);
	}
	cli_ordinary_warn(session);
	cli_lag_show(&session->lag, session->conn, status);
	sode_program_free(session->program);
	sode_close(session->file);
	if (sode_unmount(session->volume) != 0 && status == 0) {
		status = cli_fail("%s", sode_last_error());
	}
	sode_disconnect(session->conn);
	if (sode_child_stop(session->child) != 0) {
		status = cli_fail("%s", sode_last_error());
	}
	return status;
}
