/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The real prover, in its own process. It must accept all that the rewriter makes. An input starts
 * with edits to that, as a faulty rewriter might make, and what is still proved must stay confined.
 */

#include "program/confine.h"
#include "programs.h"

#define EDITS 3

struct edit {
	uint16_t at;
	/* The byte of the instruction to change. The one past its last is its cut. */
	uint8_t byte;
	/* The bits to flip there. */
	uint8_t bits;
};

static struct edit g_edits[EDITS];

int
__wrap_sode_prove_once(struct sode_confined *confined, uint32_t *insn)
{
	bool edited = false;
	int rc;

	for (const struct edit *edit = g_edits; edit < g_edits + EDITS; edit++) {
		uint32_t at = edit->at % confined->count, byte = edit->byte % 9;

		if (byte < sizeof(confined->insns[0])) {
			((uint8_t *)&confined->insns[at])[byte] ^= edit->bits;
		} else {
			confined->cuts[at] ^= edit->bits != 0;
		}
		edited |= edit->bits != 0;
	}
	rc = sode_prove(confined, insn);
	FUZZ_CHECK(rc == 0 || (edited && strstr(sode_last_error(), "could not be proved") != NULL));
	return rc;
}

void
fuzz_start(void)
{
	program_seed(g_edits, sizeof(g_edits));
	g_edits[0] = (struct edit){.at = 14, .byte = 2, .bits = 8};
	program_seed(g_edits, sizeof(g_edits));
}

bool
fuzz_one(struct fuzz_input input)
{
	struct program program;
	struct sode_code *code;
	uint32_t insn;

	fuzz_take(&input, g_edits, sizeof(g_edits));
	program = program_from(input);
	if (sode_code_compile(program.bytecode, program.len, &code, &insn) != 0) {
		return false;
	}
	program_run(code);
	sode_code_free(code);
	return true;
}
