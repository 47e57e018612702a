/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/chain.h"

#include <string.h>

#include "resubmit/failure.h"
#include "resubmit/pull.h"
#include "resubmit/trace.h"
#include "sode/pull.h"
#include "util/check.h"

_Static_assert(sizeof(struct bpf_sode) == SODE_CONTEXT_SIZE, "the context's size is a contract");
_Static_assert(offsetof(struct bpf_sode, data) == 264, "the context starts with XRP's layout");
_Static_assert(offsetof(struct bpf_sode, job) == 280, "the offset of job is a contract");

int
sode_chain_spec_check(const struct sode_chain_spec *spec)
{
	uint32_t most_trail = spec->pull ? SODE_MAX_PULL_OUTPUT : SODE_MAX_TRAIL;
	uint32_t most_ms = spec->pull ? SODE_MAX_PULL_TIMEOUT_MS : SODE_MAX_TIMEOUT_MS;

	if (SODE_CHECK_LIMIT(spec, file_count, SODE_MAX_FILES) != 0 ||
	    SODE_CHECK_LIMIT(spec, scratch_size, SODE_MAX_SCRATCH) != 0 ||
	    SODE_CHECK_LIMIT(spec, trail_size, most_trail) != 0 ||
	    SODE_CHECK_LIMIT(spec, fuel, SODE_MAX_FUEL) != 0 ||
	    SODE_CHECK_LIMIT(spec, max_hops, SODE_MAX_HOPS) != 0 ||
	    SODE_CHECK_LIMIT(spec, timeout_ms, most_ms) != 0 ||
	    SODE_CHECK_LIMIT(spec, job_count, SODE_MAX_JOBS) != 0 ||
	    SODE_CHECK_LIMIT(spec, trace, SODE_TRACING_ALL) != 0) {
		return -E2BIG;
	}
	/* Jobs that run in turn hold their reactor, and all its clients, for the sum of theirs. */
	if ((uint64_t)spec->fuel * spec->job_count > SODE_MAX_FUEL) {
		return sode_fail(-E2BIG, "fuel is %u, but the limit with %u jobs is %u", spec->fuel,
				 spec->job_count, SODE_MAX_FUEL / spec->job_count);
	}
	if (spec->trace != SODE_TRACING_NONE && !spec->pull &&
	    spec->trail_size > SODE_MAX_TRACED_TRAIL) {
		return sode_fail(-E2BIG, "trail_size is %u, but the limit with a trace is %u",
				 spec->trail_size, SODE_MAX_TRACED_TRAIL);
	}
	if (spec->result_len > spec->scratch_size) {
		return sode_fail(-EINVAL, "result_len is %u, but the scratch has %u bytes",
				 spec->result_len, spec->scratch_size);
	}
	return 0;
}

void
sode_chain_begin(struct sode_chain *chain)
{
	const struct sode_code_layout *layout = sode_code_layout(chain->code);

	if (layout->image_size > 0) {
		memcpy(chain->arena + SODE_CONTEXT_SIZE, layout->image, layout->image_size);
	}
	chain->scratch_at = layout->prefix_size;
	chain->data_at = chain->scratch_at + ((chain->spec.scratch_size + 63) & ~63U);
	chain->read_at = chain->data_at;
	chain->least_data = chain->spec.pull ? chain->spec.data_size : SODE_PAGE_SIZE;
	chain->data_len = 0;
	chain->hop = 0;
	chain->trail_len = 0;
	chain->tracer = NULL;
	chain->read_count = 0;
}

void
sode_chain_wipe(struct sode_chain *chain)
{
	if (chain->data_at != 0) {
		memset(chain->arena, 0, sode_chain_arena_size(chain));
		chain->data_at = 0;
	}
}

static enum sode_step
fail(struct sode_chain *chain, struct sode_failure failure)
{
	chain->failure = failure;
	return SODE_STEP_FAILED;
}

/* Its arguments are as wide as the context's, so that nothing is cut short before it is checked. */
static enum sode_step
add_read(struct sode_chain *chain, uint32_t file, uint64_t offset, uint64_t length, uint32_t *total)
{
	uint64_t size;

	if (file >= chain->spec.file_count) {
		return fail(chain, (struct sode_failure){.cause = SODE_CAUSE_NO_FILE,
							 .file = (uint16_t)file,
							 .limit = chain->spec.file_count});
	}
	size = chain->maps[file]->size;
	if (offset > size || length > size - offset) {
		return fail(chain, (struct sode_failure){.cause = SODE_CAUSE_OUTSIDE_FILE,
							 .file = (uint16_t)file,
							 .value = offset,
							 .length = length,
							 .limit = size});
	}
	if (length > SODE_MAX_DATA - *total) {
		return fail(chain, (struct sode_failure){.cause = SODE_CAUSE_DATA_FULL,
							 .length = *total + length,
							 .limit = SODE_MAX_DATA});
	}
	chain->reads[chain->read_count++] = (struct sode_trail_entry){
		.offset = offset, .length = (uint32_t)length, .file = file};
	*total += (uint32_t)length;
	return SODE_STEP_READ;
}

static enum sode_step
finish_plan(struct sode_chain *chain, uint32_t total)
{
	if (chain->hop >= chain->spec.max_hops) {
		return fail(chain, (struct sode_failure){.cause = SODE_CAUSE_HOP_LIMIT,
							 .limit = chain->spec.max_hops});
	}
	/* Old data would otherwise travel with the chain, and outlast the wipe. */
	if (total < chain->data_len) {
		memset(sode_chain_data(chain) + total, 0, chain->data_len - total);
	}
	chain->data_len = total;
	return SODE_STEP_READ;
}

enum sode_step
sode_chain_plan(struct sode_chain *chain, uint32_t read_count)
{
	uint32_t total = 0;

	chain->read_count = 0;
	for (uint32_t i = 0; i < read_count; i++) {
		const struct sode_trail_entry *read = &chain->reads[i];

		if (add_read(chain, read->file, read->offset, read->length, &total) !=
		    SODE_STEP_READ) {
			return SODE_STEP_FAILED;
		}
	}
	return finish_plan(chain, total);
}

static enum sode_step
plan_from_context(struct sode_chain *chain, const struct bpf_sode *ctx)
{
	uint32_t last_length = chain->reads[chain->read_count - 1].length;
	uint32_t total = 0;

	chain->read_count = 0;
	for (uint32_t i = 0; i < SODE_MAX_READS && (i == 0 || ctx->size[i] != 0); i++) {
		if (add_read(chain, ctx->next_file[i], ctx->next_addr[i],
			     ctx->size[i] != 0 ? ctx->size[i] : last_length,
			     &total) != SODE_STEP_READ) {
			return SODE_STEP_FAILED;
		}
	}
	return finish_plan(chain, total);
}

/* Before the program runs, since it may write over its data. */
static bool
extend_trail(struct sode_chain *chain)
{
	const uint8_t *data = sode_chain_data(chain);

	for (uint32_t i = 0; i < chain->read_count; i++) {
		const struct sode_trail_entry *read = &chain->reads[i];
		uint32_t size = SODE_TRAIL_ENTRY_SIZE(read->length);

		if (size > chain->spec.trail_size - chain->trail_len) {
			return false;
		}
		memset(chain->trail + size - 8, 0, 8);
		memcpy(chain->trail, read, sizeof(*read));
		memcpy(chain->trail + sizeof(*read), data, read->length);
		chain->trail += size;
		chain->trail_len += size;
		data += read->length;
	}
	return true;
}

static void
write_context(const struct sode_chain *chain, struct bpf_sode *ctx, uint32_t job)
{
	const uint64_t data = SODE_ARENA_ORIGIN + chain->data_at;
	const uint64_t scratch = SODE_ARENA_ORIGIN + chain->scratch_at;

	/* In one piece this would be a string instruction, which is slow to start. */
#pragma GCC unroll 8
	for (size_t at = 0; at < sizeof(*ctx); at += 64) {
		memset((uint8_t *)ctx + at, 0, 64);
		__asm__ volatile("" ::: "memory");
	}
	memcpy(&ctx->data, &data, sizeof(data));
	memcpy(&ctx->scratch, &scratch, sizeof(scratch));
	ctx->job = (int)job;
	ctx->job_count = chain->spec.job_count;
	ctx->hop = chain->hop;
	ctx->data_len = chain->data_len;
	ctx->scratch_len = chain->spec.scratch_size;
	ctx->file_count = chain->spec.file_count;
	ctx->data_file = chain->reads[0].file;
	ctx->data_addr = chain->reads[0].offset;
}

inline bool
sode_chain_has_returned(const struct sode_chain *chain, const struct sode_outcome *outcome,
			struct sode_failure *failure)
{
	if (outcome->exit != SODE_EXIT_RETURN) {
		*failure = sode_failure_of(outcome, chain->spec.fuel, sode_chain_arena_size(chain));
		return false;
	}
	/* The program returns an int, which leaves the register's top half undefined. */
	if ((int32_t)outcome->value != 0) {
		*failure = (struct sode_failure){.cause = SODE_CAUSE_RETURNED,
						 .value = (uint64_t)(int32_t)outcome->value};
		return false;
	}
	return true;
}

/* Runs the program on the arena or a copy. If it fails, this returns false and says why. */
static bool
run_task(const struct sode_chain *chain, uint32_t job, uint8_t *arena, uint32_t *fuel_used,
	 struct sode_failure *failure)
{
	uint32_t size = sode_chain_arena_size(chain);
	struct sode_outcome outcome;

	if (chain->tracer == NULL) {
		sode_code_run(chain->code, arena, size, chain->spec.fuel, &outcome);
	} else {
		sode_tracer_run(chain, job, arena, NULL, &outcome);
	}
	*fuel_used = outcome.fuel_used;
	return sode_chain_has_returned(chain, &outcome, failure);
}

void
sode_chain_fork(const struct sode_chain *chain, uint8_t *copy)
{
	memcpy(copy + SODE_CONTEXT_SIZE, chain->arena + SODE_CONTEXT_SIZE,
	       sode_chain_arena_size(chain) - SODE_CONTEXT_SIZE);
}

void
sode_chain_run_job(struct sode_chain *chain, uint32_t index, uint8_t *copy)
{
	struct bpf_sode *ctx = (struct bpf_sode *)copy;
	struct sode_job *job = &chain->jobs[index];

	write_context(chain, ctx, index);
	job->failure.cause = 0;
	if (run_task(chain, index, copy, &job->fuel_used, &job->failure)) {
		job->result = ctx->results[index];
	} else {
		job->failure.job = (uint16_t)(index + 1);
	}
}

static bool
collect_jobs(struct sode_chain *chain, struct bpf_sode *ctx)
{
	for (uint32_t i = 0; i < chain->spec.job_count; i++) {
		if (chain->jobs[i].failure.cause != 0) {
			chain->failure = chain->jobs[i].failure;
			return false;
		}
		ctx->results[i] = chain->jobs[i].result;
	}
	return true;
}

enum sode_step
sode_chain_step(struct sode_chain *chain)
{
	struct bpf_sode *ctx = (struct bpf_sode *)chain->arena;

	if (chain->spec.pull) {
		return sode_pull_step(chain);
	}
	chain->fuel_used = 0;
	if (chain->spec.trail_size > 0 && !extend_trail(chain)) {
		return fail(chain, (struct sode_failure){.cause = SODE_CAUSE_TRAIL_FULL,
							 .limit = chain->spec.trail_size});
	}
	write_context(chain, ctx, chain->spec.job_count);
	chain->hop++;
	if (!collect_jobs(chain, ctx) || !run_task(chain, chain->spec.job_count, chain->arena,
						   &chain->fuel_used, &chain->failure)) {
		return SODE_STEP_FAILED;
	}
	return ctx->done != 0 ? SODE_STEP_DONE : plan_from_context(chain, ctx);
}

void
sode_chain_take_back(struct sode_chain *chain, const uint8_t *copy)
{
	memcpy(chain->arena + SODE_CONTEXT_SIZE, copy + SODE_CONTEXT_SIZE,
	       sode_chain_arena_size(chain) - SODE_CONTEXT_SIZE);
	chain->hop--;
	for (uint32_t i = 0;
	     chain->spec.trail_size > 0 && !chain->spec.pull && i < chain->read_count; i++) {
		chain->trail -= SODE_TRAIL_ENTRY_SIZE(chain->reads[i].length);
		chain->trail_len -= SODE_TRAIL_ENTRY_SIZE(chain->reads[i].length);
	}
}

enum sode_step
sode_chain_run_hop(struct sode_chain *chain, uint8_t *copy)
{
	for (uint32_t job = 0; job < chain->spec.job_count; job++) {
		sode_chain_fork(chain, copy);
		sode_chain_run_job(chain, job, copy);
	}
	return sode_chain_step(chain);
}

uint32_t
sode_chain_hop_fuel(const struct sode_chain *chain)
{
	uint64_t fuel = chain->fuel_used;

	for (uint32_t job = 0; job < chain->spec.job_count; job++) {
		fuel += chain->jobs[job].fuel_used;
	}
	return fuel < UINT32_MAX ? (uint32_t)fuel : UINT32_MAX;
}
