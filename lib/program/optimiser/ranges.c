/* SPDX-License-Identifier: BSD-3-Clause */

/* The range of a value in a loop, from the ranges of its operands. */

#include <sys/param.h>

#include "program/optimiser/bounds.h"

#define MAX_DEPTH 12
#define MAX_SPAN_BITS 62

/* An index of more bits than this, of which no more is known, would seldom fit in an arena. */
#define MAX_INDEX_BITS 16

static const struct sode_range g_unknown;

static struct sode_range range_of(struct sode_nest *nest, LLVMValueRef value, int depth);

static unsigned
bits_in(uint64_t number)
{
	return number != 0 ? 64 - __builtin_clzll(number) : 0;
}

static uint64_t
all_ones(unsigned width)
{
	return UINT64_MAX >> (64 - width);
}

static struct sode_range
between(int64_t low, uint64_t span)
{
	if (bits_in(span) > MAX_INDEX_BITS) {
		return g_unknown;
	}
	return (struct sode_range){sode_word(low), sode_word(span), sode_truth(true),
				   bits_in(span)};
}

static struct sode_range
add(LLVMBuilderRef b, struct sode_range x, struct sode_range y)
{
	unsigned bits = MAX(x.span_bits, y.span_bits) + 1;

	if (x.low == NULL || y.low == NULL || bits > MAX_SPAN_BITS) {
		return g_unknown;
	}
	return (struct sode_range){LLVMBuildAdd(b, x.low, y.low, ""),
				   LLVMBuildAdd(b, x.span, y.span, ""),
				   LLVMBuildAnd(b, x.holds, y.holds, ""), bits};
}

static struct sode_range
multiply(LLVMBuilderRef b, struct sode_range x, int64_t factor)
{
	uint64_t size = factor < 0 ? -(uint64_t)factor : (uint64_t)factor;

	x.span_bits += bits_in(size);
	if (x.low == NULL || x.span_bits > MAX_SPAN_BITS) {
		return g_unknown;
	}
	x.low = LLVMBuildMul(b, factor < 0 ? LLVMBuildAdd(b, x.low, x.span, "") : x.low,
			     sode_word(factor), "");
	x.span = LLVMBuildMul(b, x.span, sode_word(size), "");
	return x;
}

/* Of a value's low 32 bits, extended. That is a range only if they do not wrap around. */
static struct sode_range
extend(LLVMBuilderRef b, struct sode_range x, bool is_signed)
{
	LLVMValueRef fits;

	if (x.low == NULL) {
		return g_unknown;
	}
	x.low = LLVMBuildIntCast2(b, LLVMBuildTrunc(b, x.low, LLVMInt32Type(), ""), LLVMInt64Type(),
				  is_signed, "");
	fits = LLVMBuildICmp(b, LLVMIntSLE, LLVMBuildAdd(b, x.low, x.span, ""),
			     sode_word(is_signed ? INT32_MAX : UINT32_MAX), "");
	x.holds = LLVMBuildAnd(b, x.holds, fits, "");
	return x;
}

/* Of any number of so many bits. */
static struct sode_range
range_of_type(unsigned width, bool is_signed)
{
	return between(is_signed ? -1 - (int64_t)(all_ones(width) >> 1) : 0, all_ones(width));
}

static struct sode_range
range_of_phi(struct sode_nest *nest, LLVMValueRef phi, int depth)
{
	const struct sode_block *block =
		sode_map_get(&nest->loops->by_ref, LLVMGetInstructionParent(phi));
	const struct sode_loop *loop = sode_loop_headed_by(block);
	LLVMValueRef start;
	int64_t step;

	if (LLVMCountIncoming(phi) == 1) {
		return range_of(nest, LLVMGetIncomingValue(phi, 0), depth);
	}
	if (loop == NULL || (start = sode_counter_start(loop, phi, &step)) == NULL) {
		return g_unknown;
	}
	return add(nest->builder, range_of(nest, start, depth),
		   multiply(nest->builder, sode_most_laps(nest, loop), step));
}

/* Of `x opcode constant`. */
static struct sode_range
range_with_constant(struct sode_nest *nest, LLVMOpcode opcode, LLVMValueRef x,
		    LLVMValueRef constant, int depth)
{
	uint64_t number = LLVMConstIntGetZExtValue(constant);
	unsigned width = sode_width_of(x);

	switch (opcode) {
	case LLVMMul:
		return multiply(nest->builder, range_of(nest, x, depth),
				LLVMConstIntGetSExtValue(constant));
	case LLVMShl:
		return number < MIN(width, MAX_SPAN_BITS)
			       ? multiply(nest->builder, range_of(nest, x, depth), 1LL << number)
			       : g_unknown;
	case LLVMAnd:
		return between(0, number);
	case LLVMLShr:
		return number < width ? between(0, all_ones(width) >> number) : g_unknown;
	case LLVMURem:
		return between(0, number - 1);
	default:
		return g_unknown;
	}
}

static struct sode_range
range_of_binary(struct sode_nest *nest, LLVMValueRef value, int depth)
{
	LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
	LLVMValueRef x = LLVMGetOperand(value, 0), y = LLVMGetOperand(value, 1);

	if (opcode == LLVMAdd || opcode == LLVMSub ||
	    (opcode == LLVMOr && LLVMGetIsDisjoint(value))) {
		struct sode_range second = range_of(nest, y, depth);

		return add(nest->builder, range_of(nest, x, depth),
			   opcode == LLVMSub ? multiply(nest->builder, second, -1) : second);
	}
	return LLVMIsAConstantInt(y) ? range_with_constant(nest, opcode, x, y, depth) : g_unknown;
}

static struct sode_range
range_of(struct sode_nest *nest, LLVMValueRef value, int depth)
{
	LLVMValueRef fixed, narrow;
	bool is_signed;

	if (depth++ == MAX_DEPTH || sode_width_of(value) > 64) {
		return g_unknown;
	}
	if ((fixed = sode_invariant(nest, value)) != NULL) {
		return (struct sode_range){
			LLVMBuildZExtOrBitCast(nest->builder, fixed, LLVMInt64Type(), ""),
			sode_word(0), sode_truth(true), 0};
	}
	if ((narrow = sode_extension_of(value, &is_signed)) != NULL) {
		return extend(nest->builder, range_of(nest, narrow, depth), is_signed);
	}
	switch (LLVMGetInstructionOpcode(value)) {
	case LLVMPHI:
		return range_of_phi(nest, value, depth);
	case LLVMTrunc:
		return range_of(nest, LLVMGetOperand(value, 0), depth);
	case LLVMZExt:
	case LLVMSExt:
		return range_of_type(sode_width_of(LLVMGetOperand(value, 0)),
				     LLVMIsASExtInst(value) != NULL);
	default:
		return LLVMIsABinaryOperator(value) ? range_of_binary(nest, value, depth)
						    : g_unknown;
	}
}

struct sode_range
sode_range_of(struct sode_nest *nest, LLVMValueRef value)
{
	return range_of(nest, value, 0);
}
