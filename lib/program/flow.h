/* SPDX-License-Identifier: BSD-3-Clause */

/* A program as one function, with its calls inlined, and what is known at each of its steps. */

#ifndef SODE_PROGRAM_FLOW_H
#define SODE_PROGRAM_FLOW_H

#include "program/bytecode.h"

#define SODE_MAX_STEPS 32768U
#define SODE_MAX_CALL_DEPTH 16U
#define SODE_MAX_STACK_FRAME 512

/* Follows a function's last instruction, so that running past it can be seen. */
#define SODE_OP_PAST_END 0

/* One instruction. r10 appears only as the pointer of an access. */
struct sode_step {
	struct bpf_insn insn;
	/* The upper half of a 64-bit constant. */
	int32_t imm_high;
	/* The instruction of the bytecode that it came from. */
	uint32_t origin;
	/* The step that a jump leads to. */
	uint32_t target;
	/* Each register's value on the way in, where that is a constant pointer. Otherwise 0. */
	uint32_t known[MAX_BPF_REG];

	/* The rest comes from sode_flow_analyse(). */
	bool reachable;
	bool is_target;
	/* Masks of the registers that may yet be read, before and after the step. */
	uint16_t live_in;
	uint16_t live_out;
	/* The fuel to charge before the step. */
	uint32_t charge;
};

struct sode_flow {
	/* A scan or pull program, whose loops are long. */
	bool is_bulk;
	/* As sode_code_divides_often(). From sode_flow_analyse(). */
	bool divides_often;
	uint32_t prefix_size;
	/* If it calls helpers: where in the arena r0 to r9 wait meanwhile, a word each. */
	uint32_t registers_at;
	uint32_t helper_call_count;
	uint32_t count;
	struct sode_step steps[SODE_MAX_STEPS];
};

/* Fills a zeroed `flow`, giving each call a stack frame in the arena. Fails as compiling does. */
int sode_flow_inline(const struct sode_bytecode *bytecode, struct sode_flow *flow, uint32_t *insn);

/* Finds constant pointers, free registers, and where to charge fuel. Fails as compiling does. */
int sode_flow_analyse(struct sode_flow *flow, uint32_t *insn);

/* A mask of the registers, from r0 to r9, that an instruction writes. */
uint16_t sode_insn_writes(struct bpf_insn insn);

#endif
