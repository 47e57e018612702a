/* SPDX-License-Identifier: BSD-3-Clause */

#include "store/governor.h"

#include <string.h>
#include <sys/param.h>

#include "util/monotonic.h"

/* Each of the first turns is a trial. */
#define LEARNING_TURNS 128
/* A mean is of about so many trials. */
#define MEMORY 32
/* Later trials of the slower way add about one part in this to the time of all lookups. */
#define TRIAL_COST 256
#define SHORTEST_PERIOD 32
#define LONGEST_PERIOD 1024

#define LOAD(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#define STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_RELAXED)
#define INCREMENT(field) __atomic_fetch_add(&(field), 1, __ATOMIC_RELAXED)

bool
sode_pushdown_parse(const char *text, size_t len, enum sode_pushdown *mode)
{
	static const char *const names[] = {"off", "auto", "on"};

	for (int i = SODE_PUSHDOWN_OFF; i <= SODE_PUSHDOWN_ON; i++) {
		if (len == strlen(names[i]) && memcmp(text, names[i], len) == 0) {
			*mode = i;
			return true;
		}
	}
	return false;
}

static struct sode_choice
choose(struct sode_governor *governor)
{
	uint64_t plain = LOAD(governor->mean_ns[false]), chain = LOAD(governor->mean_ns[true]);
	uint64_t turn = INCREMENT(governor->turns), trial = LOAD(governor->next_trial);

	if (turn < trial) {
		return (struct sode_choice){
			chain < plain ? SODE_VERDICT_CHAIN : SODE_VERDICT_NO_GAIN, 0};
	}
	if (turn > trial && turn >= LEARNING_TURNS) {
		uint64_t best = MIN(plain, chain);
		uint64_t period = TRIAL_COST * (MAX(plain, chain) - best) / MAX(best, 1);

		STORE(governor->next_trial,
		      turn + MIN(MAX(period, SHORTEST_PERIOD), LONGEST_PERIOD));
	}
	return (struct sode_choice){turn % 2 == 0 ? SODE_VERDICT_CHAIN : SODE_VERDICT_NO_GAIN,
				    sode_monotonic_ns()};
}

struct sode_choice
sode_governor_choose(struct sode_governor *governor, enum sode_pushdown mode,
		     struct sode_loader *loader)
{
	if (mode == SODE_PUSHDOWN_OFF) {
		return (struct sode_choice){SODE_VERDICT_OFF, 0};
	}
	if ((mode == SODE_PUSHDOWN_ON ? sode_loader_wait : sode_loader_peek)(loader) == NULL) {
		return (struct sode_choice){SODE_VERDICT_NO_PROGRAM, 0};
	}
	return mode == SODE_PUSHDOWN_ON ? (struct sode_choice){SODE_VERDICT_CHAIN, 0}
					: choose(governor);
}

void
sode_governor_learn(struct sode_governor *governor, struct sode_choice choice,
		    struct sode_loader *loader, size_t keys, size_t reads)
{
	bool chain = choice.verdict == SODE_VERDICT_CHAIN;

	if (choice.verdict == SODE_VERDICT_NO_PROGRAM && reads > 1) {
		sode_loader_want(loader);
	}
	if (choice.start_ns != 0) {
		uint64_t ns = (sode_monotonic_ns() - choice.start_ns) / keys;
		uint64_t mean = LOAD(governor->mean_ns[chain]);
		uint64_t count = INCREMENT(governor->samples[chain]), weight = MIN(count, MEMORY);

		/* A stall must not carry the mean off, nor the first lookup's cold start. */
		STORE(governor->mean_ns[chain],
		      count < 4 ? MIN(ns, count == 0 ? ns : mean)
				: (mean * (weight - 1) + MIN(ns, mean * 4)) / weight);
	}
}
