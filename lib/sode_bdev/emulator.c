/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/emulator.h"

#include "spdk/util.h"

/* The longest that a command without a deadline of its own is held. */
#define MAX_HOLD_NS (10 * SPDK_SEC_TO_NSEC)

/* A turn of the reactor takes about this long, so a completion that is nearer is waited for. */
#define SPIN_NS 600

/* How long new commands are kept waiting: for work that is early, and for work that is late. */
#define EARLY_SLICE_NS 1000
#define LATE_SLICE_NS 3000
#define LATE_SLICE_NS_PER_STEP 250
#define MAX_SLICE_NS 100000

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

int
sode_pacer_init(struct sode_pacer *pacer, struct sode_emulator *emulator, uint32_t commands)
{
	pacer->emulator = emulator;
	sode_clock_init(&pacer->clock);
	sode_pacer_adopt(pacer);
	return sode_timeline_init(&pacer->steps, commands) != 0
		       ? -ENOMEM
		       : sode_timeline_init(&pacer->releases, commands);
}

void
sode_pacer_fini(struct sode_pacer *pacer)
{
	free(pacer->steps.events);
	free(pacer->releases.events);
}

/* The same time for all leaves a heap in order. */
static void
make_due(struct sode_timeline *timeline)
{
	for (uint32_t i = 0; i < timeline->count; i++) {
		timeline->events[i].due = 0;
	}
}

void
sode_pacer_adopt(struct sode_pacer *pacer)
{
	pthread_spin_lock(&pacer->emulator->lock);
	pacer->generation = pacer->emulator->generation;
	pacer->profile = pacer->emulator->model.profile;
	pthread_spin_unlock(&pacer->emulator->lock);

	pacer->slack_ns = sode_profile_least_read(&pacer->profile);
	make_due(&pacer->steps);
	make_due(&pacer->releases);
}

void
sode_pacer_start_slice(struct sode_pacer *pacer)
{
	uint64_t gap_ns;

	pacer->slice_start = sode_pacer_now(pacer);
	gap_ns = pacer->slice_start - pacer->slice_end;
	pacer->gap_ns = (pacer->gap_ns * 7 + spdk_min(gap_ns, MAX_SLICE_NS / 4)) / 8;
}

/*
 * Larger batches suit a transport that takes long for its turn, and a long queue of steps. But a
 * host that runs its own hops would stand idle during them.
 */
static uint64_t
slice_ns(const struct sode_pacer *pacer, uint64_t step)
{
	if (step + pacer->slack_ns >= pacer->now) {
		return EARLY_SLICE_NS;
	}
	if (pacer->now - pacer->last_plain_io < 2 * (uint64_t)MAX_SLICE_NS) {
		return LATE_SLICE_NS + pacer->gap_ns;
	}
	return spdk_min(LATE_SLICE_NS + 4 * pacer->gap_ns +
				(uint64_t)pacer->steps.count * LATE_SLICE_NS_PER_STEP,
			MAX_SLICE_NS);
}

struct sode_timing *
sode_pacer_take(struct sode_pacer *pacer)
{
	uint64_t release = sode_timeline_next(&pacer->releases);
	uint64_t step = sode_timeline_next(&pacer->steps);

	if (step == UINT64_MAX && pacer->releases.count == 1 && release < pacer->now + SPIN_NS) {
		while (pacer->now < release) {
			sode_pacer_now(pacer);
		}
	}
	if (release <= pacer->now) {
		return sode_timeline_take(&pacer->releases);
	}
	if (step <= pacer->now && pacer->now - pacer->slice_start < slice_ns(pacer, step)) {
		return sode_timeline_take(&pacer->steps);
	}
	pacer->slice_end = pacer->now;
	return NULL;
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
	uint64_t lead = turn == SODE_TURN_RELEASE ? 0 : pacer->profile.link.latency_ns, due;

	if (turn == SODE_TURN_PROCESSOR) {
		lead += sode_profile_least_read(&pacer->profile);
	}
	due = spdk_min(timing->time - spdk_min(lead, timing->time), timing->limit);
	if (turn == SODE_TURN_PROCESSOR && due <= pacer->now &&
	    due <= sode_timeline_next(&pacer->steps)) {
		resume(timing);
		return;
	}
	timing->resume = resume;
	sode_timeline_add(turn == SODE_TURN_RELEASE ? &pacer->releases : &pacer->steps, timing,
			  due);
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

uint64_t
sode_pacer_chunk(struct sode_pacer *pacer, const struct sode_timing *timing, uint64_t ns)
{
	uint64_t slow_ns = sode_profile_slow(&pacer->profile, ns);
	struct sode_model *model = lock_model(pacer, timing);

	return model != NULL ? unlock_model(pacer, sode_model_chunk(model, timing->time, slow_ns))
			     : timing->time;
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
