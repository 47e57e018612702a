/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Learns whether chains make lookups quicker, by timing one of each kind now and then. The two are
 * neighbours, so they meet the same cache, link and load.
 */

#ifndef SODE_STORE_GOVERNOR_H
#define SODE_STORE_GOVERNOR_H

#include <stdbool.h>

#include "lib/store/loader.h"

#ifdef __cplusplus
extern "C" {
#endif

enum sode_pushdown {
	SODE_PUSHDOWN_OFF,
	SODE_PUSHDOWN_AUTO,
	SODE_PUSHDOWN_ON,
};

/* Returns false unless the `len` bytes are "auto", "on" or "off". */
bool sode_pushdown_parse(const char *text, size_t len, enum sode_pushdown *mode);

/* Starts as zeros. Threads share it, and a race loses a sample. */
struct sode_governor {
	uint64_t turns;
	uint64_t next_trial;
	/* For plain reads, and for chains. */
	uint64_t samples[2];
	uint64_t mean_ns[2];
};

enum sode_verdict {
	SODE_VERDICT_OFF,
	SODE_VERDICT_CHAIN,
	SODE_VERDICT_NO_GAIN,
	SODE_VERDICT_NO_PROGRAM,
};

/* One lookup's. */
struct sode_choice {
	enum sode_verdict verdict;
	/* 0 unless it is a trial. */
	uint64_t start_ns;
};

/* For a lookup that is about to make its first read. */
struct sode_choice sode_governor_choose(struct sode_governor *governor, enum sode_pushdown mode,
					struct sode_loader *loader);

/* That lookup, of so many keys, has ended after so many reads. */
void sode_governor_learn(struct sode_governor *governor, struct sode_choice choice,
			 struct sode_loader *loader, size_t keys, size_t reads);

#ifdef __cplusplus
}
#endif

#endif
