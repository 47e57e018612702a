/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A thread's way to the target. A transfer is a series of commands that the link sends as its queue
 * pair's buffers come free, copying to and from memory that need not suit DMA.
 *
 * When a session is lost, its transfers fail with -ENOTCONN. Those that start later wait for the
 * next session, until the connection gives up.
 */

#ifndef SODE_CLIENT_LINK_H
#define SODE_CLIENT_LINK_H

#include "client/pair.h"
#include "resubmit/cursor.h"
#include "resubmit/wire.h"
#include "spdk/queue.h"
#include "util/counter.h"

struct sode_conn;
struct sode_link;

struct sode_command {
	struct sode_wire_cmd wire;
	/* The bytes that cross the link. Of them, `len` from `skip` on are those at `data`. */
	uint32_t span;
	uint32_t skip;
	uint32_t len;
	uint8_t *data;
	/* The bytes will start with struct sode_wire_reply, which says how many are in use. */
	bool is_reply;
};

/* One of the functions in transfer.h prepares it, and its owner sets `done`. */
struct sode_transfer {
	/* Makes the next command, and returns whether another follows. */
	bool (*next)(struct sode_transfer *transfer, const struct sode_conn *conn,
		     struct sode_command *command);
	void (*done)(struct sode_transfer *transfer);

	/* 0, an enum sode_status or a negative errno: the first failure among the commands. */
	int status;
	/* That of the failed command, or else of the last to complete. */
	uint32_t dword0;

	/* What its commands have moved over the link, since its owner last set this. */
	uint64_t bytes_moved;

	/* What `next` works from. */
	struct sode_command last;
	uint8_t *data;
	uint64_t len;
	uint64_t position;
	struct sode_cursor cursor;
	const uint64_t *epochs;
	/* In place of those, for a transfer on a ring. */
	struct sode_file *const *files;

	/* The commands in flight, and one more until the last is sent. */
	uint32_t pending;
	STAILQ_ENTRY(sode_transfer) link;
};

/* Belongs to one thread at a time. */
struct sode_link {
	struct sode_conn *conn;
	struct sode_pair *pair;
	/* The pair's, once it has connected. */
	struct spdk_nvme_qpair *qpair;
	/* Scopes this link's tags on the device. */
	uint64_t id;
	uint64_t last_tag;

	STAILQ_HEAD(, sode_transfer) waiting;
	/* The first waiting transfer's next command, if that has been made. */
	struct sode_command command;
	bool has_command;
	bool has_more;

	/* For the next pair, and when to try for one. */
	uint32_t small_buffers;
	uint32_t large_buffers;
	uint64_t retry_at;
	/* The one session that it uses, if it does not follow the connection. */
	struct sode_session *pinned;
	bool closed;

	_Atomic uint64_t commands;
	_Atomic uint64_t bytes_sent;
	_Atomic uint64_t bytes_received;
};

/* Neither waits for the target. Call sode_link_close() even if they fail. */
int sode_link_open(struct sode_link *link, struct sode_conn *conn, uint32_t small_buffers,
		   uint32_t large_buffers);
int sode_link_open_on(struct sode_link *link, struct sode_conn *conn, struct sode_session *session,
		      uint32_t small_buffers, uint32_t large_buffers);

/* Waits until the queue pair has connected, so that the first transfer need not. */
void sode_link_settle(struct sode_link *link);

/* Whether a transfer that starts now would be sent or fail, and not wait for the next session. */
bool sode_link_is_up(struct sode_link *link);

/* Fails every transfer that is under way. A link that is all zeros is allowed. */
void sode_link_close(struct sode_link *link);

/* `done` runs inside a later sode_link_poll(), and may start transfers. */
void sode_link_start(struct sode_link *link, struct sode_transfer *transfer);

/* Takes back a transfer that has sent nothing yet, without calling `done`. Returns if it could. */
bool sode_link_cancel(struct sode_link *link, struct sode_transfer *transfer);

/* Returns how many commands completed. */
int sode_link_poll(struct sode_link *link);

/* Starts a transfer that has no `done`, and must be waited for. */
void sode_link_begin(struct sode_link *link, struct sode_transfer *transfer);

/* The same, but waits until every command has been sent, and so its data has been copied. */
void sode_link_send(struct sode_link *link, struct sode_transfer *transfer);

/*
 * A pinned link loses its session if no command completes for a non-zero `patience_ms`. Returns
 * what sode_transfer_error() does.
 */
int sode_link_wait(struct sode_link *link, struct sode_transfer *transfer, uint32_t patience_ms);

static inline int
sode_link_run(struct sode_link *link, struct sode_transfer *transfer, uint32_t patience_ms)
{
	sode_link_begin(link, transfer);
	return sode_link_wait(link, transfer, patience_ms);
}

#endif
