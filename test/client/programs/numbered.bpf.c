/* SPDX-License-Identifier: BSD-3-Clause */

/* Distinct programs. Each adds its number to the first word that it reads. */

#include "sode/bpf.h"

#define NUMBERED(n)                                                                                \
	int add_##n(struct bpf_sode *ctx)                                                          \
	{                                                                                          \
		*(unsigned long long *)ctx->scratch = *(unsigned long long *)ctx->data + (n);      \
		ctx->done = 1;                                                                     \
		return 0;                                                                          \
	}

NUMBERED(0)
NUMBERED(1)
NUMBERED(2)
NUMBERED(3)
NUMBERED(4)
