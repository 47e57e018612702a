/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A scan's chunk on the device. It comes in a slot, as a chain does:
 *
 *   job.c      decodes it, and has it wait for an arena
 *   media.c      after its reads are booked, under a profile
 *   run.c      fills the arena, and runs the program
 *   lane.c       in slices of a processor
 *   fiber.c      between which it is suspended
 *   reply.c    encodes the reply
 *   memory.c   bounds what a client's chunks hold
 *   store.c    writes an output to the base
 */

#ifndef SODE_BDEV_SCAN_SCANS_H
#define SODE_BDEV_SCAN_SCANS_H

#include "sode_bdev/scan/lane.h"
#include "util/areas.h"

struct sode_channel;
struct sode_client;
struct sode_io;
struct sode_slot;

/* What chunks take beyond their slots. Each has its own bound, or one could starve the other. */
enum sode_use {
	SODE_USE_MESSAGE,
	SODE_USE_ARENA,
	SODE_USES,
};

/* For media.c, on the clock of one profile. */
struct sode_scan_media {
	uint32_t generation;
	/* A job is waiting to book. The others wait for it. */
	bool has_next;
	/* When the last two stretches will have been read, and what has been booked since. */
	uint64_t earlier_end;
	uint64_t later_end;
	uint64_t bytes;
};

/* A channel's. */
struct sode_scans {
	/* One for each slot, once there has been a scan. */
	struct sode_scan_job *jobs;
	/* In the order of their rounds. `round` is the latest that a job has started in. */
	TAILQ_HEAD(, sode_scan_job) active;
	uint64_t round;
	bool starting;
	struct sode_scan_media media;
	uint64_t last_active;

	struct sode_areas areas[SODE_USES];
	struct sode_areas stacks;
	uint64_t held[SODE_USES];
};

/* A client's. */
struct sode_scan_share {
	/* Its chunks that are with the base or on a lane. */
	uint32_t started;
	uint64_t held[SODE_USES];
};

void sode_scans_init(struct sode_channel *channel);
void sode_scans_fini(struct sode_channel *channel);

/* What a slot with SODE_OP_SCAN is started on. */
void sode_scan_start(struct sode_slot *slot);

/* Starts the chunks that wait for an arena, as far as their clients' shares go. */
void sode_scans_start_waiting(struct sode_channel *channel);

/* Stops the chunks that are late or unwanted, and gives up memory that has lain idle. */
void sode_scans_expire(struct sode_channel *channel, uint64_t now);

/* Run SODE_OP_DROP and SODE_OP_STORE_KEPT. */
void sode_scan_drop(struct sode_io *io);
void sode_scan_store(struct sode_io *io);

bool sode_scan_may_take(const struct sode_channel *channel, const struct sode_client *client,
			enum sode_use use);

/* Sets the slot's area for that use. Returns false without memory. */
bool sode_scan_take(struct sode_slot *slot, enum sode_use use, size_t size);

/* Gives it back, if there is one. */
void sode_scan_give_back(struct sode_slot *slot, enum sode_use use);

#endif
