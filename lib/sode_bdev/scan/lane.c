/* SPDX-License-Identifier: BSD-3-Clause */

#include "model/model.h"
#include "sode_bdev/scan/job.h"

#define SLICE_US (SODE_SLICE_NS / 1000)
/* Each slice costs a timer and a signal, so they are longer once nothing else has come for a while.
 */
#define LONE_SLICE_US 900
#define LONE_AFTER_US 5000

static uint64_t
ticks_from_us(uint64_t us)
{
	return us * spdk_get_ticks_hz() / SPDK_SEC_TO_USEC;
}

void
sode_lane_init(struct sode_lane *lane)
{
	*lane = (struct sode_lane){};
	TAILQ_INIT(&lane->jobs);
}

static void
hand_back(struct sode_lane *lane, struct sode_scan_job *job)
{
	TAILQ_REMOVE(&lane->jobs, job, lane_link);
	if (TAILQ_EMPTY(&lane->jobs)) {
		spdk_poller_unregister(&lane->poller);
	}
	lane->load--;
	spdk_thread_exec_msg(job->slot->channel->thread, sode_scan_job_ran, job);
}

/* Clients take turns by the slice. One client's jobs do not, so that an arena stays in the cache.
 */
static void
pass_turn(struct sode_lane *lane, const struct sode_client *client)
{
	TAILQ_HEAD(, sode_scan_job) behind = TAILQ_HEAD_INITIALIZER(behind);
	struct sode_scan_job *job, *next;

	TAILQ_FOREACH_SAFE(job, &lane->jobs, lane_link, next) {
		if (job->slot->client == client) {
			TAILQ_REMOVE(&lane->jobs, job, lane_link);
			TAILQ_INSERT_TAIL(&behind, job, lane_link);
		}
	}
	TAILQ_CONCAT(&lane->jobs, &behind, lane_link);
}

/* After a slice, other work may have the thread for as long again, while it keeps coming. */
static bool
yields(struct sode_lane *lane, uint64_t now)
{
	bool active = lane->activity != lane->activity_seen;

	lane->activity_seen = lane->activity;
	if (active) {
		lane->lone_from = now + ticks_from_us(LONE_AFTER_US);
	}
	return active && now < lane->yield_until;
}

static void
run_first(struct sode_lane *lane, uint64_t ticks)
{
	struct sode_scan_job *job = TAILQ_FIRST(&lane->jobs);
	struct sode_fiber *fiber = &job->fiber;

	if (job->stop || !sode_fiber_run(fiber, ticks)) {
		hand_back(lane, job);
		return;
	}
	pass_turn(lane, job->slot->client);
	if (fiber->finished) {
		hand_back(lane, job);
	} else {
		job->preemptions++;
	}
}

/* A slice may hold several chunks, whose replies the transport then sends together. */
static int
run_slice(void *arg)
{
	struct sode_lane *lane = arg;
	uint64_t now = spdk_get_ticks(), end;

	if (yields(lane, now)) {
		return SPDK_POLLER_BUSY;
	}
	end = now + ticks_from_us(now < lane->lone_from ? SLICE_US : LONE_SLICE_US);
	do {
		run_first(lane, end - now);
	} while (!TAILQ_EMPTY(&lane->jobs) && (now = spdk_get_ticks()) < end);
	lane->yield_until = spdk_get_ticks() + ticks_from_us(SLICE_US);
	return SPDK_POLLER_BUSY;
}

void
sode_lane_add(void *arg)
{
	struct sode_scan_job *job = arg;
	struct sode_lane *lane = job->lane;

	TAILQ_INSERT_TAIL(&lane->jobs, job, lane_link);
	if (lane->poller == NULL &&
	    (lane->poller = SPDK_POLLER_REGISTER(run_slice, lane, 0)) == NULL) {
		hand_back(lane, job);
	}
}
