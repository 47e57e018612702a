/* SPDX-License-Identifier: BSD-3-Clause */

/* Blocking calls from more threads than the client's one core can run. */

#include "bench/dispatch/dispatch.h"
#include "bench/failure.h"
#include "spdk/env.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

#define MOST_THREADS 12
#define TURN_US 40000

static const uint32_t g_counts[] = {1, 2, 4, 8, MOST_THREADS};
#define COUNTS SPDK_COUNTOF(g_counts)

static const struct bench_table g_table = {
	"threads",
	"Blocking threads on one core, in thousands of lookups a second",
	BENCH_EMULATED,
	(const struct bench_column[]){
		{"/transport", "Link"},
		{"/media_us", "Media µs"},
		{"/threads_1", "1"},
		{"/threads_2", "2"},
		{"/threads_4", "4"},
		{"/threads_8", "8"},
		{"/threads_12", "12"},
		{"/ratio", "12 over the best"},
		{},
	},
};

struct worker {
	pthread_t thread;
	const struct bench_work *work;
	uint64_t end;
	uint64_t checked;
	struct bench_failure failure;
};

static void *
work_until_the_end(void *arg)
{
	struct worker *worker = arg;
	struct bench_job job;

	bench_job_init(&job, worker->work, NULL);
	while (spdk_get_ticks() < worker->end) {
		worker->work->draw(worker->work, &job);
		if (bench_failure_keep(&worker->failure,
				       sode_run(&job.request)
					       ?: bench_job_check(&job, worker->work)) != 0) {
			break;
		}
		worker->checked++;
	}
	return NULL;
}

/* The threads inherit this one's core. */
static int
take_turn(const struct bench_dispatch *run, uint32_t count, double *rate)
{
	uint64_t length =
		spdk_get_ticks_hz() * TURN_US / SPDK_SEC_TO_USEC / (run->context->smoke ? 10 : 1);
	uint64_t start = spdk_get_ticks(), checked = 0;
	struct worker workers[MOST_THREADS];
	uint32_t started = 0;
	int rc = 0;

	while (rc == 0 && started < count) {
		workers[started] =
			(struct worker){.work = &run->lookups.light, .end = start + length};
		rc = pthread_create(&workers[started].thread, NULL, work_until_the_end,
				    &workers[started]);
		started += rc == 0;
	}
	if (rc != 0) {
		rc = sode_fail(-rc, "cannot start a thread: %s", spdk_strerror(rc));
	}
	for (uint32_t i = 0; i < started; i++) {
		pthread_join(workers[i].thread, NULL);
		checked += workers[i].checked;
		rc = bench_failure_raise(&workers[i].failure) ?: rc;
	}
	*rate = (double)checked * spdk_get_ticks_hz() / (spdk_get_ticks() - start);
	return rc;
}

static void
add_row(struct bench_dispatch *run, uint32_t media_ns, const struct bench_series rates[COUNTS])
{
	struct json_object *row = bench_report_row(run->context->report, &g_table);
	const struct bench_series *best = &rates[0];
	struct bench_estimate ratio;

	bench_put_text(row, "transport", bench_transport_names[run->rig.transport]);
	bench_put_number(row, "media_us", media_ns / 1e3, 1);
	for (size_t i = 0; i < COUNTS; i++) {
		char key[32];

		snprintf(key, sizeof(key), "threads_%u", g_counts[i]);
		bench_put_number(row, key, bench_quantile(&rates[i], 0.5) / 1e3, 1);
		if (i < COUNTS - 1 && bench_quantile(&rates[i], 0.5) > bench_quantile(best, 0.5)) {
			best = &rates[i];
		}
	}
	ratio = bench_ratio_median(&rates[COUNTS - 1], best);
	bench_put_estimate(row, "ratio", ratio, 3);
	bench_report_keep_least(run->context->report, "oversubscribed", ratio.median);
}

static int
compare_counts(struct bench_dispatch *run, uint32_t media_ns)
{
	uint32_t rounds = run->context->quick ? 3 : 15;
	struct bench_series rates[COUNTS] = {};
	/* A turn that is thrown away, in which the connection makes a queue pair for each thread.
	 */
	int rc = take_turn(run, MOST_THREADS, &rates[0].values[0]);

	for (uint32_t turn = 0; rc == 0 && turn < rounds * COUNTS; turn++) {
		size_t i = (turn + turn / COUNTS) % COUNTS;

		rc = take_turn(run, g_counts[i], &rates[i].values[rates[i].count++]);
	}
	if (rc == 0) {
		add_row(run, media_ns, rates);
	}
	return rc;
}

int
bench_dispatch_threads(struct bench_dispatch *run)
{
	int rc;

	if ((rc = bench_dispatch_emulate(run, 4, 2.5)) != 0 ||
	    (rc = compare_counts(run, BENCH_MEDIA_NS)) != 0 ||
	    (rc = bench_rig_set_profile(&run->rig, NULL)) != 0) {
		return rc;
	}
	return compare_counts(run, 0);
}
