/* SPDX-License-Identifier: BSD-3-Clause */

/* The format of a linked program, and the vocabulary of eBPF that the other files share. */

#ifndef SODE_PROGRAM_BYTECODE_H
#define SODE_PROGRAM_BYTECODE_H

#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

#include "program/program.h"

/* "SBPF" */
#define SODE_BYTECODE_MAGIC 0x46504253U
#define SODE_BYTECODE_VERSION 1U

/* The most instructions, and the most bytes of constants and variables. */
#define SODE_MAX_INSNS 16384U
#define SODE_MAX_PROGRAM_DATA (64U << 10)

/* The most places that call a helper, once functions are inlined. */
#define SODE_MAX_HELPER_CALLS 512U

/* The pointer at which a program sees the first byte of its constants and variables. */
#define SODE_DATA_ORIGIN (SODE_ARENA_ORIGIN + SODE_CONTEXT_SIZE)

/*
 * Little-endian. The instructions follow, and then the image. The entry is instruction 0, and each
 * other function starts where a call leads.
 */
struct sode_bytecode_header {
	uint32_t magic;
	uint32_t version;
	uint32_t insn_count;
	/* The bytes of constants and variables. The image is their start, and the rest is zeros. */
	uint32_t data_size;
	uint32_t image_size;
	/* Zero. */
	uint32_t reserved;
};

/* -mcpu=v4's sign-extending load, which older kernel headers lack. */
#ifndef BPF_MEMSX
#define BPF_MEMSX 0x80
#endif

/* Loads a 64-bit constant, and takes two instruction slots. */
#define SODE_OP_WIDE (BPF_LD | BPF_IMM | BPF_DW)
#define SODE_OP_CALL (BPF_JMP | BPF_CALL)
#define SODE_OP_EXIT (BPF_JMP | BPF_EXIT)
#define SODE_OP_GOTO (BPF_JMP | BPF_JA)
#define SODE_OP_FAR_GOTO (BPF_JMP32 | BPF_JA)
#define SODE_OP_MOV_IMM (BPF_ALU64 | BPF_MOV | BPF_K)
#define SODE_OP_MOV_REG (BPF_ALU64 | BPF_MOV | BPF_X)
#define SODE_OP_ADD_IMM (BPF_ALU64 | BPF_ADD)
#define SODE_OP_LOAD (BPF_LDX | BPF_MEM | BPF_DW)
#define SODE_OP_STORE (BPF_STX | BPF_MEM | BPF_DW)

static inline struct bpf_insn
sode_insn(uint8_t code, uint8_t dst, uint8_t src, int16_t off, int32_t imm)
{
	return (struct bpf_insn){
		.code = code, .dst_reg = dst, .src_reg = src, .off = off, .imm = imm};
}

static inline bool
sode_insn_is_alu(struct bpf_insn insn)
{
	return BPF_CLASS(insn.code) == BPF_ALU || BPF_CLASS(insn.code) == BPF_ALU64;
}

/* Or a remainder. */
static inline bool
sode_insn_is_division(struct bpf_insn insn)
{
	return sode_insn_is_alu(insn) &&
	       (BPF_OP(insn.code) == BPF_DIV || BPF_OP(insn.code) == BPF_MOD);
}

static inline bool
sode_insn_is_goto(struct bpf_insn insn)
{
	return insn.code == SODE_OP_GOTO || insn.code == SODE_OP_FAR_GOTO;
}

/* A goto or a conditional branch. */
static inline bool
sode_insn_is_jump(struct bpf_insn insn)
{
	return (BPF_CLASS(insn.code) == BPF_JMP || BPF_CLASS(insn.code) == BPF_JMP32) &&
	       BPF_OP(insn.code) != BPF_CALL && BPF_OP(insn.code) != BPF_EXIT;
}

static inline bool
sode_insn_is_load(struct bpf_insn insn)
{
	return BPF_CLASS(insn.code) == BPF_LDX;
}

static inline bool
sode_insn_is_access(struct bpf_insn insn)
{
	return sode_insn_is_load(insn) || BPF_CLASS(insn.code) == BPF_ST ||
	       BPF_CLASS(insn.code) == BPF_STX;
}

static inline bool
sode_insn_is_atomic(struct bpf_insn insn)
{
	return BPF_CLASS(insn.code) == BPF_STX && BPF_MODE(insn.code) == BPF_ATOMIC;
}

static inline bool
sode_insn_is_local_call(struct bpf_insn insn)
{
	return insn.code == SODE_OP_CALL && insn.src_reg == BPF_PSEUDO_CALL;
}

static inline bool
sode_insn_is_helper_call(struct bpf_insn insn)
{
	return insn.code == SODE_OP_CALL && insn.src_reg == 0;
}

/* The register that holds an access's pointer. */
static inline uint8_t
sode_insn_pointer(struct bpf_insn insn)
{
	return sode_insn_is_load(insn) ? insn.src_reg : insn.dst_reg;
}

/* The bytes that an access touches. */
static inline uint32_t
sode_insn_width(struct bpf_insn insn)
{
	static const uint8_t widths[] = {4, 2, 1, 8};

	return widths[BPF_SIZE(insn.code) >> 3];
}

/* Where the jump or local call at index `at` leads. */
static inline int64_t
sode_insn_target(struct bpf_insn insn, uint32_t at)
{
	bool far = insn.code == SODE_OP_FAR_GOTO || insn.code == SODE_OP_CALL;

	return (int64_t)at + 1 + (far ? insn.imm : insn.off);
}

#define SODE_SCAN_PROLOGUE_LEN 4

/* All bytecode is entered with the context alone. A scan's starts by taking its arguments. */
extern const struct bpf_insn sode_scan_prologue[SODE_SCAN_PROLOGUE_LEN];

/* Bytecode that has been checked: every instruction is valid, and stays in its function. */
struct sode_bytecode {
	struct sode_bytecode_header header;
	const void *image;
	struct bpf_insn insns[SODE_MAX_INSNS];
	/* For a function's first instruction, the index after its last. Otherwise 0. */
	uint32_t function_end[SODE_MAX_INSNS];
};

/* Fills a zeroed `bytecode`, whose image then points into `bytes`. Fails as compiling does. */
int sode_bytecode_check(const void *bytes, size_t len, struct sode_bytecode *bytecode,
			uint32_t *insn);

#endif
