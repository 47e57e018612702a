/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Follows a key down a WiredTiger B-tree from any page, with any number of jobs. An internal page
 * is pairs of cells: a key, and the address of the child that starts with it. Cells have no index,
 * so every job walks them all, and compares only its share of the keys.
 */

#include "bpf/wiredtiger_search.h"
#include "bpf/bytes.h"
#include "bpf/trail.h"
#include "sode/bpf.h"

#define PAGE_COMPRESSED 0x01
#define PAGE_ENCRYPTED 0x08
#define PAGE_DESCRIBES_DELETIONS 0x20

/* A cell's first byte. */
#define CELL_SHORT_MASK 0x03
#define CELL_SHORT_KEY 0x01
#define CELL_HAS_NUMBER 0x04
#define CELL_HAS_TIMES 0x08
#define CELL_TYPE_MASK 0xf0
#define CELL_DELETED_CHILD 0x00
#define CELL_LONG_KEY 0x50

/* A long key's length is stored less this. */
#define LONGEST_SHORT_KEY 64
#define DELETION_FIELDS 3

#define INLINE static inline __attribute__((always_inline))

/* Past `end` it gives zeros, so a damaged page ends the walk. */
struct reader {
	const unsigned char *bytes;
	unsigned long at;
	unsigned long end;
};

INLINE unsigned long
take_byte(struct reader *r)
{
	unsigned long at = r->at++;

	return at < r->end ? r->bytes[at] : 0;
}

/* 10xxxxxx; or 110xxxxx and a byte; or 1110llll and so many bytes. Each form starts past the last.
 */
INLINE unsigned long
take_number(struct reader *r)
{
	unsigned long first = take_byte(r), value = 0;

	if (first < 0xc0) {
		return first & 0x3f;
	}
	if (first < 0xe0) {
		return ((first & 0x1f) << 8 | take_byte(r)) + 64;
	}
	for (unsigned long left = first & 0x0f; left > 0; left--) {
		value = value << 8 | take_byte(r);
	}
	return value + 8256;
}

/* Returns the length of the cell's bytes, and stops at them. */
INLINE unsigned long
open_key(struct reader *r, int *overflows)
{
	unsigned long cell = take_byte(r);

	*overflows = 0;
	if ((cell & CELL_SHORT_MASK) == CELL_SHORT_KEY) {
		return cell >> 2;
	}
	*overflows = (cell & CELL_TYPE_MASK) != CELL_LONG_KEY;
	return (unsigned int)take_number(r) + (*overflows ? 0UL : LONGEST_SHORT_KEY);
}

/* The same for an address. */
INLINE unsigned long
open_address(struct reader *r, const struct sode_wt_search *search)
{
	const struct sode_wt_page *page = (const struct sode_wt_page *)r->bytes;
	unsigned long cell = take_byte(r), fields = 0;

	if (cell & CELL_HAS_TIMES) {
		fields = take_byte(r) & search->time_fields;
	}
	if (cell & CELL_HAS_NUMBER) {
		fields = fields << 1 | 1;
	}
	if ((cell & CELL_TYPE_MASK) == CELL_DELETED_CHILD &&
	    page->flags & PAGE_DESCRIBES_DELETIONS) {
		fields = fields << DELETION_FIELDS | ((1 << DELETION_FIELDS) - 1);
	}
	for (; fields != 0; fields &= fields - 1) {
		take_number(r);
	}
	return (unsigned int)take_number(r);
}

/* Where the pair starts that comes before this job's first key above the one wanted. */
INLINE unsigned long
scan(struct reader r, const struct sode_wt_search *search, unsigned long job, unsigned long jobs)
{
	/* The first key counts as below all others. */
	unsigned long before = r.at, until_mine = job + 1;

	while (r.at < r.end) {
		unsigned long pair = r.at;
		int overflows;
		unsigned long len = open_key(&r, &overflows);

		if (until_mine-- == 0) {
			if (r.at + len > r.end ||
			    (!overflows && sode_compare_bytes(r.bytes + r.at, len, search->key,
							      search->key_len) > 0)) {
				break;
			}
			until_mine = jobs - 1;
		}
		r.at += len;
		len = open_address(&r, search);
		r.at += len;
		before = pair;
	}
	return before;
}

/* Names the pair's child as the next read, or says why not. */
INLINE enum sode_wt_outcome
follow(struct bpf_sode *ctx, struct reader r, struct sode_wt_search *search)
{
	int first = r.at == sizeof(struct sode_wt_page), overflows;
	unsigned long len = open_key(&r, &overflows), offset, size;

	r.at += len;
	if (overflows && !first) {
		return SODE_WT_OVERFLOW_KEY;
	}
	if (r.at < r.end && (r.bytes[r.at] & CELL_TYPE_MASK) == CELL_DELETED_CHILD) {
		return SODE_WT_ARRIVED;
	}
	open_address(&r, search);
	offset = (take_number(&r) + 1) * search->allocation_size;
	size = (unsigned long)(unsigned int)take_number(&r) * search->allocation_size;
	if (r.at > r.end || size == 0) {
		return SODE_WT_UNKNOWN;
	}
	if (size + TRAIL_OVERHEAD > search->room) {
		return SODE_WT_NO_ROOM;
	}
	search->room -= size + TRAIL_OVERHEAD;
	ctx->next_addr[0] = offset;
	ctx->size[0] = size;
	ctx->done = 0;
	return SODE_WT_ARRIVED;
}

int
wiredtiger_search(struct bpf_sode *ctx)
{
	struct sode_wt_search *search = (struct sode_wt_search *)ctx->scratch;
	const struct sode_wt_page *page = (const struct sode_wt_page *)ctx->data;
	struct reader r = {(const unsigned char *)page, sizeof(*page), page->bytes_used};
	unsigned long job = (unsigned int)ctx->job, jobs = ctx->job_count, pair = r.end;
	int internal = page->type == SODE_WT_ROW_INTERNAL;
	int packed = page->flags & (PAGE_COMPRESSED | PAGE_ENCRYPTED);
	int readable = internal && !packed && r.end <= ctx->data_len;

	if (readable && (job < jobs || jobs == 0)) {
		pair = ctx->results[job] = scan(r, search, job, jobs > 0 ? jobs : 1);
	}
	if (job < jobs) {
		return 0;
	}
	for (job = 0; job < jobs; job++) {
		pair = ctx->results[job] < pair ? ctx->results[job] : pair;
	}
	r.at = pair;
	ctx->done = 1;
	search->outcome = readable    ? follow(ctx, r, search)
			  : !internal ? SODE_WT_ARRIVED
			  : packed    ? SODE_WT_COMPRESSED
				      : SODE_WT_UNKNOWN;
	return 0;
}
