/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/stores/ycsb.h"

#include <math.h>

/* YCSB draws from this many ranks, however many records there are, and hashes the rank. */
#define SCRAMBLED_ITEMS 10000000001ULL
/* The terms of zeta that are added one by one. */
#define EXACT_TERMS 1000

struct mix {
	/* The share of `usual`. The rest is `other`. */
	double share;
	enum bench_ycsb_kind usual;
	enum bench_ycsb_kind other;
};

static const struct mix g_mixes[] = {
	{0.5, BENCH_YCSB_READ, BENCH_YCSB_UPDATE},
	{0.95, BENCH_YCSB_READ, BENCH_YCSB_UPDATE},
	{1, BENCH_YCSB_READ, BENCH_YCSB_READ},
	{0.95, BENCH_YCSB_READ, BENCH_YCSB_INSERT},
	{0.95, BENCH_YCSB_SCAN, BENCH_YCSB_INSERT},
	{0.5, BENCH_YCSB_READ, BENCH_YCSB_READ_MODIFY_WRITE},
};

static double
fraction(uint64_t *state)
{
	return (bench_random(state) >> 11) * 0x1p-53;
}

/* FNV-1a, and then Java's absolute value. */
uint64_t
bench_ycsb_hash(uint64_t number)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (int shift = 0; shift < 64; shift += 8) {
		hash = (hash ^ (number >> shift & 0xff)) * 0x100000001b3;
	}
	return hash >> 63 ? -hash : hash;
}

/* Adding ten billion terms would take minutes, so the later ones are taken as an integral. */
static double
zeta(uint64_t items, double skew)
{
	double sum = 0;

	for (uint64_t i = 1; i <= items && i <= EXACT_TERMS; i++) {
		sum += pow(i, -skew);
	}
	if (items > EXACT_TERMS) {
		sum += (pow(items + 0.5, 1 - skew) - pow(EXACT_TERMS + 0.5, 1 - skew)) / (1 - skew);
	}
	return sum;
}

static void
set_eta(struct bench_zipfian *zipfian, uint64_t items)
{
	zipfian->eta =
		(1 - pow(2.0 / items, 1 - zipfian->skew)) / (1 - zipfian->head / zipfian->zeta);
}

void
bench_zipfian_init(struct bench_zipfian *zipfian, uint64_t items, double skew)
{
	*zipfian = (struct bench_zipfian){
		.items = items, .skew = skew, .zeta = zeta(items, skew), .head = zeta(2, skew)};
	set_eta(zipfian, items);
}

uint64_t
bench_zipfian_next(const struct bench_zipfian *zipfian, uint64_t *state)
{
	double u = fraction(state);
	uint64_t rank;

	if (u * zipfian->zeta < zipfian->head) {
		return u * zipfian->zeta >= 1;
	}
	rank = zipfian->items * pow(zipfian->eta * (u - 1) + 1, 1 / (1 - zipfian->skew));
	return rank < zipfian->items ? rank : zipfian->items - 1;
}

void
bench_ycsb_init(struct bench_ycsb *ycsb, char workload, double skew, uint32_t loaded, uint64_t seed)
{
	*ycsb = (struct bench_ycsb){.workload = workload, .skew = skew, .loaded = loaded};
	ycsb->mix = bench_random(&seed);
	ycsb->keys = bench_random(&seed);
	if (skew > 0) {
		bench_zipfian_init(&ycsb->zipfian, workload == 'D' ? loaded - 1 : SCRAMBLED_ITEMS,
				   skew);
	}
}

static uint32_t
choose_latest(struct bench_ycsb *ycsb, uint32_t last)
{
	struct bench_zipfian *zipfian = &ycsb->zipfian;

	if (zipfian->items < last) {
		while (zipfian->items < last) {
			zipfian->zeta += pow(++zipfian->items, -zipfian->skew);
		}
		/* YCSB keeps the first count here. */
		set_eta(zipfian, ycsb->loaded - 1);
	}
	return last - bench_zipfian_next(zipfian, &ycsb->keys);
}

static uint32_t
choose_record(struct bench_ycsb *ycsb, uint32_t count)
{
	uint32_t number;

	if (ycsb->skew == 0) {
		return bench_random(&ycsb->keys) % ycsb->loaded;
	}
	if (ycsb->workload == 'D') {
		return choose_latest(ycsb, count - 1);
	}
	/* YCSB's range has one number more than was loaded. */
	do {
		number = bench_ycsb_hash(bench_zipfian_next(&ycsb->zipfian, &ycsb->keys)) %
			 (ycsb->loaded + 1);
	} while (number >= count);
	return number;
}

struct bench_ycsb_op
bench_ycsb_next(struct bench_ycsb *ycsb, uint32_t count)
{
	const struct mix *mix = &g_mixes[ycsb->workload - 'A'];
	struct bench_ycsb_op op = {
		.kind = fraction(&ycsb->mix) < mix->share ? mix->usual : mix->other,
		.number = choose_record(ycsb, count),
	};

	if (op.kind == BENCH_YCSB_SCAN) {
		op.scan_length = 1 + bench_random(&ycsb->mix) % BENCH_YCSB_LONGEST_SCAN;
	}
	return op;
}
