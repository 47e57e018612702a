/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/stores/records.h"

#include "bench/stores/ycsb.h"
#include "spdk/util.h"
#include "util/error.h"

#define KEY_PREFIX "user"
/* Hashes are even over 63 bits, so their top bits nearly sort them. */
#define BUCKET_BITS 21

void
bench_record_make(uint32_t number, uint32_t version, struct bench_record *record)
{
	uint64_t hash = bench_ycsb_hash(number), state = (uint64_t)number << 32 | version;
	uint64_t words[SPDK_CEIL_DIV(sizeof(record->value), sizeof(uint64_t))];

	memcpy(record->key, KEY_PREFIX, sizeof(KEY_PREFIX) - 1);
	for (size_t i = sizeof(record->key); i-- > sizeof(KEY_PREFIX) - 1; hash /= 10) {
		record->key[i] = '0' + hash % 10;
	}
	for (size_t i = 0; i < SPDK_COUNTOF(words); i++) {
		words[i] = (bench_random(&state) & 0x3f3f3f3f3f3f3f3f) + 0x3030303030303030;
	}
	memcpy(record->value, words, sizeof(record->value));
}

static uint32_t
bucket_of(uint32_t number)
{
	return bench_ycsb_hash(number) >> (63 - BUCKET_BITS);
}

/* A counting sort by bucket, and then an insertion sort: a fifth of qsort()'s time. */
static void
sort(struct bench_records *records, uint32_t *starts)
{
	uint32_t *order = records->order;

	for (uint32_t number = 0; number < records->capacity; number++) {
		starts[bucket_of(number) + 1]++;
	}
	for (uint32_t bucket = 0; bucket < 1U << BUCKET_BITS; bucket++) {
		starts[bucket + 1] += starts[bucket];
	}
	for (uint32_t number = 0; number < records->capacity; number++) {
		order[starts[bucket_of(number)]++] = number;
	}
	for (uint32_t i = 1; i < records->capacity; i++) {
		uint32_t number = order[i], place = i;
		uint64_t hash = bench_ycsb_hash(number);

		for (; place > 0 && bench_ycsb_hash(order[place - 1]) > hash; place--) {
			order[place] = order[place - 1];
		}
		order[place] = number;
	}
}

int
bench_records_init(struct bench_records *records, uint32_t loaded, uint32_t capacity)
{
	uint32_t *starts = calloc((1U << BUCKET_BITS) + 1, sizeof(*starts));

	*records = (struct bench_records){loaded, capacity, calloc(capacity, sizeof(uint32_t)),
					  calloc(capacity, sizeof(uint32_t))};
	if (starts == NULL || records->order == NULL || records->places == NULL) {
		free(starts);
		return sode_fail_nomem();
	}
	sort(records, starts);
	for (uint32_t place = 0; place < capacity; place++) {
		records->places[records->order[place]] = place;
	}
	free(starts);
	return 0;
}

void
bench_records_free(struct bench_records *records)
{
	free(records->order);
	free(records->places);
}
