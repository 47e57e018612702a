/* SPDX-License-Identifier: BSD-3-Clause */

/* What ZCSD's two pull programs share. Their parameters and outputs are those in scans.h. */

#ifndef SODE_BPF_PIECES_H
#define SODE_BPF_PIECES_H

#include "bpf/scans.h"
#include "sode/bpf_pull.h"

/* Zone 0, a piece at a time. */
struct sode_pieces {
	void *bytes;
	unsigned long size;
	unsigned long offset;
	unsigned long end;
};

/* A piece fills the working memory, up to `most` bytes. That keeps a hop within a reactor's fuel.
 */
static inline struct sode_pieces
sode_pieces_start(unsigned long most)
{
	struct sode_pieces pieces = {.end = bpf_get_written(0)};

	bpf_get_mem_info(&pieces.bytes, &pieces.size);
	pieces.size = (pieces.size < most ? pieces.size : most) & ~7UL;
	return pieces;
}

/* Reads the next piece, and returns its length, or 0 at the end. */
static inline __attribute__((always_inline)) unsigned long
sode_pieces_next(struct sode_pieces *pieces)
{
	unsigned long left = pieces->end - pieces->offset;
	unsigned long length = left < pieces->size ? left : pieces->size;

	bpf_read(0, pieces->offset, length, pieces->bytes);
	pieces->offset += length;
	return length;
}

#endif
