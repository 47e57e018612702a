/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * Scans: one pass of a program over a file range as it is read, or over a buffer as it is written.
 * The program runs once on each chunk, on the device or on the host, with the same result.
 * sode/bpf.h says what it sees, and sode/sode.h has the rules for errors, structs and threads.
 */

#ifndef SODE_SCAN_H
#define SODE_SCAN_H

#include "sode.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The largest chunk, and the largest capacity for a chunk's output, in bytes. */
#define SODE_MAX_CHUNK (64U << 20)
/** The most bytes of parameters. */
#define SODE_MAX_PARAMS (64U << 10)
/** The most chunks that one scan has in flight. */
#define SODE_MAX_SCAN_DEPTH 64

/** The input is the caller's, and the output is written to the file. */
#define SODE_SCAN_WRITE (1U << 0)
/** With SODE_SCAN_WRITE: write at the file's end, and set `written_at` to where that was. */
#define SODE_SCAN_APPEND (1U << 1)

/**
 * Is given each chunk's output, in order, on the thread that runs the queue's poller. The bytes
 * last until it returns. It must not call libsode. It returns 0, or a negative errno to end the
 * scan with.
 */
typedef int (*sode_output_fn)(const void *output, size_t len, void *arg);

/** A scan to run. It, and all that it points at, must stay untouched until it completes. */
struct sode_scan {
	size_t size;
	/** Loaded with SODE_PROGRAM_SCAN. */
	struct sode_program *program;
	struct sode_file *file;
	/** SODE_SCAN_* */
	uint64_t flags;

	/** A read's range. For a write: where the output goes, and the length of `input`. */
	uint64_t offset;
	uint64_t length;
	const void *input;

	/** For a read, either receives the chunks' outputs. In `output` they lie back to back. */
	void *output;
	uint64_t output_size;
	sode_output_fn consume;
	void *consume_arg;

	/** Given to the program with each chunk. */
	const void *params;
	uint32_t params_len;
	/** The default is 1 MiB. Only the last chunk can be shorter. */
	uint32_t chunk_size;
	/** Of each chunk's output. The default is `chunk_size`. A small one saves clearing it. */
	uint32_t capacity;
	/**
	 * About how many instructions each chunk may run. The default is 2^20, and 256 more for
	 * each byte of `chunk_size` or of `capacity`, whichever is larger, up to 2^32 - 1.
	 */
	uint32_t fuel;
	/** The most chunks in flight. The default is 16, or as many as fit in 64 MiB, but 2 at
	 * least. */
	uint32_t depth;
	/** The longest that the scan may go without finishing a chunk. Default 10,000, at most
	 * 60,000. */
	uint32_t timeout_ms;

	/** "auto", "device", "host", "idle" or "periodic". The default is the bdev's. */
	const char *placement;
	/** "periodic" runs the first `profile_length` of each `profile_period` chunks on both
	 * sides. */
	uint32_t profile_period;
	uint32_t profile_length;

	/** Out: the bytes of output, and for a write the offset of the first. */
	uint64_t output_len;
	uint64_t written_at;
	/** Out: the chunks that finished, those of them on the device, and those in optimised code.
	 */
	uint64_t chunks;
	uint64_t device_chunks;
	uint64_t optimised_chunks;
	/** Out: the fuel that they spent, and the real time that the program ran for. */
	uint64_t fuel_used;
	uint64_t compute_ns;
	/** Out: the bytes of data and replies that crossed the link. */
	uint64_t bytes_moved;
	/** Out: what the program returned, if the scan failed with -ECANCELED. */
	int64_t program_status;
	/** Out: under a device profile, how much later than the model its device chunks answered.
	 */
	uint64_t lag_ns;
};

/**
 * Run a scan and wait for it. It sees every write that has completed.
 *
 * A read that fails has delivered the outputs of the chunks before the one at fault. A write
 * changes the file only once every chunk has succeeded, and one that fails past the file's end
 * leaves no trace. For that, a long write to a zone or a descriptor runs its program twice.
 *
 * \return 0, or:
 * - -ECANCELED: the program returned a negative number.
 * - -ENOBUFS: it wrote, or returned a length, past the capacity.
 * - -EFAULT: it reached outside its arena in any other way.
 * - -EDQUOT: it spent its fuel.
 * - -ERANGE: the range reaches past the end of the file.
 * - -EMSGSIZE: the outputs together do not fit in `output`.
 * - -ENOSPC, -EFBIG or -EROFS: as from sode_pwrite(). A descriptor adds the kernel's errors.
 * - -ESTALE: the file was truncated, or the zone was reset, under the scan.
 * - -ETIMEDOUT, -ENOSYS or -E2BIG: as from sode_run().
 * - What `consume` returned.
 */
int sode_scan(struct sode_scan *scan);

/** Runs on the queue's thread, with a status of sode_scan(). It may submit more. */
typedef void (*sode_scan_done_fn)(struct sode_scan *scan, int status, void *arg);

/**
 * sode_submit() for a scan, which takes one place in the queue. A queue's writes run in turn.
 *
 * \return 0; -EAGAIN if the queue is full; or -ENOSYS or -E2BIG, as from sode_scan().
 */
int sode_scan_submit(struct sode_queue *queue, struct sode_scan *scan, sode_scan_done_fn done,
		     void *arg);

/* ---- The shapes of λ-IO's calls. Each scan is one chunk, of `length` bytes. ---- */

/** sode_program_load_file() with SODE_PROGRAM_SCAN. */
int sode_load_lambda(struct sode_conn *conn, const char *path, struct sode_program **program);

/**
 * Run the program on `length` bytes at `offset`, and store its output at `buf`.
 *
 * \param capacity The size of `buf`. 0 stands for `length`.
 * \return The output's length, or an error of sode_scan().
 */
ssize_t sode_pread_lambda(struct sode_file *file, void *buf, size_t length, uint64_t offset,
			  struct sode_program *program, size_t capacity);

/** Run the program on the `length` bytes at `buf`, and write its output at `offset`. */
ssize_t sode_pwrite_lambda(struct sode_file *file, const void *buf, size_t length, uint64_t offset,
			   struct sode_program *program, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
