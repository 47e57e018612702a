/* SPDX-License-Identifier: BSD-3-Clause */

#include "model.h"

#include "spdk/stdinc.h"
#include "spdk/util.h"

/* Fills each output buffer, and GUARD_SIZE bytes after it that must never change. */
#define GUARD_BYTE 0xA5
#define GUARD_SIZE 64

void *
must_alloc(size_t len)
{
	void *memory = calloc(1, spdk_max(len, 1));

	if (memory == NULL) {
		abort();
	}
	return memory;
}

uint64_t
random_below(uint64_t *seed, uint64_t bound)
{
	*seed += 0xD1B54A32D192ED03ULL;
	return walk_mix(walk_mix(*seed, 1), 2) % bound;
}

uint8_t *
random_bytes(uint64_t seed, size_t len)
{
	uint8_t *bytes = must_alloc(len);

	for (size_t i = 0; i < len; i++) {
		bytes[i] = random_below(&seed, 256);
	}
	return bytes;
}

const char *
beside_executable(const char *name)
{
	static char path[PATH_MAX];
	char self[PATH_MAX];

	if (realpath("/proc/self/exe", self) == NULL ||
	    snprintf(path, sizeof(path), "%s/%s", dirname(self), name) >= PATH_MAX) {
		abort();
	}
	return path;
}

struct walk_shape
walk_simple_shape(uint32_t seed)
{
	return (struct walk_shape){
		.params = {.seed = seed, .hops = 6, .max_reads = 1, .max_len_log2 = 9},
		.input_len = sizeof(struct walk_params),
		.result_len = 16,
	};
}

/* Zero, the default, for half of the time. */
static uint32_t
maybe_up_to(uint64_t *seed, uint32_t most)
{
	return random_below(seed, 2) ? 1 + random_below(seed, most) : 0;
}

struct walk_shape
walk_random_shape(uint32_t seed, uint32_t max_files)
{
	struct walk_shape shape = walk_simple_shape(seed);
	uint64_t state = seed;

	shape.params.hops = 1 + random_below(&state, 8);
	shape.params.max_reads = maybe_up_to(&state, SODE_MAX_READS) ?: 1;
	shape.params.max_len_log2 = random_below(&state, 14);
	shape.params.flags = WALK_REPEAT;
	if (random_below(&state, 4) == 0) {
		return shape;
	}
	shape.file_count = maybe_up_to(&state, max_files);
	shape.length = maybe_up_to(&state, 9000);
	shape.input_len += maybe_up_to(&state, 6000);
	shape.result_len += maybe_up_to(&state, 6000);
	shape.scratch_size = random_below(&state, 4) == 0 ? 8192 + random_below(&state, 9000) : 0;
	shape.data_size = maybe_up_to(&state, 20000);
	shape.job_count = random_below(&state, 2) ? maybe_up_to(&state, SODE_MAX_JOBS) : 0;
	if (random_below(&state, 2)) {
		/* Keeps the longest trail within the limit. */
		shape.params.max_len_log2 = spdk_min(shape.params.max_len_log2, 11);
		shape.trail_size = SODE_MAX_TRAIL;
	}
	return shape;
}

static void
model_read(struct walk *walk, const struct walk_world *world, struct sode_trail_entry read)
{
	const uint8_t *bytes = world->bytes[read.file] + read.offset;
	uint32_t trail_end = walk->trail_len + SODE_TRAIL_ENTRY_SIZE(read.length);

	memcpy(walk->data + walk->data_len, bytes, read.length);
	walk->data_len += read.length;
	if (trail_end <= walk->request.trail_size) {
		memcpy(walk->trail + walk->trail_len, &read, sizeof(read));
		memcpy(walk->trail + walk->trail_len + sizeof(read), bytes, read.length);
	}
	walk->trail_len = trail_end;
}

static uint64_t
model_job(struct bpf_sode ctx, struct walk_vars vars, int job)
{
	uint32_t data_len = spdk_max(ctx.data_len, SODE_PAGE_SIZE);
	char *data = memcpy(must_alloc(data_len), ctx.data, data_len);
	char *scratch = memcpy(must_alloc(ctx.scratch_len), ctx.scratch, ctx.scratch_len);

	ctx.data = data;
	ctx.scratch = scratch;
	ctx.job = job;
	walk_hop(&ctx, &vars);
	free(data);
	free(scratch);
	return ctx.results[job];
}

static void
model_hop(struct bpf_sode *ctx, struct walk_vars *vars)
{
	const struct bpf_sode start = *ctx;

	for (; ctx->job < (int)ctx->job_count; ctx->job++) {
		ctx->results[ctx->job] = model_job(start, *vars, ctx->job);
	}
	walk_hop(ctx, vars);
}

/* The contract of sode/bpf.h, with memcpy() for a disk. */
static void
model_run(struct walk *walk, const struct walk_world *world)
{
	const struct sode_request *request = &walk->request;
	uint32_t least_scratch = spdk_max(request->input_len, request->result_len);
	uint32_t scratch_len = request->scratch_size ?: spdk_max(least_scratch, SODE_PAGE_SIZE);
	struct bpf_sode ctx = {.next_addr = {request->offset}, .size = {request->length ?: 512}};
	struct walk_vars vars = WALK_VARS_INITIALIZER;
	uint32_t last_len = 0;

	walk->scratch = must_alloc(scratch_len);
	walk->data = must_alloc(SODE_MAX_DATA);
	walk->trail = must_alloc(request->trail_size);
	memcpy(walk->scratch, request->input, request->input_len);

	for (uint32_t hop = 0; !ctx.done; hop++) {
		uint32_t old_len = walk->data_len;

		ctx.size[0] = ctx.size[0] ?: last_len;
		walk->data_len = 0;
		for (int i = 0; i < SODE_MAX_READS && ctx.size[i] != 0; i++) {
			model_read(walk, world,
				   (struct sode_trail_entry){ctx.next_addr[i], ctx.size[i],
							     ctx.next_file[i]});
			last_len = ctx.size[i];
		}
		if (old_len > walk->data_len) {
			memset(walk->data + walk->data_len, 0, old_len - walk->data_len);
		}
		ctx = (struct bpf_sode){
			.data = (char *)walk->data,
			.scratch = (char *)walk->scratch,
			.hop = hop,
			.data_len = walk->data_len,
			.scratch_len = scratch_len,
			.file_count = request->file_count ?: 1,
			.data_file = ctx.next_file[0],
			.data_addr = ctx.next_addr[0],
			.job_count = request->job_count,
		};
		model_hop(&ctx, &vars);
	}
}

static void *
guarded_buffer(size_t len)
{
	return len ? memset(must_alloc(len + GUARD_SIZE), GUARD_BYTE, len + GUARD_SIZE) : NULL;
}

static bool
guard_is_intact(const uint8_t *buffer, size_t len)
{
	for (size_t i = 0; buffer != NULL && i < GUARD_SIZE; i++) {
		if (buffer[len + i] != GUARD_BYTE) {
			return false;
		}
	}
	return true;
}

static bool
is_placed(const struct sode_request *request, const char *placement)
{
	return request->placement != NULL && strcmp(request->placement, placement) == 0;
}

struct walk *
walk_create(const struct walk_world *world, const struct walk_shape *shape, const char *placement)
{
	struct walk *walk = must_alloc(sizeof(*walk));
	uint64_t seed = shape->params.seed;
	uint8_t *input = random_bytes(seed, shape->input_len);

	memcpy(input, &shape->params, sizeof(shape->params));
	walk->params = shape->params;
	walk->request = (struct sode_request){
		.size = sizeof(walk->request),
		.program = world->program,
		.files = world->files,
		.file_count = shape->file_count,
		.length = shape->length,
		.offset = random_below(&seed, WALK_FILE_SIZE - (shape->length ?: 512)),
		.input = input,
		.input_len = shape->input_len,
		.result = guarded_buffer(shape->result_len),
		.result_len = shape->result_len,
		.scratch_size = shape->scratch_size,
		.fuel = shape->fuel,
		.job_count = shape->job_count,
		.placement = placement,
		.data = guarded_buffer(shape->data_size),
		.data_size = shape->data_size,
		.trail = guarded_buffer(shape->trail_size),
		.trail_size = shape->trail_size,
	};
	model_run(walk, world);
	walk->needs_device = is_placed(&walk->request, "device") && !world->has_descriptors;
	return walk;
}

void
walk_free(struct walk *walk)
{
	free((void *)walk->request.input);
	free(walk->request.result);
	free(walk->request.data);
	free(walk->request.trail);
	free(walk->scratch);
	free(walk->data);
	free(walk->trail);
	free(walk);
}

static bool
differs(const void *got, size_t got_len, const void *expected, size_t len)
{
	return got_len != len || (len != 0 && memcmp(got, expected, len) != 0);
}

const char *
walk_mismatch(const struct walk *walk, int status)
{
	const struct sode_request *r = &walk->request;

	if (status != 0) {
		return sode_last_error();
	}
	if (r->hops != walk->params.hops) {
		return "the count of hops is wrong";
	}
	if (r->device_hops > r->hops || (walk->needs_device && r->device_hops != r->hops) ||
	    (is_placed(r, "host") && r->device_hops != 0)) {
		return "a hop ran on the wrong side";
	}
	if (differs(r->trail, r->trail_len, walk->trail, r->trail ? walk->trail_len : 0)) {
		return "the trail is wrong";
	}
	if (differs(r->data, r->data_len, walk->data, spdk_min(walk->data_len, r->data_size))) {
		return "the last data is wrong";
	}
	if (differs(r->result, r->result_len, walk->scratch, r->result_len)) {
		return "the result is wrong";
	}
	if (!guard_is_intact(r->result, r->result_len) || !guard_is_intact(r->data, r->data_size) ||
	    !guard_is_intact(r->trail, r->trail_size)) {
		return "a buffer was overrun";
	}
	return NULL;
}
