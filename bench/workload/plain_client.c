/* SPDX-License-Identifier: BSD-3-Clause */

/* A workload's requests as plain reads: SPDK's NVMe driver, and the program run on this thread. */

#include "bench/workload/stage.h"
#include "spdk/env.h"
#include "spdk/util.h"
#include "util/error.h"

struct slot {
	struct client *client;
	const struct bench_request *source;
	/* Only for a dry client. */
	const struct bench_hop *hop;

	/* The hop's reads lie back to back in `buffer`. */
	struct sode_piece pieces[SODE_MAX_READS];
	uint32_t piece_count;
	uint32_t submitted;
	uint32_t span_submitted;
	uint32_t completed;
	int status;
	uint8_t *buffer;
	struct sode_chain chain;
};

struct client {
	struct bench_variant variant;
	struct bench_stage *stage;
	bool dry;
	/* The queue pair was full, so some slot has reads left to submit. */
	bool stalled;
	uint8_t *buffers;
	/* The last is for jobs. */
	struct sode_slab arenas;
	struct slot slots[BENCH_MAX_IN_FLIGHT];
};

static struct client *
client_of(struct bench_variant *variant)
{
	return SPDK_CONTAINEROF(variant, struct client, variant);
}

static int
check(struct bench_variant *variant, uint32_t index)
{
	struct client *client = client_of(variant);
	const struct slot *slot = &client->slots[index];

	return client->dry ? 0
			   : bench_workload_check(client->stage->workload, slot->source,
						  sode_chain_scratch(&slot->chain), "plain");
}

static void piece_was_read(void *arg, const struct spdk_nvme_cpl *cpl);

static int
submit_pieces(struct slot *slot)
{
	struct client *client = slot->client;
	struct bench_stage *stage = client->stage;

	for (; slot->submitted < slot->piece_count; slot->submitted++) {
		const struct sode_piece *piece = &slot->pieces[slot->submitted];
		int rc;

		if (slot->span_submitted + piece->span > stage->workload->totals.longest_span) {
			return sode_fail(-EBADMSG, "%s:%u: it read more than in the reference run",
					 stage->workload->name, slot->source->line);
		}
		rc = bench_plain_read(&stage->rig.through, client->variant.tuning,
				      slot->buffer + slot->span_submitted, piece->span,
				      piece->address, piece_was_read, slot);
		if (rc != 0) {
			client->stalled |= rc == -ENOMEM;
			return rc == -ENOMEM ? 0 : rc;
		}
		slot->span_submitted += piece->span;
	}
	return 0;
}

static int
read_hop(struct slot *slot)
{
	struct sode_cursor cursor = sode_chain_cursor(&slot->chain);
	uint32_t count = 0;

	for (; slot->client->dry && count < slot->hop->read_count; count++) {
		slot->pieces[count] =
			(struct sode_piece){.address = slot->hop->reads[count].address,
					    .span = slot->hop->reads[count].span};
	}
	while (sode_cursor_has_more(&cursor)) {
		slot->pieces[count++] = sode_cursor_next(&cursor, BENCH_BLOCK_SIZE, BENCH_MAX_SPAN);
	}
	slot->piece_count = count;
	slot->submitted = slot->span_submitted = slot->completed = 0;
	return submit_pieces(slot);
}

/* The reference run has shown that the first read is in the file. */
static int
begin(struct slot *slot, const struct bench_request *source)
{
	slot->source = source;
	slot->hop = source->hops;
	slot->status = 0;
	if (!slot->client->dry) {
		bench_workload_begin(slot->client->stage->workload, source, &slot->chain);
	}
	return read_hop(slot);
}

static enum sode_step
run_hop(struct slot *slot)
{
	const uint8_t *blocks = slot->buffer;

	if (slot->client->dry) {
		slot->hop = slot->hop->next;
		return slot->hop != NULL ? SODE_STEP_READ : SODE_STEP_DONE;
	}
	for (uint32_t i = 0; i < slot->piece_count; i++) {
		const struct sode_piece *piece = &slot->pieces[i];

		memcpy(sode_chain_data(&slot->chain) + piece->at, blocks + piece->skip, piece->len);
		blocks += piece->span;
	}
	return sode_chain_run_hop(&slot->chain,
				  sode_slab_area(&slot->client->arenas, BENCH_MAX_IN_FLIGHT));
}

/* Returns 0 if more reads are under way, and 1 if the request and its sequels have ended. */
static int
advance(struct slot *slot)
{
	struct client *client = slot->client;
	const struct bench_workload *workload = client->stage->workload;
	const struct bench_request *sequel;
	enum sode_step step = run_hop(slot);
	int rc;

	if (step != SODE_STEP_DONE) {
		return step == SODE_STEP_READ ? read_hop(slot)
					      : bench_workload_fail(workload, &slot->chain);
	}
	sequel = bench_workload_sequel(workload, slot->source);
	if (sequel == NULL) {
		return 1;
	}
	rc = check(&client->variant, slot - client->slots);
	return rc != 0 ? rc : begin(slot, sequel);
}

static void
piece_was_read(void *arg, const struct spdk_nvme_cpl *cpl)
{
	struct slot *slot = arg;
	int rc;

	slot->status = slot->status != 0 ? slot->status : bench_plain_status(cpl);
	if (++slot->completed < slot->piece_count) {
		return;
	}
	rc = slot->status != 0 ? slot->status : advance(slot);
	if (rc != 0) {
		bench_complete(&slot->client->variant, slot - slot->client->slots, spdk_min(rc, 0));
	}
}

static int
start(struct bench_variant *variant, uint32_t index)
{
	struct bench_stage *stage = client_of(variant)->stage;

	return begin(&client_of(variant)->slots[index],
		     bench_workload_draw(stage->workload, &stage->position));
}

static int
poll_reads(struct bench_variant *variant)
{
	struct client *client = client_of(variant);
	int rc = bench_plain_poll(&client->stage->rig.through, variant->tuning);

	if (client->stalled) {
		client->stalled = false;
		for (uint32_t i = 0; rc == 0 && !client->stalled && i < BENCH_MAX_IN_FLIGHT; i++) {
			rc = submit_pieces(&client->slots[i]);
		}
	}
	return rc;
}

static void
get_traffic(struct bench_variant *variant, struct bench_traffic *traffic)
{
	*traffic = client_of(variant)->stage->rig.through.traffic;
}

int
bench_plain_client_create(struct bench_stage *stage, bool dry, struct bench_variant **variant)
{
	static const struct bench_variant_ops ops = {
		.start = start, .poll = poll_reads, .check = check, .get_traffic = get_traffic};
	size_t span = stage->workload->totals.longest_span;
	struct client *client = calloc(1, sizeof(*client));

	if (client == NULL) {
		return sode_fail_nomem();
	}
	*variant = &client->variant;
	client->variant.ops = &ops;
	client->stage = stage;
	client->dry = dry;
	client->buffers = spdk_dma_zmalloc(BENCH_MAX_IN_FLIGHT * span, BENCH_BLOCK_SIZE, NULL);
	if (client->buffers == NULL ||
	    sode_slab_init(&client->arenas, BENCH_MAX_IN_FLIGHT + 1, SODE_CHAIN_ARENA_SIZE) != 0) {
		return sode_fail_nomem();
	}
	for (uint32_t i = 0; i < BENCH_MAX_IN_FLIGHT; i++) {
		client->slots[i].client = client;
		client->slots[i].buffer = client->buffers + i * span;
		client->slots[i].chain.arena = sode_slab_area(&client->arenas, i);
	}
	return 0;
}

void
bench_plain_client_free(struct bench_variant *variant)
{
	if (variant != NULL) {
		struct client *client = client_of(variant);

		spdk_dma_free(client->buffers);
		sode_slab_fini(&client->arenas);
		free(client);
	}
}
