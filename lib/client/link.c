/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/link.h"

#include "client/conn.h"
#include "client/env.h"
#include "client/transfer.h"
#include "spdk/likely.h"
#include "spdk/nvme.h"
#include "spdk/util.h"
#include "util/error.h"

/* After a queue pair could not be made. */
#define RETRY_MS 10

/* The most that one gap between polls counts for: this process may have been the one stopped. */
#define MAX_GAP_MS 100

static int
make_pair(struct sode_link *link, struct sode_session *session)
{
	int rc = sode_pair_create(session, link->conn->name, link->small_buffers,
				  link->large_buffers, &link->pair);

	return rc != 0 && sode_session_check_lost(session) ? 0 : rc;
}

/* It makes none while there is no session. */
static int
follow_conn(struct sode_link *link)
{
	struct sode_session *session = sode_conn_get_session(link->conn);
	int rc = session != NULL ? make_pair(link, session) : 0;

	sode_session_put(session);
	return rc;
}

int
sode_link_open_on(struct sode_link *link, struct sode_conn *conn, struct sode_session *session,
		  uint32_t small_buffers, uint32_t large_buffers)
{
	link->conn = conn;
	link->closed = false;
	link->small_buffers = small_buffers;
	link->large_buffers = large_buffers;
	arc4random_buf(&link->id, sizeof(link->id));
	STAILQ_INIT(&link->waiting);
	/* Descriptors can do without the target. */
	if (conn->lost) {
		return conn->has_descriptors ? 0 : sode_conn_fail_lost(conn);
	}
	if (session == NULL) {
		return follow_conn(link);
	}
	link->pinned = sode_session_get(session);
	return make_pair(link, session);
}

int
sode_link_open(struct sode_link *link, struct sode_conn *conn, uint32_t small_buffers,
	       uint32_t large_buffers)
{
	return sode_link_open_on(link, conn, NULL, small_buffers, large_buffers);
}

bool
sode_link_is_up(struct sode_link *link)
{
	if (link->pair == NULL && !link->conn->lost && spdk_get_ticks() >= link->retry_at &&
	    follow_conn(link) != 0) {
		link->retry_at = spdk_get_ticks() + sode_ticks_from_ms(RETRY_MS);
	}
	return link->pair != NULL;
}

static void
drop_pending(struct sode_transfer *transfer)
{
	if (--transfer->pending == 0) {
		transfer->done(transfer);
	}
}

static uint32_t
bytes_in_use(const struct sode_buffer *buffer)
{
	const struct sode_wire_reply *reply = (const struct sode_wire_reply *)buffer->dma;

	return buffer->is_reply ? spdk_min(buffer->len, spdk_max(reply->len, sizeof(*reply)))
				: buffer->len;
}

static void
finish_command(struct sode_buffer *buffer, int status, uint32_t dword0)
{
	struct sode_transfer *transfer = buffer->transfer;

	if (transfer->status == 0) {
		transfer->status = status;
		transfer->dword0 = dword0;
	}
	if (status == 0 && buffer->data != NULL) {
		memcpy(buffer->data, buffer->dma + buffer->skip, bytes_in_use(buffer));
	}
	buffer->transfer = NULL;
	SLIST_INSERT_HEAD(&buffer->pair->free[buffer->large], buffer, free);
	drop_pending(transfer);
}

static int
status_of(const struct spdk_nvme_status *status)
{
	if (status->sct == SPDK_NVME_SCT_VENDOR_SPECIFIC) {
		return status->sc;
	}
	if (status->sct != SPDK_NVME_SCT_GENERIC) {
		return sode_status_of_zone(status->sct, status->sc);
	}
	switch (status->sc) {
	case SPDK_NVME_SC_SUCCESS:
		return 0;
	case SPDK_NVME_SC_INVALID_OPCODE:
		return -EPROTO;
	case SPDK_NVME_SC_INVALID_NAMESPACE_OR_FORMAT:
		return SODE_STATUS_REMOVED;
	case SPDK_NVME_SC_NAMESPACE_NOT_READY:
		return SODE_STATUS_NOT_READY;
	/* libsode aborts nothing, so these come from a queue pair that is being torn down. */
	case SPDK_NVME_SC_ABORTED_BY_REQUEST:
	case SPDK_NVME_SC_ABORTED_SQ_DELETION:
		return -ENOTCONN;
	default:
		return SODE_STATUS_MEDIA;
	}
}

/* SPDK's vfio-user transport has this answer for any command to a namespace that is gone. */
static bool
means_removed(const struct sode_session *session, const struct spdk_nvme_status *status)
{
	return session->endpoint.socket >= 0 && session->names_media &&
	       status->sct == SPDK_NVME_SCT_GENERIC &&
	       status->sc == SPDK_NVME_SC_INTERNAL_DEVICE_ERROR;
}

static void
command_completed(void *arg, const struct spdk_nvme_cpl *cpl)
{
	struct sode_buffer *buffer = arg;
	int status = status_of(&cpl->status);

	/* The link has left this pair. */
	if (spdk_unlikely(buffer->transfer == NULL)) {
		return;
	}
	/* A target that is dropping a session fails its last commands in any way. */
	if (spdk_unlikely(status != 0) && cpl->status.sct != SPDK_NVME_SCT_VENDOR_SPECIFIC) {
		if (sode_session_check_lost(buffer->pair->session)) {
			status = -ENOTCONN;
		} else if (means_removed(buffer->pair->session, &cpl->status)) {
			status = SODE_STATUS_REMOVED;
		}
	}
	/* The namespace was replaced under the session. The keeper will not take it back. */
	if (spdk_unlikely(status == SODE_STATUS_OTHER_DISK)) {
		sode_session_lose(buffer->pair->session);
		status = -ENOTCONN;
	}
	finish_command(buffer, status, cpl->cdw0);
}

static int
send_command(struct sode_link *link, struct sode_transfer *transfer, struct sode_buffer *buffer)
{
	const struct sode_conn *conn = link->conn;
	struct sode_command *command = &link->command;
	bool out = (command->wire.opcode & 3) == SPDK_NVME_DATA_HOST_TO_CONTROLLER;
	struct spdk_nvme_cmd cmd;
	int rc;

	command->wire.nsid = conn->nsid;
	if (command->wire.opcode >= SODE_OP_LOAD_MAP) {
		command->wire.version = link->pair->session->version;
	}
	if (command->wire.opcode == SODE_OP_LOAD_MAP) {
		command->wire.disk = conn->tie.id;
	}
	/* A report has its length there in dwords. */
	if (command->span > 0 && command->wire.opcode != SPDK_NVME_OPC_ZONE_MGMT_RECV) {
		command->wire.blocks = (uint16_t)((command->span - 1) / conn->block_size);
	}
	if (out) {
		memcpy(buffer->dma, command->data, command->len);
		memset(buffer->dma + command->len, 0, command->span - command->len);
	}
	memcpy(&cmd, &command->wire, sizeof(cmd));
	rc = spdk_nvme_ctrlr_cmd_io_raw(link->pair->session->ctrlr, link->qpair, &cmd,
					command->span > 0 ? buffer->dma : NULL, command->span,
					command_completed, buffer);
	if (rc != 0) {
		return rc;
	}
	SLIST_REMOVE_HEAD(&link->pair->free[buffer->large], free);
	buffer->transfer = transfer;
	buffer->is_reply = command->is_reply;
	buffer->data = out ? NULL : command->data;
	buffer->skip = command->skip;
	buffer->len = command->len;
	transfer->pending++;
	transfer->bytes_moved += sizeof(cmd) + sizeof(struct spdk_nvme_cpl) + command->span;

	sode_counter_add(&link->commands, 1);
	sode_counter_add(&link->bytes_sent, sizeof(cmd) + (out ? command->span : 0));
	sode_counter_add(&link->bytes_received,
			 sizeof(struct spdk_nvme_cpl) + (out ? 0 : command->span));
	return 0;
}

/* In strict order, so that a command that waits on the device is behind the data it waits for. */
static void
send_waiting(struct sode_link *link)
{
	struct sode_command *command = &link->command;
	struct sode_transfer *transfer;
	struct sode_buffer *buffer;

	while (link->qpair != NULL && (transfer = STAILQ_FIRST(&link->waiting)) != NULL) {
		if (!link->has_command) {
			link->has_more = transfer->next(transfer, link->conn, command);
			link->has_command = true;
			command->span = spdk_divide_round_up(command->span, link->conn->span_unit) *
					link->conn->span_unit;
		}
		buffer = SLIST_FIRST(&link->pair->free[command->span > SODE_SMALL_BUFFER]);
		/* A queue pair that refuses a command has failed, which the next poll reports. */
		if (buffer == NULL || send_command(link, transfer, buffer) != 0) {
			return;
		}
		link->has_command = false;
		if (!link->has_more || transfer->status != 0) {
			STAILQ_REMOVE_HEAD(&link->waiting, link);
			transfer->pending--;
		}
	}
}

static bool
is_fetch(const struct sode_transfer *transfer)
{
	return transfer != NULL && transfer->last.wire.opcode == SODE_OP_FETCH;
}

/* The device keeps few replies, and briefly, so a fetch waits only for what is being sent. */
static void
enqueue(struct sode_link *link, struct sode_transfer *transfer)
{
	struct sode_transfer *before = STAILQ_FIRST(&link->waiting);

	if (before == NULL || !is_fetch(transfer)) {
		STAILQ_INSERT_TAIL(&link->waiting, transfer, link);
		return;
	}
	while (is_fetch(STAILQ_NEXT(before, link))) {
		before = STAILQ_NEXT(before, link);
	}
	STAILQ_INSERT_AFTER(&link->waiting, before, transfer, link);
}

void
sode_link_start(struct sode_link *link, struct sode_transfer *transfer)
{
	transfer->status = 0;
	transfer->dword0 = 0;
	transfer->pending = 1;
	enqueue(link, transfer);
	send_waiting(link);
}

bool
sode_link_cancel(struct sode_link *link, struct sode_transfer *transfer)
{
	struct sode_transfer *waiting;

	/* The first may have sent some of its commands. */
	if (link->qpair != NULL && transfer == STAILQ_FIRST(&link->waiting)) {
		return false;
	}
	STAILQ_FOREACH(waiting, &link->waiting, link) {
		if (waiting == transfer) {
			STAILQ_REMOVE(&link->waiting, transfer, sode_transfer, link);
			return true;
		}
	}
	return false;
}

/* Returns how many it failed. Their `done` may start others, which wait for the next pair. */
static int
drop_pair(struct sode_link *link)
{
	STAILQ_HEAD(, sode_transfer) failed = STAILQ_HEAD_INITIALIZER(failed);
	struct sode_pair *pair = link->pair;
	struct sode_transfer *transfer;
	int count = 0;

	link->pair = NULL;
	link->qpair = NULL;
	link->has_command = false;
	STAILQ_CONCAT(&failed, &link->waiting);
	if (pair != NULL) {
		for (uint32_t i = 0; i < pair->buffer_count; i++) {
			if (pair->buffers[i].transfer != NULL) {
				finish_command(&pair->buffers[i], -ENOTCONN, 0);
				count++;
			}
		}
		sode_pair_destroy(pair);
	}
	for (; (transfer = STAILQ_FIRST(&failed)) != NULL; count++) {
		STAILQ_REMOVE_HEAD(&failed, link);
		transfer->status = -ENOTCONN;
		drop_pending(transfer);
	}
	return count;
}

void
sode_link_close(struct sode_link *link)
{
	drop_pair(link);
	sode_session_put(link->pinned);
	link->pinned = NULL;
	link->closed = true;
}

/* A step towards a queue pair that works. */
static int
mend(struct sode_link *link)
{
	int rc = -ENOTCONN;

	if (link->pair != NULL) {
		rc = sode_pair_poll_connect(link->pair);
	} else if (link->pinned == NULL && !link->closed && !link->conn->lost) {
		if (STAILQ_EMPTY(&link->waiting) || spdk_get_ticks() < link->retry_at) {
			return 0;
		}
		rc = follow_conn(link) == 0 ? -EAGAIN : rc;
	}
	if (rc == 0) {
		link->qpair = link->pair->qpair;
		send_waiting(link);
	} else if (rc != -EAGAIN) {
		if (link->pinned != NULL) {
			sode_session_lose(link->pinned);
		}
		link->retry_at = spdk_get_ticks() + sode_ticks_from_ms(RETRY_MS);
		return drop_pair(link);
	}
	return 0;
}

int
sode_link_poll(struct sode_link *link)
{
	int count;

	if (spdk_unlikely(link->qpair == NULL)) {
		return mend(link);
	}
	count = link->pair->session->lost ? -ENXIO
					  : spdk_nvme_qpair_process_completions(link->qpair, 0);
	if (spdk_unlikely(count < 0)) {
		sode_conn_interrupt(link->conn, link->pair->session);
		return drop_pair(link);
	}
	send_waiting(link);
	return count;
}

void
sode_link_settle(struct sode_link *link)
{
	struct sode_waiter waiter = {};

	while (link->pair != NULL && link->qpair == NULL) {
		mend(link);
		sode_waiter_pause(&waiter);
	}
}

static void
ignore_completion(struct sode_transfer *transfer)
{
}

void
sode_link_begin(struct sode_link *link, struct sode_transfer *transfer)
{
	transfer->done = ignore_completion;
	sode_link_start(link, transfer);
}

void
sode_link_send(struct sode_link *link, struct sode_transfer *transfer)
{
	struct sode_waiter waiter = {};

	sode_link_begin(link, transfer);
	while (transfer->pending > 0 && !STAILQ_EMPTY(&link->waiting)) {
		if (sode_link_poll(link) > 0) {
			waiter.since = 0;
		} else {
			sode_waiter_pause(&waiter);
		}
	}
}

int
sode_link_wait(struct sode_link *link, struct sode_transfer *transfer, uint32_t patience_ms)
{
	struct sode_waiter waiter = {};
	uint64_t last = spdk_get_ticks(), waited = 0;

	while (transfer->pending > 0) {
		if (sode_link_poll(link) > 0) {
			waiter.since = waited = 0;
			continue;
		}
		sode_waiter_pause(&waiter);
		if (patience_ms > 0 && link->pinned != NULL) {
			uint64_t now = spdk_get_ticks();

			waited += spdk_min(now - last, sode_ticks_from_ms(MAX_GAP_MS));
			last = now;
			if (waited > sode_ticks_from_ms(patience_ms)) {
				sode_session_lose(link->pinned);
			} else if (waited > sode_ticks_from_ms(1)) {
				sode_session_check_lost(link->pinned);
			}
		}
	}
	return sode_transfer_error(transfer, link->conn);
}
