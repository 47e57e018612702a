/* SPDX-License-Identifier: BSD-3-Clause */

/* A chunk, from its command to its reply. */

#ifndef SODE_BDEV_SCAN_JOB_H
#define SODE_BDEV_SCAN_JOB_H

#include "resubmit/scan_wire.h"
#include "sode_bdev/scan/fiber.h"
#include "sode_bdev/slot.h"

enum sode_job_state {
	/* For the modelled media, and then for an arena. */
	SODE_JOB_BOOKING,
	SODE_JOB_WAITING,
	/* It has an arena, and is with the base or on a lane. */
	SODE_JOB_STARTED,
};

/* Belongs to its channel's thread, except while it is on a lane. `stop` may be set even then. */
struct sode_scan_job {
	TAILQ_ENTRY(sode_scan_job) link;
	struct sode_slot *slot;
	enum sode_job_state state;
	/* A scan has at most one job in each. */
	uint64_t round;
	uint64_t arrived_ticks;
	/* It is late, or nobody wants it. */
	atomic_bool stop;

	struct sode_decoded_scan request;
	struct sode_chunk chunk;
	struct sode_trail_entry range;
	/* The reply's. */
	struct sode_chunk_report report;

	struct sode_lane *lane;
	TAILQ_ENTRY(sode_scan_job) lane_link;
	struct sode_area *stack;
	struct sode_fiber fiber;
	uint64_t compute_ticks;
	uint32_t preemptions;
};

/* Books its reads in their turn, if there is a profile. It then waits for an arena. */
void sode_scan_job_book(struct sode_scan_job *job);

/* Reads the input, if that needs the base's help, and then puts the job on a lane. */
void sode_scan_job_launch(struct sode_scan_job *job);

/* The job has come back. Unless its fiber has finished, it was stopped or could not run. */
void sode_scan_job_ran(void *job);

/* Ends the request, with the output or the failure. */
void sode_scan_job_reply(struct sode_scan_job *job);

/* At the start of the input. The job has a map. */
static inline struct sode_cursor
sode_scan_job_cursor(const struct sode_scan_job *job)
{
	return (struct sode_cursor){
		.reads = &job->range, .maps = job->slot->chain.maps, .count = 1};
}

static inline struct sode_scan_job *
sode_scan_job_of(const struct sode_slot *slot)
{
	return &slot->channel->scans.jobs[slot - slot->channel->slots];
}

void sode_scans_trim(struct sode_scans *scans, uint64_t now);

#endif
