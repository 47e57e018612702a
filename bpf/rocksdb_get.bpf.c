/* SPDX-License-Identifier: BSD-3-Clause */

#include "bpf/rocksdb_get.h"
#include "sode/bpf.h"

/* The most that a read adds to the trail beside its bytes. */
#define TRAIL_OVERHEAD 24

static int
add_read(struct bpf_sode *ctx, unsigned long index, const struct sode_rocksdb_step *step)
{
	struct sode_rocksdb_get *get = (struct sode_rocksdb_get *)ctx->scratch;

	if ((unsigned long)step->length + TRAIL_OVERHEAD > get->room) {
		return 0;
	}
	get->room -= step->length + TRAIL_OVERHEAD;
	ctx->next_addr[index] = step->offset;
	ctx->size[index] = step->length;
	ctx->next_file[index] = step->file;
	return 1;
}

/* Searches the step's block, and returns the step to read next. */
static unsigned long
search(struct bpf_sode *ctx, struct sode_rocksdb_get *get, struct sode_rocksdb_step *step)
{
	struct sode_rocksdb_search s = {.bytes = (const unsigned char *)ctx->data,
					.key = (const unsigned char *)ctx->scratch + step->key_at,
					.key_len = step->key_len,
					.flags = step->flags};
	enum sode_rocksdb_outcome outcome = sode_rocksdb_seek(&s, step->length);

	if (outcome == SODE_ROCKSDB_ALL_LESS && step->then_length != 0) {
		step->offset += step->length;
		step->length = step->then_length;
		step->then_length = 0;
		return get->at;
	}
	if (step->kind == SODE_ROCKSDB_DATA) {
		return outcome == SODE_ROCKSDB_FOUND && s.len == s.key_len && s.matched >= s.len
			       ? step->next_key
			       : get->at + 1;
	}
	get->outcomes |= 1U << outcome;
	if (outcome != SODE_ROCKSDB_FOUND) {
		return get->at + 1;
	}
	sode_rocksdb_follow(&s);
	step->offset = s.value_at;
	step->length = s.value_len + SODE_ROCKSDB_TRAILER;
	if (s.at < s.end) {
		sode_rocksdb_next_is_less(&s);
		sode_rocksdb_follow(&s);
		step->then_length = s.value_len + SODE_ROCKSDB_TRAILER;
	}
	step->kind = SODE_ROCKSDB_DATA;
	step->flags = SODE_ROCKSDB_INTERNAL_KEYS;
	return get->at;
}

int
rocksdb_get(struct bpf_sode *ctx)
{
	struct sode_rocksdb_get *get = (struct sode_rocksdb_get *)ctx->scratch;
	struct sode_rocksdb_step *steps = (struct sode_rocksdb_step *)(get + 1);
	unsigned long first, last;

	first = steps[get->at].kind == SODE_ROCKSDB_FILTER ? get->at + 1
							   : search(ctx, get, &steps[get->at]);
	for (last = first; last + 1 < get->count && last - first + 1 < SODE_MAX_READS &&
			   steps[last].kind == SODE_ROCKSDB_FILTER;
	     last++) {
	}
	/* The block to search comes first in the data. */
	if (first >= get->count || !add_read(ctx, 0, &steps[last])) {
		get->at = first;
		ctx->done = 1;
		return 0;
	}
	for (unsigned long i = first; i < last && add_read(ctx, 1 + i - first, &steps[i]); i++) {
	}
	get->at = last;
	return 0;
}
