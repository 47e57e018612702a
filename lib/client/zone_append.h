/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An append, as a series of transfers for its owner to run. One that takes several commands, or
 * must start at a given place, first claims the zone: the device then checks that all of it fits,
 * and keeps other writers out.
 */

#ifndef SODE_CLIENT_ZONE_APPEND_H
#define SODE_CLIENT_ZONE_APPEND_H

#include "client/env.h"
#include "client/link.h"
#include "resubmit/zone_wire.h"

struct sode_append {
	const struct sode_conn *conn;
	uint64_t zone;
	const uint8_t *data;
	uint64_t len;
	/* Where in the zone it starts. Until that is known, it may be SODE_ZONE_ANYWHERE. */
	uint64_t offset;
	uint64_t sent;
	/* 0 if it needs none. */
	uint64_t claim;
	bool must_claim;
	/* For others' claims. */
	struct sode_patience patience;
};

/* Returns 0, or what sode_pwrite() does for a zone. */
int sode_append_init(struct sode_append *append, const struct sode_conn *conn, uint64_t zone,
		     const void *data, uint64_t len, uint64_t offset);

static inline bool
sode_append_has_more(const struct sode_append *append)
{
	return append->sent < append->len;
}

void sode_append_prepare(struct sode_append *append, struct sode_transfer *transfer);

/* Takes a transfer that has ended. Returns 0, -EAGAIN if the zone was busy, or the failure. */
int sode_append_advance(struct sode_append *append, const struct sode_transfer *transfer);

/* All of those, waiting in between. `*offset` is as in the struct. */
int sode_append_run(struct sode_conn *conn, uint64_t zone, const void *data, uint64_t len,
		    uint64_t *offset);

/* Runs a transfer that must not be repeated. Its outcome is in it, unless this fails. */
int sode_zone_send_once(struct sode_conn *conn, struct sode_transfer *transfer);

/* sode_transfer_error() for a command that changes a zone. `subject` names that. */
int sode_zone_error(const struct sode_transfer *transfer, const struct sode_conn *conn,
		    const char *subject);

#endif
