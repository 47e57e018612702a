/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A connection's background thread. It sleeps nearly all the time. A few times a second it renews
 * the leases, follows the bdev's switch, placement and profile, tells the target each program's
 * figures, and checks that it is still there. If it is not, the keeper reconnects.
 */

#ifndef SODE_CLIENT_KEEPER_H
#define SODE_CLIENT_KEEPER_H

#include <pthread.h>

#include "client/grant.h"

/* A target that is silent for this long is lost. */
#define SODE_PATIENCE_MS 10000

struct sode_keeper {
	struct sode_link link;
	bool running;
	pthread_t thread;
	/* Guards the link and what follows. */
	pthread_mutex_t lock;
	pthread_cond_t wake;
	bool stopping;
	uint32_t rounds;
	uint32_t lease_ms;
	LIST_HEAD(, sode_grant) grants;
};

/* Greets the target, filling in `conn->hello`. Call sode_keeper_stop() even if this fails. */
int sode_keeper_start(struct sode_conn *conn);
void sode_keeper_stop(struct sode_conn *conn);

/* Moves the keeper's link to a session, and greets the target there. */
int sode_keeper_join(struct sode_conn *conn, struct sode_session *session,
		     struct sode_wire_hello *hello);

#endif
