/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Runs the device on the modelled clock, as docs/emulation.md describes. Each command has a time of
 * its own, which moves as it books the parts of the model. Its real work is done as early as the
 * order of those bookings allows, and its completion is held until that time.
 */

#ifndef SODE_BDEV_EMULATOR_H
#define SODE_BDEV_EMULATOR_H

#include "model/model.h"
#include "sode_bdev/timeline.h"
#include "util/clock.h"

/* The device's. */
struct sode_emulator {
	/* Guards the model. Only the application thread changes its profile. */
	pthread_spinlock_t lock;
	/* Differs for each profile that is set, and is 0 with none. */
	_Atomic uint32_t generation;
	uint32_t last_generation;
	struct sode_model model;
};

/* A channel's. */
struct sode_pacer {
	struct sode_emulator *emulator;
	struct sode_clock clock;
	/* The generation that the channel is running on, and its profile. */
	uint32_t generation;
	struct sode_profile profile;
	/* How far behind a chain may be, and still make that up during its next read. */
	uint64_t slack_ns;
	/* Steps that book the model, and completions, which go first. */
	struct sode_timeline steps;
	struct sode_timeline releases;
	/* The last reading of the clock. */
	uint64_t now;
	/* When the last poll began and ended, and the mean time between polls. */
	uint64_t slice_start;
	uint64_t slice_end;
	uint64_t gap_ns;
	/* When a plain read or write last used the media. */
	uint64_t last_plain_io;
};

/* A command's. */
struct sode_timing {
	/* Its profile's. If that is 0, or has been replaced, the command runs unmodelled. */
	uint32_t generation;
	/* When it arrived, how far the model has brought it, and when it is waited for no longer.
	 */
	uint64_t start;
	uint64_t time;
	uint64_t limit;
	/* How much of that a slow base or a busy reactor has added. */
	uint64_t lag_ns;
	void (*resume)(struct sode_timing *timing);
};

/* A task's place on a modelled processor. */
struct sode_booking {
	uint32_t processor;
	uint64_t start;
	uint64_t end;
};

void sode_emulator_init(struct sode_emulator *emulator);

/* Replaces the profile, or with NULL removes it. Commands that it was holding go on at once. */
void sode_emulator_set(struct sode_emulator *emulator, const struct sode_profile *profile);

/* For up to `commands` at once. Returns 0 or -ENOMEM. Call sode_pacer_fini() either way. */
int sode_pacer_init(struct sode_pacer *pacer, struct sode_emulator *emulator, uint32_t commands);
void sode_pacer_fini(struct sode_pacer *pacer);

/* Follows a change of profile. */
void sode_pacer_adopt(struct sode_pacer *pacer);

/* Call this once in each poll, before sode_pacer_take(). */
void sode_pacer_start_slice(struct sode_pacer *pacer);

/*
 * Returns the next command that is due at `now`, for the caller to resume. Returns NULL if there is
 * none, or if it is time to give the reactor's other pollers a turn.
 */
struct sode_timing *sode_pacer_take(struct sode_pacer *pacer);

static inline uint64_t
sode_pacer_now(struct sode_pacer *pacer)
{
	return pacer->now = sode_clock_now(&pacer->clock);
}

static inline bool
sode_pacer_models(const struct sode_pacer *pacer, const struct sode_timing *timing)
{
	return timing->generation != 0 && timing->generation == pacer->generation;
}

/* Starts a command's time from now, on the channel's profile. */
void sode_pacer_begin(struct sode_pacer *pacer, struct sode_timing *timing);

/*
 * Moves a command that has fallen far behind up to the present, and counts that as lag. Chains then
 * take turns on an overloaded reactor, where the oldest would otherwise have it all.
 */
static inline void
sode_pacer_catch_up(struct sode_pacer *pacer, struct sode_timing *timing)
{
	if (timing->generation != 0 && timing->time + pacer->slack_ns < pacer->now) {
		timing->lag_ns += pacer->now - pacer->slack_ns - timing->time;
		timing->time = pacer->now - pacer->slack_ns;
	}
}

/* What a command waits to do. */
enum sode_turn {
	SODE_TURN_MEDIA_OR_LINK,
	SODE_TURN_PROCESSOR,
	SODE_TURN_RELEASE,
};

/*
 * Calls `resume` once nothing can come before this command at its time. Only for a processor can
 * that be before this returns.
 */
void sode_pacer_wait(struct sode_pacer *pacer, struct sode_timing *timing, enum sode_turn turn,
		     void (*resume)(struct sode_timing *timing));

/* Each books a part from the command's time, and returns when it is done. */
uint64_t sode_pacer_link(struct sode_pacer *pacer, const struct sode_timing *timing,
			 enum sode_direction direction, uint64_t bytes);
uint64_t sode_pacer_media(struct sode_pacer *pacer, const struct sode_timing *timing, bool write,
			  uint64_t address, uint64_t len);

/* Books the first free processor for a task that takes `ns` on a reactor. */
struct sode_booking sode_pacer_task(struct sode_pacer *pacer, const struct sode_timing *timing,
				    uint64_t ns);

/* The same for a scan's chunk, which gives way to tasks. Returns its end. */
uint64_t sode_pacer_chunk(struct sode_pacer *pacer, const struct sode_timing *timing, uint64_t ns);

/* Corrects a booking that was made from an estimate. */
void sode_pacer_amend(struct sode_pacer *pacer, const struct sode_timing *timing,
		      struct sode_booking *booking, uint64_t ns);

/* How long a task would wait for a processor. */
uint64_t sode_pacer_backlog(struct sode_pacer *pacer, const struct sode_timing *timing);

#endif
