/* SPDX-License-Identifier: BSD-3-Clause */

#include "walk.h"

static struct walk_vars g_vars = WALK_VARS_INITIALIZER;

int
walk(struct bpf_sode *ctx)
{
	return walk_hop(ctx, &g_vars);
}
