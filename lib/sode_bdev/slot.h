/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A slot holds one request on the device: its message as the pieces arrive, its chain while that
 * runs, and its reply if that must wait to be fetched. A channel has a fixed number.
 */

#ifndef SODE_BDEV_SLOT_H
#define SODE_BDEV_SLOT_H

#include "resubmit/cursor.h"
#include "sode_bdev/device.h"

#define SODE_SLOTS 128

/* An entry of the program cache. */
struct sode_cached_program {
	struct sode_cache_entry entry;
	struct sode_code *code;
	uint8_t digest[SODE_DIGEST_SIZE];
	/* A moving average of one task's time, or 0 before the first. */
	_Atomic uint32_t task_ns;
};

/* An entry of the map cache. */
struct sode_cached_map {
	struct sode_cache_entry entry;
	struct sode_extent_map *map;
	uint64_t epoch;
};

/* One read of the base, for a hop. */
struct sode_slot_read {
	struct sode_slot *slot;
	struct sode_piece piece;
	struct iovec iov;
	struct spdk_iobuf_entry buffer_wait;
	struct sode_base_op op;
};

/* Belongs to its channel's thread, except while it is lent to a processor or the compiler. */
struct sode_slot {
	TAILQ_ENTRY(sode_slot) link;
	struct sode_channel *channel;
	/* The command that the reply goes to. */
	struct sode_io *io;
	/* When joining, running or being parked must end, in ticks. */
	uint64_t deadline;

	/* The request's message, and later its reply. */
	uint8_t *message;
	uint32_t message_len;
	/* How much of the message has arrived, or of a parked reply has been sent. */
	uint32_t transferred;
	uint64_t connection;
	/* The message's tag, or a parked reply's ticket. */
	uint64_t tag;

	struct sode_cached_program *program;
	uint32_t map_count;
	/* The oldest of the maps' epochs, or 0 if they are all raw ranges. */
	uint64_t epoch;
	const struct sode_policy *policy;
	uint32_t first_hop;
	/* When the chain must go back to the client, in ticks. */
	uint64_t yield_at;

	/* The task in hand. */
	struct sode_processor *processor;
	uint32_t estimate_ns;
	bool timed;
	enum sode_step step;

	/* The reads in hand. */
	struct sode_cursor cursor;
	uint32_t reads_in_flight;
	bool read_failed;

	struct sode_chain chain;
	struct sode_cached_map *maps[SODE_MAX_FILES];
	struct sode_slot_read reads[SODE_MAX_READS];
	struct sode_work work;
};

int sode_slots_init(struct sode_channel *channel);
void sode_slots_fini(struct sode_channel *channel);

/* Takes a command that needs a slot, and starts its request once the whole message is there. */
void sode_slot_admit(struct sode_io *io);

/* Runs SODE_OP_FETCH. */
void sode_slot_fetch(struct sode_io *io);

/* Each ends the request: without a reply, or with the first `len` bytes of `message`. */
void sode_slot_finish(struct sode_slot *slot, enum sode_status status, uint32_t dword0);
void sode_slot_reply(struct sode_slot *slot, uint32_t len);

/* The same for a message that starts with struct sode_wire_reply, and may overflow. */
void sode_slot_reply_or_park(struct sode_slot *slot, uint32_t len);

/* A poller that ends what clients have abandoned. */
int sode_slots_expire(void *channel);

/* What a slot is started on. Each ends the request sooner or later. */
void sode_load_program(struct sode_slot *slot);
void sode_load_map(struct sode_slot *slot);
void sode_run_start(struct sode_slot *slot);

#endif
