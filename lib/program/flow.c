/* SPDX-License-Identifier: BSD-3-Clause */

/* The analyses that make confinement cheap. The proof relies on none of them. */

#include "program/flow.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/error.h"

#define ALL_REGS ((1U << BPF_REG_10) - 1)

/* Ordinary code needs about one sweep for each level of nested loops. */
#define MAX_LIVENESS_SWEEPS 64

/* The most steps that run between two charges. */
#define MAX_DEBT 32U

uint16_t
sode_insn_reads(struct bpf_insn insn)
{
	uint32_t dst = 1U << insn.dst_reg, src = 1U << insn.src_reg;
	uint32_t operand = BPF_SRC(insn.code) == BPF_X ? src : 0;

	switch (BPF_CLASS(insn.code)) {
	case BPF_LD:
		return 0;
	case BPF_LDX:
		return src & ALL_REGS;
	case BPF_ST:
		return dst & ALL_REGS;
	case BPF_STX:
		return (dst | src | (insn.imm == BPF_CMPXCHG ? 1U << BPF_REG_0 : 0)) & ALL_REGS;
	case BPF_ALU:
	case BPF_ALU64:
		if (BPF_OP(insn.code) == BPF_END) {
			return dst;
		}
		return BPF_OP(insn.code) == BPF_MOV ? operand : dst | operand;
	default:
		if (insn.code == SODE_OP_EXIT) {
			return 1U << BPF_REG_0;
		}
		return sode_insn_is_goto(insn) || sode_insn_is_helper_call(insn) ? 0
										 : dst | operand;
	}
}

uint16_t
sode_insn_writes(struct bpf_insn insn)
{
	if (sode_insn_is_atomic(insn) && (insn.imm & BPF_FETCH)) {
		return 1U << (insn.imm == BPF_CMPXCHG ? BPF_REG_0 : insn.src_reg);
	}
	if (sode_insn_is_alu(insn) || sode_insn_is_load(insn) || insn.code == SODE_OP_WIDE) {
		return 1U << insn.dst_reg;
	}
	/* The steps around it pass the registers through the arena. */
	return sode_insn_is_helper_call(insn) ? ALL_REGS : 0;
}

/* Stores the steps that can follow step `at`, and returns how many there are. */
static int
successors(const struct sode_flow *flow, uint32_t at, uint32_t next[2])
{
	struct bpf_insn insn = flow->steps[at].insn;
	int count = 0;

	if (sode_insn_is_jump(insn)) {
		next[count++] = flow->steps[at].target;
	}
	if (!sode_insn_is_goto(insn) && insn.code != SODE_OP_EXIT &&
	    insn.code != SODE_OP_PAST_END) {
		next[count++] = at + 1;
	}
	return count;
}

/* The constant that a step leaves in the register that it writes, or 0 if that is not known. */
static uint32_t
known_result(const struct sode_step *step)
{
	struct bpf_insn insn = step->insn;
	int64_t value = 0;

	if (insn.code == SODE_OP_MOV_IMM || (insn.code == SODE_OP_WIDE && step->imm_high == 0)) {
		value = insn.imm;
	} else if (insn.code == SODE_OP_MOV_REG && insn.off == 0) {
		value = step->known[insn.src_reg];
	} else if (insn.code == SODE_OP_ADD_IMM && step->known[insn.dst_reg] != 0) {
		value = (int64_t)step->known[insn.dst_reg] + insn.imm;
	}
	return value > 0 && value <= INT32_MAX ? value : 0;
}

/* Merges what one path knows into `to`, and returns whether that changed it. */
static bool
merge_known(struct sode_step *to, const struct sode_step *from)
{
	uint16_t writes = sode_insn_writes(from->insn);
	bool changed = !to->reachable;

	for (int reg = 0; reg < BPF_REG_10; reg++) {
		uint32_t value = writes & (1U << reg) ? known_result(from) : from->known[reg];

		if (!to->reachable) {
			to->known[reg] = value;
		} else if (to->known[reg] != value && to->known[reg] != 0) {
			to->known[reg] = 0;
			changed = true;
		}
	}
	to->reachable = true;
	return changed;
}

static int
find_constants(struct sode_flow *flow, uint32_t *insn)
{
	/* A step is queued when it is first reached, and at most once more for each register. */
	uint32_t *queue = calloc(flow->count, MAX_BPF_REG * sizeof(*queue)), queued = 1, next[2];
	int rc = 0;

	if (queue == NULL) {
		return sode_fail_nomem();
	}
	flow->steps[0].reachable = true;
	flow->steps[0].known[BPF_REG_1] = SODE_ARENA_ORIGIN;
	while (queued > 0 && rc == 0) {
		uint32_t at = queue[--queued];
		const struct sode_step *step = &flow->steps[at];

		if (step->insn.code == SODE_OP_PAST_END) {
			*insn = step->origin;
			rc = sode_fail(-ENOEXEC, "runs past the end of its function");
		}
		for (int i = successors(flow, at, next); i-- > 0;) {
			if (merge_known(&flow->steps[next[i]], step)) {
				queue[queued++] = next[i];
			}
		}
	}
	free(queue);
	return rc;
}

static bool
sweep_liveness(struct sode_flow *flow)
{
	bool changed = false;
	uint32_t next[2];

	for (uint32_t at = flow->count; at-- > 0;) {
		struct sode_step *step = &flow->steps[at];
		uint16_t before = step->live_in;

		for (int i = successors(flow, at, next); i-- > 0;) {
			step->live_out |= flow->steps[next[i]].live_in;
		}
		step->live_in = sode_insn_reads(step->insn) |
				(step->live_out & ~sode_insn_writes(step->insn));
		changed |= step->live_in != before;
	}
	return changed;
}

static void
find_liveness(struct sode_flow *flow)
{
	for (int sweep = 0; sweep < MAX_LIVENESS_SWEEPS; sweep++) {
		if (!sweep_liveness(flow)) {
			return;
		}
	}
	/* A contrived maze of jumps gets slower code instead of a slow analysis. */
	for (uint32_t at = 0; at < flow->count; at++) {
		flow->steps[at].live_in = flow->steps[at].live_out = ALL_REGS;
	}
}

/*
 * Steps run on credit, and the debt along the longest path is paid before the exit or a helper,
 * before a step that can lead to the head of a loop, and at MAX_DEBT. So every cycle pays, no loop
 * pays for the code around it, and a run is never charged for fewer steps than it took.
 */
static int
place_charges(struct sode_flow *flow)
{
	bool *is_head = calloc(flow->count, sizeof(*is_head));
	uint32_t next[2];

	if (is_head == NULL) {
		return sode_fail_nomem();
	}
	for (uint32_t at = 0; at < flow->count; at++) {
		const struct sode_step *step = &flow->steps[at];

		if (step->reachable && sode_insn_is_jump(step->insn)) {
			flow->steps[step->target].is_target = true;
			is_head[step->target] |= step->target <= at;
		}
	}
	/* Until the sweep reaches a step, its `charge` holds the debt on the way in. */
	for (uint32_t at = 0; at < flow->count; at++) {
		struct sode_step *step = &flow->steps[at];
		uint32_t debt = step->charge + 1;
		int count = successors(flow, at, next);
		bool pays = count == 0 || debt == MAX_DEBT || sode_insn_is_helper_call(step->insn);

		if (!step->reachable) {
			continue;
		}
		for (int i = 0; i < count; i++) {
			pays |= is_head[next[i]];
		}
		step->charge = pays ? debt : 0;
		for (int i = 0; i < count && !pays; i++) {
			flow->steps[next[i]].charge = MAX(flow->steps[next[i]].charge, debt);
		}
	}
	free(is_head);
	return 0;
}

int
sode_flow_analyse(struct sode_flow *flow, uint32_t *insn)
{
	int rc = find_constants(flow, insn);

	if (rc != 0) {
		return rc;
	}
	find_liveness(flow);
	return place_charges(flow);
}
