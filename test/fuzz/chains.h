/* SPDX-License-Identifier: BSD-3-Clause */

/* Chains of the build's own programs, on a disk in memory. */

#ifndef SODE_TEST_FUZZ_CHAINS_H
#define SODE_TEST_FUZZ_CHAINS_H

#include "fuzz.h"
#include "resubmit/chain.h"

/* `path` is within the build. */
const struct sode_code *chain_load(const char *path);

/* Gives a zeroed chain its arena, and `map` for every file. */
void chain_init(struct sode_chain *chain, struct sode_extent_map *map);

/* A file that is the first `size` bytes of the disk. */
struct sode_extent_map *chain_map(uint64_t size);

/* Makes the hop's reads, from `disk`. */
void chain_read(struct sode_chain *chain, const uint8_t *disk);

/* The hop's tasks, with a tracer if the chain has one. */
enum sode_step chain_run_hop(struct sode_chain *chain);

/* Wipes the chain, and checks that the next request would find nothing in the whole arena. */
void chain_end(struct sode_chain *chain);

#endif
