/* SPDX-License-Identifier: BSD-3-Clause */

/* A get that claims success without having read the value. */

#include "bpf/kv.h"
#include "sode/bpf.h"

int
wrong_get(struct bpf_sode *ctx)
{
	((struct sode_kv_get *)ctx->scratch)->found = 1;
	ctx->done = 1;
	return 0;
}
