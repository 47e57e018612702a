/* SPDX-License-Identifier: BSD-3-Clause */

/* The base bdev: opening it, ordinary I/O to it, and flushing it for real. */

#ifndef SODE_BDEV_BASE_H
#define SODE_BDEV_BASE_H

#include "resubmit/wire.h"
#include "sode_bdev/worker.h"
#include "spdk/bdev_module.h"

/* Constant once it is open. */
struct sode_base {
	struct spdk_bdev *bdev;
	struct spdk_bdev_desc *desc;
	uint64_t capacity;
	uint32_t block_size;
	/* A RAM disk's bytes, which are used in place. Otherwise NULL. */
	uint8_t *memory;
	/* The file behind an aio or uring bdev, or -1, and the thread that syncs it. */
	int fd;
	struct sode_worker *flusher;
	/* NULL unless it is zoned. */
	struct sode_zones *zones;

	/* While sode_base_find_memory() is under way. */
	struct spdk_io_channel *probe_channel;
	void (*probe_done)(struct sode_base *base);
};

/* One operation. Its owner fills in the fields down to `done`. */
struct sode_base_op {
	const struct sode_base *base;
	struct spdk_io_channel *channel;
	enum spdk_bdev_io_type type;
	struct iovec *iovs;
	int iovcnt;
	uint64_t offset_blocks;
	uint64_t num_blocks;
	/* For a read of zones: the epoch that must hold, or 0 for any. */
	uint64_t zone_epoch;
	/* It reads blocks past a write pointer as zeros, and does not fail. */
	bool zero_unwritten;
	enum spdk_bdev_zone_action zone_action;
	void (*done)(struct sode_base_op *op, bool success);

	/* Why it failed, or 0 for a media error. */
	enum sode_status refusal;
	/* While zone_read.c has it: the epoch that it began at, and its owner's `done`. */
	struct {
		uint64_t epoch;
		void (*done)(struct sode_base_op *op, bool success);
	} zoned;
	bool synced;
	union {
		struct spdk_bdev_io_wait_entry wait;
		struct sode_work work;
	};
};

/* Opens and claims the bdev, given `fd` of -1. Call sode_base_close() even if this fails. */
int sode_base_open(struct sode_base *base, const char *name, struct spdk_bdev_module *module,
		   spdk_bdev_event_cb_t on_event, void *event_arg);
void sode_base_close(struct sode_base *base);

/* What its module gives to bdev_get_bdevs, the one place that tells of its file. It may be NULL. */
struct json_object *sode_base_describe(const struct sode_base *base);

/* Sets `memory` if the base is a RAM disk. `done` may run before this returns. */
void sode_base_find_memory(struct sode_base *base, void (*done)(struct sode_base *base));

/* Whether a range of bytes is whole blocks of the base. */
static inline bool
sode_base_holds(const struct sode_base *base, uint64_t offset, uint64_t length)
{
	return offset % base->block_size == 0 && length % base->block_size == 0 &&
	       offset <= base->capacity && length <= base->capacity - offset;
}

bool sode_base_can_flush(const struct sode_base *base);

/* A flush of a base that cannot be flushed succeeds. `done` may run before this returns. */
void sode_base_submit(struct sode_base_op *op);

/* The same, past the checks of a zoned base. */
void sode_base_issue(struct sode_base_op *op);

/* For `done`. */
static inline enum sode_status
sode_base_status(const struct sode_base_op *op, bool success)
{
	return success ? SODE_STATUS_OK : op->refusal ?: SODE_STATUS_MEDIA;
}

/* Does a read of `memory`, and calls `done`. */
void sode_base_read_in_place(struct sode_base_op *op);

#endif
