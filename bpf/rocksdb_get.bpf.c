/* SPDX-License-Identifier: BSD-3-Clause */

#include "bpf/rocksdb_get.h"
#include "bpf/trail.h"

/*
 * A key's first table is read alone, since recent keys are the popular ones. The others are read so
 * many at a time. That halves the waits for the media, and wastes at most one table's blocks.
 */
#define TABLES_AT_ONCE 2

static void
follow_index(struct sode_rocksdb_search *s, struct sode_rocksdb_step *step)
{
	sode_rocksdb_follow(s);
	step->offset = s->value_at;
	step->length = sode_rocksdb_block_length(s);
	if (s->at < s->end) {
		sode_rocksdb_next_is_less(s);
		sode_rocksdb_follow(s);
		step->then_length = sode_rocksdb_block_length(s);
	}
	step->kind = SODE_ROCKSDB_DATA;
	step->flags = SODE_ROCKSDB_INTERNAL_KEYS;
}

/* The step's block has been read to `bytes`. Either it is taken, or it names its next block. */
static void
take(struct sode_rocksdb_get *get, unsigned long index, const char *bytes)
{
	struct sode_rocksdb_step *steps = (struct sode_rocksdb_step *)(get + 1);
	struct sode_rocksdb_step *step = &steps[index];
	struct sode_rocksdb_search s = {.bytes = (const unsigned char *)bytes,
					.key = (const unsigned char *)get + step->key_at,
					.key_len = step->key_len,
					.flags = step->flags};
	unsigned long kind = step->kind;
	enum sode_rocksdb_outcome outcome;

	step->kind = SODE_ROCKSDB_TAKEN;
	/* A key's last data block has no later step to spare. */
	if (kind != SODE_ROCKSDB_INDEX &&
	    (kind != SODE_ROCKSDB_DATA || index + 1 == step->next_key)) {
		return;
	}
	outcome = sode_rocksdb_seek(&s, step->length);
	if (kind == SODE_ROCKSDB_INDEX) {
		get->outcomes |= 1U << outcome;
		if (outcome == SODE_ROCKSDB_FOUND) {
			follow_index(&s, step);
		}
	} else if (outcome == SODE_ROCKSDB_ALL_LESS && step->then_length != 0) {
		step->offset += step->length;
		step->length = step->then_length;
		step->then_length = 0;
		step->kind = SODE_ROCKSDB_DATA;
	} else if (outcome == SODE_ROCKSDB_FOUND && s.len == s.key_len && s.matched >= s.len) {
		while (++index < step->next_key) {
			steps[index].kind = SODE_ROCKSDB_TAKEN;
		}
	}
}

/* Asks for the next blocks, in the steps' order, as far as the hop and the trail have room. */
static void
plan_hop(struct bpf_sode *ctx, struct sode_rocksdb_get *get)
{
	struct sode_rocksdb_step *steps = (struct sode_rocksdb_step *)(get + 1);
	unsigned long count = 0, key_end = 0, tables = 0;

	while (get->at < get->count && steps[get->at].kind == SODE_ROCKSDB_TAKEN) {
		get->at++;
	}
	for (unsigned long i = get->at; i < get->count && count < SODE_MAX_READS; i++) {
		const struct sode_rocksdb_step *step = &steps[i];

		if (i >= key_end) {
			key_end = step->next_key;
			tables = 0;
		}
		if (step->kind == SODE_ROCKSDB_TAKEN || tables >= TABLES_AT_ONCE) {
			continue;
		}
		if ((unsigned long)step->length + TRAIL_OVERHEAD > get->room) {
			break;
		}
		if (step->kind != SODE_ROCKSDB_FILTER) {
			tables += i == 0 || step[-1].next_key == i ? TABLES_AT_ONCE : 1;
		}
		get->room -= step->length + TRAIL_OVERHEAD;
		get->reading[count] = i;
		ctx->next_addr[count] = step->offset;
		ctx->size[count] = step->length;
		ctx->next_file[count++] = step->file;
	}
	ctx->done = count == 0;
}

int
rocksdb_get(struct bpf_sode *ctx)
{
	struct sode_rocksdb_get *get = (struct sode_rocksdb_get *)ctx->scratch;
	struct sode_rocksdb_step *steps = (struct sode_rocksdb_step *)(get + 1);

	for (unsigned long i = 0, at = 0; at < ctx->data_len; i++) {
		unsigned long index = get->reading[i], length = steps[index].length;

		take(get, index, ctx->data + at);
		at += length;
	}
	plan_hop(ctx, get);
	return 0;
}
