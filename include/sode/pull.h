/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * Pulls: running a program that reads its own data through helpers, as in ZCSD. It runs as a chain
 * whose every hop lasts from one read to the next, so it is placed as chains are. sode/bpf_pull.h
 * says what it sees, and sode/sode.h has the rules for errors, structs and threads.
 */

#ifndef SODE_PULL_H
#define SODE_PULL_H

#include "sode.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The most bytes that one pull returns. */
#define SODE_MAX_PULL_OUTPUT (1U << 31)

/** A pull to run. It, and all that it points at, must stay untouched until it completes. */
struct sode_pull {
	size_t size;
	/** Loaded with no flags. Calling a helper of sode/bpf_pull.h makes it a pull program. */
	struct sode_program *program;
	/** The files or zones that the program may read, all from the program's connection. */
	struct sode_file *const *files;
	/** The default is 1. */
	uint32_t file_count;

	/** For bpf_get_params(). At most SODE_MAX_SCRATCH bytes. */
	uint32_t params_len;
	const void *params;

	/** Receives what the program returns. After a failure it holds none of that. */
	void *output;
	uint64_t output_size;

	/** The working memory: 64 KiB by default, raised to 4 KiB, and at most SODE_MAX_DATA. */
	uint32_t memory_size;
	/**
	 * About how many instructions the program may run between two reads. The default is 2^20,
	 * and 256 more for each byte of working memory. At most 2^28.
	 */
	uint32_t fuel;
	/** One more than the most reads. The default is the limit, 2^24. */
	uint32_t max_hops;
	/** Default 60,000, at most 3,600,000. */
	uint32_t timeout_ms;

	/** As in struct sode_request. */
	const char *placement;
	sode_trace_fn trace;
	void *trace_arg;
	uint64_t trace_flags;

	/** Out: the bytes stored at `output`. */
	uint64_t output_len;
	/** Out: the time from submission to completion. */
	uint64_t run_ns;
	/** Out: what it took this process to prove and compile the program, when it was loaded. */
	uint64_t compile_ns;
	/** Out, on success: the instructions that ran, as fuel counts them. */
	uint64_t instructions;
	/** Out, on success: the bytes that the program read. */
	uint64_t bytes_read;
	/** Out: the bytes that crossed the link, both ways: commands, completions and data. */
	uint64_t bytes_moved;
	/** Out, on success: `bytes_read` less `bytes_moved`. It is negative on the host. */
	int64_t bytes_saved;
	/** Out: the hops, those of them on the device, and on success those in optimised code. */
	uint32_t hops;
	uint32_t device_hops;
	uint32_t optimised_hops;
	/** Out: as in struct sode_request. */
	uint32_t round_trips;
	int64_t program_status;
	uint64_t lag_ns;
};

/**
 * Run a pull and wait for it. It sees every write that has completed.
 *
 * \return 0, or:
 * - -ECANCELED: the program returned non-zero.
 * - -EFAULT: it reached outside its arena, or asked a helper to.
 * - -EDQUOT: it spent its fuel.
 * - -ERANGE: it read past the end of a file, or past a write pointer.
 * - -EBADF: it named a file that the request does not have.
 * - -EMSGSIZE: it asked for a read that is longer than its working memory.
 * - -ENOBUFS: what it returned does not fit in `output`.
 * - -ENOSYS: the placement is "device", and the target is too old for pulls.
 * - -ELOOP, -ETIMEDOUT, -ESTALE, -ENOSYS or -E2BIG: as from sode_run().
 */
int sode_pull(struct sode_pull *pull);

/** Runs on the queue's thread, with a status of sode_pull(). It may submit more. */
typedef void (*sode_pull_done_fn)(struct sode_pull *pull, int status, void *arg);

/**
 * sode_submit() for a pull, which takes one place in the queue.
 *
 * \return 0; -EAGAIN if the queue is full; or -ENOSYS or -E2BIG, as from sode_pull().
 */
int sode_pull_submit(struct sode_queue *queue, struct sode_pull *pull, sode_pull_done_fn done,
		     void *arg);

#ifdef __cplusplus
}
#endif

#endif
