/* SPDX-License-Identifier: BSD-3-Clause */

/* The rounds of one setting: the page cache is set up, the applications run, and all is checked. */

#include <sys/prctl.h>

#include "bench/clock.h"
#include "bench/failure.h"
#include "bench/files/lambda/stage.h"
#include "model/model.h"
#include "spdk/stdinc.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/page_cache.h"

#define ROUNDS 3
/* With less, the reads in flight could leave the kernel nothing to evict. */
#define LEAST_CACHE (48 * BENCH_MIB)
#define NO_LIMIT INT64_MAX

const char *const lambda_mode_names[LAMBDA_MODES] = {"buffered", "direct",   "mmap", "host",
						     "device",	 "periodic", "auto"};
const char *const lambda_warmup_names[] = {"none", "sequential", "random"};

/* One application, on a thread of its own. */
struct runner {
	struct lambda_pass pass;
	pthread_t thread;
	double start;
	double seconds;
	double cached;
	struct bench_failure failure;
};

struct entrant {
	struct runner runners[LAMBDA_TOGETHER];
	uint64_t emulated_ns;
	uint64_t lag_ns;
};

struct contest {
	struct lambda_stage *stage;
	const struct lambda_setting *setting;
	uint32_t app_count;
	struct lambda_app *apps[LAMBDA_TOGETHER];
	struct entrant entrants[LAMBDA_MAX_WAYS];
};

/* Reads every MiB of each file once, through descriptors of its own. */
static int
read_through(const struct contest *contest)
{
	static uint8_t bytes[BENCH_MIB];
	uint64_t count = contest->apps[0]->size / BENCH_MIB;
	bool random = contest->setting->warmup == LAMBDA_RANDOM, good = true;
	uint32_t *order = calloc(count, sizeof(*order));

	if (order == NULL) {
		return sode_fail_nomem();
	}
	for (uint64_t i = 0; i < count; i++) {
		uint64_t other = random ? lrand48() % (i + 1) : i;

		order[i] = order[other];
		order[other] = i;
	}
	errno = ENODATA;
	for (uint64_t i = 0; good && i < count * contest->app_count; i++) {
		good = pread(contest->apps[i % contest->app_count]->fd, bytes, sizeof(bytes),
			     (off_t)(order[i / contest->app_count] * BENCH_MIB)) == sizeof(bytes);
	}
	free(order);
	return good ? 0 : sode_fail(-EIO, "cannot warm the page cache: %m");
}

/* As in the paper, the cache is just smaller than a file of the usual size. */
static int
warm_up(const struct contest *contest)
{
	struct lambda_stage *stage = contest->stage;
	uint64_t capacity = spdk_max(stage->size - stage->size / 16, LEAST_CACHE), used;

	return bench_cgroup_usage(&stage->cgroup, &used)
		       ?: bench_cgroup_limit(&stage->cgroup, used + capacity)
				  ?: read_through(contest);
}

static void
empty_cache(const struct lambda_stage *stage)
{
	for (const struct lambda_app *app = stage->apps; app < stage->apps + LAMBDA_APPS; app++) {
		if (app->rig != NULL) {
			posix_fadvise(app->fd, 0, 0, POSIX_FADV_DONTNEED);
		}
	}
}

static void *
run(void *arg)
{
	struct runner *runner = arg;
	struct lambda_pass *pass = &runner->pass;

	/* The threads that it starts inherit this. */
	prctl(PR_SET_TIMERSLACK, 1);
	bench_failure_keep(&runner->failure,
			   pass->queue != NULL ? lambda_pass_scan(pass) : lambda_pass_native(pass));
	runner->seconds = bench_seconds() - runner->start;
	return NULL;
}

static double
bytes_fetched(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return 512.0 * usage.ru_inblock;
}

/*
 * The model sees neither writes nor what the kernel reads ahead of a scan. So a pass is charged at
 * least the link's time for them.
 */
static void
charge_link(const struct contest *contest, struct runner *runners, double fetched)
{
	double byte_seconds = sode_profile_byte_ps(&contest->stage->profile) / 1e12;
	double shortfall = fetched * byte_seconds / fmax(runners[0].seconds, runners[1].seconds);

	for (uint32_t i = 0; i < contest->app_count; i++) {
		const struct lambda_app *app = contest->apps[i];

		runners[i].seconds = app->program->writes
					     ? fmax(runners[i].seconds, app->size * byte_seconds)
					     : runners[i].seconds * fmax(shortfall, 1);
	}
}

static int
run_together(const struct contest *contest, struct runner *runners)
{
	double fetched = bytes_fetched(), start = bench_seconds();
	uint32_t count;
	int rc = 0;

	for (count = 0; count < contest->app_count; count++) {
		runners[count].start = start;
		if (pthread_create(&runners[count].thread, NULL, run, &runners[count]) != 0) {
			rc = sode_fail(-EAGAIN, "cannot start a thread");
			break;
		}
	}
	while (count-- > 0) {
		pthread_join(runners[count].thread, NULL);
		rc = rc ?: bench_failure_raise(&runners[count].failure);
	}
	charge_link(contest, runners, bytes_fetched() - fetched);
	return rc;
}

static int
take_turn(const struct contest *contest, struct entrant *entrant, bool timed)
{
	struct lambda_stage *stage = contest->stage;
	struct sode_emulation before = {.size = sizeof(before)}, after = before;
	bool warm = timed && contest->setting->warmup != LAMBDA_COLD;
	int rc;

	empty_cache(stage);
	rc = warm ? warm_up(contest) : 0;
	for (uint32_t i = 0; i < contest->app_count; i++) {
		entrant->runners[i].cached =
			sode_page_cache_share(contest->apps[i]->fd, 0, contest->apps[i]->size,
					      &(enum sode_cache_probe){SODE_PROBE_CACHESTAT});
	}
	rc = rc ?: sode_conn_get_emulation(stage->rig.target.conn, &before)
			   ?: run_together(contest, entrant->runners)
				      ?: sode_conn_get_emulation(stage->rig.target.conn, &after);
	if (warm) {
		int lifted = bench_cgroup_limit(&stage->cgroup, NO_LIMIT);

		rc = rc ?: lifted;
	}
	for (uint32_t i = 0; rc == 0 && i < contest->app_count; i++) {
		rc = contest->apps[i]->program->writes ? lambda_app_check_file(contest->apps[i])
						       : 0;
	}
	entrant->emulated_ns += timed ? after.time_ns - before.time_ns : 0;
	entrant->lag_ns += timed ? after.lag_ns - before.lag_ns : 0;
	return rc == 0 ? 0
		       : sode_fail(rc, "%s: %s", lambda_mode_names[entrant->runners->pass.way.mode],
				   sode_last_error());
}

static void
record(const struct contest *contest, const struct entrant *entrant,
       struct lambda_outcome *outcomes)
{
	for (uint32_t i = 0; i < contest->app_count; i++) {
		const struct runner *runner = &entrant->runners[i];
		const struct lambda_app *app = contest->apps[i];
		struct lambda_outcome *outcome = &outcomes[i];
		uint64_t chunks = app->size / app->chunk;
		uint32_t round = outcome->seconds.count++;

		outcome->seconds.values[round] = runner->seconds;
		outcome->compute_seconds.values[outcome->compute_seconds.count++] =
			runner->pass.compute_seconds;
		outcome->device_percent +=
			(100.0 * runner->pass.device_chunks / chunks - outcome->device_percent) /
			(round + 1);
		outcome->cached_percent +=
			(100 * runner->cached - outcome->cached_percent) / (round + 1);
		outcome->lag_percent = 100.0 * entrant->lag_ns / spdk_max(entrant->emulated_ns, 1);
		outcome->chunks_checked += chunks;
		outcome->threads = runner->pass.threads;
	}
}

static void
set_threads(const struct contest *contest, struct entrant *entrant, uint32_t threads)
{
	for (uint32_t i = 0; i < contest->app_count; i++) {
		entrant->runners[i].pass.threads = threads;
	}
}

/* On one core, the paper's threads are too many: they confuse the kernel's readahead. */
static int
tune_threads(const struct contest *contest, struct entrant *entrant)
{
	bool direct = entrant->runners->pass.way.mode == LAMBDA_DIRECT;
	const uint32_t choices[] = {2, direct ? lambda_threads(contest->setting) : 1};
	double least = INFINITY;
	uint32_t best = 0;
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < SPDK_COUNTOF(choices); i++) {
		double seconds;

		set_threads(contest, entrant, choices[i]);
		rc = take_turn(contest, entrant, true);
		seconds = entrant->runners[0].seconds + entrant->runners[1].seconds;
		if (seconds < least) {
			least = seconds;
			best = choices[i];
		}
	}
	set_threads(contest, entrant, best);
	return rc;
}

/* A pass that is thrown away touches the way's memory, before the limit is set. */
static int
rehearse(const struct contest *contest, struct entrant *entrant)
{
	bool tunes = entrant->runners->pass.queue == NULL && contest->setting->threads == 0 &&
		     !contest->stage->context->smoke;

	return take_turn(contest, entrant, false) ?: tunes ? tune_threads(contest, entrant) : 0;
}

static int
run_rounds(struct contest *contest, uint32_t count,
	   struct lambda_outcome (*outcomes)[LAMBDA_TOGETHER])
{
	const struct bench_context *context = contest->stage->context;
	uint32_t least = context->smoke ? 1 : ROUNDS;
	double end = bench_seconds() + context->options.seconds;

	for (uint32_t round = 0;
	     round < BENCH_MAX_ROUNDS && (round < least || bench_seconds() < end); round++) {
		for (uint32_t i = 0; i < count; i++) {
			uint32_t way = (round + i) % count;
			int rc = take_turn(contest, &contest->entrants[way], true);

			if (rc != 0) {
				return rc;
			}
			record(contest, &contest->entrants[way], outcomes[way]);
		}
	}
	return 0;
}

uint32_t
lambda_threads(const struct lambda_setting *setting)
{
	return setting->threads ?: LAMBDA_MAX_THREADS / (setting->app_count ?: 1);
}

static int
enter(struct contest *contest, struct entrant *entrant, const struct lambda_way *way)
{
	const struct sode_queue_opts opts = {.size = sizeof(opts), .depth = 1};
	int rc = 0;

	for (uint32_t i = 0; rc == 0 && i < contest->app_count; i++) {
		struct lambda_pass *pass = &entrant->runners[i].pass;

		*pass = (struct lambda_pass){
			.app = contest->apps[i],
			.way = *way,
			.threads = lambda_threads(contest->setting),
		};
		if (way->mode >= LAMBDA_HOST) {
			rc = sode_queue_create(contest->stage->rig.target.conn, &opts,
					       &pass->queue);
		}
	}
	return rc;
}

int
lambda_compare(struct lambda_stage *stage, const struct lambda_setting *setting,
	       const struct lambda_way *ways, uint32_t count,
	       struct lambda_outcome (*outcomes)[LAMBDA_TOGETHER])
{
	struct contest contest = {stage, setting, .app_count = setting->app_count ?: 1};
	int rc = 0;

	assert(count <= LAMBDA_MAX_WAYS);
	memset(outcomes, 0, count * sizeof(*outcomes));
	for (uint32_t i = 0; rc == 0 && i < contest.app_count; i++) {
		contest.apps[i] = &stage->apps[setting->apps[i]];
		rc = lambda_app_shape(contest.apps[i], setting->size ?: stage->size,
				      setting->chunk ?: BENCH_MIB);
	}
	for (uint32_t way = 0; rc == 0 && way < count; way++) {
		rc = enter(&contest, &contest.entrants[way], &ways[way])
			     ?: rehearse(&contest, &contest.entrants[way]);
	}
	rc = rc ?: run_rounds(&contest, count, outcomes);
	for (uint32_t way = 0; way < count; way++) {
		for (uint32_t i = 0; i < contest.app_count; i++) {
			sode_queue_destroy(contest.entrants[way].runners[i].pass.queue);
		}
	}
	return rc;
}
