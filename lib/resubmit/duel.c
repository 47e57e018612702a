/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/duel.h"

#include <sys/param.h>

#define TURN_CHUNKS 32
/* A scan's default depth. */
#define STRAGGLERS 16
#define LEAST_TURNS 3
/* A challenge that took twice the time is not repeated for so many turns. Each doubles the wait. */
#define RESPITE_PER_LOSS 64
#define MAX_RESPITE 256
/* The host alone must take less than this of the time. */
#define WORTHWHILE 0.93
/* With less of the bytes than this, it could hardly be quicker alone. */
#define LEAST_HOST_SHARE 0.2
/* Turns whose cached shares differ by more say nothing of each other. */
#define SAME_MIX 0.25

static bool
are_alike(const struct sode_duel_turn *a, const struct sode_duel_turn *b)
{
	double gap = a->cached_bytes / a->bytes - b->cached_bytes / b->bytes;

	return MAX(gap, -gap) <= SAME_MIX;
}

static void
change(struct sode_duel *duel, bool host_alone)
{
	duel->stragglers = duel->host_alone != host_alone ? STRAGGLERS : 0;
	duel->host_alone = host_alone;
	duel->turns = 0;
}

static void
judge(struct sode_duel *duel)
{
	const struct sode_duel_turn *turn = &duel->turn, *held = &duel->held;
	double ratio = turn->ns / turn->bytes / (held->ns / held->bytes);

	if (ratio < (duel->host_alone ? WORTHWHILE : 1 / WORTHWHILE)) {
		duel->respite = 0;
		change(duel, duel->host_alone);
	} else {
		double respite =
			MAX(2 * duel->respite + LEAST_TURNS, RESPITE_PER_LOSS * (ratio - 1));

		duel->respite = (uint32_t)MIN(respite, MAX_RESPITE);
		change(duel, !duel->host_alone);
	}
}

static void
end_turn(struct sode_duel *duel)
{
	const struct sode_duel_turn *turn = &duel->turn;
	bool challenged = duel->challenging;

	duel->challenging = false;
	if ((challenged || duel->host_alone) && !are_alike(turn, &duel->held)) {
		duel->respite = 0;
		change(duel, false);
	} else if (challenged) {
		judge(duel);
	} else if (++duel->turns >= LEAST_TURNS + duel->respite &&
		   turn->host_bytes >= LEAST_HOST_SHARE * turn->bytes) {
		duel->held = *turn;
		duel->challenging = true;
		change(duel, !duel->host_alone);
	}
	duel->turn = (struct sode_duel_turn){};
}

void
sode_duel_hear(struct sode_duel *duel, uint32_t length, bool cached, bool on_host, uint64_t start,
	       uint64_t end)
{
	struct sode_duel_turn *turn = &duel->turn;
	uint64_t from = MAX(start, duel->last_end);

	duel->last_end = MAX(duel->last_end, end);
	if (duel->stragglers > 0) {
		duel->stragglers--;
		return;
	}
	turn->ns += (double)(end - MIN(from, end)) + 1;
	turn->bytes += length;
	turn->cached_bytes += cached ? length : 0;
	turn->host_bytes += on_host ? length : 0;
	if (++turn->chunks == TURN_CHUNKS) {
		end_turn(duel);
	}
}
