/* SPDX-License-Identifier: BSD-3-Clause */

/* An extension with the policy "split": a chain's first two hops on the host, and the rest not. */

#include <sode/extension.h>

static enum sode_side
place_split(const struct sode_hop_view *view, void *arg)
{
	return view->hop < 2 ? SODE_SIDE_HOST : SODE_SIDE_DEVICE;
}

static int
init(void)
{
	return sode_policy_register("split", place_split, NULL);
}

SODE_EXTENSION(init);
