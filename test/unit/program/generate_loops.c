/* SPDX-License-Identifier: BSD-3-Clause */

#include "generate_loops.h"

#include <sys/param.h>

/* The context, as the registers from r9 down take it. */
struct input {
	uint64_t pointers[2];
	uint64_t counter;
	uint64_t end;
	uint64_t inner_end;
	uint64_t loop;
};

enum {
	SUM,
	ADDRESS,
	LOADED,
	INNER,
	LOOP,
	INNER_END,
	END,
	COUNTER,
	LAST_POINTER,
	FIRST_POINTER,
};

#define ALU(op, dst, imm) sode_insn(BPF_ALU64 | (op), dst, 0, 0, imm)

static uint32_t
below(uint64_t *seed, uint32_t bound)
{
	return (random_next(seed) >> 16) % bound;
}

#define PICK(seed, ...) ((int64_t[]){__VA_ARGS__})[below(seed, COUNT(((int64_t[]){__VA_ARGS__})))]

static struct loop_plan
plan_loop(uint64_t *seed)
{
	struct loop_plan plan = {0};

	plan.narrow = below(seed, 3) == 0;
	plan.step = PICK(seed, 1, 1, 1, -1, -1, 2, 3, -4, 8);
	plan.relation = plan.step > 0 ? PICK(seed, BPF_JNE, BPF_JLT, BPF_JLE, BPF_JSLT, BPF_JSLE)
				      : PICK(seed, BPF_JNE, BPF_JGT, BPF_JGE, BPF_JSGT, BPF_JSGE);
	plan.extension = PICK(seed, 0, 0, 0, BPF_RSH, BPF_ARSH);
	plan.nests = below(seed, 4) == 0;
	plan.seeks = below(seed, 3) == 0;
	for (size_t i = 0; i < COUNT(plan.accesses); i++) {
		struct access_plan *access = &plan.accesses[i];

		access->index = below(seed, 3) == 0 ? INDEX_COUNTER : below(seed, INDEX_KINDS);
		access->size = PICK(seed, BPF_B, BPF_B, BPF_H, BPF_W, BPF_DW);
		access->scale = PICK(seed, 1, 1, 1, 2, 4, 8, 3, -1, -8);
		access->off = (int16_t)below(seed, 33) - 16;
		access->stores = below(seed, 3) == 0;
	}
	return plan;
}

static void
append_access(struct listing *out, const struct access_plan *plan, uint8_t pointer)
{
	APPEND(out, COPY(ADDRESS, plan->index < INDEX_BYTE ? COUNTER : LOADED));
	switch (plan->index) {
	case INDEX_ZERO_EXTENDED:
		APPEND(out, sode_insn(BPF_ALU | BPF_MOV | BPF_X, ADDRESS, ADDRESS, 0, 0));
		break;
	case INDEX_SIGN_EXTENDED:
		APPEND(out, ALU(BPF_LSH, ADDRESS, 32), ALU(BPF_ARSH, ADDRESS, 32));
		break;
	case INDEX_BOTH_COUNTERS:
		APPEND(out, ADD_REG(ADDRESS, INNER));
		break;
	case INDEX_BYTE:
		APPEND(out, ALU(BPF_AND, ADDRESS, 0x0f));
		break;
	case INDEX_SHIFTED:
		APPEND(out, ALU(BPF_MUL, ADDRESS, -0x61c88647), ALU(BPF_RSH, ADDRESS, 60));
		break;
	default:
		break;
	}
	APPEND(out, ALU(BPF_MUL, ADDRESS, plan->scale), ADD_REG(ADDRESS, pointer),
	       plan->stores ? STORE(plan->size, ADDRESS, plan->off, LOADED)
			    : LOAD(plan->size, LOADED, ADDRESS, plan->off),
	       ADD_REG(SUM, LOADED));
}

/* The offset of a jump that is appended next. */
static int16_t
back_to(const struct listing *out, uint32_t start)
{
	return (int16_t)(start - out->header.insn_count - 1);
}

static void
append_loop(struct listing *out, const struct loop_plan *plan)
{
	uint8_t class = plan->narrow && plan->extension == 0 ? BPF_JMP32 : BPF_JMP;
	uint32_t start = out->header.insn_count, inner;

	APPEND(out, MOV(INNER, 0));
	inner = out->header.insn_count;
	append_access(out, &plan->accesses[0], FIRST_POINTER);
	if (plan->seeks) {
		APPEND(out, BRANCH(BPF_JNE, LOADED, 0, 1), EXIT);
	}
	append_access(out, &plan->accesses[1], LAST_POINTER);
	if (plan->nests) {
		APPEND(out, ADD(INNER, 1));
		APPEND(out, sode_insn(BPF_JMP | BPF_JLT | BPF_X, INNER, INNER_END,
				      back_to(out, inner), 0));
	}
	APPEND(out, sode_insn(plan->narrow ? BPF_ALU : BPF_ALU64, COUNTER, 0, 0, plan->step));
	if (plan->may_skip_test) {
		APPEND(out, BRANCH(BPF_JSET, LOADED, 1, 1));
		APPEND(out, GOTO(back_to(out, start)));
	}
	APPEND(out, COPY(ADDRESS, COUNTER));
	if (plan->extension != 0) {
		APPEND(out, ALU(BPF_LSH, ADDRESS, 32), ALU(plan->extension, ADDRESS, 32));
	}
	APPEND(out, sode_insn(class | plan->relation | BPF_X, ADDRESS, END, back_to(out, start), 0),
	       EXIT);
}

struct listing *
generate_loops(uint64_t seed, struct loop_plan plans[GENERATED_LOOPS])
{
	struct listing *out = listing_start();

	/* Half of the programs are charged as scans are. */
	if (seed % 2 == 0) {
		listing_append(out, sode_scan_prologue, SODE_SCAN_PROLOGUE_LEN);
	}
	APPEND(out, MOV(ADDRESS, SODE_ARENA_ORIGIN), MOV(SUM, 0), MOV(LOADED, 0x35));
	for (int reg = FIRST_POINTER; reg >= LOOP; reg--) {
		APPEND(out, LOAD(BPF_DW, reg, ADDRESS, 8 * (FIRST_POINTER - reg)));
	}
	for (int i = 0; i < GENERATED_LOOPS; i++) {
		uint32_t choice = out->header.insn_count;

		plans[i] = plan_loop(&seed);
		plans[i].may_skip_test = i == 0;
		APPEND(out, BRANCH(BPF_JNE, LOOP, i, 0));
		append_loop(out, &plans[i]);
		out->insns[choice].off = out->header.insn_count - choice - 1;
	}
	return APPEND(out, EXIT);
}

/* A pointer that takes the access to within a few bytes of an end of the arena, or to its middle.
 */
static uint64_t
aim(const struct loop_plan *loop, const struct access_plan *plan, const struct input *input,
    int64_t laps, uint32_t size, uint64_t *seed)
{
	uint64_t first = input->counter;
	int64_t reach = (laps - 1) * loop->step, inner = 0, least, most;

	if (plan->index >= INDEX_BYTE) {
		first = 0;
		reach = 15;
	} else if (plan->index == INDEX_SIGN_EXTENDED) {
		first = (int32_t)first;
	} else if (plan->index == INDEX_ZERO_EXTENDED) {
		first = (uint32_t)first;
	} else if (plan->index == INDEX_BOTH_COUNTERS && loop->nests) {
		inner = (int64_t)MAX(input->inner_end, 1) - 1;
	}
	least = MIN(reach * plan->scale, 0) + MIN(inner * plan->scale, 0);
	most = MAX(reach * plan->scale, 0) + MAX(inner * plan->scale, 0) +
	       sode_insn_width(LOAD(plan->size, 0, 0, 0));
	return SODE_ARENA_ORIGIN - first * plan->scale - plan->off +
	       PICK(seed, -least, size - most, (size - most - least) / 2) +
	       PICK(seed, 0, 0, 0, 0, 1, -1, 8, -8);
}

uint32_t
generate_loop_input(const struct loop_plan *plans, uint32_t loop, uint64_t *seed, void *context)
{
	const struct loop_plan *plan = &plans[loop];
	uint32_t size = LOOPS_ARENA - PICK(seed, 0, 0, 0, 1, 7, 64);
	int64_t laps = below(seed, 2) == 0 ? 1 + below(seed, 4) : 1 + below(seed, 300);
	bool inclusive = plan->relation == BPF_JLE || plan->relation == BPF_JSLE ||
			 plan->relation == BPF_JGE || plan->relation == BPF_JSGE;
	/* The counter starts at such a point, ends at it, or crosses it. */
	uint64_t point = PICK(seed, 0, 0, 5000, 5000, INT32_MAX, UINT32_MAX, INT64_MAX, -1);
	struct input input = {.inner_end = below(seed, 5), .loop = loop};

	input.counter = point - plan->step * PICK(seed, 0, 0, laps, laps - 1, laps / 2);
	input.counter = plan->narrow ? (uint32_t)input.counter : input.counter;
	input.end = input.counter + (laps - inclusive) * plan->step +
		    PICK(seed, 0, 0, 0, 0, 0, 0, 1, -1, 1LL << 32, INT64_MIN);
	if (plan->extension != 0 && below(seed, 4) != 0) {
		input.end = plan->extension == BPF_ARSH ? (uint64_t)(int32_t)input.end
							: (uint32_t)input.end;
	}
	for (size_t i = 0; i < COUNT(input.pointers); i++) {
		input.pointers[i] = aim(plan, &plan->accesses[i], &input, laps, size, seed);
	}
	memcpy(context, &input, sizeof(input));
	return size;
}
