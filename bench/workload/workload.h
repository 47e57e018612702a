/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A program, a file and requests, with what a reference run made of each: its answer, against which
 * real runs are checked, and its hops, which the simulator replays.
 */

#ifndef SODE_BENCH_WORKLOAD_WORKLOAD_H
#define SODE_BENCH_WORKLOAD_WORKLOAD_H

#include <limits.h>

#include "resubmit/chain.h"
#include "util/slab.h"

#define BENCH_MAX_REQUESTS 65536
/* So long that no read is cut in two. */
#define BENCH_MAX_SPAN (2 * SODE_MAX_DATA)

/* Whole blocks. The file lies at the start of the disk. */
struct bench_read {
	uint64_t address;
	uint32_t span;
};

struct bench_task {
	uint32_t ns;
	uint32_t fuel;
};

struct bench_hop {
	struct bench_hop *next;
	struct bench_read *reads;
	uint32_t read_count;
	uint32_t data_len;
	/* Of all the reads. */
	uint32_t span;
	/* The chain's state on the wire: before this hop's reads, and with their data. */
	uint32_t state_len;
	uint32_t filled_state_len;
	/* The jobs, and then the leader. */
	struct bench_task tasks[];
};

struct bench_request {
	/* As in struct sode_request. */
	uint64_t offset;
	uint32_t length;
	uint32_t job_count;
	const void *input;
	uint32_t input_len;
	uint32_t result_len;
	/* It starts when the one before it ends, and they are timed as one. */
	bool follows;
	/* In the requests file. */
	uint32_t line;

	/* From the reference run. */
	struct bench_hop *hops;
	uint8_t *answer;
};

/* Totals of all the requests. */
struct bench_workload_totals {
	/* Those that follow no other. */
	uint64_t requests;
	uint64_t hops;
	uint64_t reads;
	uint64_t task_ns;
	uint32_t longest_span;
};

struct bench_workload {
	/* What messages call the requests. */
	const char *name;
	char program_path[PATH_MAX];
	const char *entry;
	struct sode_program *program;

	int fd;
	struct sode_extent_map *map;

	struct bench_request *requests;
	uint32_t count;
	struct bench_workload_totals totals;

	/* Holds all that the requests point at. */
	struct sode_slab memory;
	size_t memory_used;
};

/* Loads the program. Close the workload even if this fails. */
int bench_workload_open(struct bench_workload *workload, const char *program_path,
			const char *entry);
void bench_workload_close(struct bench_workload *workload);

/* Each gives the workload its file: a local one, or zeros in memory to write through `fd`. */
int bench_workload_open_file(struct bench_workload *workload, const char *path);
int bench_workload_create_file(struct bench_workload *workload, uint64_t size);

/* Appends a copy of a request, and of its input. */
int bench_workload_add(struct bench_workload *workload, const struct bench_request *request);

/* Appends those of a requests file, as docs/simulator.md describes it. */
int bench_workload_read_requests(struct bench_workload *workload, const char *path);

/* Runs every request in this process, and records what it does. Fails if any of them does. */
int bench_workload_run_reference(struct bench_workload *workload);

/* Zeros that last as long as the workload, or NULL with the message set. */
void *bench_workload_alloc(struct bench_workload *workload, size_t size);

/* Starts a request on a chain that has an arena, and plans its first read. */
enum sode_step bench_workload_begin(const struct bench_workload *workload,
				    const struct bench_request *request, struct sode_chain *chain);

/* Returns the errno of such a chain's failure, with the message set. */
int bench_workload_fail(const struct bench_workload *workload, const struct sode_chain *chain);

/* Fails unless `result` is the request's answer. `client` says whose it is. */
int bench_workload_check(const struct bench_workload *workload, const struct bench_request *request,
			 const void *result, const char *client);

/* Goes round the requests that follow no other. `*position` starts at 0. */
const struct bench_request *bench_workload_draw(const struct bench_workload *workload,
						uint32_t *position);

/* The request that follows one, or NULL. */
static inline const struct bench_request *
bench_workload_sequel(const struct bench_workload *workload, const struct bench_request *request)
{
	return request + 1 < workload->requests + workload->count && request[1].follows
		       ? request + 1
		       : NULL;
}

/* The mean time of a hop's tasks in the reference run. */
static inline double
bench_workload_task_ns(const struct bench_workload *workload)
{
	return (double)workload->totals.task_ns / workload->totals.hops;
}

#endif
