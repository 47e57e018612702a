/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The rewriter. A load `dst = *(ptr + off)` becomes
 *
 *	tmp = ptr + off - SODE_ARENA_ORIGIN
 *	dst = frame.limit[width]
 *	if tmp > dst goto stop
 *	dst = frame.base + tmp
 *	dst = *dst
 *
 * and a store is alike. A real address lives only inside such a sequence.
 *
 * A helper call becomes an exit, and the code is entered again afterwards. So there is no call for
 * the prover to trust, and it assumes nothing about what the helper did to the arena.
 */

#include "program/confine.h"

#include <stdlib.h>

#include "program/flow.h"
#include "util/error.h"

/* PREVAIL's time grows faster than a piece's length. */
#define MAX_PIECE 24

/* A jump whose destination is emitted later. */
struct patch {
	uint32_t at;
	/* It leads to this step, unless `stop` is set. */
	uint32_t step;
	/* It ends the run with this SODE_STOP(), and returns the register `value`. */
	uint32_t stop;
	uint8_t value;
};

struct rewriter {
	struct sode_flow flow;
	struct sode_confined *out;
	/* Conditional jumps reach only 32,767 instructions, so longer code goes through gotos. */
	bool far;
	/* The code does not fit, and the rest is being dropped. */
	bool full;
	uint32_t origin;
	uint32_t last_cut;
	/* The registers in frame.spill. */
	uint8_t spilled[2];
	uint32_t spill_count;
	uint32_t step_start[SODE_MAX_STEPS];
	/* The step that each value of frame.spill[0] starts at. */
	uint32_t entries[1 + SODE_MAX_HELPER_CALLS];
	uint32_t patch_count;
	struct patch patches[SODE_MAX_CONFINED];
};

static void
emit(struct rewriter *rw, uint8_t code, uint8_t dst, uint8_t src, int off, int32_t imm)
{
	struct sode_confined *out = rw->out;

	if (out->count == SODE_MAX_CONFINED) {
		rw->full = true;
		return;
	}
	out->insns[out->count] = sode_insn(code, dst, src, off, imm);
	out->cuts[out->count] = out->count == rw->last_cut;
	out->origins[out->count++] = rw->origin;
}

static void
cut(struct rewriter *rw)
{
	rw->last_cut = rw->out->count;
}

static void
emit_jump(struct rewriter *rw, struct bpf_insn jump, struct patch patch)
{
	if (!sode_insn_is_goto(jump)) {
		emit(rw, jump.code, jump.dst_reg, jump.src_reg, 1, jump.imm);
		if (rw->far) {
			emit(rw, SODE_OP_GOTO, 0, 0, 1, 0);
		}
	}
	if (sode_insn_is_goto(jump) || rw->far) {
		emit(rw, rw->far ? SODE_OP_FAR_GOTO : SODE_OP_GOTO, 0, 0, 0, 0);
	}
	if (!rw->full) {
		patch.at = rw->out->count - 1;
		rw->patches[rw->patch_count++] = patch;
	}
}

/* Finds a register outside `operands`. If all of those are `live`, it spills one. */
static uint8_t
borrow(struct rewriter *rw, uint16_t live, uint16_t operands)
{
	uint8_t reg = __builtin_ctz(~(uint32_t)(live | operands));

	if (reg == BPF_REG_10) {
		reg = __builtin_ctz(~(uint32_t)operands);
		emit(rw, SODE_OP_STORE, BPF_REG_10, reg,
		     SODE_SLOT(spill) + 8 * (int)rw->spill_count, 0);
		rw->spilled[rw->spill_count++] = reg;
	}
	return reg;
}

static void
give_back(struct rewriter *rw)
{
	while (rw->spill_count > 0) {
		rw->spill_count--;
		emit(rw, SODE_OP_LOAD, rw->spilled[rw->spill_count], BPF_REG_10,
		     SODE_SLOT(spill) + 8 * (int)rw->spill_count, 0);
	}
}

/* The prover knows a charge by exactly these four instructions. */
static void
emit_charge(struct rewriter *rw, const struct sode_step *step)
{
	uint8_t reg = borrow(rw, step->live_in, 0);

	emit(rw, SODE_OP_LOAD, reg, BPF_REG_10, SODE_SLOT(fuel), 0);
	emit(rw, BPF_ALU64 | BPF_SUB, reg, 0, 0, step->charge);
	emit(rw, SODE_OP_STORE, BPF_REG_10, reg, SODE_SLOT(fuel), 0);
	emit_jump(rw, sode_insn(BPF_JMP | BPF_JSLT, reg, 0, 0, 0),
		  (struct patch){.stop = SODE_STOP(step->origin, 0, SODE_EXIT_NO_FUEL)});
	give_back(rw);
}

/* Leaves the access's real address in `address`, or stops the run. */
static void
emit_check(struct rewriter *rw, const struct sode_step *step, uint8_t address, uint8_t tmp)
{
	struct bpf_insn insn = step->insn;
	uint8_t pointer = sode_insn_pointer(insn);
	uint32_t width = sode_insn_width(insn);
	enum sode_exit exit = sode_insn_is_load(insn) ? SODE_EXIT_BAD_READ : SODE_EXIT_BAD_WRITE;

	if (pointer == BPF_REG_10) {
		emit(rw, SODE_OP_MOV_IMM, tmp, 0, 0, step->known[pointer]);
	} else if (pointer != tmp) {
		emit(rw, SODE_OP_MOV_REG, tmp, pointer, 0, 0);
	}
	emit(rw, SODE_OP_ADD_IMM, tmp, 0, 0, insn.off - (int32_t)SODE_ARENA_ORIGIN);
	emit(rw, SODE_OP_LOAD, address, BPF_REG_10, SODE_SLOT(limit) + 8 * __builtin_ctz(width), 0);
	emit_jump(rw, sode_insn(BPF_JMP | BPF_JGT | BPF_X, tmp, address, 0, 0),
		  (struct patch){.stop = SODE_STOP(step->origin, width, exit), .value = tmp});
	emit(rw, SODE_OP_LOAD, address, BPF_REG_10, SODE_SLOT(base), 0);
	emit(rw, SODE_OP_ADD_IMM | BPF_X, address, tmp, 0, 0);
}

/* An arena has one thread, so a plain load and store will do, and cannot split a bus lock. */
static void
emit_atomic(struct rewriter *rw, struct bpf_insn insn, uint8_t address, uint8_t old)
{
	bool wide = sode_insn_width(insn) == 8;
	uint8_t store = BPF_STX | BPF_MEM | BPF_SIZE(insn.code), value = insn.src_reg;
	uint8_t combine = BPF_ALU64 | BPF_OP(insn.imm) | BPF_X;

	emit(rw, BPF_LDX | BPF_MEM | BPF_SIZE(insn.code), old, address, 0, 0);
	if (insn.imm == BPF_CMPXCHG) {
		emit(rw, (wide ? BPF_JMP : BPF_JMP32) | BPF_JNE | BPF_X, old, BPF_REG_0, 1, 0);
		emit(rw, store, address, value, 0, 0);
		emit(rw, SODE_OP_MOV_REG, BPF_REG_0, old, 0, 0);
	} else if (insn.imm & BPF_FETCH) {
		if (insn.imm != BPF_XCHG) {
			emit(rw, combine, value, old, 0, 0);
		}
		emit(rw, store, address, value, 0, 0);
		emit(rw, SODE_OP_MOV_REG, value, old, 0, 0);
	} else {
		emit(rw, combine, old, value, 0, 0);
		emit(rw, store, address, old, 0, 0);
	}
}

/* The offset of an access that always lies in the prefix, which every arena has. Otherwise -1. */
static int32_t
fixed_offset(const struct rewriter *rw, const struct sode_step *step)
{
	int64_t offset = (int64_t)step->known[sode_insn_pointer(step->insn)] + step->insn.off -
			 SODE_ARENA_ORIGIN;

	if (offset < 0 || offset + sode_insn_width(step->insn) > rw->flow.prefix_size ||
	    sode_insn_is_atomic(step->insn)) {
		return -1;
	}
	return offset;
}

static void
emit_access(struct rewriter *rw, const struct sode_step *step)
{
	struct bpf_insn insn = step->insn;
	bool load = sode_insn_is_load(insn);
	int32_t offset = fixed_offset(rw, step);
	uint16_t operands = sode_insn_writes(insn);
	uint8_t address, tmp = 0;

	if (BPF_CLASS(insn.code) == BPF_STX) {
		operands |= 1U << insn.src_reg;
	}
	address = load ? insn.dst_reg : borrow(rw, step->live_out, operands);
	if (offset < 0) {
		tmp = borrow(rw, step->live_out, operands | 1U << address);
		emit_check(rw, step, address, tmp);
		offset = 0;
	} else {
		emit(rw, SODE_OP_LOAD, address, BPF_REG_10, SODE_SLOT(base), 0);
		if (offset > INT16_MAX) {
			emit(rw, SODE_OP_ADD_IMM, address, 0, 0, offset);
			offset = 0;
		}
	}

	if (load) {
		emit(rw, insn.code, address, address, offset, 0);
	} else {
		if (sode_insn_is_atomic(insn)) {
			emit_atomic(rw, insn, address, tmp);
		} else {
			emit(rw, insn.code, address, insn.src_reg, offset, insn.imm);
		}
		emit(rw, SODE_OP_MOV_IMM, address, 0, 0, 0);
	}
	give_back(rw);
}

/* Spells the few constants that PREVAIL does not take in a way that it does. */
static void
emit_alu(struct rewriter *rw, struct bpf_insn insn)
{
	uint8_t op = BPF_OP(insn.code);

	if (op == BPF_LSH || op == BPF_RSH || op == BPF_ARSH) {
		insn.imm &= BPF_CLASS(insn.code) == BPF_ALU64 ? 63 : 31;
	} else if (op == BPF_SUB && insn.imm == INT32_MIN) {
		insn.imm /= 2;
		emit(rw, insn.code, insn.dst_reg, 0, 0, insn.imm);
	}
	emit(rw, insn.code, insn.dst_reg, insn.src_reg, insn.off, insn.imm);
}

static void
emit_stop(struct rewriter *rw, uint32_t stop)
{
	emit(rw, BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, SODE_SLOT(stop), stop);
	emit(rw, SODE_OP_EXIT, 0, 0, 0, 0);
}

static void
emit_helper_call(struct rewriter *rw, const struct sode_step *step)
{
	struct sode_confined *out = rw->out;

	emit(rw, SODE_OP_MOV_IMM, BPF_REG_0, 0, 0, out->call_count);
	emit_stop(rw, SODE_STOP(step->origin, 0, SODE_STOP_FOR_HELPER));
	cut(rw);
	out->calls[out->call_count].number = step->insn.imm;
	out->calls[out->call_count++].origin = step->origin;
}

/* A binary search of `entries[first, first + count)` for the one in r0, in 2 * count - 1 jumps. */
static void
emit_search(struct rewriter *rw, uint32_t first, uint32_t count)
{
	uint32_t half = count / 2;

	cut(rw);
	if (count == 1) {
		emit_jump(rw, sode_insn(SODE_OP_GOTO, 0, 0, 0, 0),
			  (struct patch){.step = rw->entries[first]});
		return;
	}
	emit(rw, BPF_JMP | BPF_JGE, BPF_REG_0, 0, 2 * half - 1, first + half);
	emit_search(rw, first, half);
	emit_search(rw, first + half, count - half);
}

/* Leads to the program's start, or to just after the helper call that it last stopped for. */
static void
emit_entries(struct rewriter *rw)
{
	uint32_t count = 1;

	for (uint32_t at = 0; at < rw->flow.count; at++) {
		const struct sode_step *step = &rw->flow.steps[at];

		if (step->reachable && sode_insn_is_helper_call(step->insn)) {
			rw->entries[count++] = at + 1;
		}
	}
	if (count > 1) {
		emit(rw, SODE_OP_LOAD, BPF_REG_0, BPF_REG_10, SODE_SLOT(spill), 0);
		emit_search(rw, 0, count);
		cut(rw);
	}
}

static void
emit_step(struct rewriter *rw, const struct sode_step *step)
{
	struct bpf_insn insn = step->insn;

	rw->origin = step->origin;
	if (step->is_target || rw->out->count - rw->last_cut >= MAX_PIECE) {
		cut(rw);
	}
	if (step->charge != 0) {
		emit_charge(rw, step);
	}
	if (sode_insn_is_access(insn)) {
		/* Alone in its piece, an access is proved from its own check and nothing else. */
		cut(rw);
		emit_access(rw, step);
		cut(rw);
	} else if (sode_insn_is_jump(insn)) {
		emit_jump(rw, insn, (struct patch){.step = step->target});
	} else if (sode_insn_is_helper_call(insn)) {
		emit_helper_call(rw, step);
	} else if (sode_insn_is_alu(insn)) {
		emit_alu(rw, insn);
	} else {
		emit(rw, insn.code, insn.dst_reg, 0, 0, insn.imm);
		if (insn.code == SODE_OP_WIDE) {
			emit(rw, 0, 0, 0, 0, step->imm_high);
		}
	}
}

/* Aims a jump, first emitting its way out of the run if it has one. Those stay off the hot path. */
static void
resolve(struct rewriter *rw, const struct patch *patch)
{
	struct bpf_insn *jump = &rw->out->insns[patch->at];
	uint32_t to = patch->stop != 0 ? rw->out->count : rw->step_start[patch->step];
	int32_t distance = (int32_t)to - (int32_t)patch->at - 1;

	if (patch->stop != 0) {
		rw->origin = SODE_STOP_INSN(patch->stop);
		cut(rw);
		emit(rw, SODE_OP_MOV_REG, BPF_REG_0, patch->value, 0, 0);
		emit_stop(rw, patch->stop);
	}
	if (rw->far) {
		jump->imm = distance;
	} else {
		jump->off = distance;
	}
}

static void
emit_program(struct rewriter *rw)
{
	rw->out->count = rw->out->call_count = rw->patch_count = rw->origin = 0;
	rw->out->prefix_size = rw->flow.prefix_size;
	rw->out->registers_at = rw->flow.registers_at;
	rw->out->is_bulk = rw->flow.is_bulk;
	rw->out->divides_often = rw->flow.divides_often;

	cut(rw);
	for (int reg = 0; reg < BPF_REG_10; reg++) {
		emit(rw, SODE_OP_MOV_IMM, reg, 0, 0, reg == BPF_REG_1 ? SODE_ARENA_ORIGIN : 0);
	}
	cut(rw);
	emit_entries(rw);
	for (uint32_t at = 0; at < rw->flow.count; at++) {
		rw->step_start[at] = rw->out->count;
		if (rw->flow.steps[at].reachable) {
			emit_step(rw, &rw->flow.steps[at]);
		}
	}
	for (uint32_t i = 0; i < rw->patch_count; i++) {
		resolve(rw, &rw->patches[i]);
	}
}

int
sode_confine(const struct sode_bytecode *bytecode, struct sode_confined *confined, uint32_t *insn)
{
	struct rewriter *rw = calloc(1, sizeof(*rw));
	int rc;

	if (rw == NULL) {
		return sode_fail_nomem();
	}
	rw->out = confined;
	rc = sode_flow_inline(bytecode, &rw->flow, insn);
	if (rc == 0) {
		rc = sode_flow_analyse(&rw->flow, insn);
	}
	if (rc == 0) {
		emit_program(rw);
		if (confined->count > INT16_MAX) {
			rw->far = true;
			emit_program(rw);
		}
	}
	if (rw->full) {
		rc = sode_fail(
			-E2BIG,
			"the program has more than %u instructions once its checks are added",
			SODE_MAX_CONFINED);
	}
	free(rw);
	return rc;
}
