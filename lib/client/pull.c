/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/pull.h"

#include "client/conn.h"
#include "client/queue.h"
#include "client/sized.h"
#include "client/zone_file.h"
#include "resubmit/pull.h"
#include "spdk/util.h"
#include "util/check.h"

#define FIRST_OUTPUT offsetof(struct sode_pull, output_len)
#define FIRST_RELEASE_SIZE (offsetof(struct sode_pull, lag_ns) + sizeof(uint64_t))

_Static_assert(
	sizeof(struct sode_pull) == FIRST_RELEASE_SIZE,
	"all from FIRST_OUTPUT on is cleared and copied back, which a new input must not be");

#define DEFAULT_TIMEOUT_MS 60000U
#define FUEL_PER_BYTE 256U

/* Those whose names differ in a request. Preparing that checks the rest. */
static int
check_fields(const struct sode_pull *pull)
{
	if (SODE_CHECK_LIMIT(pull, params_len, SODE_MAX_SCRATCH) != 0 ||
	    SODE_CHECK_LIMIT(pull, memory_size, SODE_MAX_DATA) != 0) {
		return -E2BIG;
	}
	return SODE_CHECK_BUFFER(pull, params, params_len)
		       ?: SODE_CHECK_BUFFER(pull, output, output_size);
}

static int
prepare(struct sode_pull_run *run, struct sode_pull *user_pull)
{
	struct sode_pull *pull = &run->pull;
	int rc = sode_sized_in(pull, sizeof(*pull), user_pull);

	if (rc != 0 || (rc = check_fields(pull)) != 0) {
		return rc;
	}
	if (user_pull->size < FIRST_RELEASE_SIZE) {
		return sode_fail(-EINVAL, "the pull's size field is %zu: set it to its sizeof",
				 user_pull->size);
	}
	memset((uint8_t *)pull + FIRST_OUTPUT, 0, sizeof(*pull) - FIRST_OUTPUT);
	pull->memory_size = spdk_max(pull->memory_size ?: SODE_DEFAULT_PULL_MEMORY, SODE_PAGE_SIZE);
	run->user_pull = user_pull;
	run->request = (struct sode_request){
		.size = sizeof(run->request),
		.program = pull->program,
		.files = pull->files,
		.file_count = pull->file_count,
		.scratch_size = pull->params_len,
		.result = &run->last_state,
		.result_len = sizeof(run->last_state),
		.fuel = pull->fuel ?: SODE_DEFAULT_FUEL + FUEL_PER_BYTE * pull->memory_size,
		.max_hops = pull->max_hops ?: SODE_MAX_HOPS,
		.timeout_ms = pull->timeout_ms ?: DEFAULT_TIMEOUT_MS,
		.placement = pull->placement,
		.trail = pull->output,
		.trail_size = (uint32_t)spdk_min(pull->output_size, SODE_MAX_PULL_OUTPUT),
		.trace = pull->trace,
		.trace_arg = pull->trace_arg,
		.trace_flags = pull->trace_flags,
	};
	return 0;
}

void
sode_op_begin_pull(struct sode_op *op)
{
	const struct sode_pull *pull = &op->pull->pull;
	struct sode_chain *chain = &op->chain;

	sode_chain_begin(chain);
	sode_pull_start(chain, op->queue->conn->block_size, pull->params, pull->params_len);
	if (sode_file_is_zone(pull->files[0])) {
		chain->pull.zone_size = pull->files[0]->zoned->length / chain->pull.block_size;
		chain->pull.zone_capacity =
			pull->files[0]->zoned->capacity / chain->pull.block_size;
	}
}

void
sode_op_end_pull(const struct sode_op *op)
{
	struct sode_pull *pull = &op->pull->pull;

	pull->run_ns = sode_clock_since(&op->queue->clock, op->submitted_at);
	pull->compile_ns = sode_clock_ns(&op->queue->clock, pull->program->compile_ticks);
	pull->bytes_moved = op->transfer.bytes_moved;
}

static void
report(struct sode_pull_run *run, int status)
{
	const struct sode_request *request = &run->request;
	struct sode_pull *pull = &run->pull;

	pull->output_len = request->trail_len;
	pull->hops = request->hops;
	pull->device_hops = request->device_hops;
	pull->round_trips = request->round_trips;
	pull->program_status = request->program_status;
	pull->lag_ns = request->lag_ns;
	if (status == 0) {
		pull->instructions = run->last_state.fuel_used;
		pull->optimised_hops = run->last_state.optimised_hops;
		pull->bytes_read = run->last_state.bytes_read;
		pull->bytes_saved = (int64_t)(pull->bytes_read - pull->bytes_moved);
	}
	memcpy((uint8_t *)run->user_pull + FIRST_OUTPUT, (uint8_t *)pull + FIRST_OUTPUT,
	       sizeof(*pull) - FIRST_OUTPUT);
}

int
sode_pull(struct sode_pull *pull)
{
	struct sode_pull_run run = {};
	int rc = pull != NULL ? prepare(&run, pull) : sode_fail_null();

	if (rc == 0) {
		rc = sode_pool_run(&run.request, &run);
		report(&run, rc);
	}
	return rc;
}

static void
completed(struct sode_request *request, int status, void *arg)
{
	struct sode_pull_run *run = arg;

	report(run, status);
	run->done(run->user_pull, status, run->done_arg);
	free(run);
}

int
sode_pull_submit(struct sode_queue *queue, struct sode_pull *pull, sode_pull_done_fn done,
		 void *arg)
{
	struct sode_pull_run *run;
	int rc;

	if (queue == NULL || pull == NULL || done == NULL) {
		return sode_fail_null();
	}
	run = calloc(1, sizeof(*run));
	if (run == NULL) {
		return sode_fail_nomem();
	}
	run->done = done;
	run->done_arg = arg;
	if ((rc = prepare(run, pull)) != 0 ||
	    (rc = sode_queue_submit(queue, &run->request, run, completed, run)) != 0) {
		free(run);
	}
	return rc;
}
