/* SPDX-License-Identifier: BSD-3-Clause */

/* Looks up one key, with any number of jobs. Each finds the best record of its part of the page. */

#include "bpf/bytes.h"
#include "bpf/page.h"
#include "sode/bpf.h"

/* A record is named by its place in the page, which is never one of these. */
#define NO_RECORD 0
#define BAD_RECORD 1

static inline __attribute__((always_inline)) long
compare(const struct sode_page_key *a, const struct sode_page_key *b)
{
	return sode_compare_bytes(a->bytes, a->len, b->bytes, b->len);
}

static const struct sode_page_record *
record(const struct bpf_sode *ctx, unsigned long at)
{
	return (const struct sode_page_record *)(ctx->data + at);
}

static unsigned long
greater(const struct bpf_sode *ctx, unsigned long a, unsigned long b)
{
	if (a == NO_RECORD || b == NO_RECORD) {
		return a | b;
	}
	return compare(&record(ctx, a)->key, &record(ctx, b)->key) > 0 ? a : b;
}

/* The record with the greatest key that is not above the one wanted, in one of so many parts. */
static unsigned long
scan(const struct bpf_sode *ctx, unsigned int part, unsigned int parts)
{
	const struct sode_page_search *search = (const struct sode_page_search *)ctx->scratch;
	const struct sode_page *page = (const struct sode_page *)ctx->data;
	unsigned long best = NO_RECORD, end = page->count * (part + 1) / parts;

	for (unsigned long i = page->count * part / parts; i < end; i++) {
		unsigned long at = page->record_at[i];
		unsigned long key_at = at + __builtin_offsetof(struct sode_page_record, key.bytes);

		if (at < sizeof(*page) || key_at > ctx->data_len ||
		    key_at + record(ctx, at)->key.len > ctx->data_len) {
			return BAD_RECORD;
		}
		if (compare(&record(ctx, at)->key, &search->key) <= 0) {
			best = greater(ctx, at, best);
		}
	}
	return best;
}

int
page_search(struct bpf_sode *ctx)
{
	struct sode_page_search *search = (struct sode_page_search *)ctx->scratch;
	const struct sode_page *page = (const struct sode_page *)ctx->data;
	unsigned long job = (unsigned int)ctx->job, jobs = ctx->job_count, best = NO_RECORD;

	if (sizeof(*page) + page->count * sizeof(page->record_at[0]) > ctx->data_len) {
		return SODE_PAGE_BAD;
	}
	if (job < jobs || jobs == 0) {
		best = ctx->results[job] = scan(ctx, job, jobs > 0 ? jobs : 1);
		if (best == BAD_RECORD) {
			return SODE_PAGE_BAD;
		}
		if (jobs > 0) {
			return 0;
		}
	}

	for (job = 0; job < jobs; job++) {
		best = greater(ctx, ctx->results[job], best);
	}
	if (best != NO_RECORD && page->level > 0) {
		ctx->next_addr[0] = sode_word_at(record(ctx, best));
		return 0;
	}
	if (best != NO_RECORD && compare(&record(ctx, best)->key, &search->key) == 0) {
		search->found = 1;
		search->value = sode_word_at(record(ctx, best));
	}
	ctx->done = 1;
	return 0;
}
