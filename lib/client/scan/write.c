/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A write's outputs, into a draft of the volume's. The device writes the whole blocks of an output
 * that it has kept, and only the bytes at either end cross the link. Those of an output on the host
 * are still on their way while the next chunk runs.
 */

#include "client/conn.h"
#include "client/queue.h"
#include "client/scan/scanner.h"
#include "client/transfer.h"
#include "spdk/util.h"
#include "volume/draft.h"

/* How often a write starts again on a target that keeps going away. */
#define MAX_TRIES 8
/* The commands of SODE_MAX_STORE bytes that are sent at once. */
#define STORES 8
/* A shorter output on the host is simply given to the volume. */
#define LEAST_SENT (64U << 10)

struct write {
	struct sode_pass *pass;
	struct sode_queue *queue;
	struct sode_draft draft;
	/* The mount's name when the scan began, and whether it has written past the journal. */
	uint64_t mount;
	bool stored;
	/* The output that is being written, and how much of it has been. */
	const struct sode_part *part;
	uint32_t at;
	/* The last blocks that the host sent, and whether any went down with their session. */
	struct sode_transfer sent;
	bool lost;
};

static const struct sode_journal *
journal_of(const struct write *write)
{
	return &write->pass->scan.file->grant->journal;
}

static bool
has_lost_output(const struct sode_pass *pass, const struct sode_transfer *transfer)
{
	return transfer->status == SODE_STATUS_EXPIRED || sode_pass_may_resume(pass, transfer);
}

/* Returns as a sode_deliver_fn does. */
static int
wait_for(struct write *write, struct sode_transfer *transfer, uint64_t mount)
{
	int rc = sode_link_wait(&write->queue->link, transfer, 0);

	return has_lost_output(write->pass, transfer) ||
			       (rc == -ENOLCK && journal_of(write)->mount != mount)
		       ? SODE_RUN_AGAIN
		       : rc;
}

static int
store(void *arg, uint64_t len, uint64_t address)
{
	struct write *write = arg;
	struct sode_transfer transfers[STORES];
	struct sode_wire_store sources[STORES];
	uint64_t mount = journal_of(write)->mount;
	int rc = 0;

	write->stored = true;
	while (len > 0 && rc == 0) {
		size_t count = 0;

		for (; len > 0 && count < STORES; count++) {
			struct sode_wire_cmd wire = {.opcode = SODE_OP_STORE_KEPT,
						     .mount = mount,
						     .epoch = write->pass->epoch,
						     .offset = address,
						     .length = spdk_min(len, SODE_MAX_STORE)};

			sources[count] =
				(struct sode_wire_store){write->part->reply.header.ticket,
							 sizeof(write->part->reply) + write->at};
			sode_transfer_command(&transfers[count], &wire, &sources[count],
					      sizeof(sources[count]));
			sode_link_begin(&write->queue->link, &transfers[count]);
			write->at += wire.length;
			address += wire.length;
			len -= wire.length;
		}
		while (count > 0) {
			rc = wait_for(write, &transfers[--count], mount) ?: rc;
		}
	}
	return rc;
}

static int
wait_for_sent(struct write *write)
{
	int rc = wait_for(write, &write->sent, write->sent.last.wire.mount);

	write->sent.status = 0;
	write->lost |= rc == SODE_RUN_AGAIN;
	return spdk_min(rc, 0);
}

static int
send_blocks(void *arg, uint64_t len, uint64_t address)
{
	struct write *write = arg;
	struct sode_wire_cmd wire = {.opcode = SODE_OP_WRITE,
				     .mount = journal_of(write)->mount,
				     .epoch = write->pass->epoch,
				     .offset = address};
	int rc = wait_for_sent(write);

	if (rc == 0) {
		write->stored = true;
		sode_transfer_range(&write->sent, &wire, (void *)(write->part->output + write->at),
				    len);
		sode_link_send(&write->queue->link, &write->sent);
		write->at += len;
		write->pass->scan.bytes_moved += len;
	}
	return rc;
}

int
sode_part_copy_output(struct sode_pass *pass, const struct sode_part *part, uint32_t at,
		      uint32_t len, uint8_t *to)
{
	struct sode_wire_cmd wire = {.opcode = SODE_OP_FETCH,
				     .ticket = part->reply.header.ticket,
				     .offset = sizeof(part->reply) + at};
	struct sode_transfer transfer;
	int rc;

	if (at + len <= part->at_hand) {
		memcpy(to, part->output + at, len);
		return 0;
	}
	sode_transfer_range(&transfer, &wire, to, len);
	rc = sode_link_run(&pass->scanner->queue->link, &transfer, 0);
	pass->scan.bytes_moved += len;
	return has_lost_output(pass, &transfer) ? SODE_RUN_AGAIN : rc;
}

void
sode_part_drop_output(struct sode_pass *pass, const struct sode_part *part)
{
	struct sode_link *link = &pass->scanner->queue->link;

	if (part->at_hand < part->chunk.output_len) {
		sode_link_wait(link, &pass->release, 0);
		sode_remote_prepare_drop(&pass->release, part->reply.header.ticket);
		sode_link_begin(link, &pass->release);
	}
}

/* Less than a block. */
static int
put_edge(struct write *write, uint32_t len)
{
	uint8_t bytes[SODE_PAGE_SIZE];
	int rc;

	if (len == 0) {
		return 0;
	}
	rc = sode_part_copy_output(write->pass, write->part, write->at, len, bytes);
	write->at += len;
	write->pass->scan.bytes_moved += len;
	return rc != 0 ? rc : sode_draft_put(&write->draft, bytes, len);
}

static int
put_output(struct write *write, const struct sode_part *part, sode_store_fn put_blocks)
{
	uint32_t len = part->chunk.output_len, block_size = write->queue->conn->block_size;
	uint32_t head = spdk_min(len, sode_draft_to_next_block(&write->draft));
	uint32_t tail = (len - head) % block_size;
	uint64_t before = write->draft.len;
	int rc;

	write->part = part;
	write->at = 0;
	if ((rc = sode_draft_reserve(&write->draft, len)) != 0 ||
	    (rc = put_edge(write, head)) != 0 ||
	    (rc = sode_draft_put_blocks(&write->draft, len - head - tail, put_blocks, write)) !=
		    0 ||
	    (rc = put_edge(write, tail)) != 0) {
		write->draft.len = before;
	}
	return rc;
}

static int
deliver(struct sode_pass *pass, struct sode_part *part)
{
	struct write *write = pass->deliver_arg;
	int rc;

	if (part->shadow) {
		rc = 0;
	} else if (part->at_hand < part->chunk.output_len) {
		rc = put_output(write, part, store);
	} else if (part->at_hand >= LEAST_SENT && !pass->view.alone) {
		rc = put_output(write, part, send_blocks);
	} else {
		pass->scan.bytes_moved += part->at_hand;
		rc = sode_draft_put(&write->draft, part->output, part->at_hand);
	}
	/* After a failure, the pass drops all that is kept. */
	if (rc >= 0) {
		sode_part_drop_output(pass, part);
	}
	return rc;
}

/*
 * The journal has no copy of the whole blocks, so only a flush makes that safe from a restart.
 * Returns SODE_RUN_AGAIN if one came first.
 */
static int
secure(struct write *write)
{
	int rc;

	if (write->lost) {
		return SODE_RUN_AGAIN;
	}
	if (!write->stored || journal_of(write)->entries == NULL) {
		return 0;
	}
	rc = sode_draft_flush(&write->draft);
	return rc == 0 && journal_of(write)->mount != write->mount ? SODE_RUN_AGAIN : rc;
}

int
sode_write_pass(struct sode_queue *queue, struct sode_pass *pass, sode_deliver_fn deliver_fn,
		void *arg)
{
	pass->deliver = deliver_fn;
	pass->deliver_arg = arg;
	sode_scanner_run(queue, pass);
	return pass->status != 0 ? sode_fail(pass->status, "%s", pass->error) : 0;
}

static int
fill_draft(struct write *write)
{
	struct sode_pass *pass = write->pass;

	pass->deliver = deliver;
	pass->deliver_arg = write;
	for (int i = 0; i < MAX_TRIES; i++) {
		int rc;

		write->mount = journal_of(write)->mount;
		write->stored = write->lost = false;
		write->draft.len = 0;
		sode_scanner_run(write->queue, pass);
		rc = wait_for_sent(write);
		if (pass->status != 0) {
			return sode_fail(pass->status, "%s", pass->error);
		}
		if (rc != 0 || (rc = secure(write)) != SODE_RUN_AGAIN) {
			return rc;
		}
	}
	return sode_fail(-ENOTCONN, "%s: the target went away during each of %d tries to write",
			 write->queue->conn->name, MAX_TRIES);
}

static int
write_on(struct sode_queue *queue, struct sode_pass *pass)
{
	struct sode_scan *scan = &pass->scan;
	struct write write = {.pass = pass, .queue = queue};
	int rc = sode_draft_open(
		&write.draft, scan->file->inode, scan->offset,
		(scan->flags & SODE_SCAN_APPEND ? SODE_DRAFT_APPEND : 0) |
			(scan->length <= scan->chunk_size ? SODE_DRAFT_IN_PLACE : 0));

	if (rc != 0) {
		return rc;
	}
	scan->written_at = write.draft.offset;
	rc = fill_draft(&write);
	if (rc == 0) {
		return sode_draft_commit(&write.draft);
	}
	sode_draft_abort(&write.draft);
	return rc;
}

void
sode_write_run(struct sode_pass *pass)
{
	struct sode_file *file = pass->scan.file;
	struct sode_queue *queue;
	int rc;

	if ((rc = sode_file_check_writable(file)) == 0 &&
	    (rc = sode_pool_borrow_writer(file->conn, &queue)) == 0) {
		if (file->fd != NULL) {
			rc = sode_write_to_descriptor(queue, pass);
		} else if (file->zoned != NULL) {
			rc = sode_write_to_zone(queue, pass);
		} else {
			rc = sode_file_name_failure(file, write_on(queue, pass));
		}
		sode_pool_return_writer(file->conn, queue);
	}
	pass->scan.output_len = rc == 0 ? pass->scan.output_len : 0;
	sode_pass_set_status(pass, rc);
}
