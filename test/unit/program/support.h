/* SPDX-License-Identifier: BSD-3-Clause */

/* What the program tests share. Each call fails the test if it cannot do its job. */

#ifndef SODE_TEST_PROGRAM_SUPPORT_H
#define SODE_TEST_PROGRAM_SUPPORT_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "program/bytecode.h"
#include "sode/sode.h"

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PLENTY_OF_FUEL (1U << 24)

#define MOV(dst, imm) sode_insn(SODE_OP_MOV_IMM, dst, 0, 0, imm)
#define COPY(dst, src) sode_insn(SODE_OP_MOV_REG, dst, src, 0, 0)
#define ADD(dst, imm) sode_insn(SODE_OP_ADD_IMM, dst, 0, 0, imm)
#define ADD_REG(dst, src) sode_insn(SODE_OP_ADD_IMM | BPF_X, dst, src, 0, 0)
#define LOAD(size, dst, src, off) sode_insn(BPF_LDX | BPF_MEM | (size), dst, src, off, 0)
#define STORE(size, dst, off, src) sode_insn(BPF_STX | BPF_MEM | (size), dst, src, off, 0)
#define STORE_IMM(size, dst, off, imm) sode_insn(BPF_ST | BPF_MEM | (size), dst, 0, off, imm)
#define ATOMIC(size, op, dst, off, src) sode_insn(BPF_STX | BPF_ATOMIC | (size), dst, src, off, op)
#define BRANCH(op, dst, imm, off) sode_insn(BPF_JMP | (op), dst, 0, off, imm)
#define GOTO(off) sode_insn(SODE_OP_GOTO, 0, 0, off, 0)
#define CALL(off) sode_insn(SODE_OP_CALL, 0, BPF_PSEUDO_CALL, 0, off)
#define EXIT sode_insn(SODE_OP_EXIT, 0, 0, 0, 0)

/* Bytecode with no data. */
struct listing {
	struct sode_bytecode_header header;
	struct bpf_insn insns[SODE_MAX_INSNS + 1];
};

/* Empties the one listing that there is, and returns it. */
struct listing *listing_start(void);
struct listing *listing_append(struct listing *listing, const struct bpf_insn *insns, size_t count);
size_t listing_size(const struct listing *listing);
struct sode_code *listing_compile(const struct listing *listing);

#define APPEND(listing, ...)                                                                       \
	listing_append(listing, (struct bpf_insn[]){__VA_ARGS__},                                  \
		       COUNT(((struct bpf_insn[]){__VA_ARGS__})))
#define LISTING(...) APPEND(listing_start(), __VA_ARGS__)

/* Reads a file from beside the test's executable, into memory that the caller frees. */
void *read_built(const char *name, size_t *len);
struct sode_object *parse_built(const char *name, const char *entry);
struct sode_code *compile_object(const struct sode_object *object);

/* A fresh arena for the code. Unmapped pages lie before it and after its last page. */
uint8_t *arena_create(const struct sode_code *code, uint32_t size);
void arena_destroy(uint8_t *arena, uint32_t size);

/* Runs the code in a fresh arena whose context starts with `argument`. */
struct sode_outcome run_with(const struct sode_code *code, uint32_t size, uint32_t fuel,
			     uint64_t argument);

/* The same seed gives the same numbers everywhere. */
uint64_t random_next(uint64_t *seed);

void assert_error_has(const char *text);

#endif
