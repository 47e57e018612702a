/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode/bpf.h"

/* Sets the scratch's second word to the sum of N / 1 to N / N, where N is its first. */
int
quotients(struct bpf_sode *ctx)
{
	unsigned long long *words = (unsigned long long *)ctx->scratch, sum = 0;

	for (unsigned long long i = words[0]; i > 0; i--) {
		sum += words[0] / i;
	}
	words[1] = sum;
	ctx->done = 1;
	return 0;
}
