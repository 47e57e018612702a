/* SPDX-License-Identifier: BSD-3-Clause */

#include "store.h"

#include "chains.h"
#include "resubmit/wire.h"

#define HOPS 8

/* One task's memory, each part in a block of its own. */
struct task {
	struct bpf_sode ctx;
	int status;
};

static struct task
run_task(const struct store_program *program, const struct sode_chain *chain, uint32_t job,
	 const struct bpf_sode *results)
{
	struct task task = {.ctx = {
				    .data = fuzz_copy(sode_chain_data(chain), chain->data_len),
				    .scratch = fuzz_copy(sode_chain_scratch(chain), SODE_PAGE_SIZE),
				    .job = (int)job,
				    .hop = chain->hop,
				    .data_len = chain->data_len,
				    .scratch_len = SODE_PAGE_SIZE,
				    .file_count = 1,
				    .data_addr = chain->reads[0].offset,
				    .job_count = chain->spec.job_count,
			    }};

	if (job == chain->spec.job_count) {
		memcpy(task.ctx.results, results->results, sizeof(task.ctx.results));
	}
	task.status = program->native(&task.ctx);
	free(task.ctx.data);
	return task;
}

/* Returns the leader, or the first job that failed. The caller frees its scratch. */
static struct task
run_natively(const struct store_program *program, const struct sode_chain *chain)
{
	struct bpf_sode results = {};

	for (uint32_t job = 0;; job++) {
		struct task task = run_task(program, chain, job, &results);

		if (job == chain->spec.job_count || task.status != 0) {
			return task;
		}
		results.results[job] = task.ctx.results[job];
		free(task.ctx.scratch);
	}
}

static enum sode_step
run_hop(const struct store_program *program, struct sode_chain *chain)
{
	struct task native = run_natively(program, chain);
	enum sode_step step = chain_run_hop(chain);
	uint16_t cause = step == SODE_STEP_FAILED ? chain->failure.cause : 0;

	FUZZ_CHECK(cause < SODE_CAUSE_BAD_READ || cause > SODE_CAUSE_NO_FUEL);
	FUZZ_CHECK(native.status == (cause == SODE_CAUSE_RETURNED ? (int)chain->failure.value : 0));
	if (native.status == 0) {
		FUZZ_CHECK(memcmp(&native.ctx, chain->arena, offsetof(struct bpf_sode, data)) == 0);
		FUZZ_CHECK(memcmp(native.ctx.scratch, sode_chain_scratch(chain), SODE_PAGE_SIZE) ==
			   0);
	}
	free(native.ctx.scratch);
	return step;
}

bool
store_run(struct store_program *program, const struct store_request *request)
{
	static struct sode_chain chain;
	enum sode_step step;

	if (chain.arena == NULL) {
		chain_init(&chain, chain_map(0));
	}
	if (program->code == NULL) {
		program->code = chain_load(program->path);
	}
	chain.maps[0]->size = request->file.left;
	chain.code = program->code;
	chain.spec = sode_wire_inline_spec(0);
	chain.spec.max_hops = HOPS;
	chain.spec.job_count = request->job_count;
	sode_chain_begin(&chain);
	memcpy(sode_chain_scratch(&chain), request->input, request->input_len);
	chain.reads[0] =
		(struct sode_trail_entry){.offset = request->offset, .length = request->length};
	for (step = sode_chain_plan(&chain, 1); step == SODE_STEP_READ;) {
		chain_read(&chain, request->file.next);
		step = run_hop(program, &chain);
	}
	sode_chain_wipe(&chain);
	return step == SODE_STEP_DONE || chain.hop > 1;
}
