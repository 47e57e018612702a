/* SPDX-License-Identifier: BSD-3-Clause */

/* A proof takes a thousand times as long as an input does, so only prover_fuzz makes one. */

#include "programs.h"

int
__wrap_sode_prove_once(struct sode_confined *confined, uint32_t *insn)
{
	return 0;
}
