/* SPDX-License-Identifier: BSD-3-Clause */

/* The prover's executable, carried inside the library so that it always matches the rewriter. */

	.section .rodata
	.globl sode_prover_start, sode_prover_end
	.hidden sode_prover_start, sode_prover_end
sode_prover_start:
	.incbin PROVER
sode_prover_end:

	.section .note.GNU-stack, "", %progbits
