/* SPDX-License-Identifier: BSD-3-Clause */

/* page_search.o. An input is a query, and then the file. */

#include <stdio.h>

#include "bpf/page.h"
#include "store.h"

#define PAGE_BYTES 256

int page_search(struct bpf_sode *ctx);

struct query {
	uint8_t job_count;
	/* The start of a struct sode_page_key. */
	uint8_t key[15];
};

void
fuzz_start(void)
{
	static _Alignas(8) char file[2][PAGE_BYTES];

	for (int level = 0; level < 2; level++) {
		struct sode_page *page = (struct sode_page *)file[1 - level];
		struct sode_page_key key;

		page->level = level;
		for (int i = 0; i < 8; i++) {
			key.len = sprintf((char *)key.bytes, "long key %d", i * 5 % 8);
			FUZZ_CHECK(sode_page_append(page, PAGE_BYTES, &key, PAGE_BYTES));
		}
	}
	fuzz_seed(&(struct query){3, "\012long key 4"}, sizeof(struct query), file, sizeof(file));
}

bool
fuzz_one(struct fuzz_input input)
{
	static struct store_program program = {.path = "bpf/page_search.o", .native = page_search};
	struct sode_page_search search = {};
	struct query query;

	fuzz_take(&input, &query, sizeof(query));
	memcpy(&search.key, query.key, sizeof(query.key));
	return store_run(&program, &(struct store_request){.file = input,
							   .length = PAGE_BYTES,
							   .job_count = query.job_count % 4,
							   .input = &search,
							   .input_len = sizeof(search)});
}
