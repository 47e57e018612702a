/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/stores/crew.h"

#include <semaphore.h>

#include "bench/failure.h"
#include "spdk/env.h"
#include "spdk/histogram_data.h"
#include "util/error.h"

/* After an operation of this length, the thread asks whether it lost its CPU. */
#define SUSPECT_SECONDS 50e-6

/* Its thread owns it between `go` and `done`, and the caller's at other times. */
struct member {
	struct bench_crew *crew;
	uint32_t index;
	struct bench_ycsb ycsb;
	pthread_t thread;
	sem_t go;
	sem_t done;
	struct bench_turn_time ticks;
	struct bench_failure failure;
};

struct bench_crew {
	struct bench_db *db;
	struct bench_job job;
	/* NULL tells the threads to end. */
	const struct bench_turn *turn;
	uint64_t start;
	pthread_mutex_t latencies_lock;
	uint32_t count;
	struct member members[BENCH_DB_MAX_THREADS];
};

/* The threads' arrivals are evenly spaced. As in YCSB, one that is late does not wait. */
static void
pace(const struct member *member, uint32_t operation)
{
	const struct bench_crew *crew = member->crew;
	double seconds = (operation + (double)member->index / crew->count) / crew->job.rate;
	uint64_t due = crew->start + (uint64_t)(seconds * spdk_get_ticks_hz());

	while (spdk_get_ticks() < due) {
		sched_yield();
	}
}

/* Grows while this thread is off its CPU. It costs a system call. */
static int64_t
ticks_away(void)
{
	struct timespec cpu;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
	return spdk_get_ticks() -
	       (uint64_t)((cpu.tv_sec + cpu.tv_nsec / 1e9) * spdk_get_ticks_hz());
}

static void
take_turn(struct member *member)
{
	struct bench_crew *crew = member->crew;
	const struct bench_turn *turn = crew->turn;
	uint64_t seed = turn->number * BENCH_DB_MAX_THREADS + member->index;
	uint64_t suspect = SUSPECT_SECONDS * spdk_get_ticks_hz();
	int64_t away = ticks_away();

	member->ycsb.mix = bench_random(&seed);
	member->ticks = (struct bench_turn_time){};
	for (uint32_t i = 0; i < turn->operations; i++) {
		struct bench_ycsb_op op = bench_ycsb_next(&member->ycsb, crew->db->count);
		struct bench_db_time time;

		if (crew->job.rate > 0) {
			pace(member, i);
		}
		if (bench_failure_keep(&member->failure,
				       bench_db_run(crew->db, member->index, &op, &time)) != 0) {
			return;
		}
		member->ticks.all += time.all;
		if (time.all > suspect && crew->count == 1) {
			int64_t before = away;

			away = ticks_away();
			/* If that is more than it took, the CPU was lost between operations. */
			member->ticks.away += away > before && away - before < (int64_t)time.all
						      ? away - before
						      : 0;
		}
		if (time.reading > 0) {
			pthread_mutex_lock(&crew->latencies_lock);
			spdk_histogram_data_tally(turn->latencies, time.reading);
			pthread_mutex_unlock(&crew->latencies_lock);
		}
	}
}

static void
wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore) != 0) {
	}
}

static void *
serve(void *arg)
{
	struct member *member = arg;

	for (wait_for(&member->go); member->crew->turn != NULL; wait_for(&member->go)) {
		take_turn(member);
		sem_post(&member->done);
	}
	return NULL;
}

int
bench_crew_create(struct bench_db *db, const struct bench_job *job, struct bench_crew **_crew)
{
	struct bench_crew *crew = *_crew = malloc(sizeof(*crew));

	if (crew == NULL) {
		return sode_fail_nomem();
	}
	*crew = (struct bench_crew){
		.db = db, .job = *job, .latencies_lock = PTHREAD_MUTEX_INITIALIZER};
	for (; crew->count < job->threads; crew->count++) {
		struct member *member = &crew->members[crew->count];

		member->crew = crew;
		member->index = crew->count;
		bench_ycsb_init(&member->ycsb, job->workload, job->skew, db->records->loaded,
				bench_random(&db->seed));
		sem_init(&member->go, 0, 0);
		sem_init(&member->done, 0, 0);
		if (crew->count > 0 && pthread_create(&member->thread, NULL, serve, member) != 0) {
			return sode_fail(-EAGAIN, "cannot start a thread");
		}
	}
	return 0;
}

void
bench_crew_free(struct bench_crew *crew)
{
	for (uint32_t i = 1; crew != NULL && i < crew->count; i++) {
		crew->turn = NULL;
		sem_post(&crew->members[i].go);
		pthread_join(crew->members[i].thread, NULL);
	}
	free(crew);
}

int
bench_crew_run(struct bench_crew *crew, const struct bench_turn *turn,
	       struct bench_turn_time *ticks)
{
	crew->turn = turn;
	crew->start = spdk_get_ticks();
	for (uint32_t i = 1; i < crew->count; i++) {
		sem_post(&crew->members[i].go);
	}
	take_turn(&crew->members[0]);
	for (uint32_t i = 1; i < crew->count; i++) {
		wait_for(&crew->members[i].done);
	}
	*ticks = crew->count > 1 ? (struct bench_turn_time){spdk_get_ticks() - crew->start, 0}
				 : crew->members[0].ticks;
	for (uint32_t i = 0; i < crew->count; i++) {
		if (crew->members[i].failure.status != 0) {
			return bench_failure_raise(&crew->members[i].failure);
		}
	}
	return 0;
}
