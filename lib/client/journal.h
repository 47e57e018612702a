/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A mount's writes, and a copy of those that no flush has covered. A target that restarts may have
 * lost them, so they are sent again, in order, before anything else uses the new session.
 */

#ifndef SODE_CLIENT_JOURNAL_H
#define SODE_CLIENT_JOURNAL_H

#include <pthread.h>

#include "client/link.h"

/* Any thread may use it. */
struct sode_journal {
	pthread_mutex_t lock;
	/*
	 * The mount's name on the device. A writer takes a new one for each session, so the device
	 * refuses a write of an older session that arrives late.
	 */
	_Atomic uint64_t mount;
	/* Entries, in the order that they completed. NULL if none need be kept. */
	uint8_t *entries;
	size_t len;
	uint32_t count;
	/* The bytes of entries that flushes have removed. */
	uint64_t removed;
	/* A flush failed, so a later one that succeeds proves nothing. */
	bool spoiled;
};

/* Call sode_journal_fini() even if this fails. */
int sode_journal_init(struct sode_journal *journal, uint64_t mount, bool keeps_entries);
void sode_journal_fini(struct sode_journal *journal);

/* Does SODE_OP_WRITE, ZERO or FLUSH, across any change of session. `wire` needs no `mount`. */
int sode_journal_apply(struct sode_journal *journal, struct sode_conn *conn,
		       struct sode_wire_cmd wire, const void *data, uint64_t len);

/* On the keeper, for a new session: takes the next name, and then sends the entries under it. */
void sode_journal_rename(struct sode_journal *journal);
int sode_journal_replay(struct sode_journal *journal, const struct sode_link *keepers,
			uint64_t epoch);

#endif
