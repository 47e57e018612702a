/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Inlines every call. Each copy of a function then has a frame at a fixed place in the arena, so
 * r10 is a constant and no return address exists for a program to overwrite.
 */

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "program/flow.h"
#include "program/helper.h"
#include "util/error.h"

#define CALLEE_SAVED_SIZE (4 * sizeof(uint64_t))
#define REGISTERS_SIZE (BPF_REG_10 * sizeof(uint64_t))

_Static_assert(SODE_CONTEXT_SIZE + SODE_MAX_PROGRAM_DATA + REGISTERS_SIZE +
			       SODE_MAX_CALL_DEPTH * (SODE_MAX_STACK_FRAME + CALLEE_SAVED_SIZE) <=
		       SODE_MAX_ARENA_PREFIX,
	       "the deepest stack fits in the prefix");

struct inliner {
	const struct sode_bytecode *bytecode;
	struct sode_flow *flow;
	uint32_t *fault;
	/* The functions being copied, outermost first. */
	uint32_t callers[SODE_MAX_CALL_DEPTH];
	uint32_t depth;
	/* Where each instruction went in its function's latest copy. */
	uint32_t step_of[SODE_MAX_INSNS];
};

/* One copy of a function. */
struct copy {
	uint32_t start;
	uint32_t end;
	/* The value of r10. The frame lies below it, and the saved registers below the frame. */
	uint32_t frame_pointer;
	uint32_t frame_size;
	uint16_t saved;
};

static int copy_function(struct inliner *in, uint32_t start, uint32_t stack);

static int
append(struct inliner *in, const struct copy *copy, uint32_t origin, struct bpf_insn insn)
{
	struct sode_step *step;

	if (in->flow->count == SODE_MAX_STEPS) {
		return sode_fail(
			-E2BIG,
			"the program has more than %u instructions once its calls are inlined",
			SODE_MAX_STEPS);
	}
	step = &in->flow->steps[in->flow->count++];
	step->insn = insn;
	step->origin = origin;
	step->known[BPF_REG_10] = copy->frame_pointer;
	if (insn.code == SODE_OP_WIDE) {
		step->imm_high = in->bytecode->insns[origin + 1].imm;
	}
	return 0;
}

/* Sizes the frame and finds the registers that the caller needs kept. */
static int
measure(struct inliner *in, struct copy *copy)
{
	for (uint32_t at = copy->start; at < copy->end; at++) {
		struct bpf_insn insn = in->bytecode->insns[at];
		int reach = 0;

		if (sode_insn_is_access(insn) && sode_insn_pointer(insn) == BPF_REG_10) {
			reach = -insn.off;
		}
		if (reach > SODE_MAX_STACK_FRAME) {
			*in->fault = at;
			return sode_fail(-E2BIG, "reaches below its %d-byte stack frame",
					 SODE_MAX_STACK_FRAME);
		}
		/* Once a local's address is taken, the code no longer shows where it starts. */
		if (insn.src_reg == BPF_REG_10 && !sode_insn_is_load(insn)) {
			reach = SODE_MAX_STACK_FRAME;
		}
		copy->frame_size = MAX((int)copy->frame_size, roundup(reach, 8));
		if (in->depth > 0 && !sode_insn_is_helper_call(insn)) {
			copy->saved |= sode_insn_writes(insn) >> BPF_REG_6 << BPF_REG_6;
		}
	}
	return 0;
}

static int
move_saved(struct inliner *in, const struct copy *copy, bool restore)
{
	int off = -(int)copy->frame_size, rc = 0;

	for (uint8_t reg = BPF_REG_6; reg <= BPF_REG_9 && rc == 0; reg++) {
		if (copy->saved & (1U << reg)) {
			off -= 8;
			rc = append(in, copy, copy->start,
				    restore ? sode_insn(SODE_OP_LOAD, reg, BPF_REG_10, off, 0)
					    : sode_insn(SODE_OP_STORE, BPF_REG_10, reg, off, 0));
		}
	}
	return rc;
}

/* Turns r10 as an operand into the constant that it holds. */
static struct bpf_insn
fold_frame_pointer(struct bpf_insn insn, uint32_t frame_pointer)
{
	uint8_t code = BPF_CLASS(insn.code) == BPF_STX ? BPF_ST | BPF_MEM | BPF_SIZE(insn.code)
						       : insn.code & ~BPF_X;

	if (insn.src_reg != BPF_REG_10 || sode_insn_is_load(insn)) {
		return insn;
	}
	return sode_insn(code, insn.dst_reg, 0, insn.off, frame_pointer);
}

static int
copy_call(struct inliner *in, const struct copy *copy, uint32_t at)
{
	uint32_t callee = sode_insn_target(in->bytecode->insns[at], at);

	for (uint32_t i = 0; i < in->depth; i++) {
		if (in->callers[i] == callee) {
			*in->fault = at;
			return sode_fail(-ENOEXEC, "makes a recursive call: use a loop instead");
		}
	}
	if (in->depth == SODE_MAX_CALL_DEPTH) {
		*in->fault = at;
		return sode_fail(-E2BIG, "nests functions more than %u deep", SODE_MAX_CALL_DEPTH);
	}
	return copy_function(in, callee, copy->frame_pointer);
}

/* The confined code exits to call a helper, so its registers must wait in the arena. */
static int
copy_helper_call(struct inliner *in, uint32_t at)
{
	const struct copy registers = {.frame_pointer = SODE_ARENA_ORIGIN + in->flow->registers_at};
	int rc = 0;

	if (++in->flow->helper_call_count > SODE_MAX_HELPER_CALLS) {
		return sode_fail(-E2BIG,
				 "the program calls helpers in more than %u places once its calls "
				 "are inlined",
				 SODE_MAX_HELPER_CALLS);
	}
	for (uint8_t reg = BPF_REG_1; reg <= BPF_REG_9 && rc == 0; reg++) {
		rc = append(in, &registers, at,
			    sode_insn(SODE_OP_STORE, BPF_REG_10, reg, 8 * reg, 0));
	}
	if (rc == 0) {
		rc = append(in, &registers, at, in->bytecode->insns[at]);
	}
	for (uint8_t reg = BPF_REG_0; reg <= BPF_REG_9 && rc == 0; reg++) {
		if (reg == BPF_REG_0 || reg >= BPF_REG_6) {
			rc = append(in, &registers, at,
				    sode_insn(SODE_OP_LOAD, reg, BPF_REG_10, 8 * reg, 0));
		}
	}
	return rc;
}

static int
copy_body(struct inliner *in, const struct copy *copy)
{
	const struct bpf_insn *insns = in->bytecode->insns;
	uint32_t last = copy->start;
	int rc = 0;

	for (uint32_t at = copy->start; at < copy->end && rc == 0; at++) {
		in->step_of[at] = in->flow->count;
		last = at;
		if (sode_insn_is_local_call(insns[at])) {
			rc = copy_call(in, copy, at);
		} else if (sode_insn_is_helper_call(insns[at])) {
			rc = copy_helper_call(in, at);
		} else if (insns[at].code == SODE_OP_EXIT && in->depth > 1) {
			rc = append(in, copy, at, sode_insn(SODE_OP_GOTO, 0, 0, 0, 0));
		} else {
			rc = append(in, copy, at,
				    fold_frame_pointer(insns[at], copy->frame_pointer));
			at += insns[at].code == SODE_OP_WIDE;
		}
	}
	if (rc == 0) {
		rc = append(in, copy, last, sode_insn(SODE_OP_PAST_END, 0, 0, 0, 0));
	}

	for (uint32_t at = copy->start; at < copy->end && rc == 0; at++) {
		if (sode_insn_is_jump(insns[at])) {
			in->flow->steps[in->step_of[at]].target =
				in->step_of[sode_insn_target(insns[at], at)];
		} else if (insns[at].code == SODE_OP_EXIT) {
			in->flow->steps[in->step_of[at]].target = in->flow->count;
		}
	}
	return rc;
}

/* `stack` is the pointer to the first byte that no caller uses. Frames pile upwards from there. */
static int
copy_function(struct inliner *in, uint32_t start, uint32_t stack)
{
	struct copy copy = {.start = start, .end = in->bytecode->function_end[start]};
	int rc = measure(in, &copy);

	if (rc != 0) {
		return rc;
	}
	copy.frame_pointer = stack + 8 * __builtin_popcount(copy.saved) + copy.frame_size;
	in->flow->prefix_size =
		MAX(in->flow->prefix_size, roundup(copy.frame_pointer - SODE_ARENA_ORIGIN, 64));

	in->callers[in->depth++] = start;
	rc = move_saved(in, &copy, false);
	if (rc == 0) {
		rc = copy_body(in, &copy);
	}
	in->depth--;
	return rc != 0 ? rc : move_saved(in, &copy, true);
}

static bool
calls_helpers(const struct sode_bytecode *bytecode)
{
	for (uint32_t at = 0; at < bytecode->header.insn_count; at++) {
		if (sode_insn_is_helper_call(bytecode->insns[at])) {
			return true;
		}
	}
	return false;
}

static bool
is_bulk(const struct sode_bytecode *bytecode)
{
	for (uint32_t at = 0; at < bytecode->header.insn_count; at++) {
		if (sode_insn_is_helper_call(bytecode->insns[at]) &&
		    sode_helper_is_service(bytecode->insns[at].imm)) {
			return true;
		}
	}
	return memcmp(bytecode->insns, sode_scan_prologue, sizeof(sode_scan_prologue)) == 0;
}

int
sode_flow_inline(const struct sode_bytecode *bytecode, struct sode_flow *flow, uint32_t *insn)
{
	struct inliner *in = calloc(1, sizeof(*in));
	int rc;

	if (in == NULL) {
		return sode_fail_nomem();
	}
	in->bytecode = bytecode;
	in->flow = flow;
	in->fault = insn;
	flow->is_bulk = is_bulk(bytecode);
	flow->registers_at = SODE_CONTEXT_SIZE + roundup(bytecode->header.data_size, 8);
	rc = copy_function(in, 0,
			   SODE_ARENA_ORIGIN + flow->registers_at +
				   (calls_helpers(bytecode) ? REGISTERS_SIZE : 0));
	free(in);
	return rc;
}
