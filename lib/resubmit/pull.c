/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/pull.h"

#include <string.h>
#include <sys/param.h>

#include "resubmit/failure.h"
#include "resubmit/trace.h"
#include "sode/bpf_pull.h"

/* With a helper's weight, copying costs a unit of fuel for 16 bytes, as a hop's data does. */
#define BYTES_PER_CHARGE (16UL * SODE_HELPER_WEIGHT)

_Static_assert(SODE_HELPER_READ == SODE_FIRST_SERVICE && SODE_HELPER_ASK == SODE_LAST_SERVICE,
	       "the code leaves just these helpers to its caller");

static uint64_t
refuse(struct sode_puller *puller, struct sode_call *call, struct sode_failure failure)
{
	puller->failure = failure;
	call->exit = SODE_EXIT_PAUSE;
	return 0;
}

static bool
has_file(struct sode_puller *puller, struct sode_call *call, uint64_t file)
{
	uint32_t count = puller->chain->spec.file_count;

	if (file >= count) {
		refuse(puller, call,
		       (struct sode_failure){
			       .cause = SODE_CAUSE_NO_ZONE, .value = file, .limit = count});
	}
	return file < count;
}

static uint64_t
serve_read(struct sode_puller *puller, struct sode_call *call, const uint64_t args[5])
{
	const struct sode_chain *chain = puller->chain;
	uint64_t file = args[0], length = args[3], offset;

	if (!has_file(puller, call, file) || length == 0) {
		return 0;
	}
	if (length > chain->spec.data_size) {
		return refuse(puller, call,
			      (struct sode_failure){.cause = SODE_CAUSE_LONG_READ,
						    .length = length,
						    .limit = chain->spec.data_size});
	}
	if (__builtin_mul_overflow(args[1], chain->pull.block_size, &offset) ||
	    __builtin_add_overflow(offset, args[2], &offset)) {
		offset = UINT64_MAX;
	}
	puller->destination = sode_call_memory(call, args[4], length);
	if (puller->destination != NULL) {
		puller->read = (struct sode_trail_entry){
			.offset = offset, .length = (uint32_t)length, .file = (uint32_t)file};
		call->exit = SODE_EXIT_PAUSE;
	}
	return 0;
}

/* Returns how many of the bytes it took. */
static uint64_t
serve_return(struct sode_puller *puller, struct sode_call *call, uint64_t pointer, uint64_t length)
{
	const struct sode_chain *chain = puller->chain;
	uint64_t before = (uint64_t)chain->trail_len + puller->returned;
	uint64_t taken = MIN(length, SODE_HOP_OUTPUT - puller->returned);
	const void *bytes = length > 0 ? sode_call_memory(call, pointer, length) : NULL;

	if (bytes == NULL) {
		return 0;
	}
	if (length > chain->spec.trail_size - before) {
		return refuse(puller, call,
			      (struct sode_failure){.cause = SODE_CAUSE_RETURN_FULL,
						    .length = before + length,
						    .limit = chain->spec.trail_size});
	}
	if (!sode_call_charge(call, taken / BYTES_PER_CHARGE)) {
		return 0;
	}
	memcpy(chain->trail + puller->returned, bytes, taken);
	puller->returned += taken;
	if (taken < length) {
		call->exit = SODE_EXIT_PAUSE;
	}
	return taken;
}

static uint64_t
serve_ask(struct sode_puller *puller, struct sode_call *call, uint64_t question, uint64_t file)
{
	const struct sode_chain *chain = puller->chain;

	switch (question) {
	case SODE_ASK_BLOCK_SIZE:
		return chain->pull.block_size;
	case SODE_ASK_ZONE_SIZE:
		return chain->pull.zone_size;
	case SODE_ASK_ZONE_CAPACITY:
		return chain->pull.zone_capacity;
	case SODE_ASK_ZONE_COUNT:
		return chain->spec.file_count;
	case SODE_ASK_WRITTEN:
		return has_file(puller, call, file) ? chain->maps[file]->size : 0;
	case SODE_ASK_MEMORY:
		return puller->memory;
	case SODE_ASK_MEMORY_SIZE:
		return chain->spec.data_size;
	case SODE_ASK_PARAMS:
		return puller->params;
	case SODE_ASK_PARAMS_LEN:
		return chain->pull.params_len;
	default:
		return 0;
	}
}

static uint64_t
serve(struct sode_service *service, struct sode_call *call, uint32_t number, const uint64_t args[5])
{
	struct sode_puller *puller = (struct sode_puller *)service;

	switch (number) {
	case SODE_HELPER_READ:
		return serve_read(puller, call, args);
	case SODE_HELPER_RETURN:
		return serve_return(puller, call, args[0], args[1]);
	default:
		return serve_ask(puller, call, args[0], args[1]);
	}
}

static void
init_puller(struct sode_puller *puller, const struct sode_chain *chain)
{
	*puller = (struct sode_puller){
		.service = {.serve = serve, .entry = chain->pull.entry},
		.chain = chain,
		.params = SODE_ARENA_ORIGIN + chain->scratch_at,
		.memory = SODE_ARENA_ORIGIN + chain->data_at,
	};
}

enum sode_step
sode_pull_start(struct sode_chain *chain, uint32_t block_size, const void *params,
		uint32_t params_len)
{
	uint64_t blocks = howmany(chain->maps[0]->size, block_size);

	chain->pull = (struct sode_pull_state){
		.zone_size = blocks,
		.zone_capacity = blocks,
		.block_size = block_size,
		.params_len = params_len,
	};
	if (params_len > 0) {
		memcpy(sode_chain_scratch(chain), params, params_len);
	}
	return sode_chain_plan(chain, 0);
}

bool
sode_pull_spec_is_valid(const struct sode_chain_spec *spec)
{
	return spec->pull == 1 && spec->job_count == 0 && spec->data_size >= SODE_PAGE_SIZE &&
	       spec->data_size <= SODE_MAX_DATA && spec->timeout_ms <= SODE_MAX_TIMEOUT_MS &&
	       spec->result_len == sizeof(struct sode_pull_state);
}

bool
sode_pull_can_resume(const struct sode_chain *chain, uint32_t read_count)
{
	uint32_t length = read_count > 0 ? chain->reads[0].length : 0;

	return chain->pull.entry < sode_code_layout(chain->code)->entry_count && read_count <= 1 &&
	       length <= chain->spec.data_size &&
	       chain->read_at <= sode_chain_arena_size(chain) - length;
}

/* Returns false, with the chain's failure set, if the program can go no further. */
static bool
judge(struct sode_chain *chain, const struct sode_puller *puller,
      const struct sode_outcome *outcome)
{
	if (outcome->exit != SODE_EXIT_PAUSE) {
		return sode_chain_has_returned(chain, outcome, &chain->failure);
	}
	if (puller->failure.cause != 0) {
		chain->failure = puller->failure;
		chain->failure.insn = outcome->insn;
	}
	return puller->failure.cause == 0;
}

enum sode_step
sode_pull_step(struct sode_chain *chain)
{
	struct sode_outcome outcome;
	struct sode_puller puller;
	bool optimised = sode_code_is_optimised(chain->code);

	/* The context does not travel, so nothing may stay there. */
	memset(chain->arena, 0, SODE_CONTEXT_SIZE);
	chain->hop++;
	init_puller(&puller, chain);
	if (chain->tracer == NULL) {
		sode_code_run_served(chain->code, chain->arena, sode_chain_arena_size(chain),
				     chain->spec.fuel, NULL, &puller.service, &outcome);
	} else {
		sode_tracer_run(chain, 0, chain->arena, &puller.service, &outcome);
	}
	chain->fuel_used = outcome.fuel_used;
	/* Such a step may be taken back, so it leaves `pull` and the output as they were. */
	if (!judge(chain, &puller, &outcome)) {
		if (puller.returned > 0) {
			memset(chain->trail, 0, puller.returned);
		}
		return SODE_STEP_FAILED;
	}
	if (puller.returned > 0) {
		chain->trail += puller.returned;
		chain->trail_len += puller.returned;
	}
	chain->pull.entry = puller.service.entry;
	chain->pull.optimised_hops += optimised;
	chain->pull.fuel_used += outcome.fuel_used;
	chain->pull.bytes_read += chain->data_len;
	/* What was read is the program's to keep. */
	chain->data_len = 0;
	if (outcome.exit == SODE_EXIT_RETURN) {
		memcpy(sode_chain_scratch(chain), &chain->pull, sizeof(chain->pull));
		return SODE_STEP_DONE;
	}
	if (puller.destination == NULL) {
		return sode_chain_plan(chain, 0);
	}
	chain->read_at = (uint32_t)(puller.destination - chain->arena);
	chain->reads[0] = puller.read;
	return sode_chain_plan(chain, 1);
}

bool
sode_pull_has_room(const struct sode_chain *chain, size_t held)
{
	return held + MIN(SODE_HOP_OUTPUT, chain->spec.trail_size - chain->trail_len) <=
	       (chain->tracer != NULL ? SODE_MAX_TRACED_TRAIL : SODE_MAX_TRAIL);
}
