/* SPDX-License-Identifier: BSD-3-Clause */

/* The process's table of policies. Entries are only ever added, so an index stays valid. */

#ifndef SODE_RESUBMIT_PLACEMENT_H
#define SODE_RESUBMIT_PLACEMENT_H

#include "sode/placement.h"

#define SODE_MAX_POLICIES 15
#define SODE_POLICY_NAME_SIZE 32

/* The first indexes of the table. */
enum {
	SODE_POLICY_AUTO,
	SODE_POLICY_DEVICE,
	SODE_POLICY_HOST,
	SODE_POLICY_IDLE,
	SODE_BUILT_IN_POLICIES,
};

struct sode_policy {
	char name[SODE_POLICY_NAME_SIZE];
	sode_policy_fn place;
	void *arg;
};

static inline enum sode_side
sode_policy_place(const struct sode_policy *policy, const struct sode_hop_view *view)
{
	return policy->place(view, policy->arg);
}

uint32_t sode_policy_count(void);
const struct sode_policy *sode_policy_at(uint32_t index);

/* The index of a policy in this process, or -1. */
int sode_policy_find(const char *name);

/* Fails with -EINVAL, and a message that offers the `count` names that `name_at` gives. */
int sode_policy_fail_unknown(const char *name, uint32_t count,
			     const char *(*name_at)(const void *ctx, uint32_t index),
			     const void *ctx);

#endif
