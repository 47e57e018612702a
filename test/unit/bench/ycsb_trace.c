/* SPDX-License-Identifier: BSD-3-Clause */

/* ycsb_trace RECORDS COUNT CASE...: what the benchmark's generators give, as YcsbTrace.java says.
 */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/stores/records.h"
#include "bench/stores/ycsb.h"

static void
print_operations(char workload, double skew, uint32_t records, uint32_t count)
{
	static const char *const calls[] = {"read", "update", "insert", "scan", "read+update"};
	struct bench_ycsb ycsb;

	bench_ycsb_init(&ycsb, workload, skew, records, 1);
	while (count-- > 0) {
		struct bench_ycsb_op op = bench_ycsb_next(&ycsb, records);
		struct bench_record record;

		bench_record_make(op.kind == BENCH_YCSB_INSERT ? records++ : op.number, 0, &record);
		printf("%s %.*s %u\n", calls[op.kind], (int)sizeof(record.key), record.key,
		       op.scan_length);
	}
}

static void
print_ranks(uint64_t items, double skew, uint32_t count)
{
	struct bench_zipfian zipfian;
	uint64_t state = 1;

	bench_zipfian_init(&zipfian, items, skew);
	while (count-- > 0) {
		printf("%" PRIu64 "\n", bench_zipfian_next(&zipfian, &state));
	}
}

int
main(int argc, char **argv)
{
	for (int i = 3; i < argc; i++) {
		uint32_t records = strtoul(argv[1], NULL, 10), count = strtoul(argv[2], NULL, 10);
		char *rest;
		uint64_t items = strtoull(argv[i], &rest, 10);

		if (items > 0) {
			print_ranks(items, strtod(rest + 1, NULL), count);
		} else {
			print_operations(argv[i][0],
					 strstr(argv[i], "uniform") ? 0 : BENCH_YCSB_SKEW, records,
					 count);
		}
	}
	return 0;
}
