/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * What a hop means. The device and the host both run this, and do the reading themselves:
 *
 *   sode_chain_begin, then sode_chain_plan with the first read
 *   repeat:
 *     fill sode_chain_data() as a sode_cursor says
 *     for each job, in any order or at once: sode_chain_fork, then sode_chain_run_job
 *     sode_chain_step
 *   sode_chain_wipe
 */

#ifndef SODE_RESUBMIT_CHAIN_H
#define SODE_RESUBMIT_CHAIN_H

#include "program/program.h"
#include "resubmit/cursor.h"
#include "sode/bpf.h"
#include "sode/sode.h"

#define SODE_DEFAULT_LENGTH 512
#define SODE_DEFAULT_FUEL (1U << 20)
#define SODE_MAX_FUEL (1U << 28)
#define SODE_DEFAULT_HOPS (1U << 16)
#define SODE_MAX_HOPS (1U << 24)
#define SODE_DEFAULT_TIMEOUT_MS 10000U
#define SODE_MAX_TIMEOUT_MS 60000U

/* The memory that a chain's arena may need. */
#define SODE_CHAIN_ARENA_SIZE (SODE_MAX_ARENA_PREFIX + SODE_MAX_SCRATCH + SODE_MAX_DATA)

/* Which of a chain's events are recorded. Part of the wire format. */
enum sode_tracing {
	SODE_TRACING_NONE,
	SODE_TRACING_PRINTS,
	SODE_TRACING_ALL,
};

/* A request's sizes and limits, as in struct sode_request. Part of the wire format. */
struct sode_chain_spec {
	uint32_t file_count;
	uint32_t scratch_size;
	uint32_t result_len;
	uint32_t data_size;
	uint32_t trail_size;
	uint32_t fuel;
	uint32_t max_hops;
	uint32_t timeout_ms;
	uint32_t job_count;
	/* An enum sode_tracing. */
	uint16_t trace;
	/* 1 for a pull: see resubmit/pull.h. */
	uint8_t pull;
	/* Zero. A target refuses what it does not know. */
	uint8_t reserved[1];
};

/* What a pull has beside its arena. Part of the wire format. */
struct sode_pull_state {
	/* What the program is told. The first two are in blocks. */
	uint64_t zone_size;
	uint64_t zone_capacity;
	uint32_t block_size;
	uint32_t params_len;
	/* As in struct sode_service. */
	uint32_t entry;
	/* Of the hops so far. */
	uint32_t optimised_hops;
	uint64_t fuel_used;
	uint64_t bytes_read;
};

/* Why a chain failed, and what a sode_failure then holds. Part of the wire format. */
enum sode_cause {
	SODE_CAUSE_RETURNED = 1, /* value: what the program returned */
	SODE_CAUSE_BAD_READ,	 /* insn; value: the pointer; length; limit: the arena's end */
	SODE_CAUSE_BAD_WRITE,	 /* the same */
	SODE_CAUSE_BAD_CALL,	 /* the same, of what a helper was given */
	SODE_CAUSE_NO_HELPER,	 /* insn; value: its number */
	SODE_CAUSE_NO_FUEL,	 /* insn; limit */
	SODE_CAUSE_OUTSIDE_FILE, /* file; value: the offset; length; limit: the file's size */
	SODE_CAUSE_NO_FILE,	 /* file; limit: the number of files */
	SODE_CAUSE_DATA_FULL,	 /* length: the hop's total so far; limit */
	SODE_CAUSE_TRAIL_FULL,	 /* limit */
	SODE_CAUSE_HOP_LIMIT,	 /* limit */
	SODE_CAUSE_DEADLINE,
	SODE_CAUSE_OUTPUT_FULL, /* insn, unless it returned the length; length; limit */
	/* Of a pull's helpers. Each has insn and limit. */
	SODE_CAUSE_NO_ZONE = 32, /* value: the file */
	SODE_CAUSE_LONG_READ,	 /* length */
	SODE_CAUSE_RETURN_FULL,	 /* length: of the output with these bytes */
};

struct sode_failure {
	uint16_t cause;
	union {
		uint16_t file;
		/* If the program itself failed: one more than its job, or 0 if that was no job. */
		uint16_t job;
	};
	uint32_t insn;
	uint64_t value;
	uint64_t length;
	uint64_t limit;
};

/* All that is kept of a job. */
struct sode_job {
	uint64_t result;
	uint32_t fuel_used;
	/* Its cause is 0 if the job succeeded. */
	struct sode_failure failure;
};

/* Belongs to whichever thread is working on the chain. Each of its jobs may have another. */
struct sode_chain {
	/* Set by the owner, who also holds the references. The arena is all zeros between chains.
	 */
	uint8_t *arena;
	const struct sode_code *code;
	struct sode_chain_spec spec;
	/* Where the next entry of the trail goes. */
	uint8_t *trail;
	/* NULL, unless sode_tracer_attach() has been called since the chain began. */
	struct sode_tracer *tracer;

	uint32_t scratch_at;
	uint32_t data_at;
	/* Where this hop's reads land, and the least room at `data_at`. Only a pull varies them. */
	uint32_t read_at;
	uint32_t least_data;
	/* The bytes that this hop reads. Past them and past 4 KiB, the data is zeros. */
	uint32_t data_len;
	uint32_t hop;
	/* Of the whole trail, including what the other side holds. */
	uint32_t trail_len;
	/* By the last step. */
	uint32_t fuel_used;
	uint32_t read_count;
	struct sode_trail_entry reads[SODE_MAX_READS];
	struct sode_extent_map *maps[SODE_MAX_FILES];
	struct sode_failure failure;
	struct sode_job jobs[SODE_MAX_JOBS];
	struct sode_pull_state pull;
};

enum sode_step {
	SODE_STEP_READ,
	SODE_STEP_DONE,
	SODE_STEP_FAILED,
};

/* Returns 0, or -EINVAL or -E2BIG with a message that names the field. */
int sode_chain_spec_check(const struct sode_chain_spec *spec);

/* Lays out the arena, and starts at hop 0 with no reads. */
void sode_chain_begin(struct sode_chain *chain);

/* Checks `reads` against the files and limits, and makes them the next hop's. */
enum sode_step sode_chain_plan(struct sode_chain *chain, uint32_t read_count);

/* Copies the arena into `copy`, which has SODE_CHAIN_ARENA_SIZE bytes and is aligned alike. */
void sode_chain_fork(const struct sode_chain *chain, uint8_t *copy);

/* Runs a job on such a copy. It changes nothing of the chain but `jobs[job]`. */
void sode_chain_run_job(struct sode_chain *chain, uint32_t job, uint8_t *copy);

/*
 * Runs the program on the data just read, as the leader if there were jobs, and plans the reads
 * that it names. If jobs failed, it fails as the first of them did.
 */
enum sode_step sode_chain_step(struct sode_chain *chain);

/* Whether a task's program returned 0. If not, this says why. */
bool sode_chain_has_returned(const struct sode_chain *chain, const struct sode_outcome *outcome,
			     struct sode_failure *failure);

/* Undoes a step in which the program failed, given a sode_chain_fork() from just before it. */
void sode_chain_take_back(struct sode_chain *chain, const uint8_t *copy);

/* The jobs in turn, and then the step. */
enum sode_step sode_chain_run_hop(struct sode_chain *chain, uint8_t *copy);

/* The fuel of all the last hop's tasks. */
uint32_t sode_chain_hop_fuel(const struct sode_chain *chain);

/* Leaves the arena all zeros. It does nothing to a chain that has not begun. */
void sode_chain_wipe(struct sode_chain *chain);

static inline uint8_t *
sode_chain_scratch(const struct sode_chain *chain)
{
	return chain->arena + chain->scratch_at;
}

static inline uint8_t *
sode_chain_data(const struct sode_chain *chain)
{
	return chain->arena + chain->read_at;
}

/* At the start of this hop's reads. */
static inline struct sode_cursor
sode_chain_cursor(const struct sode_chain *chain)
{
	return (struct sode_cursor){
		.reads = chain->reads, .maps = chain->maps, .count = chain->read_count};
}

/* How much of the arena this hop's program may touch. */
static inline uint32_t
sode_chain_arena_size(const struct sode_chain *chain)
{
	return chain->data_at +
	       (chain->data_len > chain->least_data ? chain->data_len : chain->least_data);
}

/* How much of the last hop's data the caller gets. */
static inline uint32_t
sode_chain_data_out(const struct sode_chain *chain)
{
	return chain->data_len < chain->spec.data_size ? chain->data_len : chain->spec.data_size;
}

#endif
