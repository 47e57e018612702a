/* SPDX-License-Identifier: BSD-3-Clause */

#include "chains.h"

#include <stdio.h>

#include "resubmit/trace.h"
#include "test/unit/program/support.h"

const struct sode_code *
chain_load(const char *path)
{
	struct sode_object *object;
	struct sode_code *code;
	char name[256];

	snprintf(name, sizeof(name), "../../%s", path);
	object = parse_built(name, NULL);
	code = compile_object(object);
	sode_object_free(object);
	return code;
}

void
chain_init(struct sode_chain *chain, struct sode_extent_map *map)
{
	chain->arena = aligned_alloc(64, SODE_CHAIN_ARENA_SIZE);
	FUZZ_CHECK(chain->arena != NULL);
	memset(chain->arena, 0, SODE_CHAIN_ARENA_SIZE);
	for (int i = 0; i < SODE_MAX_FILES; i++) {
		chain->maps[i] = map;
	}
}

struct sode_extent_map *
chain_map(uint64_t size)
{
	struct sode_extent_map *map = sode_extent_map_alloc(1);

	FUZZ_CHECK(map != NULL);
	map->size = size;
	return map;
}

void
chain_read(struct sode_chain *chain, const uint8_t *disk)
{
	struct sode_cursor cursor = sode_chain_cursor(chain);

	while (sode_cursor_has_more(&cursor)) {
		struct sode_piece piece = sode_cursor_next(&cursor, 512, SODE_MAX_DATA);

		FUZZ_CHECK(piece.len > 0 && piece.at + piece.len <= chain->data_len);
		sode_piece_copy(&piece, sode_chain_data(chain), disk);
	}
}

enum sode_step
chain_run_hop(struct sode_chain *chain)
{
	static _Alignas(64) uint8_t copy[SODE_CHAIN_ARENA_SIZE];
	enum sode_step step;

	if (chain->tracer == NULL) {
		return sode_chain_run_hop(chain, copy);
	}
	sode_tracer_note_reads(chain, 0);
	sode_tracer_begin_hop(chain);
	step = sode_chain_run_hop(chain, copy);
	sode_tracer_end_hop(chain);
	return step;
}

/* Unchecked, since checks would make it most of a run's time. */
__attribute__((no_sanitize("address", "undefined"))) static bool
is_wiped(const uint64_t *arena)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < SODE_CHAIN_ARENA_SIZE / sizeof(*arena); i += 4) {
		bits |= arena[i] | arena[i + 1] | arena[i + 2] | arena[i + 3];
	}
	return bits == 0;
}

void
chain_end(struct sode_chain *chain)
{
	sode_chain_wipe(chain);
	FUZZ_CHECK(is_wiped((const uint64_t *)chain->arena));
}
