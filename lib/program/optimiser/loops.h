/* SPDX-License-Identifier: BSD-3-Clause */

/* A function's loops, which LLVM's C API does not show. */

#ifndef SODE_PROGRAM_OPTIMISER_LOOPS_H
#define SODE_PROGRAM_OPTIMISER_LOOPS_H

#include "program/optimiser/optimiser.h"

/* From LLVM's objects to anything. A zeroed one is empty. */
struct sode_map {
	void *root;
};

void sode_map_put(struct sode_map *map, const void *key, void *value);
/* NULL if it is not there. */
void *sode_map_get(const struct sode_map *map, const void *key);

struct sode_block {
	LLVMBasicBlockRef ref;
	/* In reverse postorder, where every cycle has an edge that does not lead forward. */
	uint32_t index;
	/* The innermost that it is in, or NULL. */
	struct sode_loop *loop;
	/* The last search that came here. */
	uint32_t search;
};

/* It is entered only from its preheader, and goes round only from its latch. That is one lap. */
struct sode_loop {
	struct sode_loop *parent;
	struct sode_block *preheader;
	struct sode_block *header;
	struct sode_block *latch;
	/* With those of the loops in it, in order. */
	struct sode_block **blocks;
	uint32_t block_count;
	bool has_children;
	/* It holds a cycle that is no such loop. Otherwise a lap passes each own block at most
	 * once. */
	bool tangled;
};

/* Of the function as it was when they were found. */
struct sode_loops {
	struct sode_block **blocks;
	uint32_t block_count;
	struct sode_map by_ref;
	uint32_t search;
};

struct sode_loops sode_loops_find(LLVMValueRef function);

/* The loop that starts at the block, or NULL. */
static inline struct sode_loop *
sode_loop_headed_by(const struct sode_block *block)
{
	return block->loop != NULL && block->loop->header == block ? block->loop : NULL;
}

bool sode_loop_contains(const struct sode_loops *loops, const struct sode_loop *loop,
			LLVMBasicBlockRef block);

/* Whether a lap cannot be completed without passing one of the loop's blocks. */
bool sode_loop_always_passes(struct sode_loops *loops, const struct sode_loop *loop,
			     struct sode_block *block);

/* For a branch that may leave the loop: the value of its condition that stays. Otherwise -1. */
int sode_loop_stays_if(const struct sode_loops *loops, const struct sode_loop *loop,
		       LLVMValueRef jump);

/* The value that a phi takes on the way from a block, or NULL. */
LLVMValueRef sode_phi_value(LLVMValueRef phi, const struct sode_block *from);

/*
 * Copies the loop, which must be in LCSSA. The map leads from its blocks and instructions to the
 * copy's. The caller must make the preheader lead to both.
 */
struct sode_map sode_loop_copy(const struct sode_loop *loop);

#define SODE_FOR_INSTRUCTIONS(instruction, block)                                                  \
	for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); (instruction) != NULL;     \
	     (instruction) = LLVMGetNextInstruction(instruction))

#endif
