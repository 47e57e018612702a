/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_CLIENT_CONN_H
#define SODE_CLIENT_CONN_H

#include "client/credentials.h"
#include "client/endpoint.h"
#include "client/gauge.h"
#include "client/keeper.h"
#include "client/pool.h"
#include "resubmit/wire.h"
#include "stats/ledger.h"

/* Shared by all threads. Constant once connected, but for the atomics and what guards itself. */
struct sode_conn {
	struct spdk_nvme_ctrlr *ctrlr;
	uint32_t nsid;
	uint32_t block_size;
	uint64_t capacity;
	/* A command carries a multiple of `span_unit` bytes, up to `max_span`. */
	uint32_t span_unit;
	uint32_t max_span;

	atomic_bool lost;
	/* The keeper follows these two. */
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
	struct sode_endpoint endpoint;
	struct sode_keeper keeper;
	struct sode_pool pool;
	struct sode_ledger ledger;
};

/* Gives the target up. Every transfer then fails at its link's next poll. Thread-safe. */
void sode_conn_lose(struct sode_conn *conn);

/* Each sets the message, and returns -ENOTCONN and -EPROTO. */
int sode_conn_fail_lost(const struct sode_conn *conn);
int sode_conn_fail_version(const struct sode_conn *conn, uint32_t version);

/* The index of one of the target's policies, or -EINVAL. */
int sode_conn_find_policy(const struct sode_conn *conn, const char *name);

#endif
