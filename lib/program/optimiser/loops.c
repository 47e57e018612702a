/* SPDX-License-Identifier: BSD-3-Clause */

#include "program/optimiser/loops.h"

#include <search.h>

struct pair {
	const void *key;
	void *value;
};

static int
compare_keys(const void *a, const void *b)
{
	uintptr_t first = (uintptr_t)((const struct pair *)a)->key;
	uintptr_t second = (uintptr_t)((const struct pair *)b)->key;

	return (first > second) - (first < second);
}

void
sode_map_put(struct sode_map *map, const void *key, void *value)
{
	struct pair *pair = sode_allocate(1, sizeof(*pair));

	*pair = (struct pair){key, value};
	if (tsearch(pair, &map->root, compare_keys) == NULL) {
		sode_give_up("out of memory");
	}
}

void *
sode_map_get(const struct sode_map *map, const void *key)
{
	struct pair **found = tfind(&(struct pair){.key = key}, &map->root, compare_keys);

	return found != NULL ? (*found)->value : NULL;
}

/* Fills `blocks` from `*end` downwards. */
static void
order_blocks(struct sode_loops *loops, LLVMBasicBlockRef ref, uint32_t *end)
{
	LLVMValueRef jump = LLVMGetBasicBlockTerminator(ref);
	struct sode_block *block;

	if (sode_map_get(&loops->by_ref, ref) != NULL) {
		return;
	}
	block = sode_allocate(1, sizeof(*block));
	sode_map_put(&loops->by_ref, ref, block);
	for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++) {
		order_blocks(loops, LLVMGetSuccessor(jump, i), end);
	}
	block->ref = ref;
	block->index = --*end;
	loops->blocks[block->index] = block;
}

/* Each use of a block is a jump to it. */
#define FOR_EDGES_TO(edge, block)                                                                  \
	for (LLVMUseRef edge = LLVMGetFirstUse(LLVMBasicBlockAsValue((block)->ref));               \
	     (edge) != NULL; (edge) = LLVMGetNextUse(edge))

static struct sode_block *
source_of(const struct sode_loops *loops, LLVMUseRef edge)
{
	struct sode_block *block =
		sode_map_get(&loops->by_ref, LLVMGetInstructionParent(LLVMGetUser(edge)));

	if (block == NULL) {
		sode_give_up("a loop is entered from an unknown block");
	}
	return block;
}

/*
 * Marks what leads to `block` other than through a marked block. Returns false if one of those
 * comes before `first`.
 */
static bool
mark_back(struct sode_loops *loops, struct sode_block *block, uint32_t first)
{
	if (block->search == loops->search) {
		return true;
	}
	if (block->index < first) {
		return false;
	}
	block->search = loops->search;
	FOR_EDGES_TO(edge, block) {
		if (!mark_back(loops, source_of(loops, edge), first)) {
			return false;
		}
	}
	return true;
}

static void
add_loop(struct sode_loops *loops, struct sode_loop found)
{
	struct sode_loop *loop = sode_allocate(1, sizeof(*loop));

	*loop = found;
	loop->blocks = sode_allocate(loops->block_count - loop->header->index, sizeof(void *));
	for (uint32_t i = loop->header->index; i < loops->block_count; i++) {
		if (loops->blocks[i]->search == loops->search) {
			loops->blocks[i]->loop = loop;
			loop->blocks[loop->block_count++] = loops->blocks[i];
		}
	}
	if (loop->parent != NULL) {
		loop->parent->has_children = true;
	}
}

/* The loops around the block have been found. */
static void
find_loop_at(struct sode_loops *loops, struct sode_block *header)
{
	struct sode_loop loop = {.parent = header->loop, .header = header};
	uint32_t edges = 0;

	FOR_EDGES_TO(edge, header) {
		struct sode_block *from = source_of(loops, edge);

		*(from->index < header->index ? &loop.preheader : &loop.latch) = from;
		edges++;
	}
	if (loop.latch == NULL) {
		return;
	}
	header->search = ++loops->search;
	if (edges == 2 && loop.preheader != NULL &&
	    LLVMGetNumSuccessors(LLVMGetBasicBlockTerminator(loop.preheader->ref)) == 1 &&
	    mark_back(loops, loop.latch, header->index)) {
		add_loop(loops, loop);
		return;
	}
	for (struct sode_loop *around = header->loop; around != NULL; around = around->parent) {
		around->tangled = true;
	}
}

struct sode_loops
sode_loops_find(LLVMValueRef function)
{
	struct sode_loops loops = {.block_count = LLVMCountBasicBlocks(function)};
	uint32_t unreached = loops.block_count;

	loops.blocks = sode_allocate(loops.block_count, sizeof(void *));
	order_blocks(&loops, LLVMGetEntryBasicBlock(function), &unreached);
	if (unreached != 0) {
		sode_give_up("dead code was left in");
	}
	for (uint32_t i = 0; i < loops.block_count; i++) {
		find_loop_at(&loops, loops.blocks[i]);
	}
	return loops;
}

bool
sode_loop_contains(const struct sode_loops *loops, const struct sode_loop *loop,
		   LLVMBasicBlockRef block)
{
	const struct sode_block *known = sode_map_get(&loops->by_ref, block);
	const struct sode_loop *around = known != NULL ? known->loop : NULL;

	while (around != NULL && around != loop) {
		around = around->parent;
	}
	return around != NULL;
}

bool
sode_loop_always_passes(struct sode_loops *loops, const struct sode_loop *loop,
			struct sode_block *block)
{
	block->search = ++loops->search;
	return mark_back(loops, loop->latch, loop->header->index + 1);
}

int
sode_loop_stays_if(const struct sode_loops *loops, const struct sode_loop *loop, LLVMValueRef jump)
{
	bool if_true;

	if (!LLVMIsABranchInst(jump) || !LLVMIsConditional(jump)) {
		return -1;
	}
	if_true = sode_loop_contains(loops, loop, LLVMGetSuccessor(jump, 0));
	return if_true != sode_loop_contains(loops, loop, LLVMGetSuccessor(jump, 1)) ? if_true : -1;
}

LLVMValueRef
sode_phi_value(LLVMValueRef phi, const struct sode_block *from)
{
	for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
		if (LLVMGetIncomingBlock(phi, i) == from->ref) {
			return LLVMGetIncomingValue(phi, i);
		}
	}
	return NULL;
}

static void *
copy_of(const struct sode_map *copies, void *original)
{
	return sode_map_get(copies, original) ?: original;
}

/* Gives `phi` the original's ways in: all of them, or only those that have a copy. */
static void
add_ways_in(const struct sode_map *copies, LLVMValueRef phi, LLVMValueRef original)
{
	for (unsigned i = LLVMCountIncoming(original); i-- > 0;) {
		LLVMBasicBlockRef was = LLVMGetIncomingBlock(original, i),
				  from = copy_of(copies, was);
		LLVMValueRef value = copy_of(copies, LLVMGetIncomingValue(original, i));

		if (phi != original || from != was) {
			LLVMAddIncoming(phi, &value, &from, 1);
		}
	}
}

static void
copy_block(struct sode_map *copies, LLVMBuilderRef builder, LLVMBasicBlockRef block)
{
	LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlock(LLVMGetBasicBlockParent(block), ""));
	sode_map_put(copies, block, LLVMGetInsertBlock(builder));
	SODE_FOR_INSTRUCTIONS(original, block) {
		LLVMValueRef copy;

		/* The C API cannot change the blocks that a phi names. */
		if (LLVMIsAPHINode(original)) {
			copy = LLVMBuildPhi(builder, LLVMTypeOf(original), "");
		} else {
			copy = LLVMInstructionClone(original);
			LLVMInsertIntoBuilder(builder, copy);
		}
		sode_map_put(copies, original, copy);
	}
}

static void
connect_block(const struct sode_map *copies, LLVMBasicBlockRef block)
{
	SODE_FOR_INSTRUCTIONS(original, block) {
		LLVMValueRef copy = sode_map_get(copies, original);

		if (LLVMIsAPHINode(original)) {
			add_ways_in(copies, copy, original);
			continue;
		}
		for (int i = 0; i < LLVMGetNumOperands(copy); i++) {
			LLVMSetOperand(copy, i, copy_of(copies, LLVMGetOperand(copy, i)));
		}
	}
}

/* In LCSSA, all that leaves a loop does so through the phis of the blocks that it exits to. */
static void
connect_exits(const struct sode_map *copies, struct sode_map *done, LLVMBasicBlockRef block)
{
	LLVMValueRef jump = LLVMGetBasicBlockTerminator(block);

	for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++) {
		LLVMBasicBlockRef to = LLVMGetSuccessor(jump, i);

		if (sode_map_get(copies, to) != NULL || sode_map_get(done, to) != NULL) {
			continue;
		}
		sode_map_put(done, to, to);
		for (LLVMValueRef phi = LLVMGetFirstInstruction(to); LLVMIsAPHINode(phi);
		     phi = LLVMGetNextInstruction(phi)) {
			add_ways_in(copies, phi, phi);
		}
	}
}

struct sode_map
sode_loop_copy(const struct sode_loop *loop)
{
	LLVMBuilderRef builder = LLVMCreateBuilder();
	struct sode_map copies = {0}, exits = {0};

	for (uint32_t i = 0; i < loop->block_count; i++) {
		copy_block(&copies, builder, loop->blocks[i]->ref);
	}
	for (uint32_t i = 0; i < loop->block_count; i++) {
		connect_block(&copies, loop->blocks[i]->ref);
		connect_exits(&copies, &exits, loop->blocks[i]->ref);
	}
	return copies;
}
