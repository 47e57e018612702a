/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The parameters and outputs of λ-IO's and ZCSD's scan programs. Both eBPF and native code include
 * this. Numbers are little-endian, and sums wrap around.
 *
 * A program whose output would not fit returns the length that it needs so far, which fails the
 * scan with -ENOBUFS.
 */

#ifndef SODE_BPF_SCANS_H
#define SODE_BPF_SCANS_H

#include "sode/bpf.h"

/* Returned for a chunk that ends within a number, a row of KNN's or a pair of Bitmap's. */
#define SODE_SCAN_BAD_INPUT (-1)
/* Returned for parameters of the wrong length. */
#define SODE_SCAN_BAD_PARAMS (-2)

typedef long sode_scan_fn(void *output, void *input, unsigned long length,
			  const struct bpf_sode_scan *scan);

/* Each reads signed integers, takes no parameters, and puts out one of these for each chunk. */
sode_scan_fn stats64, stats32;

struct sode_stats_result {
	long long max;
	long long min;
	long long sum;
};

/* Its parameters are a target's features, or none for the origin. It puts out a result a row. */
sode_scan_fn knn;

#define SODE_KNN_FEATURES 255

struct sode_knn_row {
	long long id;
	long long features[SODE_KNN_FEATURES];
};

struct sode_knn_result {
	long long id;
	/* L1. */
	unsigned long long distance;
};

/*
 * Its parameters are a pattern, of one byte to a whole row. For each row it puts out a `long long`:
 * where the pattern first starts, or -1. A chunk's last row may be short.
 */
sode_scan_fn grep;

#define SODE_GREP_ROW 4096

/* Expands runs, up to a count of 0 or the chunk's end. It takes no parameters. */
sode_scan_fn bitmap;

struct sode_bitmap_run {
	unsigned char count;
	unsigned char byte;
};

/*
 * Reads `unsigned int`s, and puts out how many of them exceed a threshold, as one `unsigned long
 * long`. Its parameter is that threshold, an `unsigned int`, or none for ZCSD's.
 */
sode_scan_fn filter;

#define SODE_FILTER_THRESHOLD 0x3fffffffU

/* Counts each value of a byte, from which a chunk's entropy follows. It takes no parameters. */
sode_scan_fn entropy;

struct sode_entropy_result {
	unsigned int counts[256];
};

#endif
