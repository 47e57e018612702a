/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Chunks' reads on a profile's media. It serves in the order of booking, so they are booked only a
 * little ahead, as a device with few arenas would read them. A chain's read then waits for little.
 */

#include "sode_bdev/hop.h"
#include "sode_bdev/scan/job.h"

/* What is booked as one read. */
#define PIECE (128U << 10)
/* Two stretches of this much are outstanding at a time. */
#define STRETCH (1U << 20)

static void book(struct sode_timing *timing);

static void
wait_for_turn(struct sode_scan_job *job)
{
	struct sode_scan_media *media = &job->slot->channel->scans.media;
	struct sode_timing *timing = &job->slot->io->timing;

	media->has_next = true;
	if (media->generation != timing->generation) {
		*media = (struct sode_scan_media){.has_next = true,
						  .generation = timing->generation};
	}
	timing->time = spdk_max(timing->time, media->earlier_end);
	sode_pacer_wait(&job->slot->channel->pacer, timing, SODE_TURN_MEDIA_OR_LINK, book);
}

static void
book_pieces(struct sode_scan_job *job, const struct sode_timing *timing)
{
	struct sode_channel *channel = job->slot->channel;
	struct sode_scan_media *media = &channel->scans.media;
	uint32_t block_size = channel->device->base.block_size;

	sode_slot_book_reads(job->slot, sode_scan_job_cursor(job),
			     spdk_max(PIECE / block_size, 1) * block_size);
	media->bytes += job->range.length;
	if (media->bytes >= STRETCH) {
		media->earlier_end = media->later_end;
		media->later_end = spdk_min(timing->time, timing->limit);
		media->bytes = 0;
	}
}

static bool
needs_booking(const struct sode_scan_job *job)
{
	return sode_slot_is_modelled(job->slot) && job->slot->map_count > 0 && !job->stop;
}

/* Gives the turn to the first job that needs it, and lets those before it go on. */
static void
pass_turn(struct sode_channel *channel)
{
	struct sode_scan_job *job;

	TAILQ_FOREACH(job, &channel->scans.active, link) {
		if (job->state == SODE_JOB_BOOKING && needs_booking(job)) {
			wait_for_turn(job);
			break;
		}
		if (job->state == SODE_JOB_BOOKING) {
			job->state = SODE_JOB_WAITING;
		}
	}
}

static void
book(struct sode_timing *timing)
{
	struct sode_slot *slot = SPDK_CONTAINEROF(timing, struct sode_io, timing)->scan_slot;
	struct sode_scan_job *job = sode_scan_job_of(slot);
	struct sode_channel *channel = slot->channel;

	if (needs_booking(job)) {
		book_pieces(job, timing);
	}
	job->state = SODE_JOB_WAITING;
	channel->scans.media.has_next = false;
	pass_turn(channel);
	sode_scans_start_waiting(channel);
}

void
sode_scan_job_book(struct sode_scan_job *job)
{
	struct sode_channel *channel = job->slot->channel;

	if (!needs_booking(job)) {
		job->state = SODE_JOB_WAITING;
		sode_scans_start_waiting(channel);
	} else if (!channel->scans.media.has_next) {
		wait_for_turn(job);
	}
}
