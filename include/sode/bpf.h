/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * What a program sees. Build programs with `clang -O2 -g -target bpf`.
 *
 * A chain program is `int NAME(struct bpf_sode *ctx)`. It runs once after each read. It returns 0,
 * having either set `done` or named the next reads. Any other return value fails the request.
 *
 * A scan program is `long NAME(void *output, void *input, unsigned long length)`, and may take a
 * `const struct bpf_sode_scan *` as a fourth argument. It runs once for each chunk, on an output of
 * zeros and with its variables as they were compiled. It returns the output's length, or a negative
 * number to fail the scan. The input and the output are aligned to 64 bytes.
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

/** A scan's context. */
struct bpf_sode_scan {
	/** The bytes of this struct that are set. Later releases may add fields. */
	unsigned long size;
	/** The room at the output. */
	unsigned long capacity;
	/** The chunk's file offset. In a write: the scan's, plus the input before this chunk. */
	unsigned long long offset;
	/** Non-zero in the scan's last chunk. */
	unsigned long last;
	/** The caller's parameters, aligned to 64 bytes. */
	const void *params;
	unsigned long params_len;
	/** The first three arguments. */
	void *output;
	void *input;
	unsigned long length;
};

/**
 * SODE_CALL(number, ...) calls a helper with up to five integers or pointers, and yields the 64
 * bits that it returns. `number` is a constant. See sode/helper.h.
 */
#define SODE_CALL(...) SODE_CALL_(__VA_ARGS__, 0, 0, 0, 0, 0, 0)

#define SODE_HELPER_PRINTF 4096
#define SODE_MAX_PRINTF_ARGS 12

/**
 * sode_printf(format, ...) writes to whoever traces the request, and otherwise does nothing. It
 * takes up to 12 values, and printf()'s conversions d, i, u, o, x, X, c, s and p, with their flags,
 * widths, precisions and sizes. Anything else is printed as it stands. A task keeps 4 KiB.
 */
#define sode_printf(...)                                                                           \
	do {                                                                                       \
		if (0) {                                                                           \
			__builtin_printf(__VA_ARGS__); /* The compiler checks the format. */       \
		}                                                                                  \
		SODE_PRINTF_(SODE_COUNT_(__VA_ARGS__, 13, 13, 13, 13, 12, 11, 10, 9, 8, 7, 6, 5,   \
					 4, 3, 2, 1, 0, 0),                                        \
			     __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);                  \
	} while (0)

/* The rest is how those two are made. */

typedef unsigned long long sode_word_;

#ifdef __bpf__
/* NOLINTBEGIN(performance-no-int-to-ptr): this is how C spells eBPF's call of a helper. */
#define SODE_CALL_(number, a, b, c, d, e, ...)                                                     \
	((sode_word_(*)(sode_word_, sode_word_, sode_word_, sode_word_, sode_word_))(number))(     \
		(sode_word_)(a), (sode_word_)(b), (sode_word_)(c), (sode_word_)(d),                \
		(sode_word_)(e))
/* NOLINTEND(performance-no-int-to-ptr) */
#else
/* `sode native` provides this. */
extern sode_word_ (*const sode_native_call_)(unsigned int number, const sode_word_ args[5]);
#define SODE_CALL_(number, a, b, c, d, e, ...)                                                     \
	sode_native_call_(number,                                                                  \
			  (const sode_word_[]){(sode_word_)(a), (sode_word_)(b), (sode_word_)(c),  \
					       (sode_word_)(d), (sode_word_)(e)})
#endif

#define SODE_COUNT_(format, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, count, ...) count

#define SODE_PRINTF_(count, format, a, b, c, d, e, f, g, h, i, j, k, l, ...)                       \
	_Static_assert((count) <= SODE_MAX_PRINTF_ARGS, "sode_printf takes at most 12 values");    \
	const sode_word_ sode_values_[] = {(sode_word_)(a), (sode_word_)(b), (sode_word_)(c),      \
					   (sode_word_)(d), (sode_word_)(e), (sode_word_)(f),      \
					   (sode_word_)(g), (sode_word_)(h), (sode_word_)(i),      \
					   (sode_word_)(j), (sode_word_)(k), (sode_word_)(l)};     \
	SODE_CALL(SODE_HELPER_PRINTF, format, sode_values_, count)

#endif
