/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A loop that can stop at any access or charge does not vectorise. So a loop gets a copy without
 * those checks, and a guard that enters the copy only if none of them could fail. Otherwise the
 * original runs, and stops exactly where uBPF's code does. The copy still counts its fuel.
 */

#include "program/optimiser/bounds.h"

static bool
calls(LLVMValueRef instruction, LLVMValueRef function)
{
	return LLVMIsACallInst(instruction) && LLVMGetCalledValue(instruction) == function;
}

static LLVMValueRef
both_at_most(LLVMBuilderRef b, LLVMValueRef holds, LLVMValueRef value, LLVMValueRef most)
{
	return LLVMBuildAnd(b, holds, LLVMBuildICmp(b, LLVMIntULE, value, most, ""), "");
}

/* What the block charges, or -1 if that is not a constant. */
static int64_t
charges_in(const struct sode_unit *unit, LLVMBasicBlockRef block)
{
	int64_t sum = 0;

	SODE_FOR_INSTRUCTIONS(call, block) {
		if (!calls(call, unit->charge)) {
			continue;
		}
		if (!LLVMIsAConstantInt(LLVMGetOperand(call, SODE_CHECK_AMOUNT))) {
			return -1;
		}
		sum += LLVMConstIntGetSExtValue(LLVMGetOperand(call, SODE_CHECK_AMOUNT));
	}
	return sum;
}

/* The most that a loop spends each time that it is entered, if `*holds`. Or NULL. */
static LLVMValueRef
most_fuel(const struct sode_unit *unit, struct sode_nest *nest, const struct sode_loop *loop,
	  LLVMValueRef *holds)
{
	LLVMBuilderRef b = nest->builder;
	struct sode_range laps = sode_most_laps(nest, loop);
	LLVMValueRef each = sode_word(0), total;

	for (uint32_t i = 0; i < loop->block_count && laps.low != NULL; i++) {
		const struct sode_loop *inner = sode_loop_headed_by(loop->blocks[i]);
		LLVMValueRef part = sode_word(0);

		if (loop->blocks[i]->loop == loop) {
			int64_t sum = charges_in(unit, loop->blocks[i]->ref);

			part = sum >= 0 ? sode_word(sum) : NULL;
		} else if (inner != NULL && inner->parent == loop) {
			part = most_fuel(unit, nest, inner, holds);
		}
		if (part == NULL) {
			return NULL;
		}
		each = LLVMBuildAdd(b, each, part, "");
	}
	if (laps.low == NULL) {
		return NULL;
	}
	/* The last lap is begun, but not completed. No run has more fuel than 32 bits hold. */
	total = LLVMBuildMul(b, each, LLVMBuildAdd(b, laps.span, sode_word(1), ""), "");
	*holds = LLVMBuildAnd(b, *holds, laps.holds, "");
	*holds = both_at_most(b, *holds, each, sode_word(UINT32_MAX));
	*holds = both_at_most(b, *holds, total, sode_word(UINT32_MAX));
	return total;
}

/* A condition under which the fuel lasts through the nest, or NULL. */
static LLVMValueRef
fuel_lasts(const struct sode_unit *unit, struct sode_nest *nest)
{
	LLVMBuilderRef b = nest->builder;
	LLVMValueRef holds = sode_truth(true), most = most_fuel(unit, nest, nest->top, &holds);

	if (most == NULL) {
		return NULL;
	}
	return LLVMBuildAnd(b, holds,
			    LLVMBuildICmp(b, LLVMIntSLE, most,
					  LLVMBuildLoad2(b, LLVMInt64Type(), unit->fuel, ""), ""),
			    "");
}

/* A condition under which a call of outside() always says no, or NULL. */
static LLVMValueRef
stays_inside(struct sode_nest *nest, LLVMValueRef call)
{
	LLVMBuilderRef b = nest->builder;
	struct sode_range offset = sode_range_of(nest, LLVMGetOperand(call, SODE_CHECK_SUBJECT));
	LLVMValueRef limit = sode_invariant(nest, LLVMGetOperand(call, SODE_CHECK_AMOUNT)), room;

	if (offset.low == NULL || limit == NULL) {
		return NULL;
	}
	room = sode_build_intrinsic(b, "llvm.usub.sat", LLVMBuildAdd(b, limit, sode_word(1), ""),
				    offset.span);
	return LLVMBuildAnd(b, offset.holds, LLVMBuildICmp(b, LLVMIntULT, offset.low, room, ""),
			    "");
}

/*
 * Builds the guard, and puts the checks that it covers in `covered`. The copy of an outer loop gets
 * no guards inside it, so it is made only if it needs no checks at all. Returns NULL for no copy.
 */
static LLVMValueRef
build_guard(const struct sode_unit *unit, struct sode_nest *nest, struct sode_map *covered)
{
	const struct sode_loop *loop = nest->top;
	LLVMValueRef guard = fuel_lasts(unit, nest), inside;

	for (uint32_t i = 0; i < loop->block_count && guard != NULL; i++) {
		SODE_FOR_INSTRUCTIONS(call, loop->blocks[i]->ref) {
			if (calls(call, unit->charge)) {
				sode_map_put(covered, call, call);
			} else if (!calls(call, unit->outside)) {
				continue;
			} else if ((inside = stays_inside(nest, call)) != NULL) {
				guard = LLVMBuildAnd(nest->builder, guard, inside, "");
				sode_map_put(covered, call, call);
			} else if (loop->has_children) {
				return NULL;
			}
		}
	}
	return guard;
}

static bool
uncheck(const struct sode_unit *unit, struct sode_nest *nest)
{
	const struct sode_loop *loop = nest->top;
	LLVMValueRef jump = LLVMGetBasicBlockTerminator(loop->preheader->ref), guard;
	struct sode_map covered = {0}, copies;

	LLVMPositionBuilderBefore(nest->builder, jump);
	guard = build_guard(unit, nest, &covered);
	if (guard == NULL) {
		return false;
	}
	copies = sode_loop_copy(loop);
	for (uint32_t i = 0; i < loop->block_count; i++) {
		SODE_FOR_INSTRUCTIONS(call, loop->blocks[i]->ref) {
			if (sode_map_get(&covered, call) != NULL) {
				LLVMSetOperand(sode_map_get(&copies, call), SODE_CHECK_CHECKED,
					       sode_truth(false));
			}
		}
	}
	sode_mark_odds(LLVMBuildCondBr(nest->builder, guard,
				       sode_map_get(&copies, loop->header->ref), loop->header->ref),
		       true, SODE_LONG_ODDS);
	LLVMInstructionEraseFromParent(jump);
	sode_mark_loop_cold(LLVMGetBasicBlockTerminator(loop->latch->ref));
	return true;
}

uint32_t
sode_uncheck_loops(const struct sode_unit *unit)
{
	struct sode_loops loops = sode_loops_find(unit->run);
	LLVMBuilderRef builder = LLVMCreateBuilder();
	uint32_t count = 0;

	/* Outer loops come first, so no loop has changed by the time that it is looked at. */
	for (uint32_t i = 0; i < loops.block_count; i++) {
		const struct sode_loop *loop = sode_loop_headed_by(loops.blocks[i]);

		if (loop != NULL && !loop->tangled) {
			count += uncheck(unit, &(struct sode_nest){&loops, loop, builder, {0}});
		}
	}
	return count;
}
