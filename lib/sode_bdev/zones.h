/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The zones of a zoned base:
 *
 *   zones.c         keeps their states, and tells whether an epoch holds
 *   zone_read.c     stops every read of the base at a write pointer
 *   zone_change.c   writes them and changes their states, one command at a time for each
 *   zone_command.c  decodes NVMe's zoned commands, and reports
 *
 * The base is claimed, so the table is the truth. It is also stricter than the base, whose write
 * pointers move before the bytes are there, and jump to the end at a finish.
 */

#ifndef SODE_BDEV_ZONES_H
#define SODE_BDEV_ZONES_H

#include "resubmit/zone_wire.h"
#include "sode_bdev/base.h"
#include "spdk/nvme_spec.h"

#define SODE_MAX_ZONES (1U << 18)

struct sode_io;

/* Any thread may read it. Only the first of `changes` writes to it. Lengths are in blocks. */
struct sode_zone {
	uint64_t capacity;
	_Atomic uint64_t written;
	/* The epoch that its last reset began. */
	_Atomic uint64_t valid_from;
	_Atomic(enum spdk_nvme_zns_zone_state) state;
	STAILQ_HEAD(, sode_io) changes;

	/* A long append's hold on it, or 0: how much is to come, and the tick when it lapses. */
	uint64_t claim;
	uint64_t claim_left;
	uint64_t claim_until;
};

struct sode_zones {
	/* In blocks. */
	uint64_t zone_size;
	uint64_t count;
	_Atomic uint64_t epoch;
	/* Guards every zone's `changes`. */
	pthread_spinlock_t lock;
	struct sode_zone table[];
};

/* What a command does to a zone. It lives in the command's struct sode_io. */
struct sode_zone_change {
	enum {
		SODE_ZONE_CHANGE_WRITE,
		SODE_ZONE_CHANGE_CLAIM,
		SODE_ZONE_CHANGE_ONE_STATE,
		/* Of each zone from this one on that the action applies to. */
		SODE_ZONE_CHANGE_ALL_STATES,
	} kind;
	/* An enum spdk_nvme_zns_zone_send_action. */
	uint32_t action;
	uint64_t zone;
	/* In blocks. `at` is from the zone's start, or SODE_ZONE_ANYWHERE. */
	uint64_t at;
	uint64_t len;
	uint64_t claim;
	/* The data is a scan's output, in a buffer of the channel's that `iov` holds. */
	bool is_store;
	STAILQ_ENTRY(sode_io) link;
};

/* Bytes of the namespace that were read at an epoch. With an epoch of 0 there are none. */
struct sode_zone_guard {
	uint64_t epoch;
	uint64_t address;
	uint64_t len;
};

/*
 * Sets `base->zones` from a zoned base's report, and with `reset` empties the zones first. `done`
 * gets 0, or a negative errno with the message set, perhaps before this returns.
 */
void sode_zones_load(struct sode_base *base, bool reset,
		     void (*done)(struct sode_base *base, int rc));

/* The bytes lie inside the namespace. */
struct sode_wire_zone_state sode_zones_state(const struct sode_base *base, uint64_t address,
					     uint64_t len);
bool sode_zones_hold(const struct sode_base *base, const struct sode_zone_guard *guard);

/*
 * Whether none of the zones under some maps has been reset since. If so, the command's completion
 * checks again if a profile holds it back.
 */
bool sode_zones_guard_maps(struct sode_io *io, struct sode_extent_map *const *maps, uint32_t count);

/* Between the bdev layer's names and NVMe's. An action that NVMe lacks is 0. */
enum spdk_bdev_zone_state sode_zone_bdev_state(enum spdk_nvme_zns_zone_state state);
enum spdk_nvme_zns_zone_send_action sode_zone_nvme_action(enum spdk_bdev_zone_action base_action);

/* Before the base erases it. */
void sode_zone_forget(struct sode_zones *zones, struct sode_zone *zone);

/* sode_base_submit() for a read. */
void sode_zones_read(struct sode_base_op *op);

/* Does `io->change`, with the data of `io->iovs`, and completes the command. */
void sode_zone_change(struct sode_io *io);

/* Appends `io->iov`, a buffer of the channel's, for SODE_OP_STORE_KEPT. It puts the buffer. */
void sode_zone_store(struct sode_io *io);

/* Runs one of NVMe's zoned commands, SODE_OP_ZONE_STATE or SODE_OP_ZONE_CLAIM. */
void sode_zone_command(struct sode_io *io);

/* Runs a write, or one of the bdev layer's zoned types of I/O. */
void sode_zone_bdev_io(struct sode_io *io);

#endif
