/* SPDX-License-Identifier: BSD-3-Clause */

#include "add.h"

#include "sode/bpf.h"

int
add(struct bpf_sode *ctx)
{
	*(unsigned long long *)ctx->scratch = *(unsigned long long *)ctx->data + ADDEND;
	ctx->done = 1;
	return 0;
}
