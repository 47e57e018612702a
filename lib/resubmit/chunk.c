/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/chunk.h"

#include <string.h>
#include <sys/param.h>

#include "resubmit/failure.h"
#include "util/check.h"

/* A write that starts this near past the output's end counts as an overflow, and not as wild. */
#define OVERFLOW_REACH (1U << 20)

int
sode_chunk_spec_check(const struct sode_chunk_spec *spec)
{
	if (spec->length == 0 || spec->fuel == 0 || spec->timeout_ms == 0 ||
	    (spec->flags & ~SODE_CHUNK_LAST) != 0) {
		return sode_fail(-EINVAL, "a chunk needs a length, fuel and a timeout");
	}
	return sode_check_limit("chunk_size", spec->length, SODE_MAX_CHUNK)
		       ?: SODE_CHECK_LIMIT(spec, capacity, SODE_MAX_CHUNK)
		       ?: SODE_CHECK_LIMIT(spec, params_len, SODE_MAX_PARAMS)
		       ?: SODE_CHECK_LIMIT(spec, timeout_ms, SODE_MAX_TIMEOUT_MS);
}

void
sode_chunk_lay_out(struct sode_chunk *chunk)
{
	chunk->params_at = sode_code_layout(chunk->code)->prefix_size;
	chunk->input_at = roundup(chunk->params_at + chunk->spec.params_len, SODE_PAGE_SIZE);
	chunk->output_at = roundup(chunk->input_at + chunk->spec.length, 64);
	chunk->size = chunk->output_at + chunk->spec.capacity;
}

void
sode_chunk_prepare_prefix(struct sode_chunk *chunk, const void *params)
{
	const struct sode_code_layout *layout = sode_code_layout(chunk->code);
	const struct sode_chunk_spec *spec = &chunk->spec;
	uint32_t input_end = chunk->input_at + spec->length;
	/* NOLINTBEGIN(performance-no-int-to-ptr): a program's pointers are not addresses. */
	const struct bpf_sode_scan context = {
		.size = sizeof(context),
		.capacity = spec->capacity,
		.offset = spec->offset,
		.last = spec->flags & SODE_CHUNK_LAST,
		.params = (const void *)(uintptr_t)(SODE_ARENA_ORIGIN + chunk->params_at),
		.params_len = spec->params_len,
		.output = (void *)(uintptr_t)(SODE_ARENA_ORIGIN + chunk->output_at),
		.input = (void *)(uintptr_t)(SODE_ARENA_ORIGIN + chunk->input_at),
		.length = spec->length,
	};
	/* NOLINTEND(performance-no-int-to-ptr) */

	memset(chunk->arena, 0, chunk->input_at);
	memcpy(chunk->arena, &context, sizeof(context));
	memcpy(chunk->arena + SODE_CONTEXT_SIZE, layout->image, layout->image_size);
	if (spec->params_len > 0) {
		memcpy(chunk->arena + chunk->params_at, params, spec->params_len);
	}
	memset(chunk->arena + input_end, 0, chunk->output_at - input_end);
}

void
sode_chunk_prepare(struct sode_chunk *chunk, const void *params)
{
	sode_chunk_prepare_prefix(chunk, params);
	memset(sode_chunk_output(chunk), 0, chunk->spec.capacity);
}

static bool
overflows(const struct sode_chunk *chunk, const struct sode_outcome *outcome)
{
	uint64_t at = outcome->value - SODE_ARENA_ORIGIN;

	return outcome->exit == SODE_EXIT_BAD_WRITE && at >= chunk->output_at &&
	       at < chunk->size + OVERFLOW_REACH;
}

bool
sode_chunk_run(struct sode_chunk *chunk, struct sode_watch *watch)
{
	struct sode_failure *failure = &chunk->failure;
	uint32_t capacity = chunk->spec.capacity;
	struct sode_outcome outcome;

	sode_code_run_watched(chunk->code, chunk->arena, chunk->size, chunk->spec.fuel, watch,
			      &outcome);
	chunk->fuel_used = outcome.fuel_used;
	chunk->output_len = 0;
	if (overflows(chunk, &outcome)) {
		*failure = (struct sode_failure){.cause = SODE_CAUSE_OUTPUT_FULL,
						 .insn = outcome.insn,
						 .length = outcome.value + outcome.width -
							   SODE_ARENA_ORIGIN - chunk->output_at,
						 .limit = capacity};
	} else if (outcome.exit != SODE_EXIT_RETURN) {
		*failure = sode_failure_of(&outcome, chunk->spec.fuel, chunk->size);
	} else if ((int64_t)outcome.value < 0) {
		*failure =
			(struct sode_failure){.cause = SODE_CAUSE_RETURNED, .value = outcome.value};
	} else if (outcome.value > capacity) {
		*failure = (struct sode_failure){.cause = SODE_CAUSE_OUTPUT_FULL,
						 .insn = SODE_NO_INSN,
						 .length = outcome.value,
						 .limit = capacity};
	} else {
		*failure = (struct sode_failure){};
		chunk->output_len = (uint32_t)outcome.value;
	}
	return failure->cause == 0;
}
