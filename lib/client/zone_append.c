/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/zone_append.h"

#include "client/conn.h"
#include "client/env.h"
#include "client/queue.h"
#include "client/transfer.h"
#include "spdk/nvme_spec.h"
#include "spdk/util.h"

#define MAX_BUSY_MS 30000

static int
explain(const struct sode_transfer *transfer, const struct sode_conn *conn, const char *subject)
{
	switch (transfer->status) {
	case -ENOTCONN:
		return conn->lost || conn->reconnect_ms == 0
			       ? sode_conn_fail_lost(conn)
			       : sode_fail(-ECONNRESET,
					   "%s: the connection broke during a change to %s, which "
					   "may have been made: see the zone's report",
					   conn->name, subject);
	case SODE_STATUS_ZONE_FULL:
		return sode_fail(-ENOSPC, "%s is full: reset it, or use another", subject);
	case SODE_STATUS_ZONE_READ_ONLY:
	case SODE_STATUS_ZONE_OFFLINE:
	case SODE_STATUS_ZONE_TRANSITION:
		return sode_fail(-EROFS, "%s is read-only or offline", subject);
	case SODE_STATUS_TOO_MANY_ACTIVE_ZONES:
	case SODE_STATUS_TOO_MANY_OPEN_ZONES:
		return sode_fail(-EMFILE,
				 "%s cannot be opened, since too many are: finish or reset another",
				 subject);
	case SODE_STATUS_NOT_READY:
		return sode_fail(-EBUSY, "%s was kept by others' appends for %u ms", subject,
				 MAX_BUSY_MS);
	case SODE_STATUS_ZONE_RESET:
		return sode_fail(-ESTALE,
				 "%s was reset or finished during the append, or went to another "
				 "writer while this one stalled",
				 subject);
	default:
		return sode_transfer_error(transfer, conn);
	}
}

static void
send_once(struct sode_link *link, struct sode_transfer *transfer)
{
	/* A session that is already lost need not fail it. */
	sode_link_poll(link);
	sode_link_run(link, transfer, 0);
}

int
sode_zone_send(struct sode_conn *conn, struct sode_transfer *transfer, const char *subject)
{
	struct sode_queue *queue;
	int rc = sode_pool_borrow(conn, NULL, &queue);

	if (rc != 0) {
		return rc;
	}
	send_once(&queue->link, transfer);
	sode_pool_return(conn, queue);
	return explain(transfer, conn, subject);
}

static int
fail(const struct sode_append *append, int status)
{
	char subject[32];

	snprintf(subject, sizeof(subject), "zone %" PRIu64, append->zone);
	switch (status) {
	case SODE_STATUS_ZONE_BOUNDARY:
		return sode_fail(-ENOSPC, "%s is too full for %" PRIu64 " more bytes", subject,
				 append->len);
	case SODE_STATUS_ZONE_INVALID_WRITE:
		return sode_fail(-ESPIPE, "%s is written only at its end, which %" PRIu64 " is not",
				 subject, append->offset);
	default:
		return explain(&append->transfer, append->link->conn, subject);
	}
}

/* It waits for others' claims. */
static int
send_command(struct sode_append *append, const struct sode_wire_cmd *wire, const void *data,
	     uint32_t len)
{
	struct sode_transfer *transfer = &append->transfer;
	struct sode_patience patience = {.ms = MAX_BUSY_MS};

	for (struct sode_waiter waiter = {};; sode_waiter_pause(&waiter)) {
		sode_transfer_command(transfer, wire, (void *)data, len);
		send_once(append->link, transfer);
		if (transfer->status != SODE_STATUS_NOT_READY ||
		    sode_patience_is_spent(&patience)) {
			return transfer->status != 0 ? fail(append, transfer->status) : 0;
		}
	}
}

static uint64_t
zone_start(const struct sode_append *append)
{
	return append->zone * append->link->conn->zone_size;
}

/* From the block's address that a command answered with. */
static void
note_offset(struct sode_append *append)
{
	if (append->offset == SODE_ZONE_ANYWHERE) {
		append->offset =
			(uint64_t)append->transfer.dword0 * append->link->conn->block_size -
			zone_start(append);
	}
}

int
sode_append_claim(struct sode_append *append)
{
	struct sode_wire_cmd wire = {.opcode = SODE_OP_ZONE_CLAIM,
				     .epoch = append->offset,
				     .offset = zone_start(append),
				     .message_len = append->len};
	int rc;

	if (append->offset != SODE_ZONE_ANYWHERE &&
	    append->offset % append->link->conn->block_size != 0) {
		return fail(append, SODE_STATUS_ZONE_INVALID_WRITE);
	}
	while (append->claim == 0) {
		arc4random_buf(&append->claim, sizeof(append->claim));
	}
	wire.mount = append->claim;
	if ((rc = send_command(append, &wire, NULL, 0)) == 0) {
		note_offset(append);
	}
	return rc;
}

/* The pieces go one at a time, since NVMe may reorder appends. */
int
sode_append_put(struct sode_append *append, const uint8_t *data, uint64_t len)
{
	const struct sode_conn *conn = append->link->conn;
	struct sode_wire_cmd wire = {.opcode = SPDK_NVME_OPC_ZONE_APPEND,
				     .mount = append->claim,
				     .offset = zone_start(append) / conn->block_size};

	for (uint64_t at = 0; at < len; at += conn->max_span) {
		uint32_t piece = (uint32_t)spdk_min(len - at, conn->max_span);
		int rc = send_command(append, &wire, data + at, piece);

		if (rc != 0) {
			return rc;
		}
		note_offset(append);
		append->done += piece;
	}
	return 0;
}

int
sode_append_put_kept(struct sode_append *append, struct sode_wire_store *source, uint64_t len)
{
	struct sode_wire_cmd wire = {
		.opcode = SODE_OP_STORE_KEPT, .mount = append->claim, .offset = zone_start(append)};

	for (uint64_t end = source->at + len; source->at < end;) {
		int rc;

		wire.length = (uint32_t)spdk_min(end - source->at, SODE_MAX_STORE);
		if ((rc = send_command(append, &wire, source, sizeof(*source))) != 0) {
			return rc;
		}
		if (append->transfer.dword0 == 0 || append->transfer.dword0 > wire.length) {
			return sode_fail(-EPROTO, "%s: the target sent a malformed reply",
					 append->link->conn->name);
		}
		source->at += append->transfer.dword0;
		append->done += append->transfer.dword0;
	}
	return 0;
}

int
sode_append_end(const struct sode_append *append, int rc)
{
	if (rc == 0 || append->done == 0) {
		return rc;
	}
	return sode_fail(rc,
			 "%s; %" PRIu64 " bytes had been appended to zone %" PRIu64 ", at %" PRIu64,
			 sode_last_error(), append->done, append->zone, append->offset);
}

int
sode_append_run(struct sode_conn *conn, uint64_t zone, const void *data, uint64_t len,
		uint64_t *offset)
{
	struct sode_append append = {.zone = zone, .offset = *offset, .len = len};
	struct sode_queue *queue;
	int rc;

	if (len % conn->block_size != 0) {
		return sode_fail(-EINVAL,
				 "zone %" PRIu64 " takes whole blocks of %u bytes, and not %" PRIu64
				 " bytes",
				 zone, conn->block_size, len);
	}
	if (len == 0) {
		return 0;
	}
	if ((rc = sode_pool_borrow_writer(conn, &queue)) != 0) {
		return rc;
	}
	append.link = &queue->link;
	if (*offset != SODE_ZONE_ANYWHERE || len > conn->max_span) {
		rc = sode_append_claim(&append);
	}
	rc = rc ?: sode_append_end(&append, sode_append_put(&append, data, len));
	sode_pool_return_writer(conn, queue);
	*offset = append.offset;
	return rc;
}
