/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How often a loop goes round. It looks for a test of a counter that every lap must pass, guesses
 * the lap at which that fails, and then evaluates the test for that lap. So a wrong guess, as when
 * the counter wraps around or steps over its end, gives no bound rather than a false one.
 */

#include "program/optimiser/bounds.h"

/* Of tests that are joined by `and` or `or`. */
#define MAX_DEPTH 4

/* A loop goes on only while `counter predicate end`. */
struct test {
	LLVMValueRef counter;
	LLVMIntPredicate predicate;
	LLVMValueRef end;
};

static const struct relation {
	LLVMIntPredicate inverse;
	LLVMIntPredicate swapped;
	/* Which way a counter must go to end it. */
	int direction;
	bool inclusive;
} g_relations[] = {
	[LLVMIntEQ] = {LLVMIntNE, LLVMIntEQ, 0, false},
	[LLVMIntNE] = {LLVMIntEQ, LLVMIntNE, 0, false},
	[LLVMIntULT] = {LLVMIntUGE, LLVMIntUGT, 1, false},
	[LLVMIntULE] = {LLVMIntUGT, LLVMIntUGE, 1, true},
	[LLVMIntUGT] = {LLVMIntULE, LLVMIntULT, -1, false},
	[LLVMIntUGE] = {LLVMIntULT, LLVMIntULE, -1, true},
	[LLVMIntSLT] = {LLVMIntSGE, LLVMIntSGT, 1, false},
	[LLVMIntSLE] = {LLVMIntSGT, LLVMIntSGE, 1, true},
	[LLVMIntSGT] = {LLVMIntSLE, LLVMIntSLT, -1, false},
	[LLVMIntSGE] = {LLVMIntSLT, LLVMIntSLE, -1, true},
};

LLVMValueRef
sode_invariant(struct sode_nest *nest, LLVMValueRef value)
{
	if (LLVMIsAConstantInt(value)) {
		return value;
	}
	if (!LLVMIsAInstruction(value) ||
	    sode_loop_contains(nest->loops, nest->top, LLVMGetInstructionParent(value))) {
		return NULL;
	}
	/* LLVM may have hoisted it to where it is poison, if the loop then makes no use of it. */
	return LLVMBuildFreeze(nest->builder, value, "");
}

/* The `x` of `x opcode constant`, or NULL if the value is not that. */
static LLVMValueRef
operand_of(LLVMValueRef value, LLVMOpcode opcode, uint64_t constant)
{
	return value != NULL && LLVMGetInstructionOpcode(value) == opcode &&
			       LLVMGetOperand(value, 1) == sode_word(constant)
		       ? LLVMGetOperand(value, 0)
		       : NULL;
}

LLVMValueRef
sode_extension_of(LLVMValueRef value, bool *is_signed)
{
	*is_signed = LLVMIsASExtInst(value) || LLVMGetInstructionOpcode(value) == LLVMAShr;
	if (LLVMIsAZExtInst(value) || LLVMIsASExtInst(value)) {
		return sode_width_of(value) == 64 && sode_width_of(LLVMGetOperand(value, 0)) == 32
			       ? LLVMGetOperand(value, 0)
			       : NULL;
	}
	return operand_of(value, LLVMAnd, UINT32_MAX)
		       ?: operand_of(operand_of(value, LLVMAShr, 32), LLVMShl, 32);
}

/* Strips constants that were added to a value, and adds them to `*sum`. */
static LLVMValueRef
strip_constants(LLVMValueRef value, uint64_t *sum)
{
	while (LLVMGetInstructionOpcode(value) == LLVMAdd &&
	       LLVMIsAConstantInt(LLVMGetOperand(value, 1))) {
		*sum += LLVMConstIntGetSExtValue(LLVMGetOperand(value, 1));
		value = LLVMGetOperand(value, 0);
	}
	return value;
}

LLVMValueRef
sode_counter_start(const struct sode_loop *loop, LLVMValueRef phi, int64_t *step)
{
	uint64_t sum = 0;

	if (!LLVMIsAPHINode(phi) || LLVMGetInstructionParent(phi) != loop->header->ref ||
	    strip_constants(sode_phi_value(phi, loop->latch), &sum) != phi ||
	    (int64_t)sum != (int32_t)sum || sum == 0) {
		return NULL;
	}
	*step = (int64_t)sum;
	return sode_phi_value(phi, loop->preheader);
}

static LLVMValueRef
guess_laps(LLVMBuilderRef b, struct test test, int64_t step)
{
	LLVMTypeRef type = LLVMTypeOf(test.end);
	LLVMValueRef stride = LLVMConstInt(type, llabs(step), false);
	LLVMValueRef distance = step > 0 ? LLVMBuildSub(b, test.end, test.counter, "")
					 : LLVMBuildSub(b, test.counter, test.end, "");

	if (test.predicate == LLVMIntNE) {
		return LLVMBuildUDiv(b, distance, stride, "");
	}
	distance = LLVMBuildAdd(
		b, distance,
		LLVMConstInt(type, llabs(step) - !g_relations[test.predicate].inclusive, false),
		"");
	return LLVMBuildSelect(b, LLVMBuildICmp(b, test.predicate, test.counter, test.end, ""),
			       LLVMBuildUDiv(b, distance, stride, ""), LLVMConstNull(type), "");
}

/* The test's counter, in the lap in which what it is made from has moved on by `distance`. */
static LLVMValueRef
counter_after(LLVMBuilderRef b, LLVMValueRef counter, LLVMValueRef start, LLVMValueRef distance)
{
	LLVMValueRef value = LLVMBuildAdd(
		b, start, LLVMBuildTruncOrBitCast(b, distance, LLVMTypeOf(start), ""), "");
	bool is_signed;

	if (sode_extension_of(counter, &is_signed) == NULL) {
		return value;
	}
	return LLVMBuildIntCast2(b, LLVMBuildTruncOrBitCast(b, value, LLVMInt32Type(), ""),
				 LLVMInt64Type(), is_signed, "");
}

/* A lap at which the test fails, or all ones if the guess was wrong. NULL if there is no guess. */
static LLVMValueRef
bound_by_counter(struct sode_nest *nest, const struct sode_loop *loop, struct test test)
{
	LLVMBuilderRef b = nest->builder;
	LLVMValueRef counter = test.counter, start, laps, moved, last;
	uint64_t ahead = 0;
	bool is_signed;
	int64_t step;

	start = sode_counter_start(
		loop, strip_constants(sode_extension_of(counter, &is_signed) ?: counter, &ahead),
		&step);
	if (start == NULL ||
	    (LLVMTypeOf(counter) != LLVMInt32Type() && LLVMTypeOf(counter) != LLVMInt64Type()) ||
	    (test.predicate != LLVMIntNE && g_relations[test.predicate].direction * step <= 0) ||
	    (start = sode_invariant(nest, start)) == NULL ||
	    (test.end = sode_invariant(nest, test.end)) == NULL) {
		return NULL;
	}
	test.counter = counter_after(b, counter, start, sode_word(ahead));
	laps = LLVMBuildZExtOrBitCast(b, guess_laps(b, test, step), LLVMInt64Type(), "");
	moved = LLVMBuildAdd(b, sode_word(ahead), LLVMBuildMul(b, laps, sode_word(step), ""), "");
	last = counter_after(b, counter, start, moved);
	return LLVMBuildSelect(b, LLVMBuildICmp(b, test.predicate, last, test.end, ""),
			       sode_word(UINT64_MAX), laps, "");
}

static LLVMValueRef
tighter(struct sode_nest *nest, LLVMValueRef first, LLVMValueRef second)
{
	if (first == NULL || second == NULL) {
		return first ?: second;
	}
	return sode_build_intrinsic(nest->builder, "llvm.umin", first, second);
}

/* If `condition == outcome` needs two operands to equal it too: the second's index. Otherwise 0. */
static int
other_needed(LLVMValueRef condition, bool outcome)
{
	LLVMOpcode opcode = LLVMGetInstructionOpcode(condition);

	if (opcode == (outcome ? LLVMAnd : LLVMOr)) {
		return 1;
	}
	if (opcode == LLVMSelect &&
	    LLVMGetOperand(condition, outcome ? 2 : 1) == sode_truth(!outcome)) {
		return outcome ? 1 : 2;
	}
	return 0;
}

/* The loop goes on only while `condition == outcome`. */
static LLVMValueRef
bound_by(struct sode_nest *nest, const struct sode_loop *loop, LLVMValueRef condition, bool outcome,
	 int depth)
{
	int other = other_needed(condition, outcome);
	LLVMIntPredicate predicate;
	LLVMValueRef left, right;

	if (other != 0 && depth < MAX_DEPTH) {
		left = bound_by(nest, loop, LLVMGetOperand(condition, 0), outcome, depth + 1);
		right = bound_by(nest, loop, LLVMGetOperand(condition, other), outcome, depth + 1);
		return tighter(nest, left, right);
	}
	if (!LLVMIsAICmpInst(condition)) {
		return NULL;
	}
	predicate = LLVMGetICmpPredicate(condition);
	predicate = outcome ? predicate : g_relations[predicate].inverse;
	left = LLVMGetOperand(condition, 0);
	right = LLVMGetOperand(condition, 1);
	return bound_by_counter(nest, loop, (struct test){left, predicate, right})
		       ?: bound_by_counter(
				  nest, loop,
				  (struct test){right, g_relations[predicate].swapped, left});
}

static LLVMValueRef
bound_at(struct sode_nest *nest, const struct sode_loop *loop, struct sode_block *block)
{
	LLVMValueRef jump = LLVMGetBasicBlockTerminator(block->ref);
	int stays_if = sode_loop_stays_if(nest->loops, loop, jump);

	if (stays_if < 0 || !sode_loop_always_passes(nest->loops, loop, block)) {
		return NULL;
	}
	return bound_by(nest, loop, LLVMGetCondition(jump), stays_if, 0);
}

struct sode_range
sode_most_laps(struct sode_nest *nest, const struct sode_loop *loop)
{
	struct sode_range *laps = sode_map_get(&nest->laps, loop);

	if (laps != NULL) {
		return *laps;
	}
	laps = sode_allocate(1, sizeof(*laps));
	sode_map_put(&nest->laps, loop, laps);
	for (uint32_t i = 0; i < loop->block_count; i++) {
		laps->span = tighter(nest, laps->span, bound_at(nest, loop, loop->blocks[i]));
	}
	if (laps->span != NULL) {
		laps->low = sode_word(0);
		laps->span_bits = SODE_LAP_BITS;
		laps->holds = LLVMBuildICmp(nest->builder, LLVMIntULT, laps->span,
					    sode_word(1ULL << SODE_LAP_BITS), "");
	}
	return *laps;
}
