/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/workload/workload.h"

#include "client/op.h"
#include "spdk/util.h"

#define MEMORY_MIB 64

int
bench_workload_open(struct bench_workload *workload, const char *program_path, const char *entry)
{
	struct sode_program_opts opts = {.size = sizeof(opts), .entry = entry};

	*workload = (struct bench_workload){.name = "requests", .entry = entry, .fd = -1};
	snprintf(workload->program_path, sizeof(workload->program_path), "%s", program_path);
	workload->requests = calloc(BENCH_MAX_REQUESTS, sizeof(*workload->requests));
	if (workload->requests == NULL ||
	    sode_slab_init(&workload->memory, 1, MEMORY_MIB << 20) != 0) {
		return sode_fail_nomem();
	}
	return sode_program_load_file(NULL, program_path, &opts, &workload->program);
}

void
bench_workload_close(struct bench_workload *workload)
{
	if (workload->fd >= 0) {
		close(workload->fd);
	}
	sode_extent_map_put(workload->map);
	sode_program_free(workload->program);
	sode_slab_fini(&workload->memory);
	free(workload->requests);
}

static int
set_size(struct bench_workload *workload, uint64_t size)
{
	workload->map = sode_extent_map_alloc(1);
	if (workload->map == NULL) {
		return sode_fail_nomem();
	}
	workload->map->size = size;
	return 0;
}

int
bench_workload_open_file(struct bench_workload *workload, const char *path)
{
	struct stat status;

	/* Opening a pipe would otherwise wait for a writer. */
	workload->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (workload->fd < 0 || fstat(workload->fd, &status) != 0) {
		return sode_fail(-EINVAL, "%s: %m", path);
	}
	if (!S_ISREG(status.st_mode) || status.st_size == 0) {
		return sode_fail(-EINVAL, "%s must be a regular file that is not empty", path);
	}
	return set_size(workload, status.st_size);
}

int
bench_workload_create_file(struct bench_workload *workload, uint64_t size)
{
	workload->fd = memfd_create("workload", MFD_CLOEXEC);
	if (workload->fd < 0 || ftruncate(workload->fd, size) != 0) {
		return sode_fail(-ENOMEM, "cannot create a file in memory: %m");
	}
	return set_size(workload, size);
}

void *
bench_workload_alloc(struct bench_workload *workload, size_t size)
{
	size_t at = workload->memory_used;

	if (size > (MEMORY_MIB << 20) - at) {
		sode_set_error("the requests, their answers and the record of their hops may take "
			       "%d MiB at most: use fewer requests",
			       MEMORY_MIB);
		return NULL;
	}
	workload->memory_used += SPDK_ALIGN_CEIL(size, sizeof(uint64_t));
	return workload->memory.base + at;
}

int
bench_workload_add(struct bench_workload *workload, const struct bench_request *request)
{
	struct bench_request *added;
	uint8_t *input;

	if (workload->count == BENCH_MAX_REQUESTS) {
		return sode_fail(-E2BIG, "there may be %d requests at most", BENCH_MAX_REQUESTS);
	}
	input = bench_workload_alloc(workload, request->input_len + request->result_len);
	if (input == NULL) {
		return -E2BIG;
	}
	added = &workload->requests[workload->count++];
	*added = *request;
	added->input = input;
	added->answer = sode_wire_append(input, request->input, request->input_len);
	added->line = request->line != 0 ? request->line : workload->count;
	workload->totals.requests += !request->follows;
	return 0;
}

enum sode_step
bench_workload_begin(const struct bench_workload *workload, const struct bench_request *request,
		     struct sode_chain *chain)
{
	chain->code = workload->program->code;
	chain->maps[0] = workload->map;
	chain->spec = sode_wire_inline_spec(request->result_len);
	chain->spec.scratch_size = spdk_max(chain->spec.scratch_size,
					    spdk_max(request->input_len, request->result_len));
	chain->spec.job_count = request->job_count;
	sode_chain_wipe(chain);
	sode_chain_begin(chain);
	sode_wire_append(sode_chain_scratch(chain), request->input, request->input_len);
	chain->reads[0] =
		(struct sode_trail_entry){.offset = request->offset, .length = request->length};
	return sode_chain_plan(chain, 1);
}

int
bench_workload_fail(const struct bench_workload *workload, const struct sode_chain *chain)
{
	struct sode_op op = {
		.request.program = workload->program, .chain = *chain, .hops = chain->hop};

	return sode_op_describe(&op, &chain->failure);
}

int
bench_workload_check(const struct bench_workload *workload, const struct bench_request *request,
		     const void *result, const char *client)
{
	if (memcmp(result, request->answer, request->result_len) != 0) {
		return sode_fail(-EBADMSG,
				 "%s:%u: the answer with '%s' differs from the reference run's",
				 workload->name, request->line, client);
	}
	return 0;
}

const struct bench_request *
bench_workload_draw(const struct bench_workload *workload, uint32_t *position)
{
	const struct bench_request *request;

	do {
		request = &workload->requests[*position];
		*position = *position + 1 < workload->count ? *position + 1 : 0;
	} while (request->follows);
	return request;
}
