/* SPDX-License-Identifier: BSD-3-Clause */

/* Confined code: what the rewriter makes, the prover checks and uBPF compiles. */

#ifndef SODE_PROGRAM_CONFINE_H
#define SODE_PROGRAM_CONFINE_H

#include "program/bytecode.h"

/* uBPF's limit. */
#define SODE_MAX_CONFINED 65535U

/* All of the real stack that confined code has. r10 is its end. prover/src/code.rs mirrors it. */
struct sode_frame {
	void *base;
	/* The last offset at which 1, 2, 4 and 8 bytes fit in the arena. */
	uint64_t limit[4];
	/* Negative once it has run out. */
	int64_t fuel;
	/* 0, or SODE_STOP(). After a bad access, r0 is its offset from `base`. */
	uint64_t stop;
	/* On entry, the first is 0, or one more than the index of the helper call to go on from. */
	uint64_t spill[2];
};

#define SODE_SLOT(member)                                                                          \
	((int)offsetof(struct sode_frame, member) - (int)sizeof(struct sode_frame))

#define SODE_STOP(insn, width, exit) ((insn) << 8 | (width) << 4 | (exit))
#define SODE_STOP_INSN(stop) ((stop) >> 8)
#define SODE_STOP_WIDTH(stop) ((stop) >> 4 & 15)
#define SODE_STOP_EXIT(stop) ((stop) & 15)

/* Beside those of enum sode_exit: it wants the helper call whose index is in r0. */
#define SODE_STOP_FOR_HELPER 15

struct sode_confined {
	uint32_t count;
	uint32_t prefix_size;
	uint32_t registers_at;
	/* As in struct sode_flow. */
	bool is_bulk;
	bool divides_often;
	uint32_t call_count;
	struct {
		uint32_t number;
		uint32_t origin;
	} calls[SODE_MAX_HELPER_CALLS];
	struct bpf_insn insns[SODE_MAX_CONFINED];
	/* Where the prover starts a new piece. There, no register holds a real address. */
	bool cuts[SODE_MAX_CONFINED];
	/* The instruction of the bytecode that each came from. */
	uint32_t origins[SODE_MAX_CONFINED];
};

/* Rewrites a program to stay in its arena and to spend fuel. Fails as compiling does. */
int sode_confine(const struct sode_bytecode *bytecode, struct sode_confined *confined,
		 uint32_t *insn);

/* Has the prover's process check the result. Fails as compiling does. */
int sode_prove(const struct sode_confined *confined, uint32_t *insn);

#endif
