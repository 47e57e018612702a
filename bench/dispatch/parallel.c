/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The page search, with one job and with four. Each level has a few pages, and each page has the
 * same keys in an order of its own, so that a small file gives chains as long as a large tree's.
 */

#include "bench/dispatch/dispatch.h"
#include "bpf/page.h"
#include "spdk/util.h"
#include "util/error.h"

#define LEVELS 5
#define PAGES_A_LEVEL 16
#define SLOWDOWN 2.5
#define SEARCH_US 4.0
#define TRIAL_RECORDS 128
#define MAX_RECORDS 2000
/* As YCSB makes them. */
#define KEY_LEN 14
#define RECORD_SIZE (sizeof(uint16_t) + sizeof(uint64_t) + 1 + KEY_LEN)

struct pages {
	struct bench_work work;
	struct sode_file *file;
	uint32_t records;
};

static const struct bench_table g_table = {
	"parallel",
	"A search through five pages on four processors, in µs",
	BENCH_EMULATED,
	(const struct bench_column[]){
		{"/page_bytes", "Page"},
		{"/search_us", "One search"},
		{"/one_job/median_us", "One job"},
		{"/four_jobs/median_us", "Four jobs"},
		{"/gain", "Gain"},
		{"/four_jobs/lag_percent", "Lag %"},
		{},
	},
};

static void
write_key(uint32_t number, struct sode_page_key *key)
{
	key->len = snprintf((char *)key->bytes, KEY_LEN + 1, "user%010u", number * 2654435761U);
}

static void
draw(const struct bench_work *work, struct bench_job *job)
{
	struct sode_page_search search = {};

	job->key = drand48() * SPDK_CONTAINEROF(work, struct pages, work)->records;
	write_key(job->key, &search.key);
	memcpy(job->scratch, &search, work->request.input_len);
}

/* In page p, key k leads to page (p + k + 1) of the next level. A leaf gives both numbers. */
static bool
is_right(const struct bench_work *work, const struct bench_job *job)
{
	const uint64_t expected[] = {1, job->key * PAGES_A_LEVEL +
						(job->key + 1) * (LEVELS - 1) % PAGES_A_LEVEL};

	return memcmp(job->scratch, expected, sizeof(expected)) == 0;
}

static void
fill_page(struct sode_page *page, const struct pages *pages, uint32_t depth, uint32_t index)
{
	uint32_t size = pages->work.request.length, order[MAX_RECORDS] = {};

	memset(page, 0, size);
	page->level = LEVELS - 1 - depth;
	for (uint32_t i = 0; i < pages->records; i++) {
		uint32_t other = drand48() * (i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	for (uint32_t i = 0; i < pages->records; i++) {
		uint64_t next =
			(depth + 1) * PAGES_A_LEVEL + (index + order[i] + 1) % PAGES_A_LEVEL;
		struct sode_page_key key;

		write_key(order[i], &key);
		sode_page_append(page, size, &key,
				 page->level > 0 ? next * size : order[i] * PAGES_A_LEVEL + index);
	}
}

/* Writes a file whose pages have room for `room` records. */
static int
open_pages(struct pages *pages, struct bench_dispatch *run, struct sode_program *program,
	   uint32_t records, uint32_t room)
{
	uint32_t size =
		SPDK_ALIGN_CEIL(sizeof(struct sode_page) + room * RECORD_SIZE, BENCH_BLOCK_SIZE);
	struct sode_page *page = malloc(size);
	char name[32];
	ssize_t rc;

	sode_close(pages->file);
	*pages = (struct pages){{"page search", {}, draw, is_right}, NULL, records};
	pages->work.request = (struct sode_request){
		.program = program,
		.files = &pages->file,
		.length = size,
		.input_len = SODE_PAGE_SEARCH_INPUT(KEY_LEN),
		.result_len = SODE_PAGE_SEARCH_RESULT,
		.job_count = 1,
	};
	snprintf(name, sizeof(name), "pages-%u", records);
	rc = page != NULL ? sode_open(run->rig.volume, name, SODE_OPEN_CREATE, &pages->file)
			  : sode_fail_nomem();
	for (uint32_t i = 0; rc >= 0 && i < LEVELS * PAGES_A_LEVEL; i++) {
		fill_page(page, pages, i / PAGES_A_LEVEL, i % PAGES_A_LEVEL);
		rc = sode_pwrite(pages->file, page, size, (uint64_t)i * size);
	}
	free(page);
	return spdk_min(rc, 0);
}

/* Writes `pages[1]`, and finds its search's time on a processor against pages of one record. */
static int
try_size(struct bench_dispatch *run, struct pages pages[2], struct sode_program *program,
	 uint32_t records, double *search_us)
{
	int rc;

	if ((rc = open_pages(&pages[0], run, program, 1, records)) == 0 &&
	    (rc = open_pages(&pages[1], run, program, records, records)) == 0 &&
	    (rc = bench_dispatch_time(run, &pages[0].work, &pages[1].work, "device", search_us)) ==
		    0) {
		*search_us = spdk_max(*search_us * SLOWDOWN / LEVELS, 0.1);
	}
	return rc;
}

static int
compare_jobs(struct bench_dispatch *run, const struct pages *one, double search_us)
{
	const struct bench_load load = {.in_flight = 1,
					.seconds = run->context->quick ? 0.4 : 2,
					.emulator = run->rig.conn};
	struct pages four = *one;
	struct bench_result results[2];
	struct bench_estimate gain;
	struct json_object *row;
	int rc;

	four.work.request.job_count = 4;
	bench_client_set(run->clients[0], &one->work, "device");
	bench_client_set(run->clients[1], &four.work, "device");
	if ((rc = bench_dispatch_emulate(run, 4, SLOWDOWN)) != 0 ||
	    (rc = bench_measure(run->clients, 2, &load, results)) != 0) {
		return rc;
	}
	gain = bench_ratio_median(&results[0].latency_us, &results[1].latency_us);
	row = bench_report_row(run->context->report, &g_table);
	bench_put_count(row, "page_bytes", one->work.request.length);
	bench_put_count(row, "records", one->records);
	bench_put_number(row, "search_us", search_us, 2);
	bench_put_estimate(row, "gain", gain, 3);
	bench_put_result(row, "one_job", &results[0]);
	bench_put_result(row, "four_jobs", &results[1]);
	bench_report_keep_least(run->context->report, "parallel_gain", gain.median);
	return 0;
}

int
bench_dispatch_parallel(struct bench_dispatch *run)
{
	struct sode_program *program = NULL;
	uint32_t records = TRIAL_RECORDS;
	struct pages pages[2] = {};
	double search_us = SEARCH_US;
	int rc = bench_rig_load_program(&run->rig, "page_search", &program);

	for (int trial = 0; rc == 0 && trial < 3; trial++) {
		records = spdk_max(spdk_min(records * SEARCH_US / search_us, MAX_RECORDS), 2);
		rc = try_size(run, pages, program, records, &search_us);
	}
	if (rc == 0) {
		rc = compare_jobs(run, &pages[1], search_us);
	}
	sode_close(pages[0].file);
	sode_close(pages[1].file);
	sode_program_free(program);
	return rc;
}
