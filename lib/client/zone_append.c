/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/zone_append.h"

#include "client/conn.h"
#include "client/queue.h"
#include "client/transfer.h"
#include "spdk/nvme_spec.h"
#include "spdk/util.h"

#define MAX_BUSY_MS 30000

int
sode_zone_error(const struct sode_transfer *transfer, const struct sode_conn *conn,
		const char *subject)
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

int
sode_zone_send_once(struct sode_conn *conn, struct sode_transfer *transfer)
{
	struct sode_queue *queue;
	int rc = sode_pool_borrow(conn, NULL, &queue);

	if (rc == 0) {
		/* A session that is already lost need not fail it. */
		sode_link_poll(&queue->link);
		sode_link_run(&queue->link, transfer, 0);
		sode_pool_return(conn, queue);
	}
	return rc;
}

int
sode_append_init(struct sode_append *append, const struct sode_conn *conn, uint64_t zone,
		 const void *data, uint64_t len, uint64_t offset)
{
	bool anywhere = offset == SODE_ZONE_ANYWHERE;

	if (len % conn->block_size != 0) {
		return sode_fail(-EINVAL,
				 "zone %" PRIu64 " takes whole blocks of %u bytes, and not %" PRIu64
				 " bytes",
				 zone, conn->block_size, len);
	}
	if (!anywhere && offset % conn->block_size != 0) {
		return sode_fail(-ESPIPE,
				 "zone %" PRIu64 " is written only at its end, which %" PRIu64
				 " is not",
				 zone, offset);
	}
	*append = (struct sode_append){.conn = conn,
				       .zone = zone,
				       .data = data,
				       .len = len,
				       .offset = offset,
				       .must_claim = !anywhere || len > conn->max_span,
				       .patience.ms = MAX_BUSY_MS};
	while (append->must_claim && append->claim == 0) {
		arc4random_buf(&append->claim, sizeof(append->claim));
	}
	return 0;
}

/* They go one at a time, since NVMe may reorder appends. */
static uint32_t
piece_len(const struct sode_append *append)
{
	return (uint32_t)spdk_min(append->len - append->sent, append->conn->max_span);
}

void
sode_append_prepare(struct sode_append *append, struct sode_transfer *transfer)
{
	struct sode_wire_cmd wire = {.mount = append->claim,
				     .offset = append->zone * append->conn->zone_size};

	if (append->must_claim) {
		wire.opcode = SODE_OP_ZONE_CLAIM;
		wire.epoch = append->offset;
		wire.message_len = append->len;
		sode_transfer_command(transfer, &wire, NULL, 0);
	} else {
		wire.opcode = SPDK_NVME_OPC_ZONE_APPEND;
		wire.offset /= append->conn->block_size;
		sode_transfer_command(transfer, &wire, (void *)(append->data + append->sent),
				      piece_len(append));
	}
}

static int
fail(const struct sode_append *append, const struct sode_transfer *transfer)
{
	char subject[32];

	snprintf(subject, sizeof(subject), "zone %" PRIu64, append->zone);
	switch (transfer->status) {
	case SODE_STATUS_ZONE_BOUNDARY:
		return sode_fail(-ENOSPC, "%s is too full for %" PRIu64 " more bytes", subject,
				 append->len);
	case SODE_STATUS_ZONE_INVALID_WRITE:
		return sode_fail(-ESPIPE, "%s is written only at its end, which %" PRIu64 " is not",
				 subject, append->offset);
	default:
		return sode_zone_error(transfer, append->conn, subject);
	}
}

int
sode_append_advance(struct sode_append *append, const struct sode_transfer *transfer)
{
	if (transfer->status == SODE_STATUS_NOT_READY &&
	    !sode_patience_is_spent(&append->patience)) {
		return -EAGAIN;
	}
	if (transfer->status != 0) {
		return fail(append, transfer);
	}
	if (append->must_claim) {
		append->must_claim = false;
		return 0;
	}
	if (append->sent == 0) {
		append->offset = (uint64_t)transfer->dword0 * append->conn->block_size -
				 append->zone * append->conn->zone_size;
	}
	append->sent += piece_len(append);
	return 0;
}

int
sode_append_run(struct sode_conn *conn, uint64_t zone, const void *data, uint64_t len,
		uint64_t *offset)
{
	struct sode_waiter waiter = {};
	struct sode_transfer transfer;
	struct sode_append append;
	int rc = sode_append_init(&append, conn, zone, data, len, *offset);

	if (rc != 0) {
		return rc;
	}
	while (rc == 0 && sode_append_has_more(&append)) {
		sode_append_prepare(&append, &transfer);
		rc = sode_zone_send_once(conn, &transfer)
			     ?: sode_append_advance(&append, &transfer);
		if (rc == -EAGAIN) {
			sode_waiter_pause(&waiter);
			rc = 0;
		}
	}
	*offset = append.offset;
	return rc;
}
