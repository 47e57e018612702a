/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The executables of the prover and the optimiser, carried inside the library so that they always
 * match the rewriter. Without LLVM, the second is empty.
 */

	.section .rodata
	.globl sode_prover_start, sode_prover_end, sode_optimiser_start, sode_optimiser_end
	.hidden sode_prover_start, sode_prover_end, sode_optimiser_start, sode_optimiser_end
sode_prover_start:
	.incbin PROVER
sode_prover_end:
sode_optimiser_start:
#ifdef OPTIMISER
	.incbin OPTIMISER
#endif
sode_optimiser_end:

	.section .note.GNU-stack, "", %progbits
