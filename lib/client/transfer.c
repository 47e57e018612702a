/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/transfer.h"

#include "client/conn.h"
#include "spdk/nvme_spec.h"
#include "spdk/util.h"
#include "util/error.h"

/* Keeps one command from holding the device for long. */
#define MAX_ZEROES (4U << 20)

static bool
next_of_command(struct sode_transfer *transfer, const struct sode_conn *conn,
		struct sode_command *command)
{
	uint32_t len = (uint32_t)spdk_min(transfer->len - transfer->position, conn->max_span);

	if (len == 0) {
		*command = transfer->last;
		return false;
	}
	*command = (struct sode_command){
		.wire = {.opcode = SODE_OP_PUT,
			 .connection = transfer->last.wire.connection,
			 .tag = transfer->last.wire.tag,
			 .offset = transfer->position,
			 .action = transfer->len > SODE_MAX_MESSAGE ? SODE_PUT_LONG : 0,
			 .length = len,
			 .message_len = transfer->len},
		.span = len,
		.len = len,
		.data = transfer->data + transfer->position,
	};
	transfer->position += len;
	return true;
}

void
sode_transfer_command(struct sode_transfer *transfer, const struct sode_wire_cmd *wire, void *reply,
		      uint32_t reply_len)
{
	transfer->next = next_of_command;
	transfer->last = (struct sode_command){
		.wire = *wire,
		.span = reply_len,
		.len = reply_len,
		.data = reply,
		.is_reply = wire->opcode == SODE_OP_RUN || wire->opcode == SODE_OP_RUN_INLINE ||
			    wire->opcode == SODE_OP_SCAN,
	};
	transfer->len = 0;
	transfer->position = 0;
}

void
sode_transfer_add_message(struct sode_transfer *transfer, struct sode_link *link,
			  const void *message, uint32_t len)
{
	transfer->last.wire.connection = link->id;
	transfer->last.wire.tag = ++link->last_tag;
	transfer->last.wire.message_len = len;
	transfer->data = (uint8_t *)message;
	transfer->len = len;
}

static struct sode_wire_cmd
read_command(const struct sode_conn *conn, uint64_t epoch, uint64_t address, uint32_t span)
{
	if (epoch == 0) {
		return (struct sode_wire_cmd){.opcode = SPDK_NVME_OPC_READ,
					      .offset = address / conn->block_size};
	}
	return (struct sode_wire_cmd){
		.opcode = SODE_OP_READ, .epoch = epoch, .offset = address, .length = span};
}

static bool
next_of_range(struct sode_transfer *transfer, const struct sode_conn *conn,
	      struct sode_command *command)
{
	bool has_data = transfer->data != NULL;
	uint32_t len = (uint32_t)spdk_min(transfer->len - transfer->position,
					  has_data ? conn->max_span : MAX_ZEROES);

	*command = (struct sode_command){.wire = transfer->last.wire};
	command->wire.offset += transfer->position;
	command->wire.length = len;
	if (command->wire.opcode == SODE_OP_READ) {
		command->wire = read_command(conn, command->wire.epoch, command->wire.offset, len);
	}
	if (has_data) {
		command->span = command->len = len;
		command->data = transfer->data + transfer->position;
	}
	transfer->position += len;
	return transfer->position < transfer->len;
}

void
sode_transfer_range(struct sode_transfer *transfer, const struct sode_wire_cmd *wire, void *data,
		    uint64_t len)
{
	transfer->next = next_of_range;
	transfer->last.wire = *wire;
	transfer->data = data;
	transfer->len = len;
	transfer->position = 0;
}

static bool
next_of_reads(struct sode_transfer *transfer, const struct sode_conn *conn,
	      struct sode_command *command)
{
	struct sode_cursor *cursor = &transfer->cursor;
	uint64_t epoch = transfer->epochs[cursor->reads[cursor->index].file];
	struct sode_piece piece = sode_cursor_next(cursor, conn->block_size, conn->max_span);

	*command = (struct sode_command){
		.wire = read_command(conn, epoch ?: piece.zone_epoch, piece.address, piece.span),
		.span = piece.span,
		.skip = piece.skip,
		.len = piece.len,
		.data = transfer->data + piece.at,
	};
	return sode_cursor_has_more(cursor);
}

void
sode_transfer_reads(struct sode_transfer *transfer, const struct sode_cursor *cursor,
		    const uint64_t *epochs, void *data)
{
	transfer->next = next_of_reads;
	transfer->last.wire.opcode = SODE_OP_READ;
	transfer->cursor = *cursor;
	transfer->epochs = epochs;
	transfer->data = data;
}

int
sode_transfer_error(const struct sode_transfer *transfer, const struct sode_conn *conn)
{
	const char *name = conn->name;

	switch (transfer->status) {
	case 0:
		return 0;
	case -ENOTCONN:
		return sode_conn_fail_lost(conn);
	case -EPROTO:
		return sode_fail(-EPROTO, "%s: namespace %u is not a SODE bdev", name, conn->nsid);
	case SODE_STATUS_VERSION:
		return sode_conn_fail_version(conn, transfer->dword0);
	case SODE_STATUS_EXPIRED:
		return sode_fail(-ETIMEDOUT, "%s: the target gave up waiting for this client",
				 name);
	case SODE_STATUS_AGAIN:
		return sode_fail(-EBUSY, "%s: the volume is being mounted by another client", name);
	case SODE_STATUS_FENCED:
		return sode_fail(
			-ENOLCK,
			"%s: this mount's lease ran out and another mount took the volume: "
			"unmount, and mount again",
			name);
	case SODE_STATUS_HELD_BY_WRITER:
	case SODE_STATUS_HELD_BY_READERS:
		return sode_fail(
			-EBUSY,
			"%s: the volume is already mounted for %s, under a lease that runs "
			"out in %u ms unless it is renewed",
			name,
			transfer->status == SODE_STATUS_HELD_BY_WRITER ? "writing" : "reading",
			transfer->dword0);
	case SODE_STATUS_MEDIA:
		return sode_fail(-EIO, "%s: I/O error on the target's base device", name);
	case SODE_STATUS_READ_ONLY:
		return sode_fail(-EROFS, "%s: the namespace is read-only", name);
	case SODE_STATUS_REMOVED:
		return sode_fail(-ENODEV, "%s: namespace %u has been removed", name, conn->nsid);
	case SODE_STATUS_ZONE_RESET:
		return sode_fail(-ESTALE, "%s: a zone was reset while it was being read", name);
	case SODE_STATUS_UNWRITTEN:
		return sode_fail(-ERANGE, "%s: a read reaches past a zone's write pointer", name);
	case SODE_STATUS_NO_MEMORY:
		return sode_fail(-ENOMEM, "%s: the target is out of memory", name);
	default:
		return sode_fail(-EPROTO, "%s: the target refused a command, with status %d", name,
				 transfer->status);
	}
}
