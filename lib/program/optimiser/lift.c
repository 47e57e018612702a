/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Confined code as LLVM's IR. It has no undefined behaviour: eBPF gives a meaning to every shift
 * and every division.
 *
 * The proof has shown that an access outside the frame goes through the base plus a number, and
 * that the base has no other use. So the registers hold 0 for it, and each access adds it. LLVM
 * then sees one pointer and offsets, which it can vectorise.
 */

#include <llvm-c/IRReader.h>
#include <string.h>

#include "program/optimiser/optimiser.h"

#define SLOTS (sizeof(struct sode_frame) / sizeof(uint64_t))
#define CHARGE_LEN 4

/*
 * Each register is kept at 8, 16, 32 and 64 bits, and an instruction reads the narrowest that will
 * do. What is never read disappears, so a loop over bytes fills a vector with bytes.
 */
#define VIEWS 4

/* `run` has the type of uBPF's code. It ends, its stack is bounded, and it has no jump table. */
static const char g_prelude[] =
	"define i64 @" SODE_ENTRY_NAME "(ptr, i64, ptr noundef %frame, i64)\n"
	"    nounwind willreturn mustprogress\n"
	"    \"no-jump-tables\"=\"true\" \"warn-stack-size\"=\"32768\" {\n"
	"  unreachable\n"
	"}\n"
	"define internal i1 @outside(i64 %offset, i64 %limit, i1 %checked)\n"
	"    alwaysinline nounwind willreturn memory(inaccessiblemem: readwrite) {\n"
	"  %past = icmp ugt i64 %offset, %limit\n"
	"  %stops = and i1 %past, %checked\n"
	"  ret i1 %stops\n"
	"}\n"
	"define internal i1 @charge(ptr nocapture %fuel, i64 %amount, i1 %checked)\n"
	"    alwaysinline nounwind willreturn memory(argmem: readwrite) {\n"
	"  %before = load i64, ptr %fuel, align 8\n"
	"  %after = sub i64 %before, %amount\n"
	"  store i64 %after, ptr %fuel, align 8\n"
	"  %spent = icmp slt i64 %after, 0\n"
	"  %stops = and i1 %spent, %checked\n"
	"  ret i1 %stops\n"
	"}\n"
	"!llvm.module.flags = !{!0}\n"
	"!0 = !{i32 7, !\"RtLibUseGOT\", i32 1}\n";

struct lifter {
	struct sode_unit unit;
	LLVMBuilderRef builder;
	const struct bpf_insn *insns;
	uint32_t count;
	/* The block that starts at each instruction, or NULL. */
	LLVMBasicBlockRef *blocks;
	LLVMBasicBlockRef exit;
	LLVMValueRef base;
	LLVMValueRef registers[BPF_REG_10][VIEWS];
	LLVMValueRef slots[SLOTS];
};

static LLVMValueRef
number(unsigned width, int64_t value)
{
	return LLVMConstInt(LLVMIntType(width), value, true);
}

static LLVMValueRef
resize(struct lifter *lf, LLVMValueRef value, unsigned width, bool is_signed)
{
	return LLVMBuildIntCast2(lf->builder, value, LLVMIntType(width), is_signed, "");
}

static LLVMValueRef
view(struct lifter *lf, uint8_t reg, unsigned width)
{
	if (reg >= BPF_REG_10) {
		sode_give_up("the frame pointer is used as a number");
	}
	return lf->registers[reg][__builtin_ctz(width / 8)];
}

static LLVMValueRef
get(struct lifter *lf, uint8_t reg, unsigned width)
{
	return LLVMBuildLoad2(lf->builder, LLVMIntType(width), view(lf, reg, width), "");
}

/* Extends the value with zeros. */
static void
set(struct lifter *lf, uint8_t reg, LLVMValueRef value)
{
	for (unsigned width = 8; width <= 64; width *= 2) {
		LLVMBuildStore(lf->builder, resize(lf, value, width, false), view(lf, reg, width));
	}
}

/* Sets `dst` to the low `bits` of `src`, extended. */
static void
copy(struct lifter *lf, uint8_t dst, uint8_t src, unsigned bits, bool is_signed)
{
	for (unsigned width = 8; width <= 64; width *= 2) {
		LLVMValueRef value = get(lf, src, width < bits ? width : bits);

		LLVMBuildStore(lf->builder, resize(lf, value, width, is_signed),
			       view(lf, dst, width));
	}
}

static LLVMValueRef
operand(struct lifter *lf, struct bpf_insn insn, unsigned width)
{
	return BPF_SRC(insn.code) == BPF_X ? get(lf, insn.src_reg, width) : number(width, insn.imm);
}

/* x / 0 is 0 and x % 0 is x. The least number divided by -1 is itself, and leaves 0. */
static LLVMValueRef
divide(struct lifter *lf, struct bpf_insn insn, LLVMValueRef x, LLVMValueRef y)
{
	LLVMBuilderRef b = lf->builder;
	unsigned width = sode_width_of(x);
	bool is_signed = insn.off != 0, is_div = BPF_OP(insn.code) == BPF_DIV;
	LLVMValueRef by_zero = LLVMBuildICmp(b, LLVMIntEQ, y, number(width, 0), "");
	LLVMValueRef by_minus_one = is_signed
					    ? LLVMBuildICmp(b, LLVMIntEQ, y, number(width, -1), "")
					    : sode_truth(false);
	LLVMValueRef divisor = LLVMBuildSelect(b, LLVMBuildOr(b, by_zero, by_minus_one, ""),
					       number(width, 1), y, "");
	LLVMValueRef result;

	if (!is_div) {
		result = LLVMBuildBinOp(b, is_signed ? LLVMSRem : LLVMURem, x, divisor, "");
		return LLVMBuildSelect(b, by_zero, x, result, "");
	}
	result = LLVMBuildBinOp(b, is_signed ? LLVMSDiv : LLVMUDiv, x, divisor, "");
	result = LLVMBuildSelect(b, by_minus_one, LLVMBuildNeg(b, x, ""), result, "");
	return LLVMBuildSelect(b, by_zero, number(width, 0), result, "");
}

static LLVMValueRef
calculate(struct lifter *lf, struct bpf_insn insn, unsigned width)
{
	static const LLVMOpcode opcodes[16] = {
		[BPF_ADD >> 4] = LLVMAdd, [BPF_SUB >> 4] = LLVMSub,  [BPF_MUL >> 4] = LLVMMul,
		[BPF_OR >> 4] = LLVMOr,	  [BPF_AND >> 4] = LLVMAnd,  [BPF_XOR >> 4] = LLVMXor,
		[BPF_LSH >> 4] = LLVMShl, [BPF_RSH >> 4] = LLVMLShr, [BPF_ARSH >> 4] = LLVMAShr,
	};
	LLVMValueRef x = get(lf, insn.dst_reg, width), y = operand(lf, insn, width);

	switch (BPF_OP(insn.code)) {
	case BPF_MOV:
		return insn.off == 0 ? y : resize(lf, get(lf, insn.src_reg, insn.off), width, true);
	case BPF_NEG:
		return LLVMBuildNeg(lf->builder, x, "");
	case BPF_DIV:
	case BPF_MOD:
		return divide(lf, insn, x, y);
	case BPF_LSH:
	case BPF_RSH:
	case BPF_ARSH:
		y = LLVMBuildAnd(lf->builder, y, number(width, width - 1), "");
		break;
	default:
		break;
	}
	return LLVMBuildBinOp(lf->builder, opcodes[BPF_OP(insn.code) >> 4], x, y, "");
}

static void
lift_alu(struct lifter *lf, struct bpf_insn insn)
{
	unsigned width = BPF_CLASS(insn.code) == BPF_ALU64 ? 64 : 32;
	uint8_t op = insn.code & ~BPF_CLASS(insn.code), dst = insn.dst_reg;

	if (op == (BPF_MOV | BPF_X) && (insn.off == 0 || width == 64)) {
		copy(lf, dst, insn.src_reg, insn.off != 0 ? (unsigned)insn.off : width,
		     insn.off != 0);
	} else if (op == (BPF_AND | BPF_K) && (insn.imm == UINT8_MAX || insn.imm == UINT16_MAX)) {
		copy(lf, dst, dst, __builtin_popcount(insn.imm), false);
	} else if (insn.code == (BPF_ALU | BPF_END | BPF_TO_LE)) {
		copy(lf, dst, dst, insn.imm, false);
	} else if (BPF_OP(op) == BPF_END) {
		set(lf, dst,
		    sode_build_intrinsic(lf->builder, "llvm.bswap", get(lf, dst, insn.imm), NULL));
	} else {
		set(lf, dst, calculate(lf, insn, width));
	}
}

static LLVMValueRef
byte_at(struct lifter *lf, LLVMValueRef pointer, LLVMValueRef offset)
{
	return LLVMBuildInBoundsGEP2(lf->builder, LLVMInt8Type(), pointer, &offset, 1, "");
}

static LLVMValueRef
slot_at(struct lifter *lf, int off)
{
	return lf->slots[SLOTS + off / (int)sizeof(uint64_t)];
}

static LLVMValueRef
address_of(struct lifter *lf, struct bpf_insn insn)
{
	uint8_t pointer = sode_insn_pointer(insn);

	if (pointer != BPF_REG_10) {
		return byte_at(
			lf, lf->base,
			LLVMBuildAdd(lf->builder, get(lf, pointer, 64), number(64, insn.off), ""));
	}
	if (sode_insn_width(insn) != 8 || insn.off % 8 != 0 || insn.off < SODE_SLOT(base) ||
	    insn.off >= 0 || (!sode_insn_is_load(insn) && insn.off <= SODE_SLOT(fuel))) {
		sode_give_up("the frame is used in an unknown way");
	}
	return slot_at(lf, insn.off);
}

static void
lift_access(struct lifter *lf, struct bpf_insn insn)
{
	unsigned width = 8 * sode_insn_width(insn);
	LLVMValueRef address = address_of(lf, insn), access;

	if (sode_insn_is_atomic(insn)) {
		sode_give_up("an atomic operation was left in");
	}
	if (sode_insn_is_load(insn)) {
		access = LLVMBuildLoad2(lf->builder, LLVMIntType(width), address, "");
		set(lf, insn.dst_reg, resize(lf, access, 64, BPF_MODE(insn.code) == BPF_MEMSX));
	} else {
		access = LLVMBuildStore(lf->builder,
					BPF_CLASS(insn.code) == BPF_STX
						? get(lf, insn.src_reg, width)
						: resize(lf, number(64, insn.imm), width, false),
					address);
	}
	LLVMSetAlignment(access, 1);
}

/* Lifts a jump that ends the run if the check says so. */
static void
lift_check(struct lifter *lf, uint32_t at, LLVMValueRef stops)
{
	LLVMBasicBlockRef stop = lf->blocks[sode_insn_target(lf->insns[at], at)];

	sode_mark_odds(LLVMBuildCondBr(lf->builder, stops, stop, lf->blocks[at + 1]), false,
		       SODE_LONG_ODDS);
}

static LLVMValueRef
call_check(struct lifter *lf, LLVMValueRef check, LLVMValueRef subject, LLVMValueRef amount)
{
	LLVMValueRef args[] = {subject, amount, sode_truth(true)};

	return LLVMBuildCall2(lf->builder, LLVMGlobalGetValueType(check), check, args, 3, "");
}

/* The prover lets nothing else write the fuel, and nothing jump into these instructions. */
static bool
starts_charge(const struct lifter *lf, uint32_t at)
{
	const struct bpf_insn *store = &lf->insns[at + 2];

	return at + CHARGE_LEN <= lf->count && store->code == SODE_OP_STORE &&
	       store->dst_reg == BPF_REG_10 && store->off == SODE_SLOT(fuel);
}

static void
lift_charge(struct lifter *lf, uint32_t at)
{
	LLVMValueRef spent =
		call_check(lf, lf->unit.charge, lf->unit.fuel, number(64, lf->insns[at + 1].imm));

	lift_access(lf, lf->insns[at]);
	lift_check(lf, at + CHARGE_LEN - 1, spent);
}

/* Only a hint: outside() means what the jump does. */
static bool
compares_with_limit(const struct lifter *lf, uint32_t at)
{
	struct bpf_insn load = lf->insns[at - 1];

	return lf->insns[at].code == (BPF_JMP | BPF_JGT | BPF_X) && load.code == SODE_OP_LOAD &&
	       load.src_reg == BPF_REG_10 && load.off >= SODE_SLOT(limit) &&
	       load.off < SODE_SLOT(fuel);
}

static void
lift_branch(struct lifter *lf, uint32_t at)
{
	static const LLVMIntPredicate predicates[16] = {
		[BPF_JEQ >> 4] = LLVMIntEQ,   [BPF_JNE >> 4] = LLVMIntNE,
		[BPF_JGT >> 4] = LLVMIntUGT,  [BPF_JGE >> 4] = LLVMIntUGE,
		[BPF_JLT >> 4] = LLVMIntULT,  [BPF_JLE >> 4] = LLVMIntULE,
		[BPF_JSGT >> 4] = LLVMIntSGT, [BPF_JSGE >> 4] = LLVMIntSGE,
		[BPF_JSLT >> 4] = LLVMIntSLT, [BPF_JSLE >> 4] = LLVMIntSLE,
		[BPF_JSET >> 4] = LLVMIntNE,
	};
	struct bpf_insn insn = lf->insns[at];
	unsigned width = BPF_CLASS(insn.code) == BPF_JMP ? 64 : 32;
	LLVMValueRef x = get(lf, insn.dst_reg, width), y = operand(lf, insn, width);

	if (at > 0 && compares_with_limit(lf, at)) {
		lift_check(lf, at, call_check(lf, lf->unit.outside, x, y));
		return;
	}
	if (BPF_OP(insn.code) == BPF_JSET) {
		x = LLVMBuildAnd(lf->builder, x, y, "");
		y = number(width, 0);
	}
	LLVMBuildCondBr(lf->builder,
			LLVMBuildICmp(lf->builder, predicates[BPF_OP(insn.code) >> 4], x, y, ""),
			lf->blocks[sode_insn_target(insn, at)], lf->blocks[at + 1]);
}

/* Before -mcpu=v4, this is how a register's low 8, 16 or 32 bits are extended. */
static bool
shifts_up_and_down(const struct lifter *lf, uint32_t at)
{
	const struct bpf_insn *up = &lf->insns[at], *down = up + 1;

	return up->code == (BPF_ALU64 | BPF_LSH) &&
	       (up->imm == 32 || up->imm == 48 || up->imm == 56) && at + 1 < lf->count &&
	       lf->blocks[at + 1] == NULL &&
	       (down->code == (BPF_ALU64 | BPF_RSH) || down->code == (BPF_ALU64 | BPF_ARSH)) &&
	       down->dst_reg == up->dst_reg && down->imm == up->imm;
}

/* Returns how many slots of the code it has lifted. */
static uint32_t
lift_next(struct lifter *lf, uint32_t at)
{
	struct bpf_insn insn = lf->insns[at];

	if (starts_charge(lf, at)) {
		lift_charge(lf, at);
		return CHARGE_LEN;
	}
	if (insn.code == SODE_OP_WIDE) {
		set(lf, insn.dst_reg,
		    sode_word((uint64_t)lf->insns[at + 1].imm << 32 | (uint32_t)insn.imm));
		return 2;
	}
	if (shifts_up_and_down(lf, at)) {
		copy(lf, insn.dst_reg, insn.dst_reg, 64 - insn.imm,
		     BPF_OP(lf->insns[at + 1].code) == BPF_ARSH);
		return 2;
	}
	if (sode_insn_is_alu(insn)) {
		lift_alu(lf, insn);
	} else if (sode_insn_is_access(insn)) {
		lift_access(lf, insn);
	} else if (sode_insn_is_goto(insn)) {
		LLVMBuildBr(lf->builder, lf->blocks[sode_insn_target(insn, at)]);
	} else if (sode_insn_is_jump(insn)) {
		lift_branch(lf, at);
	} else if (insn.code == SODE_OP_EXIT) {
		LLVMBuildBr(lf->builder, lf->exit);
	} else {
		sode_give_up("the opcode 0x%02x is unknown", insn.code);
	}
	return 1;
}

static void
find_blocks(struct lifter *lf)
{
	bool *starts = sode_allocate(lf->count + 1, sizeof(*starts));

	for (uint32_t at = 0; at < lf->count; at++) {
		bool jumps = sode_insn_is_jump(lf->insns[at]);

		starts[at + 1] |= jumps || lf->insns[at].code == SODE_OP_EXIT;
		if (jumps) {
			starts[sode_insn_target(lf->insns[at], at)] = true;
		}
	}
	lf->blocks = sode_allocate(lf->count + 1, sizeof(*lf->blocks));
	for (uint32_t at = 0; at < lf->count; at++) {
		lf->blocks[at] = starts[at] ? LLVMAppendBasicBlock(lf->unit.run, "") : NULL;
	}
	lf->exit = LLVMAppendBasicBlock(lf->unit.run, "exit");
	free(starts);
}

static LLVMValueRef
annotated(LLVMValueRef load, const char *kind, LLVMValueRef argument_or_null)
{
	LLVMSetMetadata(load, LLVMGetMDKindID(kind, strlen(kind)),
			LLVMMDNode(&argument_or_null, argument_or_null != NULL));
	return load;
}

static LLVMValueRef
in_frame(struct lifter *lf, int off)
{
	return byte_at(lf, LLVMGetParam(lf->unit.run, 2),
		       sode_word(sizeof(struct sode_frame) + off));
}

static void
lift_entry(struct lifter *lf, uint32_t prefix_size)
{
	LLVMBuilderRef b = lf->builder;

	for (int reg = 0; reg < BPF_REG_10; reg++) {
		for (int i = 0; i < VIEWS; i++) {
			lf->registers[reg][i] = LLVMBuildAlloca(b, LLVMIntType(8 << i), "");
		}
		set(lf, reg, sode_word(0));
	}
	for (size_t i = 0; i < SLOTS; i++) {
		int off = SODE_SLOT(base) + (int)(i * sizeof(uint64_t));
		LLVMValueRef load = LLVMBuildLoad2(b, LLVMInt64Type(), in_frame(lf, off), "");

		lf->slots[i] = LLVMBuildAlloca(b, LLVMInt64Type(), "");
		LLVMBuildStore(b, i == 0 ? sode_word(0) : annotated(load, "noundef", NULL),
			       lf->slots[i]);
	}
	lf->unit.fuel = slot_at(lf, SODE_SLOT(fuel));
	lf->base = LLVMBuildLoad2(b, LLVMPointerType(LLVMInt8Type(), 0),
				  in_frame(lf, SODE_SLOT(base)), "base");
	annotated(lf->base, "dereferenceable", sode_word(prefix_size));
}

static void
lift_exit(struct lifter *lf)
{
	static const int results[] = {SODE_SLOT(fuel), SODE_SLOT(stop)};

	LLVMPositionBuilderAtEnd(lf->builder, lf->exit);
	for (size_t i = 0; i < sizeof(results) / sizeof(results[0]); i++) {
		LLVMBuildStore(
			lf->builder,
			LLVMBuildLoad2(lf->builder, LLVMInt64Type(), slot_at(lf, results[i]), ""),
			in_frame(lf, results[i]));
	}
	LLVMBuildRet(lf->builder, get(lf, BPF_REG_0, 64));
}

static struct sode_unit
parse_prelude(void)
{
	LLVMMemoryBufferRef text = LLVMCreateMemoryBufferWithMemoryRange(
		g_prelude, strlen(g_prelude), "prelude", true);
	struct sode_unit unit = {0};
	char *message;

	if (LLVMParseIRInContext(LLVMGetGlobalContext(), text, &unit.module, &message)) {
		sode_give_up("%s", message);
	}
	unit.run = LLVMGetNamedFunction(unit.module, SODE_ENTRY_NAME);
	unit.outside = LLVMGetNamedFunction(unit.module, "outside");
	unit.charge = LLVMGetNamedFunction(unit.module, "charge");
	LLVMDeleteBasicBlock(LLVMGetEntryBasicBlock(unit.run));
	return unit;
}

struct sode_unit
sode_lift(const struct sode_optimiser_request *request, const struct bpf_insn *insns)
{
	struct lifter lf = {
		.unit = parse_prelude(),
		.builder = LLVMCreateBuilder(),
		.insns = insns,
		.count = request->count,
	};

	LLVMPositionBuilderAtEnd(lf.builder, LLVMAppendBasicBlock(lf.unit.run, "entry"));
	lift_entry(&lf, request->prefix_size);
	find_blocks(&lf);
	for (uint32_t at = 0; at < lf.count; at += lift_next(&lf, at)) {
		if (lf.blocks[at] == NULL) {
			continue;
		}
		if (LLVMGetBasicBlockTerminator(LLVMGetInsertBlock(lf.builder)) == NULL) {
			LLVMBuildBr(lf.builder, lf.blocks[at]);
		}
		LLVMPositionBuilderAtEnd(lf.builder, lf.blocks[at]);
	}
	lift_exit(&lf);
	free(lf.blocks);
	return lf.unit;
}
