/* SPDX-License-Identifier: BSD-3-Clause */

/* The cost of a chunk on each side, and the policies that choose between them. */

#include "resubmit/balance.h"

#include <float.h>
#include <sys/param.h>

/* A side's first chunk pays for fresh pages, so it takes two to know it. */
#define FIRST_SAMPLES 2
/* Trying the neglected side again costs from a sixteenth of the time down to a 256th. */
#define FIRST_PACE 16
#define LAST_PACE 256
/* A reactor that both runs chunks and serves reads takes this much longer over each. */
#define MIXING 1.25
/* A scan is split only if some share, in these steps, would take less than this of the time. */
#define SHARES 32
#define WORTHWHILE 0.93
/* A write's deliveries wait for the other side's work, which the costs leave out. */
#define WORTHWHILE_WRITE 0.7
/* For "idle": the chunks that keep the host busy. */
#define HOST_CHUNKS 2

struct cost {
	double ns[SODE_RESOURCES];
};

static struct cost
cost_of(const struct sode_balance *balance, const struct sode_scan_estimate *scan,
	const struct sode_chunk_view *view, enum sode_side which)
{
	const struct sode_side_estimate *side = &scan->sides[which];
	const struct sode_chunk_report *device = &balance->device;
	bool on_device = which == SODE_SIDE_DEVICE;
	double length = view->length;
	/* A read on the device, or a write on the host, moves only the output. */
	double moved = on_device != view->writes ? scan->ratio * length : length;
	double shared = 1 + device->rivals;
	struct cost cost = {{
		[SODE_RESOURCE_REACTOR] =
			moved * (balance->copy + (balance->socket ? balance->move : 0)),
		[SODE_RESOURCE_LINK] = moved * device->byte_ps / 1000,
		[SODE_RESOURCE_POLLER] = side->delivery * length,
	}};

	/* A write on the host waits for its output to cross, which its delivery has counted. */
	if (on_device || !view->writes) {
		cost.ns[SODE_RESOURCE_POLLER] += moved * balance->move;
	}
	if (!on_device) {
		cost.ns[SODE_RESOURCE_POLLER] += side->task * length;
	} else {
		cost.ns[SODE_RESOURCE_PROCESSORS] =
			side->task * length * shared / MAX(device->processors, 1);
		cost.ns[SODE_RESOURCE_REACTOR] +=
			device->flags & SODE_REPORT_ON_REACTOR ? side->busy * length : 0;
	}
	/* The reactor is at work for most of the time that a write waits. */
	if (view->writes) {
		cost.ns[SODE_RESOURCE_REACTOR] += side->delivery * length;
	}
	cost.ns[SODE_RESOURCE_REACTOR] *= shared;
	return cost;
}

static double
busiest(const struct cost *cost)
{
	double most = 0;

	for (size_t resource = 0; resource < SODE_RESOURCES; resource++) {
		most = MAX(most, cost->ns[resource]);
	}
	return most;
}

/* From start to end, with nothing overlapping. `task` is the program's time for a byte. */
static double
latency(const struct sode_balance *balance, const struct sode_scan_estimate *scan,
	const struct sode_chunk_view *view, enum sode_side side, double task)
{
	bool on_device = side == SODE_SIDE_DEVICE;
	double moved = on_device != view->writes ? scan->ratio : on_device || !view->cached;
	double stream = MAX(balance->stream, balance->move + balance->device.byte_ps / 1000.0);

	return view->length * (task + scan->sides[side].delivery +
			       (on_device || !view->writes ? moved * stream : 0));
}

/* A plain read also waits for round trips, which no resource is busy for. */
static struct cost
charge_of(const struct sode_balance *balance, const struct sode_scan_estimate *scan,
	  const struct sode_chunk_view *view, enum sode_side side)
{
	struct cost cost = cost_of(balance, scan, view, side);

	if (side == SODE_SIDE_HOST && !view->writes && balance->stream > balance->move) {
		cost.ns[SODE_RESOURCE_POLLER] += (balance->stream - balance->move) * view->length;
	}
	return cost;
}

static double
mixed(enum sode_resource resource, double ns)
{
	return resource == SODE_RESOURCE_REACTOR ? MIXING * ns : ns;
}

/* The time for a chunk, if they are divided between the sides in the best way. */
static double
split_time(const struct cost *costs)
{
	double best = DBL_MAX;

	for (int share = 1; share < SHARES; share++) {
		double time = 0;

		for (size_t resource = 0; resource < SODE_RESOURCES; resource++) {
			time = MAX(time, mixed(resource,
					       costs[0].ns[resource] * share +
						       costs[1].ns[resource] * (SHARES - share)));
		}
		best = MIN(best, time / SHARES);
	}
	return best;
}

/* When all that is in flight would be done, with this chunk on that side. */
static double
finish(const struct sode_balance *balance, const struct sode_scan_estimate *scan,
       const struct sode_chunk_view *view, enum sode_side side)
{
	struct cost cost = charge_of(balance, scan, view, side);
	double end = latency(balance, scan, view, side, scan->sides[side].task);

	for (size_t resource = 0; resource < SODE_RESOURCES; resource++) {
		if (cost.ns[resource] > 0) {
			end = MAX(end, mixed(resource, (double)balance->backlog[resource] +
							       cost.ns[resource]));
		}
	}
	return end;
}

static enum sode_side
quicker_side(const struct sode_balance *balance, const struct sode_scan_estimate *scan,
	     const struct sode_chunk_view *view)
{
	const struct cost costs[2] = {cost_of(balance, scan, view, 0),
				      cost_of(balance, scan, view, 1)};
	const struct sode_side_estimate *host = &scan->sides[SODE_SIDE_HOST];
	/* Round trips may slow the host's reads more than any resource does. */
	double paced =
		view->writes ? 0
			     : (host->task + host->delivery + balance->lone_stream) * view->length;
	const double times[2] = {busiest(&costs[0]), MAX(busiest(&costs[1]), paced)};
	enum sode_side base = times[1] < times[0];
	enum sode_side other = !base;

	if (!view->alone && split_time(costs) >= (view->writes ? WORTHWHILE_WRITE : WORTHWHILE) *
							 busiest(&costs[base])) {
		return base;
	}
	return finish(balance, scan, view, other) < finish(balance, scan, view, base) ? other
										      : base;
}

static bool
is_known(const struct sode_scan_estimate *scan, const struct sode_chunk_view *view,
	 enum sode_side side)
{
	return scan->sides[side].samples >= FIRST_SAMPLES &&
	       (side == SODE_SIDE_DEVICE || scan->sides[side].optimised == view->host_optimised);
}

/* Until both sides are known, an unknown one has only the chunks that it takes to know it. */
static enum sode_choice
explore(const struct sode_scan_estimate *scan, const struct sode_chunk_view *view)
{
	for (enum sode_side side = 0; side < 2; side++) {
		if (!is_known(scan, view, side) && scan->sides[side].in_flight < FIRST_SAMPLES) {
			return (enum sode_choice)side;
		}
	}
	for (enum sode_side side = 0; side < 2; side++) {
		if (is_known(scan, view, side) && scan->sides[side].in_flight < FIRST_SAMPLES) {
			return (enum sode_choice)side;
		}
	}
	return SODE_CHOOSE_LATER;
}

bool
sode_neglect_is_due(struct sode_neglect *neglect, double ns, double trial_ns)
{
	neglect->ns += (uint64_t)ns;
	neglect->pace = MAX(neglect->pace, FIRST_PACE);
	if ((double)neglect->ns <= neglect->pace * trial_ns) {
		return false;
	}
	neglect->pace = MIN(2 * neglect->pace, LAST_PACE);
	return true;
}

static enum sode_choice
place_auto(struct sode_balance *balance, struct sode_scan_estimate *scan,
	   const struct sode_chunk_view *view)
{
	struct sode_side_estimate *other;
	enum sode_side side;
	struct cost cost;

	if (!is_known(scan, view, SODE_SIDE_DEVICE) || !is_known(scan, view, SODE_SIDE_HOST)) {
		return explore(scan, view);
	}
	side = quicker_side(balance, scan, view);
	other = &scan->sides[!side];
	cost = cost_of(balance, scan, view, side);
	if (sode_neglect_is_due(&other->neglect, busiest(&cost),
				latency(balance, scan, view, !side, other->task))) {
		side = !side;
	}
	return (enum sode_choice)side;
}

static enum sode_choice
place_idle(const struct sode_balance *balance)
{
	if (balance->in_flight[SODE_SIDE_DEVICE] < MAX(balance->device.processors, 1)) {
		return SODE_CHOOSE_DEVICE;
	}
	return balance->in_flight[SODE_SIDE_HOST] < HOST_CHUNKS ? SODE_CHOOSE_HOST
								: SODE_CHOOSE_LATER;
}

/* As λ-IO does, it leaves out the highest and the lowest sample. */
static double
tasted_latency(const struct sode_balance *balance, const struct sode_scan_estimate *scan,
	       const struct sode_chunk_view *view, enum sode_side side)
{
	const struct sode_tasting *tasting = &scan->sides[side].tasting;
	double task = tasting->count > 2 ? (tasting->sum - tasting->least - tasting->most) /
						   (tasting->count - 2)
					 : tasting->sum / MAX(tasting->count, 1);

	return latency(balance, scan, view, side, task);
}

static enum sode_choice
place_periodic(const struct sode_balance *balance, struct sode_scan_estimate *scan,
	       const struct sode_chunk_view *view)
{
	struct sode_side_estimate *sides = scan->sides;

	if (scan->turn >= view->period || scan->turn == 0) {
		scan->turn = 0;
		scan->decided = false;
		sides[0].tasting = sides[1].tasting = (struct sode_tasting){};
	}
	if (scan->turn < view->profile_length) {
		scan->turn++;
		return SODE_CHOOSE_BOTH;
	}
	if (!scan->decided) {
		if (sides[0].in_flight + sides[1].in_flight > 0) {
			return SODE_CHOOSE_LATER;
		}
		for (size_t cached = 0; cached < 2; cached++) {
			struct sode_chunk_view kind = *view;

			kind.cached = cached;
			scan->quicker[cached] =
				tasted_latency(balance, scan, &kind, SODE_SIDE_HOST) <
				tasted_latency(balance, scan, &kind, SODE_SIDE_DEVICE);
		}
		scan->decided = true;
	}
	scan->turn++;
	return (enum sode_choice)scan->quicker[view->cached];
}

enum sode_choice
sode_balance_place(struct sode_balance *balance, const struct sode_chunk_view *view)
{
	switch (view->policy) {
	case SODE_SCAN_DEVICE:
		return SODE_CHOOSE_DEVICE;
	case SODE_SCAN_HOST:
		return SODE_CHOOSE_HOST;
	case SODE_SCAN_IDLE:
		return place_idle(balance);
	case SODE_SCAN_PERIODIC:
		return place_periodic(balance, sode_balance_find(balance, view), view);
	default:
		return view->descriptor
			       ? sode_balance_place_by_cache(balance, view)
			       : place_auto(balance, sode_balance_find(balance, view), view);
	}
}

void
sode_balance_charge(struct sode_balance *balance, const struct sode_chunk_view *view,
		    enum sode_side side, struct sode_charge *charge)
{
	struct sode_scan_estimate *scan = sode_balance_find(balance, view);
	struct cost cost = {};

	if (view->descriptor) {
		sode_balance_charge_way(scan, view, side, cost.ns);
	} else {
		cost = charge_of(balance, scan, view, side);
	}
	*charge = (struct sode_charge){.key = view->key, .side = side};
	for (size_t resource = 0; resource < SODE_RESOURCES; resource++) {
		/* The device's figures are not trusted to be sane. */
		charge->ns[resource] = (uint64_t)MIN(cost.ns[resource], 1e12);
		balance->backlog[resource] += charge->ns[resource];
	}
	balance->in_flight[side]++;
	scan->sides[side].in_flight++;
	scan->sides[side].neglect.ns = 0;
}

void
sode_balance_discharge(struct sode_balance *balance, struct sode_charge *charge)
{
	if (charge->key == 0) {
		return;
	}
	for (size_t resource = 0; resource < SODE_RESOURCES; resource++) {
		balance->backlog[resource] -= charge->ns[resource];
	}
	balance->in_flight[charge->side]--;
	for (size_t i = 0; i < SODE_BALANCED_SCANS; i++) {
		struct sode_side_estimate *side = &balance->scans[i].sides[charge->side];

		/* It may have been forgotten, and found again. */
		side->in_flight -= balance->scans[i].key == charge->key && side->in_flight > 0;
	}
	charge->key = 0;
}
