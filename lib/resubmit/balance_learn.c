/* SPDX-License-Identifier: BSD-3-Clause */

/* How a host poller comes to know what a scan's chunks cost. */

#include <sys/param.h>

#include "resubmit/balance.h"

/* What a mean keeps when a sample cannot renew it, so that in the end it is put to the test. */
#define FADE 0.98

static void
learn(double *mean, double sample)
{
	/* Time off the CPU only ever adds, so a mean falls quickly, and one sample lifts it little.
	 */
	if (*mean == 0) {
		*mean = sample;
	} else if (sample < *mean) {
		*mean += (sample - *mean) / (sample < *mean / 2 ? 1 : 4);
	} else {
		*mean += (MIN(sample, 2 * *mean) - *mean) / 8;
	}
}

/* For waits, of which the long ones are as real as the short. */
static void
learn_evenly(double *mean, double sample)
{
	*mean = *mean == 0 || sample < *mean / 4 ? sample
						 : *mean + (MIN(sample, 3 * *mean) - *mean) / 16;
}

/* A new file starts from what its program cost on the last one. */
static void
seed(struct sode_scan_estimate *scan, const struct sode_scan_estimate *kin)
{
	scan->ratio = kin->ratio;
	for (size_t side = 0; side < 2; side++) {
		scan->sides[side] = kin->sides[side];
		scan->sides[side].in_flight = 0;
		scan->sides[side].tasting = (struct sode_tasting){};
	}
}

struct sode_scan_estimate *
sode_balance_find(struct sode_balance *balance, const struct sode_chunk_view *view)
{
	struct sode_scan_estimate *oldest = balance->scans, *kin = NULL;
	struct sode_scan_estimate fresh = {.key = view->key, .program = view->program};

	for (struct sode_scan_estimate *scan = balance->scans;
	     scan < balance->scans + SODE_BALANCED_SCANS; scan++) {
		if (scan->key == view->key) {
			scan->used = ++balance->uses;
			return scan;
		}
		if (scan->program == view->program && (kin == NULL || scan->used > kin->used)) {
			kin = scan;
		}
		oldest = scan->used < oldest->used ? scan : oldest;
	}
	if (kin != NULL) {
		seed(&fresh, kin);
	}
	fresh.used = ++balance->uses;
	*oldest = fresh;
	return oldest;
}

static void
forget(struct sode_side_estimate *side)
{
	*side = (struct sode_side_estimate){.in_flight = side->in_flight, .tasting = side->tasting};
}

void
sode_balance_doubt_device(struct sode_balance *balance)
{
	for (size_t i = 0; i < SODE_BALANCED_SCANS; i++) {
		forget(&balance->scans[i].sides[SODE_SIDE_DEVICE]);
		balance->scans[i].sides[SODE_SIDE_HOST].neglect.pace = 0;
		balance->scans[i].duel = (struct sode_duel){};
	}
	balance->stream = balance->lone_stream = 0;
}

static void
taste(struct sode_tasting *tasting, double sample)
{
	tasting->least = tasting->count == 0 ? sample : MIN(tasting->least, sample);
	tasting->most = MAX(tasting->most, sample);
	tasting->sum += sample;
	tasting->count++;
}

static void
hear(struct sode_balance *balance, const struct sode_chunk_view *view, enum sode_side which,
     bool optimised, uint32_t output_len, uint64_t task_ns, uint64_t busy_ns)
{
	struct sode_scan_estimate *scan = sode_balance_find(balance, view);
	struct sode_side_estimate *side = &scan->sides[which];
	double length = view->length;

	if (side->optimised != optimised) {
		forget(side);
		side->optimised = optimised;
		scan->duel = (struct sode_duel){};
		/* The other side's optimiser is likely to be done too. */
		scan->sides[!which].neglect.pace = 0;
	}
	scan->ratio += (output_len / length - scan->ratio) / MIN(side->samples + 1, 4);
	learn(&side->task, (double)task_ns / length);
	learn(&side->busy, (double)busy_ns / length);
	side->samples += side->samples < UINT32_MAX / 2;
	if (view->policy == SODE_SCAN_PERIODIC) {
		taste(&side->tasting, (double)task_ns / length);
	}
}

void
sode_balance_hear_device(struct sode_balance *balance, const struct sode_chunk_view *view,
			 uint32_t capacity, uint32_t output_len,
			 const struct sode_chunk_report *report)
{
	uint64_t fill_ns = report->busy_ns - MIN(report->compute_ns, report->busy_ns);

	if (report->profile != balance->device.profile) {
		sode_balance_doubt_device(balance);
	}
	balance->device = *report;
	learn(&balance->copy, (double)fill_ns / ((double)view->length + capacity));
	hear(balance, view, SODE_SIDE_DEVICE, report->flags & SODE_REPORT_OPTIMISED, output_len,
	     report->task_ns, report->busy_ns);
}

void
sode_balance_hear_host(struct sode_balance *balance, const struct sode_chunk_view *view,
		       uint32_t output_len, uint64_t ns)
{
	hear(balance, view, SODE_SIDE_HOST, view->host_optimised, output_len, ns, ns);
}

void
sode_balance_hear_delivery(struct sode_balance *balance, const struct sode_chunk_view *view,
			   enum sode_side side, uint64_t ns)
{
	struct sode_scan_estimate *scan = sode_balance_find(balance, view);

	/* A write on the host waits for the one before it, so the first of a run looks cheap. */
	if (view->writes && side == SODE_SIDE_HOST && scan->last_delivered != side) {
		scan->sides[side].delivery *= FADE;
	} else {
		learn_evenly(&scan->sides[side].delivery, (double)ns / view->length);
	}
	scan->last_delivered = side;
}

void
sode_balance_hear_reads(struct sode_balance *balance, uint64_t bytes, uint64_t ns, uint64_t busy_ns)
{
	learn(&balance->move, (double)busy_ns / (double)bytes);
	learn(&balance->stream, (double)ns / (double)bytes);
	if (balance->in_flight[SODE_SIDE_DEVICE] == 0) {
		learn_evenly(&balance->lone_stream, (double)ns / (double)bytes);
	} else {
		balance->lone_stream *= FADE;
	}
}
