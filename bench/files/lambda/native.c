/* SPDX-License-Identifier: BSD-3-Clause */

/* The baselines: threads that take chunks in turn, and run the program's faster native build. */

#include "bench/files/delay.h"
#include "bench/files/lambda/pass.h"
#include "spdk/stdinc.h"
#include "spdk/util.h"
#include "util/error.h"

/* How far the modelled disk reads ahead of the page cache's readers: more than Linux would. */
#define READ_AHEAD (4 * BENCH_MIB)

struct crew {
	struct lambda_pass *pass;
	uint64_t chunks;
	uint8_t *mapping;

	/* Guards the rest. */
	pthread_mutex_t lock;
	uint64_t taken;
	uint64_t booked;
	/* When the model delivers each chunk that has been booked. */
	double *arrivals;
	int status;
	char error[SODE_ERROR_MAX];
};

struct worker {
	struct crew *crew;
	pthread_t thread;
	/* The chunk's bytes in the file, and then a read's output. */
	uint8_t *buffer;
	double compute_seconds;
};

static uint8_t *
buffer_for(const struct lambda_app *app, uint32_t thread)
{
	return app->buffers + (size_t)thread * 2 * app->chunk;
}

static int
fd_of(const struct lambda_pass *pass)
{
	return pass->way.mode == LAMBDA_DIRECT ? pass->app->direct_fd : pass->app->fd;
}

static bool
take_chunk(struct crew *crew, uint64_t *index)
{
	const struct lambda_pass *pass = crew->pass;
	uint64_t chunk = pass->app->chunk;
	uint64_t ahead = pass->way.mode == LAMBDA_DIRECT ? 0 : READ_AHEAD / chunk;
	bool any;

	pthread_mutex_lock(&crew->lock);
	*index = crew->taken++;
	any = *index < crew->chunks && crew->status == 0;
	while (!pass->app->program->writes &&
	       crew->booked < spdk_min(crew->taken + ahead, crew->chunks)) {
		crew->arrivals[crew->booked] =
			bench_delay_read(fd_of(pass), crew->booked * chunk, chunk);
		crew->booked++;
	}
	pthread_mutex_unlock(&crew->lock);
	return any;
}

/* As in a read from a real disk, the other threads have the core meanwhile. */
static void
sleep_until(double until)
{
	double left = until - bench_scan_seconds();

	if (left > 0) {
		usleep((useconds_t)(left * 1e6));
	}
}

static double
cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static long
compute(struct worker *worker, void *output, void *input)
{
	double start = cpu_seconds();
	long len = lambda_app_compute(worker->crew->pass->app, output, input);

	worker->compute_seconds += cpu_seconds() - start;
	return len;
}

static int
read_chunk(struct worker *worker, uint64_t index)
{
	struct crew *crew = worker->crew;
	const struct lambda_app *app = crew->pass->app;
	uint8_t *input = worker->buffer, *output = worker->buffer + app->chunk;
	long len;

	errno = ENODATA;
	if (crew->mapping != NULL) {
		input = crew->mapping + index * app->chunk;
	} else if (pread(fd_of(crew->pass), input, app->chunk, (off_t)(index * app->chunk)) !=
		   app->chunk) {
		return sode_fail(-EIO, "cannot read the file of %s: %m", app->program->name);
	}
	/* A mapping's real reads happen in the program, and so they too must overlap the model's.
	 */
	if (crew->mapping == NULL) {
		sleep_until(crew->arrivals[index]);
	}
	len = compute(worker, memset(output, 0, app->output_len), input);
	sleep_until(crew->arrivals[index]);
	return lambda_app_check_output(app, index, output, len);
}

static int
write_chunk(struct worker *worker, uint64_t index)
{
	struct crew *crew = worker->crew;
	const struct lambda_app *app = crew->pass->app;
	uint64_t offset = index * app->chunk;

	compute(worker, crew->mapping != NULL ? crew->mapping + offset : worker->buffer,
		lambda_app_input(app) + index * app->input_len);
	errno = ENOSPC;
	if (crew->mapping == NULL &&
	    pwrite(fd_of(crew->pass), worker->buffer, app->chunk, (off_t)offset) != app->chunk) {
		return sode_fail(-EIO, "cannot write the file of %s: %m", app->program->name);
	}
	return 0;
}

static void
keep_failure(struct crew *crew, int status)
{
	pthread_mutex_lock(&crew->lock);
	if (crew->status == 0 && status != 0) {
		crew->status = status;
		snprintf(crew->error, sizeof(crew->error), "%s", sode_last_error());
	}
	pthread_mutex_unlock(&crew->lock);
}

static void *
work(void *arg)
{
	struct worker *worker = arg;
	bool writes = worker->crew->pass->app->program->writes;
	uint64_t index;
	int rc = 0;

	while (rc == 0 && take_chunk(worker->crew, &index)) {
		rc = writes ? write_chunk(worker, index) : read_chunk(worker, index);
	}
	keep_failure(worker->crew, rc);
	return NULL;
}

static int
run_crew(struct crew *crew)
{
	struct lambda_pass *pass = crew->pass;
	struct worker workers[LAMBDA_MAX_THREADS];
	uint32_t count;

	for (count = 0; count < pass->threads; count++) {
		workers[count] = (struct worker){crew, .buffer = buffer_for(pass->app, count)};
		if (pthread_create(&workers[count].thread, NULL, work, &workers[count]) != 0) {
			keep_failure(crew, sode_fail(-EAGAIN, "cannot start a thread"));
			break;
		}
	}
	pass->compute_seconds = 0;
	while (count-- > 0) {
		pthread_join(workers[count].thread, NULL);
		pass->compute_seconds += workers[count].compute_seconds;
	}
	return crew->status == 0 ? 0 : sode_fail(crew->status, "%s", crew->error);
}

static int
run_mapped(struct crew *crew)
{
	const struct lambda_app *app = crew->pass->app;
	int rc;

	crew->mapping = mmap(NULL, app->size, PROT_READ | (app->program->writes ? PROT_WRITE : 0),
			     MAP_SHARED, app->fd, 0);
	if (crew->mapping == MAP_FAILED) {
		return sode_fail(-ENOMEM, "cannot map the file of %s: %m", app->program->name);
	}
	rc = run_crew(crew);
	munmap(crew->mapping, app->size);
	return rc;
}

int
lambda_pass_native(struct lambda_pass *pass)
{
	const struct lambda_app *app = pass->app;
	struct crew crew = {pass, app->size / app->chunk, .lock = PTHREAD_MUTEX_INITIALIZER};
	int rc;

	if ((crew.arrivals = calloc(crew.chunks, sizeof(*crew.arrivals))) == NULL) {
		return sode_fail_nomem();
	}
	rc = pass->way.mode == LAMBDA_MMAP ? run_mapped(&crew) : run_crew(&crew);
	free(crew.arrivals);
	if (rc == 0 && app->program->writes && fdatasync(app->fd) != 0) {
		rc = sode_fail(-EIO, "cannot sync the file of %s: %m", app->program->name);
	}
	return rc;
}
