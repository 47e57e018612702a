/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * "auto" for a descriptor. A cached chunk is at home on the host, and a cold one on the device.
 *
 * The kernel reads on threads of its own, from a disk whose speed nobody reports. So this does not
 * add up resources as balance.c does. It times how often each side finishes a chunk.
 */

#include <sys/param.h>

#include "resubmit/balance.h"

/* A way's first chunk pays for fresh pages, so it takes two to know it. */
#define FIRST_SAMPLES 2
/* No short scan tries a side out, or has the disk read a cached chunk. */
#define SAMPLES_BEFORE_TRIAL 16
/* To leave home a chunk must gain so many chunks' time, or cached and cold ones would swap. */
#define MARGIN 2
#define MARGIN_ALONE 0.1
/* What the sums keep at each sample, and after a neglect. */
#define KEPT 0.875
#define KEPT_STALE 0.125
/* Nanoseconds of the poller for a byte, roughly: a copy, and a receive from a socket. */
#define COPY_NS 0.1
#define RECEIVE_NS 0.5

static const enum sode_resource g_resources[2] = {
	[SODE_SIDE_DEVICE] = SODE_RESOURCE_PROCESSORS,
	[SODE_SIDE_HOST] = SODE_RESOURCE_POLLER,
};

/* A sample counts for at most this many means. The device's processors may all finish at once. */
static const double g_outliers[2] = {[SODE_SIDE_DEVICE] = 32, [SODE_SIDE_HOST] = 4};

static struct sode_way *
way_of(struct sode_scan_estimate *scan, const struct sode_chunk_view *view, enum sode_side side)
{
	return &scan->sides[side].ways[side == SODE_SIDE_HOST && view->cached];
}

static bool
is_known(struct sode_scan_estimate *scan, const struct sode_chunk_view *view, enum sode_side side)
{
	return way_of(scan, view, side)->samples >= FIRST_SAMPLES &&
	       (side == SODE_SIDE_DEVICE || scan->sides[side].optimised == view->host_optimised);
}

/* A way that has no sample counts as the other side's does. */
static double
cost_of(struct sode_scan_estimate *scan, const struct sode_chunk_view *view, enum sode_side side)
{
	const struct sode_way *way = way_of(scan, view, side);

	way = way->samples > 0 ? way : way_of(scan, view, !side);
	return way->samples > 0 ? way->ns / way->bytes * view->length : 0;
}

/* Receiving the output would take the poller longer than running the chunk does. */
static bool
is_cheaper_to_run(const struct sode_balance *balance, const struct sode_scan_estimate *scan)
{
	return scan->ratio * (balance->socket ? RECEIVE_NS : COPY_NS) >
	       scan->sides[SODE_SIDE_HOST].task + COPY_NS;
}

static enum sode_side
quicker_side(const struct sode_balance *balance, struct sode_scan_estimate *scan,
	     const struct sode_chunk_view *view, enum sode_side home)
{
	double at_home = cost_of(scan, view, home), away = cost_of(scan, view, !home);
	double margin = (view->alone ? MARGIN_ALONE : MARGIN) * MIN(at_home, away);

	return (double)balance->backlog[g_resources[!home]] + away + margin <
			       (double)balance->backlog[g_resources[home]] + at_home
		       ? !home
		       : home;
}

bool
sode_balance_may_split(struct sode_balance *balance, const struct sode_chunk_view *view)
{
	const struct sode_scan_estimate *scan;

	if (view->policy != SODE_SCAN_AUTO) {
		return view->policy != SODE_SCAN_HOST;
	}
	scan = sode_balance_find(balance, view);
	return !is_cheaper_to_run(balance, scan) && (view->alone || !scan->duel.host_alone);
}

enum sode_choice
sode_balance_place_by_cache(struct sode_balance *balance, const struct sode_chunk_view *view)
{
	struct sode_scan_estimate *scan = sode_balance_find(balance, view);
	enum sode_side home = view->cached ? SODE_SIDE_HOST : SODE_SIDE_DEVICE, side;
	struct sode_way *other;

	if (view->would_evict && !is_cheaper_to_run(balance, scan)) {
		return SODE_CHOOSE_DEVICE;
	}
	if (!sode_balance_may_split(balance, view)) {
		return SODE_CHOOSE_HOST;
	}
	if (!is_known(scan, view, home)) {
		return scan->sides[home].in_flight < FIRST_SAMPLES ? (enum sode_choice)home
								   : SODE_CHOOSE_LATER;
	}
	if (!is_known(scan, view, !home) &&
	    (scan->sides[!home].in_flight >= FIRST_SAMPLES ||
	     (view->cached && way_of(scan, view, home)->samples < SAMPLES_BEFORE_TRIAL))) {
		return (enum sode_choice)home;
	}
	side = quicker_side(balance, scan, view, home);
	other = way_of(scan, view, !side);
	if (way_of(scan, view, side)->samples < SAMPLES_BEFORE_TRIAL ||
	    !sode_neglect_is_due(&other->neglect, cost_of(scan, view, side),
				 cost_of(scan, view, !side))) {
		return (enum sode_choice)side;
	}
	other->ns *= KEPT_STALE;
	other->bytes *= KEPT_STALE;
	return (enum sode_choice) !side;
}

void
sode_balance_charge_way(struct sode_scan_estimate *scan, const struct sode_chunk_view *view,
			enum sode_side side, double ns[SODE_RESOURCES])
{
	ns[g_resources[side]] = cost_of(scan, view, side);
	way_of(scan, view, side)->neglect.ns = 0;
}

void
sode_balance_hear_way(struct sode_balance *balance, const struct sode_chunk_view *view,
		      enum sode_side side, uint64_t start, uint64_t end)
{
	struct sode_scan_estimate *scan = sode_balance_find(balance, view);
	struct sode_way *way = way_of(scan, view, side);
	uint64_t from = MAX(start, balance->last_end[side]);
	double ns = (double)(end - MIN(from, end));

	if (way->samples >= FIRST_SAMPLES) {
		ns = MIN(ns, g_outliers[side] * cost_of(scan, view, side) + 1);
	}
	way->bytes = way->bytes * KEPT + view->length;
	/* No side takes longer between chunks than one takes from start to end. */
	way->ns = MIN(way->ns * KEPT + ns, (double)(end - start) / view->length * way->bytes);
	way->samples += way->samples < UINT32_MAX;
	balance->last_end[side] = MAX(balance->last_end[side], end);
	if (!view->alone) {
		sode_duel_hear(&scan->duel, view->length, view->cached, side == SODE_SIDE_HOST,
			       start, end);
	}
}
