/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * What a chain program sees. Build programs with `clang -O2 -g -target bpf`.
 *
 * A program is `int NAME(struct bpf_sode *ctx)`. It runs once after each read. It returns 0, having
 * either set `done` or named the next reads. Any other return value fails the request.
 */

#ifndef SODE_BPF_H
#define SODE_BPF_H

/** The most reads in one hop. */
#define SODE_MAX_READS 16

/** The most jobs in a parallel hop. */
#define SODE_MAX_JOBS 16

/** The least number of addressable bytes at `data` and at `scratch`. */
#define SODE_PAGE_SIZE 4096

/** The context. Its first 280 bytes are XRP's. The runtime rewrites all of it before each hop. */
struct bpf_sode {
	/** Set non-zero to finish. */
	int done;
	/** File offsets to read next, at any alignment. */
	unsigned long long next_addr[SODE_MAX_READS];
	/** Their lengths. The first 0 ends the list, but `size[0] == 0` repeats the last length. */
	unsigned long long size[SODE_MAX_READS];
	/** What was just read. Several reads lie back to back, in order. */
	char *data;
	/** The caller's input and result, kept across hops. */
	char *scratch;
	/** This task's index in a parallel hop, or `job_count` for its leader. Else 0. */
	int job;
	/** How many hops came before this one. */
	unsigned int hop;
	/** How many bytes were just read. */
	unsigned int data_len;
	/** The size of the scratch. */
	unsigned int scratch_len;
	/** Which of the request's files each next read is in. Starts each hop as zeros. */
	unsigned char next_file[SODE_MAX_READS];
	/** How many files the request names. */
	unsigned int file_count;
	/** The file that `data` starts in. */
	unsigned int data_file;
	/** The offset in that file of `data[0]`. */
	unsigned long long data_addr;
	/**
	 * Each job's result. A job writes `results[job]`, which is all that is kept of it, and the
	 * leader reads them all.
	 */
	unsigned long long results[SODE_MAX_JOBS];
	/** How many jobs run before the leader at each hop: 0 unless the request is parallel. */
	unsigned int job_count;
	/** Zero. */
	unsigned char reserved[52];
};

/** XRP's name for the context. */
#define bpf_xrp bpf_sode

#endif
