/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/scan/stream.h"

#include "spdk/util.h"
#include "util/error.h"

/* The largest transfer. The program runs on each as it arrives, while the CPU's cache has it. */
#define PIECE (128U << 10)
#define PIECES_PER_CHUNK (BENCH_SCAN_CHUNK / PIECE)

#define MAX_DEPTH 64
#define PLAIN_TUNINGS 4

static const uint32_t g_depths[BENCH_STREAM_TUNINGS / PLAIN_TUNINGS] = {2, 4, 8, 16, MAX_DEPTH};

struct slot {
	struct stream *stream;
	uint8_t *buffer;
	/* Counted from the start of the data. */
	size_t piece;
};

struct stream {
	struct bench_variant variant;
	struct bench_plain *plain;
	struct bench_dataset *dataset;
	uint32_t chunks;

	/* The pass under way, in pieces. */
	size_t first, next, end;
	bool writing;
	uint32_t in_flight;
	int status;

	/* For a read: each piece's output, and their length. */
	uint8_t *outputs;
	size_t output_len;
	uint8_t *buffers;
	struct slot slots[MAX_DEPTH];
	_Alignas(64) uint8_t output[BENCH_SCAN_CHUNK];
};

static struct stream *
stream_of(struct bench_variant *variant)
{
	return SPDK_CONTAINEROF(variant, struct stream, variant);
}

static uint32_t
plain_tuning(const struct stream *stream)
{
	return stream->variant.tuning % PLAIN_TUNINGS;
}

/* A read's program, into `output`. */
static long
reduce(struct stream *stream, uint8_t *piece)
{
	const struct bench_dataset *dataset = stream->dataset;

	memset(stream->output, 0, stream->output_len);
	return bench_scan_run_native(dataset->program, dataset->compiler, stream->output, piece,
				     PIECE);
}

/* A write's program, which sets all of its output and so needs none cleared. */
static void
expand(const struct stream *stream, size_t piece, uint8_t *output)
{
	const struct bench_dataset *dataset = stream->dataset;
	uint32_t length = dataset->program->chunk_size / PIECES_PER_CHUNK;

	bench_scan_run_native(dataset->program, dataset->compiler, output,
			      dataset->input + piece * length, length);
}

static bool
is_right(struct stream *stream, const struct slot *slot)
{
	if (stream->dataset->program->writes) {
		expand(stream, slot->piece, stream->output);
		return memcmp(stream->output, slot->buffer, PIECE) == 0;
	}
	return reduce(stream, slot->buffer) == (long)stream->output_len &&
	       memcmp(stream->output, stream->outputs + slot->piece * stream->output_len,
		      stream->output_len) == 0;
}

static void piece_done(void *arg, const struct spdk_nvme_cpl *cpl);

static void
start_piece(struct stream *stream, struct slot *slot)
{
	uint64_t address;

	if (stream->status != 0 || stream->next == stream->end) {
		return;
	}
	slot->piece = stream->next++;
	address = (slot->piece - (stream->dataset->program->writes ? stream->first : 0)) * PIECE;
	if (stream->writing) {
		expand(stream, slot->piece, slot->buffer);
	}
	stream->status = (stream->writing ? bench_plain_start_write : bench_plain_read)(
		stream->plain, plain_tuning(stream), slot->buffer, PIECE, address, piece_done,
		slot);
	stream->in_flight += stream->status == 0;
}

static void
piece_done(void *arg, const struct spdk_nvme_cpl *cpl)
{
	struct slot *slot = arg;
	struct stream *stream = slot->stream;

	stream->in_flight--;
	stream->status = stream->status ?: bench_plain_status(cpl);
	if (stream->status == 0 && !stream->writing && !is_right(stream, slot)) {
		stream->status = bench_dataset_fail_wrong(stream->dataset, "the baseline",
							  slot->piece / PIECES_PER_CHUNK);
	}
	start_piece(stream, slot);
}

static int
start_pass(struct stream *stream, bool writing)
{
	stream->writing = writing;
	stream->next = stream->first;
	for (uint32_t i = 0; i < g_depths[stream->variant.tuning / PLAIN_TUNINGS]; i++) {
		start_piece(stream, &stream->slots[i]);
	}
	return stream->status;
}

static int
drain(struct stream *stream)
{
	int rc = 0;

	while (rc == 0 && stream->in_flight > 0) {
		rc = bench_plain_poll(stream->plain, plain_tuning(stream));
	}
	return rc ?: stream->status;
}

static int
stream_start(struct bench_variant *variant, uint32_t slot)
{
	struct stream *stream = stream_of(variant);

	stream->first = bench_dataset_next(stream->dataset, stream->chunks) * PIECES_PER_CHUNK;
	stream->end = stream->first + stream->chunks * PIECES_PER_CHUNK;
	return start_pass(stream, stream->dataset->program->writes);
}

static int
stream_poll(struct bench_variant *variant)
{
	struct stream *stream = stream_of(variant);
	int rc = bench_plain_poll(stream->plain, plain_tuning(stream));

	if (rc == 0 && stream->in_flight == 0) {
		bench_complete(variant, 0, stream->status);
	}
	return rc;
}

/* A read's pieces have been checked already. A write's are read back, which is no traffic of its.
 */
static int
stream_check(struct bench_variant *variant, uint32_t slot)
{
	struct stream *stream = stream_of(variant);
	struct bench_traffic traffic = stream->plain->traffic;
	int rc = stream->writing ? start_pass(stream, false) ?: drain(stream) : 0;

	stream->plain->traffic = traffic;
	return rc;
}

static void
stream_get_traffic(struct bench_variant *variant, struct bench_traffic *traffic)
{
	*traffic = stream_of(variant)->plain->traffic;
}

static const struct bench_variant_ops g_ops = {
	.start = stream_start,
	.poll = stream_poll,
	.check = stream_check,
	.get_traffic = stream_get_traffic,
};

/* The same bytes as the dataset's file has. */
static int
write_data(struct stream *stream)
{
	const struct bench_dataset *dataset = stream->dataset;
	uint8_t *output;
	int rc = 0;

	/* A piece's output is no longer than a chunk's. */
	stream->outputs = calloc(dataset->chunks * PIECES_PER_CHUNK, dataset->program->capacity);
	if ((output = stream->outputs) == NULL) {
		return sode_fail_nomem();
	}
	for (size_t chunk = 0; rc == 0 && chunk < dataset->chunks; chunk++) {
		dataset->program->fill(stream->buffers, BENCH_SCAN_CHUNK, chunk);
		for (size_t i = 0; i < PIECES_PER_CHUNK; i++) {
			stream->output_len = reduce(stream, stream->buffers + i * PIECE);
			output = mempcpy(output, stream->output, stream->output_len);
		}
		rc = bench_plain_write(stream->plain, stream->buffers, BENCH_SCAN_CHUNK,
				       chunk * BENCH_SCAN_CHUNK);
	}
	return rc;
}

int
bench_stream_create(struct bench_plain *plain, struct bench_dataset *dataset,
		    struct bench_variant **variant)
{
	struct stream *stream = aligned_alloc(_Alignof(struct stream), sizeof(*stream));

	if (stream == NULL) {
		return sode_fail_nomem();
	}
	memset(stream, 0, sizeof(*stream));
	stream->variant.ops = &g_ops;
	stream->plain = plain;
	stream->dataset = dataset;
	*variant = &stream->variant;
	stream->buffers = spdk_dma_zmalloc((size_t)MAX_DEPTH * PIECE, SODE_PAGE_SIZE, NULL);
	if (stream->buffers == NULL) {
		return sode_fail_nomem();
	}
	for (size_t i = 0; i < MAX_DEPTH; i++) {
		stream->slots[i] =
			(struct slot){.stream = stream, .buffer = stream->buffers + i * PIECE};
	}
	return dataset->program->writes ? 0 : write_data(stream);
}

void
bench_stream_free(struct bench_variant *variant)
{
	struct stream *stream = variant != NULL ? stream_of(variant) : NULL;

	/* The driver still calls back for commands that a failure has abandoned. */
	if (stream != NULL && stream->in_flight > 0) {
		stream->status = -ECANCELED;
		bench_plain_close(stream->plain);
	}
	if (stream != NULL) {
		spdk_dma_free(stream->buffers);
		free(stream->outputs);
		free(stream);
	}
}

void
bench_stream_set_chunks(struct bench_variant *variant, uint32_t chunks)
{
	stream_of(variant)->chunks = chunks;
}

void
bench_stream_put_tuning(struct bench_variant *variant, struct json_object *object)
{
	struct stream *stream = stream_of(variant);

	bench_plain_put_tuning(stream->plain, plain_tuning(stream), object);
	bench_put_count(object, "in_flight", g_depths[variant->tuning / PLAIN_TUNINGS]);
}
