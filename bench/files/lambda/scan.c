/* SPDX-License-Identifier: BSD-3-Clause */

/* A pass by libsode. */

#include "sode/scan.h"

#include <unistd.h>

#include "bench/failure.h"
#include "bench/files/lambda/pass.h"
#include "util/error.h"

#define POLLS_BEFORE_NAP 4
#define NAP_US 20

struct job {
	struct lambda_app *app;
	/* For a read: the chunks that have passed their check. */
	uint64_t right;
	bool ended;
	struct bench_failure failure;
};

static int
check_output(const void *output, size_t len, void *arg)
{
	struct job *job = arg;

	bench_failure_keep(&job->failure,
			   lambda_app_check_output(job->app, job->right++, output, len));
	return job->failure.status;
}

static void
scan_done(struct sode_scan *scan, int status, void *arg)
{
	struct job *job = arg;

	bench_failure_keep(&job->failure, status);
	job->ended = true;
}

/* A kernel thread plays the loop device, and would get only half of a core that spins. */
static int
poll_or_nap(struct sode_queue *queue, const struct job *job)
{
	uint64_t right = job->right;
	int rc = 0;

	for (int polls = 0; rc == 0 && polls < POLLS_BEFORE_NAP; polls++) {
		rc = sode_poll(queue);
	}
	if (rc == 0 && job->right == right) {
		usleep(NAP_US);
	}
	return rc;
}

int
lambda_pass_scan(struct lambda_pass *pass)
{
	struct lambda_app *app = pass->app;
	uint64_t chunks = app->size / app->chunk;
	struct job job = {.app = app};
	struct sode_scan scan = {
		.size = sizeof(scan),
		.program = app->loaded,
		.file = app->file,
		.length = chunks * app->input_len,
		.params = app->program->params,
		.params_len = app->program->params_len,
		.chunk_size = app->input_len,
		.capacity = app->output_len,
		.depth = pass->threads,
		.placement = lambda_mode_names[pass->way.mode],
		.profile_period = pass->way.profile_period,
		.profile_length = pass->way.profile_length,
	};
	int rc;

	if (app->program->writes) {
		scan.flags = SODE_SCAN_WRITE;
		scan.input = lambda_app_input(app);
	} else {
		scan.consume = check_output;
		scan.consume_arg = &job;
	}
	rc = sode_scan_submit(pass->queue, &scan, scan_done, &job);
	while (rc >= 0 && !job.ended) {
		rc = app->program->writes ? sode_wait(pass->queue) : poll_or_nap(pass->queue, &job);
	}
	if (rc < 0 || (rc = bench_failure_raise(&job.failure)) != 0) {
		return rc;
	}
	pass->compute_seconds = scan.compute_ns / 1e9;
	pass->device_chunks = scan.device_chunks;
	if (app->program->writes) {
		return sode_sync(app->file);
	}
	return job.right == chunks ? 0 : lambda_app_check_output(app, job.right, NULL, 0);
}
