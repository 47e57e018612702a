/* SPDX-License-Identifier: BSD-3-Clause */

/* A device profile, and its JSON. docs/emulation.md describes the keys. */

#ifndef SODE_MODEL_PROFILE_H
#define SODE_MODEL_PROFILE_H

#include <stdint.h>

#define SODE_MAX_UNITS 1024
#define SODE_MAX_PROCESSORS 64
#define SODE_DESCRIPTION_SIZE 1024

struct sode_media_times {
	uint32_t delay_ns;
	uint32_t chunk_ns;
	uint32_t trailing_ns;
};

struct sode_profile {
	struct {
		/* 0 for so many that no request waits. */
		uint32_t units;
		struct sode_media_times read;
		struct sode_media_times write;
	} media;
	struct {
		/* Each way. */
		uint32_t latency_ns;
		/* Each way, or 0 for no limit. */
		uint32_t mb_per_s;
	} link;
	struct {
		uint32_t count;
		double slowdown;
	} processors;
	char description[SODE_DESCRIPTION_SIZE];
};

struct spdk_json_val;
struct spdk_json_write_ctx;

/* Each fails with -EINVAL and a message that names the key, leaving `*profile` as it was. */
int sode_profile_decode(const struct spdk_json_val *json, struct sode_profile *profile);
int sode_profile_load(const char *path, struct sode_profile *profile);

/* Writes an object that decodes to the same profile. */
void sode_profile_write(const struct sode_profile *profile, struct spdk_json_write_ctx *w);

/* That object as text, which the caller frees, or NULL with the message set. */
char *sode_profile_text(const struct sode_profile *profile);

#endif
