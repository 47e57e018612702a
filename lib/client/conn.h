/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_CLIENT_CONN_H
#define SODE_CLIENT_CONN_H

#include "client/credentials.h"
#include "client/fd/disk_tie.h"
#include "client/gauge.h"
#include "client/keeper.h"
#include "client/pool.h"
#include "resubmit/wire.h"
#include "stats/ledger.h"
#include "util/error.h"

/* Shared by all threads. Constant once connected, but for the atomics and what guards itself. */
struct sode_conn {
	/* Without one, it is lost from the start. */
	bool has_target;
	/* It has ever had a file from sode_open_fd(), or can have no other. */
	atomic_bool has_descriptors;
	/* The first session's. */
	uint32_t nsid;
	uint32_t block_size;
	uint64_t capacity;
	/* In bytes, or 0 unless it is zoned. */
	uint64_t zone_size;
	/* A command carries a multiple of `span_unit` bytes, up to `max_span`. */
	uint32_t span_unit;
	uint32_t max_span;

	/* For good. `why_lost` is then set. */
	atomic_bool lost;
	/* The keeper follows these three. */
	atomic_bool pushdown_off;
	atomic_uint default_policy;
	struct sode_gauge gauge;
	/* The target's policies, each as this process knows it. */
	const struct sode_policy *policies[SODE_MAX_POLICIES];
	struct sode_wire_hello hello;

	/* Scopes the ids of raw ranges' maps. */
	uint64_t id;
	/* The target, as the caller gave it. */
	char *name;
	struct sode_credentials credentials;
	struct spdk_nvme_transport_id trid;
	uint32_t timeout_ms;
	/* 0 if it does not reconnect. */
	uint32_t reconnect_ms;

	/* Guards `session`, which is NULL while the keeper reconnects. */
	pthread_mutex_t session_lock;
	struct sode_session *session;
	_Atomic uint64_t reconnects;
	char why_lost[SODE_ERROR_MAX / 2];

	struct sode_disk_tie tie;
	struct sode_keeper keeper;
	struct sode_pool pool;
	struct sode_pool writers;
	/* What the chunks of write scans may be holding on the device. */
	_Atomic int64_t kept_bytes;
	struct sode_ledger ledger;
	/* For metrics.c, whose lock guards these. */
	uint64_t number;
	LIST_ENTRY(sode_conn) link;
};

/* A new reference to the session, or NULL if there is none that works. */
struct sode_session *sode_conn_get_session(struct sode_conn *conn);

/* Takes the caller's reference. */
void sode_conn_set_session(struct sode_conn *conn, struct sode_session *session);

/* Loses a session, and has the keeper replace it. */
void sode_conn_interrupt(struct sode_conn *conn, struct sode_session *session);

/* On the keeper. Every transfer then fails at its link's next poll. `why` may be empty. */
void sode_conn_give_up(struct sode_conn *conn, const char *why);

/* Each sets the message, and returns -ENOTCONN and -EPROTO. */
int sode_conn_fail_lost(const struct sode_conn *conn);
int sode_conn_fail_version(const struct sode_conn *conn, uint32_t version);

/* The index of one of the target's policies, or -EINVAL. */
int sode_conn_find_policy(const struct sode_conn *conn, const char *name);

#endif
