/* SPDX-License-Identifier: BSD-3-Clause */

/* Reads of a zoned base. Whatever asks, no block past a write pointer is ever read. */

#include "sode_bdev/zones.h"
#include "spdk/util.h"

/* A read that is not all inside what one zone holds. It goes a zone at a time. */
struct split_read {
	struct sode_base_op *whole;
	/* In blocks, from the start of the whole. */
	uint64_t position;
	struct sode_base_op part;
	struct iovec iovs[];
};

static bool
holds(const struct sode_base_op *op)
{
	uint32_t block_size = op->base->block_size;
	struct sode_zone_guard guard = {op->zoned.epoch, op->offset_blocks * block_size,
					op->num_blocks * block_size};

	return sode_zones_hold(op->base, &guard);
}

/* A reset explains any other failure, and spoils a success. */
static void
finish(struct sode_base_op *op, bool success)
{
	op->done = op->zoned.done;
	if (holds(op)) {
		op->done(op, success);
	} else if (op->zone_epoch == 0) {
		/* Its sender does not mind which side of a reset it reads. */
		op->refusal = SODE_STATUS_OK;
		sode_zones_read(op);
	} else {
		op->refusal = SODE_STATUS_ZONE_RESET;
		op->done(op, false);
	}
}

/* How many blocks from `block` on its zone holds. */
static uint64_t
written_from(const struct sode_zones *zones, uint64_t block)
{
	uint64_t written = zones->table[block / zones->zone_size].written;

	return written - spdk_min(written, block % zones->zone_size);
}

/* Makes the part the next `count` blocks of the whole. */
static void
cut_part(struct split_read *read, uint64_t count)
{
	const struct sode_base_op *whole = read->whole;
	uint64_t skip = read->position * whole->base->block_size;
	uint64_t left = count * whole->base->block_size;

	read->part.iovcnt = 0;
	for (int i = 0; i < whole->iovcnt && left > 0; i++) {
		size_t skipped = spdk_min(skip, whole->iovs[i].iov_len);
		size_t len = spdk_min(left, whole->iovs[i].iov_len - skipped);

		if (len > 0) {
			read->iovs[read->part.iovcnt++] =
				(struct iovec){(uint8_t *)whole->iovs[i].iov_base + skipped, len};
		}
		skip -= skipped;
		left -= len;
	}
	read->part.offset_blocks = whole->offset_blocks + read->position;
	read->part.num_blocks = count;
	read->position += count;
}

static void
read_more(struct sode_base_op *part, bool success)
{
	struct split_read *read = SPDK_CONTAINEROF(part, struct split_read, part);
	struct sode_base_op *whole = read->whole;
	const struct sode_zones *zones = whole->base->zones;

	while (success && read->position < whole->num_blocks) {
		uint64_t block = whole->offset_blocks + read->position;
		uint64_t left = whole->num_blocks - read->position;
		uint64_t written = written_from(zones, block);

		if (written > 0) {
			cut_part(read, spdk_min(left, written));
			sode_base_issue(part);
			return;
		}
		if (whole->zero_unwritten) {
			cut_part(read, spdk_min(left, zones->zone_size - block % zones->zone_size));
			spdk_iov_memset(part->iovs, part->iovcnt, 0);
		} else {
			whole->refusal = SODE_STATUS_UNWRITTEN;
			success = false;
		}
	}
	free(read);
	finish(whole, success);
}

static void
split(struct sode_base_op *op)
{
	struct split_read *read = malloc(sizeof(*read) + (size_t)op->iovcnt * sizeof(struct iovec));

	if (read == NULL) {
		op->refusal = SODE_STATUS_NO_MEMORY;
		finish(op, false);
		return;
	}
	read->whole = op;
	read->position = 0;
	read->part = (struct sode_base_op){.base = op->base,
					   .channel = op->channel,
					   .type = SPDK_BDEV_IO_TYPE_READ,
					   .iovs = read->iovs,
					   .done = read_more};
	read_more(&read->part, true);
}

void
sode_zones_read(struct sode_base_op *op)
{
	const struct sode_zones *zones = op->base->zones;

	op->zoned.epoch = op->zone_epoch ?: zones->epoch;
	op->zoned.done = op->done;
	if (written_from(zones, op->offset_blocks) < op->num_blocks) {
		split(op);
	} else {
		op->done = finish;
		sode_base_issue(op);
	}
}
