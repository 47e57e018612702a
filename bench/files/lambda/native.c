/* SPDX-License-Identifier: BSD-3-Clause */

/* The baselines: threads that take chunks in turn, and run the program's faster native build. */

#include "bench/clock.h"
#include "bench/failure.h"
#include "bench/files/delay.h"
#include "bench/files/lambda/pass.h"
#include "spdk/stdinc.h"
#include "spdk/util.h"
#include "util/error.h"

/* How far the modelled disk may be behind a reader of the page cache, until the pass ends. */
#define READ_AHEAD_SECONDS 0.002

struct crew {
	struct lambda_pass *pass;
	uint64_t chunks;
	uint8_t *mapping;
	_Atomic uint64_t taken;
};

struct worker {
	struct crew *crew;
	pthread_t thread;
	/* The chunk's bytes in the file, and then a read's output. */
	uint8_t *buffer;
	double compute_seconds;
	/* The bytes that the model was given, and when it delivers the last. */
	uint64_t fetched;
	double arrival;
	struct bench_failure failure;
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

/* As in a read from a real disk, the other threads have the core meanwhile. */
static void
sleep_until(double until)
{
	double left = until - bench_seconds();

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

/* What this thread has asked the disk for, the kernel's readahead included. */
static uint64_t
bytes_fetched(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return (uint64_t)usage.ru_inblock * 512;
}

/* The model is given what the page cache really fetched. Its reader need not wait for readahead. */
static void
pay_for_fetches(struct worker *worker, uint64_t offset)
{
	uint64_t fetched = bytes_fetched();

	if (fetched > worker->fetched) {
		worker->arrival = bench_delay_read(worker->crew->pass->app->direct_fd, offset,
						   fetched - worker->fetched);
		worker->fetched = fetched;
		sleep_until(worker->arrival - READ_AHEAD_SECONDS);
	}
}

static int
read_chunk(struct worker *worker, uint64_t index)
{
	struct crew *crew = worker->crew;
	const struct lambda_app *app = crew->pass->app;
	bool direct = crew->pass->way.mode == LAMBDA_DIRECT;
	uint8_t *input = worker->buffer, *output = worker->buffer + app->chunk;
	uint64_t offset = index * app->chunk;
	double arrival = direct ? bench_delay_read(app->direct_fd, offset, app->chunk) : 0;
	long len;

	errno = ENODATA;
	if (crew->mapping != NULL) {
		input = crew->mapping + offset;
	} else if (pread(fd_of(crew->pass), input, app->chunk, (off_t)offset) != app->chunk) {
		return sode_fail(-EIO, "cannot read the file of %s: %m", app->program->name);
	}
	sleep_until(arrival);
	len = compute(worker, memset(output, 0, app->output_len), input);
	if (!direct) {
		pay_for_fetches(worker, offset);
	}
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

static void *
work(void *arg)
{
	struct worker *worker = arg;
	struct crew *crew = worker->crew;
	bool writes = crew->pass->app->program->writes;
	uint64_t index;
	int rc = 0;

	while (rc == 0 && (index = crew->taken++) < crew->chunks) {
		rc = writes ? write_chunk(worker, index) : read_chunk(worker, index);
	}
	sleep_until(worker->arrival);
	bench_failure_keep(&worker->failure, rc);
	return NULL;
}

static int
run_crew(struct crew *crew)
{
	struct lambda_pass *pass = crew->pass;
	struct worker workers[LAMBDA_MAX_THREADS];
	uint32_t count;
	int rc = 0;

	for (count = 0; count < pass->threads; count++) {
		workers[count] = (struct worker){crew, .buffer = buffer_for(pass->app, count)};
		if (pthread_create(&workers[count].thread, NULL, work, &workers[count]) != 0) {
			rc = sode_fail(-EAGAIN, "cannot start a thread");
			break;
		}
	}
	pass->compute_seconds = 0;
	while (count-- > 0) {
		pthread_join(workers[count].thread, NULL);
		pass->compute_seconds += workers[count].compute_seconds;
		rc = rc ?: bench_failure_raise(&workers[count].failure);
	}
	return rc;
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
	struct crew crew = {pass, .chunks = app->size / app->chunk};
	int rc = pass->way.mode == LAMBDA_MMAP ? run_mapped(&crew) : run_crew(&crew);

	if (rc == 0 && app->program->writes && fdatasync(app->fd) != 0) {
		rc = sode_fail(-EIO, "cannot sync the file of %s: %m", app->program->name);
	}
	return rc;
}
