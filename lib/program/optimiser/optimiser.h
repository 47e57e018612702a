/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The optimiser's stages. It is a process that compiles one program and ends, so it frees nothing,
 * and a stage that fails exits with a message.
 */

#ifndef SODE_PROGRAM_OPTIMISER_OPTIMISER_H
#define SODE_PROGRAM_OPTIMISER_OPTIMISER_H

#include <llvm-c/Core.h>
#include <stdlib.h>

#include "program/confine.h"
#include "program/optimiser/protocol.h"

#define SODE_ENTRY_NAME "run"

/*
 * Until the loops have been copied, checks are calls, which LLVM leaves where they are:
 *
 *	outside(offset, limit, checked)		whether `offset > limit`
 *	charge(&fuel, amount, checked)		lowers the fuel, and says whether it ran out
 *
 * Both say no unless `checked`.
 */
enum sode_check_operand {
	SODE_CHECK_SUBJECT,
	SODE_CHECK_AMOUNT,
	SODE_CHECK_CHECKED,
};

struct sode_unit {
	LLVMModuleRef module;
	LLVMValueRef run;
	LLVMValueRef outside;
	LLVMValueRef charge;
	/* Where `run` keeps its fuel. */
	LLVMValueRef fuel;
};

__attribute__((noreturn, format(printf, 1, 2))) void sode_give_up(const char *format, ...);

/* Zeroed. */
void *sode_allocate(size_t count, size_t size);

/* Translates proved code, one instruction at a time. */
struct sode_unit sode_lift(const struct sode_optimiser_request *request,
			   const struct bpf_insn *insns);

/* These two need loops that are simplified, and in LCSSA. */
void sode_peel_loops(const struct sode_unit *unit);
/* Gives loops a copy without checks, and returns how many. */
uint32_t sode_uncheck_loops(const struct sode_unit *unit);

/* Turns an object file into machine code, and sets the reply's size and entry. */
const void *sode_place(LLVMMemoryBufferRef object, struct sode_optimiser_reply *reply);

static inline LLVMValueRef
sode_word(uint64_t value)
{
	return LLVMConstInt(LLVMInt64Type(), value, false);
}

static inline LLVMValueRef
sode_truth(bool value)
{
	return LLVMConstInt(LLVMInt1Type(), value, false);
}

static inline unsigned
sode_width_of(LLVMValueRef value)
{
	return LLVMGetIntTypeWidth(LLVMTypeOf(value));
}

/* Calls an intrinsic whose result has the type of its first argument. */
LLVMValueRef sode_build_intrinsic(LLVMBuilderRef builder, const char *name, LLVMValueRef first,
				  LLVMValueRef second_or_null);

/* The odds that clang gives to __builtin_expect(). */
#define SODE_LONG_ODDS 2000

/* Tells LLVM that a branch's condition is `likely`, at `odds` to 1. */
void sode_mark_odds(LLVMValueRef branch, bool likely, uint32_t odds);

/* Tells LLVM to spend no code on the loop that goes round by this jump. */
void sode_mark_loop_cold(LLVMValueRef jump);

#endif
