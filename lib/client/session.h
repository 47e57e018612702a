/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One attachment to a target: an NVMe controller, until it is lost. A connection outlives its
 * sessions. Each link moves to the next one when its own thread polls it, so a lost session stays
 * until the last has left.
 */

#ifndef SODE_CLIENT_SESSION_H
#define SODE_CLIENT_SESSION_H

#include <stdatomic.h>

#include "client/endpoint.h"
#include "spdk/queue.h"

struct sode_conn;

/* The namespace, as a session found it. */
struct sode_geometry {
	uint32_t nsid;
	uint32_t block_size;
	uint64_t capacity;
	uint64_t zone_size;
	/* A command carries a multiple of `span_unit` bytes, up to `max_span`. */
	uint32_t span_unit;
	uint32_t max_span;
};

/* Memory that the target can write to, and how to free it. */
struct sode_exposure {
	void (*free)(struct sode_exposure *exposure);
	SLIST_ENTRY(sode_exposure) link;
};

/* Any thread may use one. */
struct sode_session {
	struct spdk_nvme_ctrlr *ctrlr;
	atomic_bool lost;
	/* Of the wire: this client's newest, until the keeper has greeted the target. */
	uint8_t version;
	/* Its target has SODE_HELLO_NAMES_MEDIA. */
	bool names_media;
	struct sode_geometry geometry;
	struct sode_endpoint endpoint;
	atomic_uint references;

	/* It was given up while its vfio-user target lived. session.c's lock guards these. */
	bool stalled;
	SLIST_HEAD(, sode_exposure) exposures;
	LIST_ENTRY(sode_session) link;
};

/* Attaches to the connection's target. Returns what sode_connect() does. */
int sode_session_open(struct sode_conn *conn, struct sode_session **session);

struct sode_session *sode_session_get(struct sode_session *session);
/* NULL is allowed. */
void sode_session_put(struct sode_session *session);

/* Gives the session up. Its links' transfers fail at their next poll. */
void sode_session_lose(struct sode_session *session);

/* Whether it is lost, after looking for a hang-up that the driver would miss. */
bool sode_session_check_lost(struct sode_session *session);

/*
 * Frees the memory once the target cannot write to it. A vfio-user target that stalled may still
 * wake and finish its commands, so its memory is kept until the endpoint accepts a new session.
 */
void sode_session_withdraw(struct sode_session *session, struct sode_exposure *exposure);

#endif
