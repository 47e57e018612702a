/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The modelled device. Each part is a time until which it is busy. All times are nanoseconds on
 * the caller's clock, and each part must be booked in the order of time. The emulator and the
 * simulator both run on this.
 */

#ifndef SODE_MODEL_MODEL_H
#define SODE_MODEL_MODEL_H

#include <stdbool.h>

#include "model/profile.h"

/* The longest that a scan's chunk keeps a task from its processor. */
#define SODE_SLICE_NS 100000

enum sode_direction {
	SODE_TO_DEVICE,
	SODE_TO_HOST,
};

struct sode_model {
	uint64_t link[2];
	uint64_t processors[SODE_MAX_PROCESSORS];
	/* Each processor's chunks, which run when it has no task. */
	uint64_t chunks[SODE_MAX_PROCESSORS];
	uint64_t units[SODE_MAX_UNITS];
	struct sode_profile profile;
};

/* Leaves every part free. */
void sode_model_init(struct sode_model *model, const struct sode_profile *profile);

/* Each books work that is ready at `at`, and returns when it has finished. */
uint64_t sode_model_media(struct sode_model *model, uint64_t at, bool write, uint64_t address,
			  uint64_t len);
uint64_t sode_model_link(struct sode_model *model, uint64_t at, enum sode_direction direction,
			 uint64_t bytes);
uint64_t sode_model_task(struct sode_model *model, uint64_t at, uint32_t processor, uint64_t ns);
uint64_t sode_model_chunk(struct sode_model *model, uint64_t at, uint64_t ns);

/* The processor that is free first, and how long work that is ready at `at` waits for one. */
uint32_t sode_model_pick(const struct sode_model *model, uint64_t at);
uint64_t sode_model_backlog(const struct sode_model *model, uint64_t at, uint32_t processor);

/* What a task that took `ns` on the host costs on a processor. */
static inline uint64_t
sode_profile_slow(const struct sode_profile *profile, uint64_t ns)
{
	return (uint64_t)((double)(int64_t)ns * profile->processors.slowdown);
}

/* The least that any read takes. */
static inline uint64_t
sode_profile_least_read(const struct sode_profile *profile)
{
	return (uint64_t)profile->media.read.delay_ns + profile->media.read.chunk_ns;
}

/* The link's time for a byte, in picoseconds. */
static inline uint32_t
sode_profile_byte_ps(const struct sode_profile *profile)
{
	return profile->link.mb_per_s > 0 ? 1000000 / profile->link.mb_per_s : 0;
}

#endif
