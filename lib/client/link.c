/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/link.h"

#include "client/conn.h"
#include "client/env.h"
#include "client/transfer.h"
#include "spdk/nvme.h"
#include "spdk/util.h"
#include "util/error.h"

/* Holds a whole default scratch with its header. */
#define SMALL_BUFFER (8U << 10)

/* The most that one gap between polls counts for: this process may have been the one stopped. */
#define MAX_GAP_MS 100

struct sode_buffer {
	struct sode_link *link;
	uint8_t *dma;
	bool large;
	/* The command in flight, if `transfer` is set. `data` is NULL unless bytes come back. */
	bool is_reply;
	struct sode_transfer *transfer;
	uint8_t *data;
	uint32_t skip;
	uint32_t len;
	SLIST_ENTRY(sode_buffer) free;
};

int
sode_link_open(struct sode_link *link, struct sode_conn *conn, uint32_t small_buffers,
	       uint32_t large_buffers)
{
	uint32_t count = small_buffers + large_buffers;
	struct spdk_nvme_io_qpair_opts opts;
	uint8_t *dma;

	link->conn = conn;
	arc4random_buf(&link->id, sizeof(link->id));
	STAILQ_INIT(&link->waiting);
	if (conn->lost) {
		return sode_conn_fail_lost(conn);
	}
	link->buffers = calloc(count, sizeof(*link->buffers));
	link->dma = dma = spdk_dma_malloc(
		small_buffers * SMALL_BUFFER + large_buffers * SODE_LARGE_BUFFER, 4096, NULL);
	if (link->buffers == NULL || dma == NULL) {
		return sode_env_fail_heap("another queue pair's buffers");
	}
	for (; link->buffer_count < count; link->buffer_count++) {
		struct sode_buffer *buffer = &link->buffers[link->buffer_count];

		*buffer = (struct sode_buffer){
			.link = link, .dma = dma, .large = link->buffer_count >= small_buffers};
		dma += buffer->large ? SODE_LARGE_BUFFER : SMALL_BUFFER;
		SLIST_INSERT_HEAD(&link->free[buffer->large], buffer, free);
	}

	spdk_nvme_ctrlr_get_default_io_qpair_opts(conn->ctrlr, &opts, sizeof(opts));
	opts.io_queue_size = spdk_min(opts.io_queue_size, spdk_max(count * 2, 16));
	opts.io_queue_requests = spdk_max(opts.io_queue_size, count * 2);
	link->qpair = spdk_nvme_ctrlr_alloc_io_qpair(conn->ctrlr, &opts, sizeof(opts));
	if (link->qpair == NULL) {
		return sode_fail(-EMFILE,
				 "%s: cannot create another queue pair: the target has no "
				 "more, or SPDK's heap is full",
				 conn->name);
	}
	return 0;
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

	if (transfer->status == 0 && status != 0) {
		transfer->status = status;
		transfer->dword0 = dword0;
	}
	if (status == 0 && buffer->data != NULL) {
		memcpy(buffer->data, buffer->dma + buffer->skip, bytes_in_use(buffer));
	}
	buffer->transfer = NULL;
	SLIST_INSERT_HEAD(&buffer->link->free[buffer->large], buffer, free);
	drop_pending(transfer);
}

static int
status_of(const struct spdk_nvme_status *status)
{
	if (status->sct == SPDK_NVME_SCT_VENDOR_SPECIFIC) {
		return status->sc;
	}
	if (status->sct != SPDK_NVME_SCT_GENERIC) {
		return SODE_STATUS_MEDIA;
	}
	switch (status->sc) {
	case SPDK_NVME_SC_SUCCESS:
		return 0;
	case SPDK_NVME_SC_INVALID_OPCODE:
		return -EPROTO;
	case SPDK_NVME_SC_INVALID_NAMESPACE_OR_FORMAT:
		return SODE_STATUS_REMOVED;
	/* libsode aborts nothing, so these come from a queue pair that is being torn down. */
	case SPDK_NVME_SC_ABORTED_BY_REQUEST:
	case SPDK_NVME_SC_ABORTED_SQ_DELETION:
		return -ENOTCONN;
	default:
		return SODE_STATUS_MEDIA;
	}
}

static void
command_completed(void *buffer, const struct spdk_nvme_cpl *cpl)
{
	finish_command(buffer, status_of(&cpl->status), cpl->cdw0);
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
	if (command->wire.opcode != SPDK_NVME_OPC_READ) {
		command->wire.version = SODE_WIRE_VERSION;
	}
	if (command->span > 0) {
		command->wire.blocks = (uint16_t)((command->span - 1) / conn->block_size);
	}
	if (out) {
		memcpy(buffer->dma, command->data, command->len);
		memset(buffer->dma + command->len, 0, command->span - command->len);
	}
	memcpy(&cmd, &command->wire, sizeof(cmd));
	rc = spdk_nvme_ctrlr_cmd_io_raw(conn->ctrlr, link->qpair, &cmd,
					command->span > 0 ? buffer->dma : NULL, command->span,
					command_completed, buffer);
	if (rc != 0) {
		return rc;
	}
	SLIST_REMOVE_HEAD(&link->free[buffer->large], free);
	buffer->transfer = transfer;
	buffer->is_reply = command->is_reply;
	buffer->data = out ? NULL : command->data;
	buffer->skip = command->skip;
	buffer->len = command->len;
	transfer->pending++;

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
		buffer = SLIST_FIRST(&link->free[command->span > SMALL_BUFFER]);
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

static int
fail_transfers(struct sode_link *link)
{
	struct spdk_nvme_qpair *qpair = link->qpair;
	struct sode_transfer *transfer;
	int count = 0;

	link->qpair = NULL;
	if (qpair != NULL) {
		spdk_nvme_ctrlr_free_io_qpair(qpair);
		for (uint32_t i = 0; i < link->buffer_count; i++) {
			if (link->buffers[i].transfer != NULL) {
				finish_command(&link->buffers[i], -ENOTCONN, 0);
			}
		}
	}
	for (; (transfer = STAILQ_FIRST(&link->waiting)) != NULL; count++) {
		STAILQ_REMOVE_HEAD(&link->waiting, link);
		transfer->status = -ENOTCONN;
		drop_pending(transfer);
	}
	return count;
}

void
sode_link_close(struct sode_link *link)
{
	fail_transfers(link);
	spdk_dma_free(link->dma);
	free(link->buffers);
}

int
sode_link_poll(struct sode_link *link)
{
	int count = link->conn->lost ? -ENXIO : spdk_nvme_qpair_process_completions(link->qpair, 0);

	if (count < 0) {
		sode_conn_lose(link->conn);
		return fail_transfers(link);
	}
	send_waiting(link);
	return count;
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

int
sode_link_wait(struct sode_link *link, struct sode_transfer *transfer, uint32_t patience_ms)
{
	struct sode_waiter waiter = {};
	uint64_t last = spdk_get_ticks(), waited = 0;

	while (transfer->pending > 0) {
		if (sode_link_poll(link) > 0) {
			waiter.since = 0;
			continue;
		}
		sode_waiter_pause(&waiter);
		if (patience_ms > 0) {
			uint64_t now = spdk_get_ticks();

			waited += spdk_min(now - last, sode_ticks_from_ms(MAX_GAP_MS));
			last = now;
			if (waited > sode_ticks_from_ms(patience_ms)) {
				sode_conn_lose(link->conn);
			}
		}
	}
	return sode_transfer_error(transfer, link->conn);
}
