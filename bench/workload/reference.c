/* SPDX-License-Identifier: BSD-3-Clause */

/* The reference run: each request in this process, on the file itself, with no target. */

#include "bench/plain.h"
#include "bench/workload/workload.h"
#include "resubmit/wire.h"
#include "spdk/util.h"
#include "util/clock.h"
#include "util/error.h"

/* A task's time is its least in so many passes, which drops cold starts and preemptions. */
#define PASSES 3

struct reference {
	struct bench_workload *workload;
	struct sode_clock clock;
	struct sode_chain chain;
	uint8_t *spare_arena;
	uint8_t *message;
};

static int
read_data(struct reference *reference)
{
	struct sode_chain *chain = &reference->chain;
	uint8_t *data = sode_chain_data(chain);

	for (uint32_t i = 0; i < chain->read_count; i++) {
		const struct sode_trail_entry *read = &chain->reads[i];
		ssize_t len = pread(reference->workload->fd, data, read->length, read->offset);

		if (len != read->length) {
			return sode_fail(-EIO, "cannot read the file: %s",
					 len < 0 ? strerror(errno) : "it has shrunk");
		}
		data += len;
	}
	return 0;
}

/* Describes the hop whose data has just been read. Its tasks have no times yet. */
static struct bench_hop *
record_hop(struct reference *reference)
{
	struct bench_workload *workload = reference->workload;
	struct sode_chain *chain = &reference->chain;
	struct sode_cursor cursor = sode_chain_cursor(chain);
	size_t size =
		sizeof(struct bench_hop) + (chain->spec.job_count + 1) * sizeof(struct bench_task);
	struct bench_hop *hop = bench_workload_alloc(
		workload, size + chain->read_count * sizeof(struct bench_read));

	if (hop == NULL) {
		return NULL;
	}
	hop->reads = (struct bench_read *)((uint8_t *)hop + size);
	hop->data_len = chain->data_len;
	while (sode_cursor_has_more(&cursor)) {
		struct sode_piece piece =
			sode_cursor_next(&cursor, BENCH_BLOCK_SIZE, BENCH_MAX_SPAN);

		hop->reads[hop->read_count++] = (struct bench_read){piece.address, piece.span};
		hop->span += piece.span;
	}
	hop->filled_state_len =
		sode_wire_encode_state(reference->message, chain, true) - reference->message;
	hop->state_len =
		sode_wire_encode_state(reference->message, chain, false) - reference->message;

	workload->totals.hops++;
	workload->totals.reads += hop->read_count;
	workload->totals.longest_span = spdk_max(workload->totals.longest_span, hop->span);
	return hop;
}

static void
keep_least(struct reference *reference, struct bench_task *task, uint64_t start, uint32_t fuel)
{
	uint64_t ns = spdk_min(sode_clock_since(&reference->clock, start) + 1, UINT32_MAX);

	if (task->ns == 0 || ns < task->ns) {
		reference->workload->totals.task_ns += ns - task->ns;
		*task = (struct bench_task){ns, fuel};
	}
}

static enum sode_step
time_hop(struct reference *reference, struct bench_hop *hop)
{
	struct sode_chain *chain = &reference->chain;
	uint32_t jobs = chain->spec.job_count;
	enum sode_step step;
	uint64_t start;

	for (uint32_t job = 0; job < jobs; job++) {
		sode_chain_fork(chain, reference->spare_arena);
		start = spdk_get_ticks();
		sode_chain_run_job(chain, job, reference->spare_arena);
		keep_least(reference, &hop->tasks[job], start, chain->jobs[job].fuel_used);
	}
	start = spdk_get_ticks();
	step = sode_chain_step(chain);
	keep_least(reference, &hop->tasks[jobs], start, chain->fuel_used);
	return step;
}

static int
run_request(struct reference *reference, struct bench_request *request)
{
	struct sode_chain *chain = &reference->chain;
	enum sode_step step = bench_workload_begin(reference->workload, request, chain);
	int rc;

	for (struct bench_hop **hop = &request->hops; step == SODE_STEP_READ; hop = &(*hop)->next) {
		if (*hop == NULL) {
			if ((rc = read_data(reference)) != 0) {
				return rc;
			}
			if ((*hop = record_hop(reference)) == NULL) {
				return -E2BIG;
			}
		}
		/* Recording has dropped the data. */
		if ((rc = read_data(reference)) != 0) {
			return rc;
		}
		step = time_hop(reference, *hop);
	}
	if (step == SODE_STEP_FAILED) {
		return bench_workload_fail(reference->workload, chain);
	}
	memcpy(request->answer, sode_chain_scratch(chain), request->result_len);
	return 0;
}

int
bench_workload_run_reference(struct bench_workload *workload)
{
	struct reference reference = {.workload = workload};
	struct sode_slab slab;
	int rc = 0;

	if (sode_slab_init(&slab, 3, SODE_MAX_MESSAGE) != 0) {
		return sode_fail_nomem();
	}
	reference.chain.arena = sode_slab_area(&slab, 0);
	reference.spare_arena = sode_slab_area(&slab, 1);
	reference.message = sode_slab_area(&slab, 2);
	sode_clock_init(&reference.clock);
	for (uint32_t i = 0; rc == 0 && i < PASSES * workload->count; i++) {
		struct bench_request *request = &workload->requests[i % workload->count];

		rc = run_request(&reference, request);
		if (rc != 0) {
			sode_set_error("%s:%u: %s", workload->name, request->line,
				       sode_last_error());
		}
	}
	sode_slab_fini(&slab);
	return rc;
}
