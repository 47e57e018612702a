/* SPDX-License-Identifier: BSD-3-Clause */

/* A chunk on the host: plain reads into an arena, and a run on the poller. */

#include "client/queue.h"
#include "client/scan/scanner.h"
#include "client/transfer.h"

/* One is read while another runs. More would only push them out of the cache. */
#define ARENAS 2
/* The kernel takes longer to start on a read, and cached chunks lie between the cold ones. */
#define DESCRIPTOR_ARENAS 4
/* Short chunks need more to keep the link busy. */
#define BYTES_AHEAD (512U << 10)

static bool
start(struct sode_pass *pass, struct sode_part *part)
{
	struct sode_scanner *scanner = pass->scanner;
	struct sode_chunk *chunk = &part->chunk;
	struct sode_cursor cursor = {.reads = &part->range, .maps = &pass->map, .count = 1};
	uint32_t arenas = pass->scan.file->fd != NULL ? DESCRIPTOR_ARENAS : ARENAS;

	if (scanner->arenas >= (sode_pass_writes(pass) ? 1 : arenas) &&
	    (sode_pass_writes(pass) ||
	     (uint64_t)scanner->arenas * chunk->spec.length >= BYTES_AHEAD)) {
		return false;
	}
	sode_chunk_lay_out(chunk);
	part->area = sode_area_get(&scanner->areas, chunk->size);
	if (part->area == NULL) {
		sode_part_finish(pass, part, -ENOMEM);
		return true;
	}
	chunk->arena = part->area->base;
	scanner->arenas++;
	if (sode_pass_writes(pass)) {
		part->state = SODE_PART_READY;
		return true;
	}
	part->state = SODE_PART_READING;
	if (!part->cached) {
		sode_part_open_stream(pass, part);
	}
	if (pass->scan.file->fd != NULL) {
		sode_ring_prepare(&part->transfer, &cursor, &pass->scan.file,
				  sode_chunk_input(chunk));
		part->transfer.done = NULL;
		sode_ring_start(&scanner->queue->ring, &part->transfer);
	} else {
		sode_transfer_reads(&part->transfer, &cursor, &pass->epoch,
				    sode_chunk_input(chunk));
		sode_link_begin(&scanner->queue->link, &part->transfer);
	}
	return true;
}

static void
take_input(struct sode_pass *pass, struct sode_part *part)
{
	uint32_t moved = part->transfer.status == 0 ? part->chunk.spec.length : 0;

	sode_part_close_stream(pass, part, part->cached ? 0 : moved);
	pass->scan.bytes_moved += moved;
	if (part->transfer.status == 0) {
		part->state = SODE_PART_READY;
	} else if (sode_pass_may_resume(pass, &part->transfer)) {
		sode_part_assign(pass, part, SODE_SIDE_HOST);
	} else {
		sode_part_finish(pass, part, -EIO);
	}
}

bool
sode_local_advance(struct sode_pass *pass, struct sode_part *part)
{
	if (part->state == SODE_PART_READING) {
		take_input(pass, part);
		return true;
	}
	return part->state == SODE_PART_QUEUED && start(pass, part);
}

/* A short output is copied, so that the next chunk gets the same arena. */
static void
keep_output(struct sode_pass *pass, struct sode_part *part)
{
	const struct sode_chunk *chunk = &part->chunk;

	part->output = sode_chunk_output(chunk);
	part->at_hand = chunk->output_len;
	if (chunk->output_len <= sizeof(part->bytes)) {
		part->output = memcpy(part->bytes, part->output, chunk->output_len);
		sode_area_put(&pass->scanner->areas, &part->area);
	}
}

static void
run(struct sode_pass *pass, struct sode_part *part)
{
	const struct sode_clock *clock = &pass->scanner->queue->clock;
	const struct sode_scan *scan = &pass->scan;
	struct sode_chunk *chunk = &part->chunk;
	uint64_t start = spdk_get_ticks(), ready;
	bool succeeded;

	sode_chunk_prepare(chunk, scan->params);
	if (sode_pass_writes(pass)) {
		memcpy(sode_chunk_input(chunk), (const uint8_t *)scan->input + part->range.offset,
		       chunk->spec.length);
	}
	pass->view.host_optimised = part->optimised = sode_code_is_optimised(chunk->code);
	ready = spdk_get_ticks();
	succeeded = sode_chunk_run(chunk, NULL);
	part->compute_ns = sode_clock_since(clock, ready);
	if (succeeded) {
		sode_balance_hear_host(&pass->scanner->balance, sode_part_view(pass, part),
				       chunk->output_len, sode_clock_since(clock, start));
	}
	keep_output(pass, part);
	sode_part_finish(pass, part, 0);
}

bool
sode_local_run_next(struct sode_pass *pass)
{
	for (uint32_t i = 0; i < pass->count; i++) {
		struct sode_part *part = sode_pass_part(pass, i);

		if (part->state == SODE_PART_READY) {
			run(pass, part);
			return true;
		}
	}
	return false;
}
