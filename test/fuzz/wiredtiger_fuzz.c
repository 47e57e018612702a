/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * wiredtiger_search.o. An input is a query, and then the file. Of a page, the plug-in itself reads
 * only the type.
 */

#include "bpf/wiredtiger_search.h"
#include "store.h"

#define BLOCK 512

int wiredtiger_search(struct bpf_sode *ctx);

struct query {
	/* The first page's place, and its length less one, in blocks. */
	uint8_t first;
	uint8_t length;
	uint8_t job_count;
	uint8_t time_fields;
	uint8_t key_len;
	uint8_t key[11];
};

/* test_fuzz.py seeds it with a file that WiredTiger wrote. */
void
fuzz_start(void)
{
}

bool
fuzz_one(struct fuzz_input input)
{
	static struct store_program program = {.path = "bpf/wiredtiger_search.o",
					       .native = wiredtiger_search};
	struct sode_wt_search search = {.room = 8 * BLOCK, .allocation_size = BLOCK};
	struct query query;

	fuzz_take(&input, &query, sizeof(query));
	search.time_fields = query.time_fields;
	search.key_len = query.key_len;
	memcpy(search.key, query.key, sizeof(query.key));
	return store_run(&program, &(struct store_request){.file = input,
							   .offset = query.first * BLOCK,
							   .length = (query.length + 1) * BLOCK,
							   .job_count = query.job_count % 4,
							   .input = &search,
							   .input_len = sizeof(search)});
}
