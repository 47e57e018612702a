/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/emulator.h"

#include "spdk/util.h"

/* The longest that a command without a deadline of its own is held. */
#define MAX_HOLD_NS (10 * SPDK_SEC_TO_NSEC)

/* A turn of the reactor takes about this long, so a completion that is nearer is waited for. */
#define SPIN_NS 600

/* How long new commands are kept waiting: for work that is early, and for work that is late. */
#define EARLY_SLICE_NS 1000
#define LATE_SLICE_NS 20000

void
sode_emulator_init(struct sode_emulator *emulator)
{
	pthread_spin_init(&emulator->lock, PTHREAD_PROCESS_PRIVATE);
}

void
sode_emulator_set(struct sode_emulator *emulator, const struct sode_profile *profile)
{
	pthread_spin_lock(&emulator->lock);
	sode_model_init(&emulator->model, profile != NULL ? profile : &(struct sode_profile){});
	emulator->generation = profile != NULL ? ++emulator->last_generation : 0;
	pthread_spin_unlock(&emulator->lock);
}

void
sode_pacer_init(struct sode_pacer *pacer, struct sode_emulator *emulator)
{
	pacer->emulator = emulator;
	sode_clock_init(&pacer->clock);
	sode_pacer_adopt(pacer);
}

static void
resume_first(struct sode_timeline *timeline)
{
	struct sode_timing *timing =
		SPDK_CONTAINEROF(sode_timeline_take(timeline), struct sode_timing, event);

	timing->resume(timing);
}

void
sode_pacer_adopt(struct sode_pacer *pacer)
{
	struct sode_timeline old[] = {pacer->releases, pacer->steps};

	pthread_spin_lock(&pacer->emulator->lock);
	pacer->generation = pacer->emulator->generation;
	pacer->profile = pacer->emulator->model.profile;
	pthread_spin_unlock(&pacer->emulator->lock);

	pacer->releases = pacer->steps = (struct sode_timeline){};
	for (size_t i = 0; i < SPDK_COUNTOF(old); i++) {
		while (old[i].count > 0) {
			resume_first(&old[i]);
		}
	}
}

bool
sode_pacer_step(struct sode_pacer *pacer, uint64_t since)
{
	uint64_t release = sode_timeline_next(&pacer->releases);
	uint64_t step = sode_timeline_next(&pacer->steps);

	if (spdk_min(release, step) > pacer->now) {
		sode_pacer_now(pacer);
	}
	if (step == UINT64_MAX && pacer->releases.count == 1 && release < pacer->now + SPIN_NS) {
		while (sode_pacer_now(pacer) < release) {
		}
	}
	if (release <= pacer->now) {
		resume_first(&pacer->releases);
		return true;
	}
	if (step <= pacer->now) {
		bool late = step + sode_profile_least_read(&pacer->profile) < pacer->now;

		if (pacer->now - since < (late ? LATE_SLICE_NS : EARLY_SLICE_NS)) {
			resume_first(&pacer->steps);
			return true;
		}
	}
	return false;
}

void
sode_pacer_begin(struct sode_pacer *pacer, struct sode_timing *timing)
{
	timing->generation = pacer->generation;
	timing->start = timing->time = sode_pacer_now(pacer);
	timing->limit = timing->start + MAX_HOLD_NS;
	timing->lag_ns = 0;
}

/*
 * A command that has not arrived yet must cross the link before it can book anything, and must read
 * before it can book a processor. Bookings can be made that much ahead of their time.
 */
void
sode_pacer_wait(struct sode_pacer *pacer, struct sode_timing *timing, enum sode_turn turn,
		void (*resume)(struct sode_timing *timing))
{
	uint64_t lead = turn == SODE_TURN_RELEASE ? 0 : pacer->profile.link.latency_ns;

	if (turn == SODE_TURN_PROCESSOR) {
		lead += sode_profile_least_read(&pacer->profile);
	}
	timing->resume = resume;
	sode_timeline_add(turn == SODE_TURN_RELEASE ? &pacer->releases : &pacer->steps,
			  &timing->event,
			  spdk_min(timing->time - spdk_min(lead, timing->time), timing->limit));
}

/* Returns the model, locked, unless the command has no more business with it. */
static struct sode_model *
lock_model(struct sode_pacer *pacer, const struct sode_timing *timing)
{
	struct sode_emulator *emulator = pacer->emulator;

	pthread_spin_lock(&emulator->lock);
	if (timing->generation == emulator->generation && timing->time <= timing->limit) {
		return &emulator->model;
	}
	pthread_spin_unlock(&emulator->lock);
	return NULL;
}

static uint64_t
unlock_model(struct sode_pacer *pacer, uint64_t result)
{
	pthread_spin_unlock(&pacer->emulator->lock);
	return result;
}

uint64_t
sode_pacer_link(struct sode_pacer *pacer, const struct sode_timing *timing,
		enum sode_direction direction, uint64_t bytes)
{
	struct sode_model *model;

	if (bytes == 0 || pacer->profile.link.mb_per_s == 0) {
		return timing->time + pacer->profile.link.latency_ns;
	}
	model = lock_model(pacer, timing);
	return model != NULL
		       ? unlock_model(pacer, sode_model_link(model, timing->time, direction, bytes))
		       : timing->time;
}

uint64_t
sode_pacer_media(struct sode_pacer *pacer, const struct sode_timing *timing, bool write,
		 uint64_t address, uint64_t len)
{
	struct sode_model *model = lock_model(pacer, timing);

	if (model == NULL) {
		return timing->time;
	}
	return unlock_model(pacer, sode_model_media(model, timing->time, write, address, len));
}

struct sode_booking
sode_pacer_task(struct sode_pacer *pacer, const struct sode_timing *timing, uint64_t ns)
{
	struct sode_booking booking = {.start = timing->time, .end = timing->time};
	uint64_t slow_ns = sode_profile_slow(&pacer->profile, ns);
	struct sode_model *model = lock_model(pacer, timing);

	if (model != NULL) {
		booking.processor = sode_model_pick(model, timing->time);
		booking.end = unlock_model(
			pacer, sode_model_task(model, timing->time, booking.processor, slow_ns));
		booking.start = booking.end - slow_ns;
	}
	return booking;
}

void
sode_pacer_amend(struct sode_pacer *pacer, const struct sode_timing *timing,
		 struct sode_booking *booking, uint64_t ns)
{
	uint64_t end = booking->start + sode_profile_slow(&pacer->profile, ns);
	struct sode_model *model = lock_model(pacer, timing);

	if (model != NULL) {
		model->processors[booking->processor] += end - booking->end;
		booking->end = unlock_model(pacer, end);
	}
}

uint64_t
sode_pacer_backlog(struct sode_pacer *pacer, const struct sode_timing *timing)
{
	struct sode_model *model = lock_model(pacer, timing);

	if (model == NULL) {
		return 0;
	}
	return unlock_model(pacer, sode_model_backlog(model, timing->time,
						      sode_model_pick(model, timing->time)));
}
