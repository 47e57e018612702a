/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A write's outputs, appended to a zone. Nothing there can be taken back, so the first byte waits
 * until the scan is known to succeed and to fit. A scan of several chunks is therefore run twice,
 * the first time only to be measured.
 */

#include "client/conn.h"
#include "client/queue.h"
#include "client/scan/scanner.h"
#include "client/zone_append.h"
#include "spdk/util.h"

struct zone_write {
	struct sode_pass *pass;
	struct sode_append append;
	uint32_t block_size;
	/* The bytes of output in all, and those that are in the zone or in `block`. */
	uint64_t total;
	uint64_t taken;
	uint8_t block[SODE_PAGE_SIZE];
};

static int
claim(struct zone_write *write, uint64_t total)
{
	write->total = total;
	write->append.len = SPDK_ALIGN_CEIL(total, write->block_size);
	return sode_append_claim(&write->append);
}

/* Gathers a block that lies across outputs. Zeros fill the last. */
static int
put_edge(struct zone_write *write, const struct sode_part *part, uint32_t at, uint32_t len)
{
	uint32_t used = write->taken % write->block_size;
	int rc = sode_part_copy_output(write->pass, part, at, len, write->block + used);

	if (rc != 0) {
		return rc;
	}
	write->taken += len;
	used += len;
	if (used < write->block_size && write->taken < write->total) {
		return 0;
	}
	memset(write->block + used, 0, write->block_size - used);
	write->pass->scan.bytes_moved += write->block_size;
	return sode_append_put(&write->append, write->block, write->block_size);
}

static int
put_blocks(struct zone_write *write, const struct sode_part *part, uint32_t at, uint32_t len)
{
	struct sode_wire_store source = {part->reply.header.ticket, sizeof(part->reply) + at};
	int rc;

	if (at + len <= part->at_hand) {
		write->taken += len;
		write->pass->scan.bytes_moved += len;
		return sode_append_put(&write->append, part->output + at, len);
	}
	rc = sode_append_put_kept(&write->append, &source, len);
	write->taken += source.at - sizeof(part->reply) - at;
	return write->append.transfer.status == SODE_STATUS_EXPIRED ? SODE_RUN_AGAIN : rc;
}

static int
fail_unsteady(const struct zone_write *write)
{
	return sode_fail(-EBADMSG,
			 "the program put out %" PRIu64
			 " bytes on its first run, and another length on its second",
			 write->total);
}

/* A part that has run again goes on from where it stopped. */
static int
put_output(struct zone_write *write, const struct sode_part *part)
{
	uint64_t start = write->pass->scan.output_len, end = start + part->chunk.output_len;
	int rc = write->append.claim == 0 ? claim(write, end) : 0;

	if (rc == 0 && (end > write->total || end < write->taken)) {
		return fail_unsteady(write);
	}
	while (rc == 0 && write->taken < end) {
		uint32_t at = (uint32_t)(write->taken - start),
			 left = (uint32_t)(end - write->taken);
		uint32_t room = write->block_size - write->taken % write->block_size;

		rc = room == write->block_size && left >= room
			     ? put_blocks(write, part, at, left - left % room)
			     : put_edge(write, part, at, spdk_min(left, room));
	}
	return rc;
}

/* With no argument, it only lets the output be counted. */
static int
deliver(struct sode_pass *pass, struct sode_part *part)
{
	int rc =
		pass->deliver_arg == NULL || part->shadow ? 0 : put_output(pass->deliver_arg, part);

	if (rc >= 0) {
		sode_part_drop_output(pass, part);
	}
	return rc;
}

int
sode_write_to_zone(struct sode_queue *queue, struct sode_pass *pass)
{
	struct sode_scan *scan = &pass->scan;
	struct zone_write write = {
		.pass = pass,
		.append = {.link = &queue->link,
			   .zone = sode_zone_file_number(scan->file),
			   .offset = scan->flags & SODE_SCAN_APPEND
					     ? SODE_ZONE_ANYWHERE
					     : sode_zone_exactly(scan->offset)},
		.block_size = queue->conn->block_size,
	};
	int rc = 0;

	/* Claiming nothing finds a full zone or a wrong offset before any work is done. */
	if (scan->length == 0 || scan->length > scan->chunk_size) {
		struct sode_append trial = write.append;

		if ((rc = sode_append_claim(&trial)) == 0 &&
		    (rc = sode_write_pass(queue, pass, deliver, NULL)) == 0) {
			rc = claim(&write, scan->output_len);
		}
	}
	if (rc == 0 && (rc = sode_write_pass(queue, pass, deliver, &write)) == 0 &&
	    write.taken != write.total) {
		rc = fail_unsteady(&write);
	}
	scan->written_at = rc == 0 ? write.append.offset : 0;
	return sode_append_end(&write.append, rc);
}
