/* SPDX-License-Identifier: BSD-3-Clause */

#include "run.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "app/sode/local.h"
#include "app/sode/process.h"
#include "resubmit/failure.h"
#include "resubmit/pull.h"
#include "resubmit/trace.h"
#include "util/monotonic.h"

/* What a pull program is told, as by an embedded target. */
#define BLOCK_SIZE 512

struct run {
	struct sode_chain chain;
	struct sode_request *request;
	const char *path;
	int fd;
	/* For the jobs. */
	uint8_t *spare_arena;
	struct sode_tracer tracer;
};

static void
play(struct run *run)
{
	sode_trace_play(run->tracer.records, run->tracer.len, SODE_SIDE_HOST, &run->chain.spec,
			run->request);
	run->tracer.len = 0;
}

static int
read_hop(struct run *run)
{
	const struct sode_chain *chain = &run->chain;
	uint8_t *data = sode_chain_data(chain);
	uint64_t start = sode_monotonic_ns();

	for (uint32_t i = 0; i < chain->read_count; data += chain->reads[i++].length) {
		ssize_t got = pread(run->fd, data, chain->reads[i].length, chain->reads[i].offset);

		if (got != chain->reads[i].length) {
			return got < 0 ? cli_fail_errno(run->path)
				       : cli_fail("%s: it has shrunk", run->path);
		}
	}
	sode_tracer_note_reads(chain, sode_monotonic_ns() - start);
	play(run);
	return 0;
}

static int
report_failure(const struct run *run)
{
	char place[PATH_MAX];
	struct sode_failure_setting setting = {.place = place,
					       .file = run->path,
					       .hops = run->chain.hop,
					       .pull = run->chain.spec.pull};

	snprintf(place, sizeof(place), "%s:", run->chain.code->library.name);
	sode_failure_describe(&run->chain.failure, &setting);
	return cli_fail("%s", sode_last_error());
}

static enum sode_step
plan_first_hop(struct sode_chain *chain, const struct sode_request *request)
{
	if (chain->spec.pull) {
		chain->trail = request->trail;
		return sode_pull_start(chain, BLOCK_SIZE, request->input, request->input_len);
	}
	memcpy(sode_chain_scratch(chain), request->input, request->input_len);
	chain->reads[0] =
		(struct sode_trail_entry){.offset = request->offset, .length = request->length};
	return sode_chain_plan(chain, 1);
}

static int
run_hops(struct run *run)
{
	struct sode_request *request = run->request;
	struct sode_chain *chain = &run->chain;
	enum sode_step step;
	int status = 0;

	sode_chain_begin(chain);
	sode_tracer_attach(chain, &run->tracer, 1);
	step = plan_first_hop(chain, request);
	while (step == SODE_STEP_READ && (status = read_hop(run)) == 0) {
		sode_tracer_begin_hop(chain);
		step = sode_chain_run_hop(chain, run->spare_arena);
		sode_tracer_end_hop(chain);
		play(run);
	}
	cli_watch_end_line(chain->code->watch);
	request->hops = chain->hop;
	request->trail_len = chain->trail_len;
	memcpy(request->result, sode_chain_scratch(chain), SODE_PAGE_SIZE);
	return step == SODE_STEP_FAILED ? report_failure(run) : status;
}

int
native_run(const struct sode_code *code, const char *path, struct sode_request *request)
{
	static struct run run;
	/* Only its size is used, since the reads are pread()'s. */
	static struct sode_extent_map file;
	size_t arena_size = code->layout.prefix_size + SODE_MAX_SCRATCH + SODE_MAX_DATA;
	int status = cli_open_local(path, &run.fd, &file.size);

	if (status != 0) {
		return status;
	}
	run.request = request;
	run.path = path;
	run.spare_arena = calloc(1, arena_size);
	run.chain = (struct sode_chain){
		.arena = calloc(1, arena_size),
		.code = code,
		.maps = {&file},
		.spec.file_count = 1,
		.spec.scratch_size = MAX(SODE_PAGE_SIZE, request->input_len),
		.spec.data_size = request->data_size,
		.spec.trail_size = request->trail_size,
		.spec.pull = code->library.pulls,
		.spec.max_hops = request->max_hops,
		.spec.job_count = request->job_count,
		.spec.trace = request->trace_flags & SODE_TRACE_ONLY_PRINTS ? SODE_TRACING_PRINTS
									    : SODE_TRACING_ALL,
	};
	status = run.chain.arena && run.spare_arena ? run_hops(&run) : cli_fail("out of memory");
	free(run.chain.arena);
	free(run.spare_arena);
	close(run.fd);
	return status;
}
