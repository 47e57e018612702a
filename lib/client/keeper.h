/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A connection's background thread. It sleeps nearly all the time. A few times a second it renews
 * the leases, follows the bdev's placement and profile, tells the target each program's figures,
 * and checks that it is still there.
 */

#ifndef SODE_CLIENT_KEEPER_H
#define SODE_CLIENT_KEEPER_H

#include <pthread.h>

#include "client/link.h"

/* A mount's lease. */
struct sode_grant {
	/* Random. It also scopes the ids of the mount's maps. */
	uint64_t mount;
	/* 0 while none is held. */
	uint64_t epoch;
	bool write;
	LIST_ENTRY(sode_grant) link;
};

struct sode_keeper {
	struct sode_link link;
	bool running;
	pthread_t thread;
	/* Guards the link and what follows. */
	pthread_mutex_t lock;
	pthread_cond_t wake;
	bool stopping;
	uint32_t rounds;
	LIST_HEAD(, sode_grant) grants;
};

/* Greets the target, filling in `conn->hello`. Call sode_keeper_stop() even if this fails. */
int sode_keeper_start(struct sode_conn *conn);
void sode_keeper_stop(struct sode_conn *conn);

/* Takes a lease, which the keeper then renews until it is released. */
int sode_grant_acquire(struct sode_conn *conn, struct sode_grant *grant, bool write);

/* Does nothing if none is held. It leaves the thread's error message alone. */
void sode_grant_release(struct sode_conn *conn, struct sode_grant *grant);

#endif
