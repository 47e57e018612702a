/* SPDX-License-Identifier: BSD-3-Clause */

/* A mount's lease: taking it, keeping it, and getting it back on a new session. */

#ifndef SODE_CLIENT_GRANT_H
#define SODE_CLIENT_GRANT_H

#include "client/journal.h"
#include "spdk/likely.h"

struct sode_grant {
	/* Random. It scopes the ids of the mount's maps. */
	uint64_t id;
	/* 0 while none is held. */
	uint64_t epoch;
	uint32_t resumptions;
	bool write;
	/* -ENOLCK or -EIO, if the disk may no longer be as the mount knows it. */
	atomic_int failure;
	/* It has the mount's present name on the device. */
	struct sode_journal journal;
	LIST_ENTRY(sode_grant) link;
};

/* Takes a lease, which the keeper then renews until it is released. */
int sode_grant_acquire(struct sode_conn *conn, struct sode_grant *grant, bool write);

/* Does nothing if none is held. It leaves the thread's error message alone. */
void sode_grant_release(struct sode_conn *conn, struct sode_grant *grant);

/* On the keeper. A lease that is refused fails its grant, so resuming fails only with the link. */
void sode_grant_renew(struct sode_link *link, struct sode_grant *grant);
int sode_grant_resume(struct sode_link *link, struct sode_grant *grant);

/* Sets the message, and returns `grant->failure`. */
int sode_grant_fail(const struct sode_conn *conn, const struct sode_grant *grant);

/*
 * Call after reading, and before trusting the bytes. A restarted device cannot tell a read of a
 * mount that it refused from one of a mount that has the same epoch. `grant` may be NULL.
 */
static inline int
sode_grant_check(const struct sode_conn *conn, const struct sode_grant *grant)
{
	return spdk_likely(grant == NULL || grant->failure == 0) ? 0 : sode_grant_fail(conn, grant);
}

#endif
