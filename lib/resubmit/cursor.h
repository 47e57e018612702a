/* SPDX-License-Identifier: BSD-3-Clause */

/* Cuts reads of files into pieces that are each one read of the device. */

#ifndef SODE_RESUBMIT_CURSOR_H
#define SODE_RESUBMIT_CURSOR_H

#include <string.h>

#include "resubmit/extent_map.h"
#include "sode/sode.h"

/* Start it with the first three fields set and the rest zero. The reads lie inside their files. */
struct sode_cursor {
	const struct sode_trail_entry *reads;
	struct sode_extent_map *const *maps;
	uint32_t count;
	uint32_t index;
	/* Bytes handed out: of the read at `index`, and of all. */
	uint32_t within;
	uint32_t total;
};

struct sode_piece {
	/* The whole blocks to read, in bytes. At SODE_HOLE there are none, and `len` zeros. */
	uint64_t address;
	uint32_t span;
	/* The part of them that is wanted, and its place in the output. */
	uint32_t skip;
	uint32_t len;
	uint32_t at;
	/* That of its map. */
	uint64_t zone_epoch;
};

static inline bool
sode_cursor_has_more(const struct sode_cursor *cursor)
{
	return cursor->index < cursor->count;
}

/* Moves on by `len` bytes, which the present read has left. */
static inline void
sode_cursor_skip(struct sode_cursor *cursor, uint32_t len)
{
	cursor->total += len;
	cursor->within += len;
	if (cursor->within == cursor->reads[cursor->index].length) {
		cursor->index++;
		cursor->within = 0;
	}
}

/* Takes the next piece, which must exist. `max_span` is a multiple of `block_size`. */
static inline struct sode_piece
sode_cursor_next(struct sode_cursor *cursor, uint32_t block_size, uint32_t max_span)
{
	const struct sode_trail_entry *read = &cursor->reads[cursor->index];
	uint64_t len = read->length - cursor->within;
	uint64_t address = sode_extent_map_lookup(cursor->maps[read->file],
						  read->offset + cursor->within, &len);
	struct sode_piece piece = {.at = cursor->total};

	piece.zone_epoch = cursor->maps[read->file]->zone_epoch;
	piece.skip = address != SODE_HOLE ? (uint32_t)(address % block_size) : 0;
	piece.address = address - piece.skip;
	piece.len = len < max_span - piece.skip ? (uint32_t)len : max_span - piece.skip;
	piece.span = (piece.skip + piece.len + block_size - 1) / block_size * block_size;

	sode_cursor_skip(cursor, piece.len);
	return piece;
}

/* Puts a piece in its place in `output`, from a device whose bytes are at `memory`. */
static inline void
sode_piece_copy(const struct sode_piece *piece, uint8_t *output, const uint8_t *memory)
{
	if (piece->address == SODE_HOLE) {
		memset(output + piece->at, 0, piece->len);
	} else {
		memcpy(output + piece->at, memory + piece->address + piece->skip, piece->len);
	}
}

#endif
