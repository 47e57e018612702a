/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The bytecode's check, the rewriter and the JIT, with no proof. What they make must stay confined,
 * and do what uBPF's interpreter does with the original.
 */

#include "programs.h"
#include "test/unit/program/interpret.h"

void
fuzz_start(void)
{
	FUZZ_CHECK(interpreter_map(NULL) == 0);
	program_seed("", 0);
}

static bool
is_comparable(struct bpf_insn insn)
{
	/* The interpreter's frames lie elsewhere, and its atomics are real ones. */
	return insn.code != SODE_OP_CALL && insn.src_reg != BPF_REG_10 &&
	       insn.dst_reg != BPF_REG_10 && !sode_insn_is_atomic(insn);
}

/* The generator's programs are comparable by design. Any other gets SODE's starting registers. */
static const struct listing *
for_interpreter(const struct program *program)
{
	static struct listing copy;
	const struct listing *original = program->bytecode;

	if (program->form != PROGRAM_REPAIRED) {
		return program->form == PROGRAM_GENERATED ? original : NULL;
	}
	copy.header.insn_count = 0;
	for (int reg = 0; reg < BPF_REG_10; reg++) {
		APPEND(&copy, MOV(reg, reg == BPF_REG_1 ? SODE_ARENA_ORIGIN : 0));
	}
	for (uint32_t at = 0; at < original->header.insn_count; at++) {
		if (!is_comparable(original->insns[at]) || at + BPF_REG_10 == SODE_MAX_INSNS) {
			return NULL;
		}
		APPEND(&copy, original->insns[at]);
	}
	return &copy;
}

static void
compare(const struct listing *listing, const struct run *run, uint32_t prefix_size)
{
	uint64_t result;
	enum interpretation end;

	memcpy(g_reference, run->before, run->size);
	/* Calls are free, but each has a return that is not. A faulting run has not paid for all.
	 */
	end = interpret(&listing->header, run->size, 2 * run->outcome.fuel_used + 128, &result);
	if (end == INTERPRETER_REFUSED) {
		return;
	}
	FUZZ_CHECK((end == INTERPRETER_RETURNED) == (run->outcome.exit == SODE_EXIT_RETURN));
	FUZZ_CHECK(end != INTERPRETER_RETURNED || result == run->outcome.value);
	FUZZ_CHECK(memcmp(run->after, g_reference, SODE_CONTEXT_SIZE) == 0);
	FUZZ_CHECK(memcmp(run->after + prefix_size, g_reference + prefix_size,
			  run->size - prefix_size) == 0);
}

bool
fuzz_one(struct fuzz_input input)
{
	struct program program = program_from(input);
	const struct listing *listing;
	struct sode_code *code;
	struct run run;
	uint32_t insn;
	int rc = sode_code_compile(program.bytecode, program.len, &code, &insn);

	if (rc != 0) {
		FUZZ_CHECK(rc == -ENOEXEC || rc == -E2BIG);
		/* Nested calls can take a valid program past a limit. */
		FUZZ_CHECK(program.form != PROGRAM_GENERATED || rc == -E2BIG);
		FUZZ_CHECK(strstr(sode_last_error(), "uBPF") == NULL);
		return false;
	}
	run = program_run(code);
	FUZZ_CHECK(run.outcome.exit <= SODE_EXIT_NO_HELPER && run.outcome.fuel_used <= RUN_FUEL);
	if (run.outcome.exit != SODE_EXIT_NO_FUEL &&
	    (listing = for_interpreter(&program)) != NULL) {
		compare(listing, &run, sode_code_layout(code)->prefix_size);
	}
	sode_code_free(code);
	return true;
}
