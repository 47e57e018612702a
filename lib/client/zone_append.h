/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An append to a zone. One that takes several commands, or must start at a given place, first
 * claims the zone: the device then checks that all of it fits, and keeps other writers out.
 *
 * Each call blocks, and returns 0 or what sode_pwrite() does for a zone.
 */

#ifndef SODE_CLIENT_ZONE_APPEND_H
#define SODE_CLIENT_ZONE_APPEND_H

#include "client/link.h"
#include "resubmit/scan_wire.h"
#include "resubmit/zone_wire.h"

/* Its owner sets the first four fields, and zeros the rest. */
struct sode_append {
	struct sode_link *link;
	uint64_t zone;
	/* Where in the zone it starts. Until that is known, it may be SODE_ZONE_ANYWHERE. */
	uint64_t offset;
	uint64_t len;
	uint64_t claim;
	/* The bytes that the device has confirmed. */
	uint64_t done;
	struct sode_transfer transfer;
};

int sode_append_claim(struct sode_append *append);

/* The next whole blocks. */
int sode_append_put(struct sode_append *append, const uint8_t *data, uint64_t len);

/* The same from a reply that the device keeps. It advances `source->at`, even if it fails. */
int sode_append_put_kept(struct sode_append *append, struct sode_wire_store *source, uint64_t len);

/* Returns `rc`. A failure's message gains what the append has left in the zone, if anything. */
int sode_append_end(const struct sode_append *append, int rc);

/* A whole append, on a borrowed queue. `*offset` is as in the struct. */
int sode_append_run(struct sode_conn *conn, uint64_t zone, const void *data, uint64_t len,
		    uint64_t *offset);

/* Runs any other transfer that changes a zone, and so is never repeated. `subject` names that. */
int sode_zone_send(struct sode_conn *conn, struct sode_transfer *transfer, const char *subject);

#endif
