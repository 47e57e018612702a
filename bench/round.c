/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/round.h"

#include "bench/failure.h"
#include "spdk/env.h"
#include "spdk/histogram_data.h"
#include "spdk/util.h"
#include "util/error.h"

/* The share of a round that goes untimed, while queues fill and caches forget the last variant. */
#define LEAD_IN 0.2
#define STALL_SECONDS 10
/* Reading the clock at every poll would add to the latency that is being measured. */
#define POLLS_PER_STALL_CHECK 4096

/* In a closed loop both ends of TIMED are completions, so that it holds at least one request. */
enum phase {
	PHASE_LEAD_IN,
	PHASE_TIMED,
	PHASE_DRAIN,
};

/* Times are in ticks. */
struct bench_round {
	const struct bench_load *load;
	struct bench_tally *tally;
	enum phase phase;
	uint64_t phase_end;
	uint64_t timed_start;
	uint64_t timed_length;
	uint64_t timed_requests;
	uint32_t in_flight;
	struct bench_failure failure;
	uint64_t started[BENCH_MAX_IN_FLIGHT];

	/* For an open loop. Its queue is the arrivals from `next_arrival` up to now. */
	uint64_t next_arrival;
	unsigned short seed[3];
	uint32_t free_slots[BENCH_MAX_IN_FLIGHT];
};

static uint64_t
ticks(double seconds)
{
	return seconds * spdk_get_ticks_hz();
}

static void
fail_round(struct bench_round *round, int status)
{
	bench_failure_keep(&round->failure, status);
	round->phase = PHASE_DRAIN;
}

static void
start_request(struct bench_variant *variant, uint32_t slot, uint64_t since)
{
	struct bench_round *round = variant->round;
	int rc;

	round->started[slot] = since;
	rc = variant->ops->start(variant, slot);
	if (rc != 0) {
		fail_round(round, rc);
		return;
	}
	round->in_flight++;
}

static void
continue_closed(struct bench_variant *variant, uint32_t slot, uint64_t now)
{
	struct bench_round *round = variant->round;

	if (round->phase == PHASE_TIMED) {
		spdk_histogram_data_tally(round->tally->latencies, now - round->started[slot]);
		round->timed_requests++;
	}
	if (now >= round->phase_end && round->phase == PHASE_LEAD_IN) {
		round->phase = PHASE_TIMED;
		round->timed_start = now;
		round->phase_end = now + round->timed_length;
	} else if (now >= round->phase_end && round->phase == PHASE_TIMED) {
		round->phase = PHASE_DRAIN;
		round->timed_length = now - round->timed_start;
	}
	if (round->phase != PHASE_DRAIN) {
		start_request(variant, slot, spdk_get_ticks());
	}
}

static void
tally_open(struct bench_round *round, uint64_t arrival, uint64_t now)
{
	if (now >= round->timed_start) {
		spdk_histogram_data_tally(round->tally->latencies, now - arrival);
	}
}

void
bench_complete(struct bench_variant *variant, uint32_t slot, int status)
{
	struct bench_round *round = variant->round;
	uint64_t now = spdk_get_ticks();

	if (round == NULL) {
		return;
	}
	round->in_flight--;
	if (status != 0 || (status = variant->ops->check(variant, slot)) != 0) {
		fail_round(round, status);
		return;
	}
	round->tally->checked++;
	if (round->load->rate == 0) {
		continue_closed(variant, slot, now);
		return;
	}
	round->free_slots[round->in_flight] = slot;
	round->timed_requests += now >= round->timed_start && now < round->phase_end;
	tally_open(round, round->started[slot], now);
}

/* Returns the arrival, having drawn the next. */
static uint64_t
take_arrival(struct bench_round *round)
{
	const struct bench_load *load = round->load;
	uint64_t arrival = round->next_arrival;
	bool stepped = load->step_rate > 0 && arrival >= round->phase_end - round->timed_length / 2;

	round->next_arrival +=
		ticks(-log(1 - erand48(round->seed)) / (stepped ? load->step_rate : load->rate));
	return arrival;
}

static void
admit_arrivals(struct bench_variant *variant)
{
	struct bench_round *round = variant->round;
	uint64_t now = spdk_get_ticks();

	while (round->next_arrival <= spdk_min(now, round->phase_end) &&
	       round->failure.status == 0 && round->in_flight < round->load->in_flight) {
		start_request(variant, round->free_slots[round->in_flight], take_arrival(round));
	}
	if (now >= round->phase_end) {
		round->phase = PHASE_DRAIN;
		while (round->next_arrival <= round->phase_end) {
			tally_open(round, take_arrival(round), now);
		}
	}
}

static void
begin(struct bench_variant *variant, double seconds)
{
	struct bench_round *round = variant->round;
	uint64_t now = spdk_get_ticks();

	round->timed_length = ticks(seconds * (1 - LEAD_IN));
	round->phase_end = now + ticks(seconds * LEAD_IN);
	if (round->load->rate > 0) {
		round->timed_start = round->phase_end;
		round->phase_end += round->timed_length;
		round->next_arrival = now;
	} else if (round->load->one_request) {
		round->phase = PHASE_TIMED;
		round->timed_start = round->phase_end = now;
	}
	for (uint32_t slot = 0; slot < round->load->in_flight && round->failure.status == 0;
	     slot++) {
		round->free_slots[slot] = slot;
		if (round->load->rate == 0) {
			start_request(variant, slot, spdk_get_ticks());
		}
	}
}

int
bench_round_run(struct bench_variant *variant, const struct bench_load *load, double seconds,
		uint32_t number, struct bench_tally *tally)
{
	struct bench_round round = {
		.load = load, .tally = tally, .seed = {0x50de, number * 40503, number}};
	int rc = 0;

	spdk_histogram_data_reset(tally->latencies);
	variant->round = &round;
	begin(variant, seconds);
	for (uint32_t polls = 1; (round.in_flight > 0 || round.phase != PHASE_DRAIN) && rc >= 0;
	     polls++) {
		if (load->rate > 0 && round.phase != PHASE_DRAIN) {
			admit_arrivals(variant);
		}
		rc = variant->ops->poll(variant);
		if (polls % POLLS_PER_STALL_CHECK == 0 &&
		    spdk_get_ticks() > round.phase_end + ticks(STALL_SECONDS)) {
			rc = sode_fail(-ETIMEDOUT, "the target has not answered for %d seconds",
				       STALL_SECONDS);
		}
	}
	if (rc < 0) {
		fail_round(&round, rc);
	}
	variant->round = NULL;
	tally->rate = (double)round.timed_requests * spdk_get_ticks_hz() / round.timed_length;
	return bench_failure_raise(&round.failure);
}
