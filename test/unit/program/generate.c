/* SPDX-License-Identifier: BSD-3-Clause */

#include "generate.h"

#define FUNCTIONS 3
#define STATEMENTS 14
#define LOCALS_SIZE 16
#define LOOP_DEPTH 2

struct generator {
	struct listing *out;
	uint64_t seed;
	int function;
	/* If set, these bytes make the choices, and blocks end when they do. */
	const uint8_t *choices;
	size_t choices_left;
};

static bool
is_spent(const struct generator *gen)
{
	return gen->choices != NULL && gen->choices_left == 0;
}

static uint32_t
below(struct generator *gen, uint32_t bound)
{
	if (gen->choices != NULL && !is_spent(gen)) {
		gen->choices_left--;
		return *gen->choices++ % bound;
	}
	return (random_next(&gen->seed) >> 16) % bound;
}

#define PICK(gen, ...) ((int32_t[]){__VA_ARGS__})[below(gen, COUNT(((int32_t[]){__VA_ARGS__})))]

static int32_t
any_constant(struct generator *gen)
{
	if (below(gen, 2) == 0) {
		return (int32_t)random_next(&gen->seed);
	}
	return PICK(gen, 0, 1, -1, 2, 31, 32, 63, 64, 255, INT32_MAX, INT32_MIN, SODE_ARENA_ORIGIN);
}

/* Gives an ALU or branch instruction a register or a constant for its operand. */
static struct bpf_insn
with_operand(struct generator *gen, uint8_t code, int16_t off)
{
	uint8_t dst = below(gen, 10);

	return below(gen, 2) == 0 ? sode_insn(code | BPF_X, dst, below(gen, 10), off, 0)
				  : sode_insn(code, dst, 0, off, any_constant(gen));
}

static void
add_alu(struct generator *gen)
{
	uint8_t class = PICK(gen, BPF_ALU, BPF_ALU64), op = below(gen, 15) << 4;
	uint8_t dst = below(gen, 10), src = below(gen, 10);
	struct bpf_insn insn = with_operand(gen, class | op, 0);

	if (op == BPF_DIV || op == BPF_MOD) {
		insn.off = below(gen, 2);
	} else if (op == BPF_NEG) {
		insn = sode_insn(class | op, dst, 0, 0, 0);
	} else if (op == BPF_END) {
		class = PICK(gen, BPF_ALU | BPF_TO_LE, BPF_ALU | BPF_TO_BE, BPF_ALU64);
		insn = sode_insn(class | op, dst, 0, 0, PICK(gen, 16, 32, 64));
	} else if (op == BPF_MOV && below(gen, 2) == 0) {
		insn = sode_insn(class | op | BPF_X, dst, src,
				 8 << below(gen, 2 + (class == BPF_ALU64)), 0);
	} else if (op > BPF_END) {
		insn = sode_insn(SODE_OP_WIDE, dst, 0, 0, any_constant(gen));
		listing_append(gen->out, &insn, 1);
		insn = sode_insn(0, 0, 0, 0, any_constant(gen));
	}
	listing_append(gen->out, &insn, 1);
}

/* Accesses 8-aligned bytes at `pointer + off`, since the interpreter's atomics are real ones. */
static void
add_access_at(struct generator *gen, uint8_t pointer, int16_t off, uint8_t reg)
{
	uint8_t size = PICK(gen, BPF_B, BPF_H, BPF_W, BPF_DW);
	struct bpf_insn insn = LOAD(size, reg, pointer, off);

	switch (below(gen, 5)) {
	case 0:
		insn.code = size == BPF_DW ? insn.code : BPF_LDX | BPF_MEMSX | size;
		break;
	case 1:
		insn = STORE(size, pointer, off, reg);
		break;
	case 2:
		insn = STORE_IMM(size, pointer, off, any_constant(gen));
		break;
	case 3:
		insn = ATOMIC(size == BPF_DW ? BPF_DW : BPF_W,
			      PICK(gen, BPF_ADD, BPF_OR, BPF_AND, BPF_XOR, BPF_XCHG, BPF_CMPXCHG),
			      pointer, off, reg);
		insn.imm |= below(gen, 2) * BPF_FETCH;
		break;
	default:
		break;
	}
	listing_append(gen->out, &insn, 1);
}

static void
add_access(struct generator *gen)
{
	uint8_t pointer = below(gen, 10), reg = below(gen, 10);
	int16_t off = 8 * ((int)below(gen, 9) - 4);
	int32_t heap = SODE_ARENA_ORIGIN + GENERATED_HEAP + (below(gen, 16) == 0 ? 160 : 0);

	switch (below(gen, 5)) {
	case 0:
		add_access_at(gen, BPF_REG_10, PICK(gen, -8, -LOCALS_SIZE), reg);
		break;
	case 1:
		APPEND(gen->out, COPY(pointer, BPF_REG_10), ADD(pointer, -LOCALS_SIZE));
		add_access_at(gen, pointer, 8, (pointer + 1 + reg % 9) % 10);
		APPEND(gen->out, MOV(pointer, 3));
		break;
	case 2:
		APPEND(gen->out, MOV(pointer, SODE_ARENA_ORIGIN + 256));
		add_access_at(gen, pointer, off, reg);
		break;
	default:
		APPEND(gen->out, sode_insn(BPF_ALU64 | BPF_AND, pointer, 0, 0, 0xf8),
		       ADD(pointer, heap - off));
		add_access_at(gen, pointer, off, reg);
	}
}

static void
add_block(struct generator *gen, uint32_t statements, int depth)
{
	struct listing *out = gen->out;
	int16_t counter = -LOCALS_SIZE - 8 * (depth + 1);

	while (statements-- > 0 && !is_spent(gen)) {
		uint32_t choice = below(gen, 16), start = out->header.insn_count;
		uint8_t reg = below(gen, 10), code = PICK(gen, BPF_JMP, BPF_JMP32);
		struct bpf_insn insn;

		if (choice == 0 && gen->function + 1 < FUNCTIONS) {
			/* Until the functions are placed, a call holds its callee's number. */
			APPEND(out, CALL(gen->function + 1));
		} else if (choice == 1 && depth < LOOP_DEPTH) {
			APPEND(out, STORE_IMM(BPF_DW, BPF_REG_10, counter, 3));
			add_block(gen, 4, depth + 1);
			APPEND(out, LOAD(BPF_DW, reg, BPF_REG_10, counter), ADD(reg, -1),
			       STORE(BPF_DW, BPF_REG_10, counter, reg));
			APPEND(out, BRANCH(BPF_JNE, reg, 0, start - out->header.insn_count));
		} else if (choice < 4 && depth < LOOP_DEPTH) {
			code |= PICK(gen, BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET, BPF_JNE, BPF_JSGT,
				     BPF_JSGE, BPF_JLT, BPF_JLE, BPF_JSLT, BPF_JSLE);
			insn = with_operand(gen, code, 0);
			listing_append(out, &insn, 1);
			add_block(gen, below(gen, 4), depth + 1);
			out->insns[start].off = out->header.insn_count - start - 1;
		} else if (choice < 9) {
			add_access(gen);
		} else {
			add_alu(gen);
		}
	}
}

static struct listing *
generate(struct generator gen)
{
	struct listing *out = gen.out = listing_start();
	int summed = gen.seed % 2 == 0 ? 10 : 3;
	uint32_t starts[FUNCTIONS];

	for (int reg = 9; reg >= 0; reg--) {
		APPEND(out, MOV(reg, SODE_ARENA_ORIGIN), LOAD(BPF_DW, reg, reg, 8 * reg));
	}
	for (; gen.function < FUNCTIONS; gen.function++) {
		starts[gen.function] = out->header.insn_count;
		APPEND(out, STORE(BPF_DW, BPF_REG_10, -8, 2),
		       STORE(BPF_DW, BPF_REG_10, -LOCALS_SIZE, 3));
		add_block(&gen, STATEMENTS, 0);
		if (gen.function + 1 < FUNCTIONS) {
			APPEND(out, CALL(gen.function + 1));
		}
		/* When every register counts, none is free, and the rewriter must spill. */
		for (int reg = 1; reg < summed; reg++) {
			APPEND(out, ADD_REG(0, reg));
		}
		APPEND(out, EXIT);
	}
	for (uint32_t at = 0; at < out->header.insn_count; at++) {
		if (sode_insn_is_local_call(out->insns[at])) {
			out->insns[at].imm = starts[out->insns[at].imm] - at - 1;
		}
	}
	return out;
}

struct listing *
generate_program(uint64_t seed)
{
	return generate((struct generator){.seed = seed});
}

struct listing *
generate_steered_program(const uint8_t *choices, size_t len)
{
	return generate((struct generator){.seed = len, .choices = choices, .choices_left = len});
}
