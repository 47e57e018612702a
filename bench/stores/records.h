/* SPDX-License-Identifier: BSD-3-Clause */

/* The records that every store is loaded with, and those that may be inserted later. */

#ifndef SODE_BENCH_STORES_RECORDS_H
#define SODE_BENCH_STORES_RECORDS_H

#include <stdint.h>

/* As YCSB's with zeropadding=19, fieldcount=1 and its default fieldlength. Neither ends in NUL. */
struct bench_record {
	char key[23];
	char value[100];
};

/* Records are numbered in the order of their insertion. */
struct bench_records {
	uint32_t loaded;
	uint32_t capacity;
	/* All `capacity` numbers in the order of their keys, and each number's place there. */
	uint32_t *order;
	uint32_t *places;
};

/* A record's value is random text, which depends only on its number and version. */
void bench_record_make(uint32_t number, uint32_t version, struct bench_record *record);

/* Free them even if this fails. */
int bench_records_init(struct bench_records *records, uint32_t loaded, uint32_t capacity);
void bench_records_free(struct bench_records *records);

#endif
