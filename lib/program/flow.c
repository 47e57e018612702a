/* SPDX-License-Identifier: BSD-3-Clause */

/* The analyses that make confinement cheap. The proof relies on none of them. */

#include "program/flow.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/error.h"

#define ALL_REGS ((1U << BPF_REG_10) - 1)

/* Ordinary code needs about one sweep for each level of nested loops. */
#define MAX_LIVENESS_SWEEPS 64

/* The most steps that run between two charges. In a bulk program, twice as many. */
#define MAX_DEBT 32U

/* Outside loops, so many take little time even if every job of a hop runs them all. */
#define FEW_DIVISIONS 256U

/* As sode_insn_writes(), but the registers that it reads. */
static uint16_t
insn_reads(struct bpf_insn insn)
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
		step->live_in =
			insn_reads(step->insn) | (step->live_out & ~sode_insn_writes(step->insn));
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

/* The order in which the steps are charged. A jump that does not lead forward in it is a loop. */
struct sweep {
	uint32_t count;
	/* Backwards. */
	uint32_t order[SODE_MAX_STEPS];
	bool is_head[SODE_MAX_STEPS];
	/* For a search: the steps that lead to the current one, and how far it is with each step.
	 */
	uint32_t path[SODE_MAX_STEPS];
	uint8_t visits[SODE_MAX_STEPS];
	bool left[SODE_MAX_STEPS];
};

/* Chains are charged in this order by every release, so that the two sides count alike. */
static void
order_by_address(const struct sode_flow *flow, struct sweep *sweep)
{
	for (uint32_t at = flow->count; at-- > 0;) {
		const struct sode_step *step = &flow->steps[at];

		if (!step->reachable) {
			continue;
		}
		sweep->order[sweep->count++] = at;
		if (sode_insn_is_jump(step->insn) && step->target <= at) {
			sweep->is_head[step->target] = true;
		}
	}
}

/*
 * clang also jumps backwards to join the arms of a condition. Taking that for a loop would make a
 * lap's fuel depend on the data, as on a running maximum, and such a sum does not vectorise.
 */
static void
order_by_search(const struct sode_flow *flow, struct sweep *sweep)
{
	uint32_t depth = 1, next[2];

	while (depth > 0) {
		uint32_t at = sweep->path[depth - 1];
		int turn = sweep->visits[at]++;

		if (turn >= successors(flow, at, next)) {
			sweep->order[sweep->count++] = at;
			sweep->left[at] = true;
			depth--;
		} else if (sweep->visits[next[turn]] == 0) {
			sweep->path[depth++] = next[turn];
		} else {
			sweep->is_head[next[turn]] |= !sweep->left[next[turn]];
		}
	}
}

/* For the same reason, a bulk program pays before a branch rather than in one of its arms. */
static bool
is_overdue(const struct sode_flow *flow, uint32_t debt, bool branches)
{
	return debt >= (flow->is_bulk && !branches ? 2 * MAX_DEBT : MAX_DEBT);
}

/*
 * Steps run on credit, and the debt along the longest path is paid before the exit or a helper,
 * before a step that can lead to the head of a loop, and when it is overdue. So every cycle pays,
 * no loop pays for the code around it, and a run is never charged for fewer steps than it took.
 */
static int
place_charges(struct sode_flow *flow)
{
	struct sweep *sweep = calloc(1, sizeof(*sweep));
	uint32_t next[2];

	if (sweep == NULL) {
		return sode_fail_nomem();
	}
	(flow->is_bulk ? order_by_search : order_by_address)(flow, sweep);
	/* Until the sweep reaches a step, its `charge` holds the debt on the way in. */
	while (sweep->count > 0) {
		uint32_t at = sweep->order[--sweep->count];
		struct sode_step *step = &flow->steps[at];
		uint32_t debt = step->charge + 1;
		int count = successors(flow, at, next);
		bool pays = count == 0 || is_overdue(flow, debt, count == 2) ||
			    sode_insn_is_helper_call(step->insn);

		if (sode_insn_is_jump(step->insn)) {
			flow->steps[step->target].is_target = true;
		}
		for (int i = 0; i < count; i++) {
			pays |= sweep->is_head[next[i]];
		}
		step->charge = pays ? debt : 0;
		for (int i = 0; i < count && !pays; i++) {
			flow->steps[next[i]].charge = MAX(flow->steps[next[i]].charge, debt);
		}
	}
	free(sweep);
	return 0;
}

/* A step can run twice only if a later one jumps back to it, or past it. */
static bool
divides_often(const struct sode_flow *flow)
{
	uint32_t count = 0, last = 0;

	for (uint32_t at = 0; at < flow->count; at++) {
		const struct sode_step *step = &flow->steps[at];

		if (!step->reachable) {
			continue;
		}
		if (sode_insn_is_division(step->insn)) {
			count++;
			last = at;
		} else if (count > 0 && sode_insn_is_jump(step->insn) && step->target <= last) {
			return true;
		}
	}
	return count > FEW_DIVISIONS;
}

int
sode_flow_analyse(struct sode_flow *flow, uint32_t *insn)
{
	int rc = find_constants(flow, insn);

	if (rc != 0) {
		return rc;
	}
	find_liveness(flow);
	flow->divides_often = divides_often(flow);
	return place_charges(flow);
}
