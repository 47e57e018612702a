/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/pause.h"

#include <stdatomic.h>

#include "spdk/env.h"
#include "spdk/util.h"

static struct sode_pause {
	/* NULL if the entry is free. */
	const struct spdk_nvmf_subsystem *_Atomic subsystem;
	/* 0 until it has begun. */
	_Atomic uint64_t since;
} g_pauses[64];

struct sode_pause *
sode_pause_begin(const struct spdk_nvmf_subsystem *subsystem)
{
	for (size_t i = 0; i < SPDK_COUNTOF(g_pauses); i++) {
		const struct spdk_nvmf_subsystem *none = NULL;

		if (atomic_compare_exchange_strong(&g_pauses[i].subsystem, &none, subsystem)) {
			g_pauses[i].since = spdk_get_ticks();
			return &g_pauses[i];
		}
	}
	return NULL;
}

void
sode_pause_end(struct sode_pause *pause)
{
	if (pause != NULL) {
		pause->since = 0;
		pause->subsystem = NULL;
	}
}

uint64_t
sode_pause_age(const struct spdk_nvmf_subsystem *subsystem)
{
	uint64_t age = 0;

	for (size_t i = 0; i < SPDK_COUNTOF(g_pauses); i++) {
		uint64_t since = g_pauses[i].subsystem == subsystem ? g_pauses[i].since : 0;

		if (since != 0) {
			uint64_t now = spdk_get_ticks();

			age = spdk_max(age, now - spdk_min(since, now));
		}
	}
	return age;
}
