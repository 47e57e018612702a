/* SPDX-License-Identifier: BSD-3-Clause */

/* Filling a chunk's arena, and running the program on it. */

#include "sode_bdev/hop.h"
#include "sode_bdev/scan/job.h"

/* Copied between two looks at the clock. */
#define PIECE (128U << 10)

static void
copy(struct sode_scan_job *job, uint8_t *to, const uint8_t *from, uint32_t len)
{
	for (uint32_t at = 0; at < len; at += PIECE) {
		sode_fiber_offer_turn(&job->fiber);
		memcpy(to + at, from + at, spdk_min(len - at, PIECE));
	}
}

static void
copy_input(struct sode_scan_job *job)
{
	const uint8_t *memory = job->slot->channel->device->base.memory;
	struct sode_cursor cursor = sode_scan_job_cursor(job);
	uint8_t *input = sode_chunk_input(&job->chunk);

	if (job->request.input != NULL) {
		copy(job, input, job->request.input, job->chunk.spec.length);
		return;
	}
	while (memory != NULL && sode_cursor_has_more(&cursor)) {
		struct sode_piece piece = sode_cursor_next(&cursor, 1, PIECE);

		sode_fiber_offer_turn(&job->fiber);
		sode_piece_copy(&piece, input, memory);
	}
}

static void
clear_output(struct sode_scan_job *job)
{
	const struct sode_chunk *chunk = &job->chunk;

	for (uint32_t at = 0; at < chunk->spec.capacity; at += PIECE) {
		sode_fiber_offer_turn(&job->fiber);
		memset(sode_chunk_output(chunk) + at, 0,
		       spdk_min(chunk->spec.capacity - at, PIECE));
	}
}

/* On the lane's thread. The input comes last, so that it is what the cache holds. */
static void
run(struct sode_fiber *fiber)
{
	struct sode_scan_job *job = SPDK_CONTAINEROF(fiber, struct sode_scan_job, fiber);
	bool has_keys = job->slot->channel->device->wall.in_force;
	uint32_t rights = 0;
	uint64_t start;

	clear_output(job);
	sode_chunk_prepare_prefix(&job->chunk, job->request.params);
	copy_input(job);
	job->report.flags |= sode_code_is_optimised(job->chunk.code) ? SODE_REPORT_OPTIMISED : 0;
	if (has_keys) {
		rights = sode_wall_raise(g_sode_keys.bits, true);
	}
	start = sode_fiber_ticks(fiber);
	sode_chunk_run(&job->chunk, &fiber->watch);
	job->compute_ticks = sode_fiber_ticks(fiber) - start;
	if (has_keys) {
		sode_pkru_write(rights);
	}
}

static void
put_on_lane(struct sode_scan_job *job)
{
	struct sode_channel *channel = job->slot->channel;
	const struct sode_device *device = channel->device;
	struct sode_processor *best = &channel->own_processor;

	for (uint32_t i = 0; i < device->processor_count; i++) {
		if (i == 0 || device->processors[i].lane.load < best->lane.load) {
			best = &device->processors[i];
		}
	}
	job->lane = &best->lane;
	job->lane->load++;
	if (best->thread != NULL) {
		spdk_thread_send_msg(best->thread, sode_lane_add, job);
	} else {
		sode_lane_add(job);
	}
}

static void
input_read(struct sode_slot *slot)
{
	struct sode_scan_job *job = sode_scan_job_of(slot);

	if (slot->read_status != SODE_STATUS_OK) {
		sode_scan_job_ran(job);
	} else {
		put_on_lane(job);
	}
}

void
sode_scan_job_launch(struct sode_scan_job *job)
{
	struct sode_slot *slot = job->slot;
	const struct sode_device *device = slot->channel->device;

	sode_fiber_init(&job->fiber, run, job->stack->base);
	if (job->request.input != NULL || device->base.memory != NULL) {
		put_on_lane(job);
	} else {
		sode_reader_fill(slot, sode_scan_job_cursor(job), sode_chunk_input(&job->chunk),
				 input_read);
	}
}
