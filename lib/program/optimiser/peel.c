/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An inner loop that ends on what it reads, as when it compares two strings, often ends in its
 * first lap. With that lap in front of it, the outer loop seldom pays to enter it.
 */

#include "program/optimiser/loops.h"

#define MAX_BLOCKS 8
#define FIRST_LAP_ODDS 8

/* A branch that leaves the loop on a value that was loaded, or NULL. */
static LLVMValueRef
find_data_exit(const struct sode_loops *loops, const struct sode_loop *loop)
{
	for (uint32_t i = 0; i < loop->block_count; i++) {
		LLVMValueRef jump = LLVMGetBasicBlockTerminator(loop->blocks[i]->ref);

		if (sode_loop_stays_if(loops, loop, jump) >= 0 &&
		    LLVMIsAICmpInst(LLVMGetCondition(jump)) &&
		    (LLVMIsALoadInst(LLVMGetOperand(LLVMGetCondition(jump), 0)) ||
		     LLVMIsALoadInst(LLVMGetOperand(LLVMGetCondition(jump), 1)))) {
			return jump;
		}
	}
	return NULL;
}

static void
peel(const struct sode_loops *loops, const struct sode_loop *loop, LLVMValueRef exit,
     LLVMBuilderRef builder)
{
	struct sode_map copies = sode_loop_copy(loop);
	LLVMBasicBlockRef header = loop->header->ref, first = sode_map_get(&copies, header);
	LLVMBasicBlockRef latch = sode_map_get(&copies, loop->latch->ref);
	LLVMValueRef jump = LLVMGetBasicBlockTerminator(latch), phi;

	sode_mark_odds(sode_map_get(&copies, exit), !sode_loop_stays_if(loops, loop, exit),
		       FIRST_LAP_ODDS);
	for (unsigned i = 0; i < LLVMGetNumSuccessors(jump); i++) {
		if (LLVMGetSuccessor(jump, i) == first) {
			LLVMSetSuccessor(jump, i, header);
		}
	}
	for (phi = LLVMGetFirstInstruction(header); LLVMIsAPHINode(phi);
	     phi = LLVMGetNextInstruction(phi)) {
		LLVMValueRef next = sode_phi_value(phi, loop->latch);

		next = sode_map_get(&copies, next) ?: next;
		LLVMAddIncoming(phi, &next, &latch, 1);
	}
	while (LLVMIsAPHINode(phi = LLVMGetFirstInstruction(first))) {
		LLVMReplaceAllUsesWith(phi, sode_phi_value(phi, loop->preheader));
		LLVMInstructionEraseFromParent(phi);
	}
	/* The header's phis still name the preheader, so an edge stays for LLVM to remove. */
	LLVMInstructionEraseFromParent(LLVMGetBasicBlockTerminator(loop->preheader->ref));
	LLVMPositionBuilderAtEnd(builder, loop->preheader->ref);
	LLVMBuildCondBr(builder, sode_truth(true), first, header);
}

void
sode_peel_loops(const struct sode_unit *unit)
{
	struct sode_loops loops = sode_loops_find(unit->run);
	LLVMBuilderRef builder = LLVMCreateBuilder();

	for (uint32_t i = 0; i < loops.block_count; i++) {
		const struct sode_loop *loop = sode_loop_headed_by(loops.blocks[i]);
		LLVMValueRef exit;

		if (loop != NULL && loop->parent != NULL && !loop->has_children &&
		    loop->block_count <= MAX_BLOCKS &&
		    (exit = find_data_exit(&loops, loop)) != NULL) {
			peel(&loops, loop, exit, builder);
		}
	}
}
