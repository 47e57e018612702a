/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A random walk. Each hop hashes all that it can see, and the hash picks the next reads, so any
 * file of random bytes is a structure to walk and one wrong byte changes everything after it.
 * The eBPF program and the native model both compile this.
 */

#ifndef SODE_TEST_WALK_H
#define SODE_TEST_WALK_H

#include "sode/bpf.h"

/* Every walked file has this size, which is not a whole number of blocks. */
#define WALK_FILE_SIZE ((300U << 10) + 777)

/* Every hop has the most reads, of the most bytes. */
#define WALK_FULL (1U << 0)
/* Some hops leave `size[0]` zero. */
#define WALK_REPEAT (1U << 1)

/* The start of the scratch. It is small enough to travel inside a command. */
struct walk_params {
	unsigned int seed;
	unsigned char hops;
	unsigned char max_reads;
	unsigned char max_len_log2;
	unsigned char flags;
};

/* The program keeps these in a global variable. */
struct walk_vars {
	unsigned long long hash;
	unsigned long long last_len;
};

#define WALK_VARS_INITIALIZER {.hash = 0x50DE}

static inline unsigned long long
walk_mix(unsigned long long hash, unsigned long long value)
{
	hash = (hash ^ value) * 0x9E3779B97F4A7C15ULL;
	return hash ^ (hash >> 29);
}

static inline unsigned long long
walk_mix_bytes(unsigned long long hash, const char *bytes, unsigned int len)
{
	unsigned int i;

	for (i = 0; i + 8 <= len; i += 8) {
		hash = walk_mix(hash, *(const unsigned long long *)(bytes + i));
	}
	for (; i < len; i++) {
		hash = walk_mix(hash, (unsigned char)bytes[i]);
	}
	return hash;
}

static inline void
walk_name_reads(struct bpf_sode *ctx, const struct walk_params *params, struct walk_vars *vars)
{
	unsigned long long hash = vars->hash, max_len = 1ULL << params->max_len_log2;
	int full = (params->flags & WALK_FULL) != 0;
	unsigned int reads = full ? params->max_reads : 1 + (hash >> 8) % params->max_reads;

	for (unsigned int i = 0; i < reads; i++) {
		unsigned long long last;

		hash = walk_mix(hash, i);
		if (i > 0 || !(params->flags & WALK_REPEAT) || hash % 3 != 0) {
			vars->last_len = full ? max_len : 1 + (hash >> 16) % max_len;
			ctx->size[i] = vars->last_len;
		}
		last = WALK_FILE_SIZE - vars->last_len;
		ctx->next_addr[i] = hash % 16 == 0 ? last : (hash >> 32) % last;
		ctx->next_file[i] = (hash >> 4) % ctx->file_count;
	}
}

static inline int
walk_hop(struct bpf_sode *ctx, struct walk_vars *vars)
{
	const struct walk_params *params = (const struct walk_params *)ctx->scratch;
	unsigned long long *words = (unsigned long long *)ctx->scratch;
	unsigned long long hash = vars->hash;

	/* The fields that are zero at the start of a hop count as much as the others. */
	hash = walk_mix(hash, ctx->done);
	hash = walk_mix_bytes(hash, (const char *)ctx->next_addr, sizeof(ctx->next_addr));
	hash = walk_mix_bytes(hash, (const char *)ctx->size, sizeof(ctx->size));
	hash = walk_mix_bytes(hash, (const char *)&ctx->job,
			      sizeof(*ctx) - __builtin_offsetof(struct bpf_sode, job));
	hash = walk_mix_bytes(hash, ctx->data,
			      ctx->data_len > SODE_PAGE_SIZE ? ctx->data_len : SODE_PAGE_SIZE);
	hash = walk_mix_bytes(hash, ctx->scratch, ctx->scratch_len);

	vars->hash = hash;
	if (ctx->hop == 0) {
		vars->last_len = ctx->data_len;
	}
	/* The data is writable, also past what was read. */
	ctx->data[hash % SODE_PAGE_SIZE] = (char)hash;
	words[1] = hash;
	words[1 + hash % (ctx->scratch_len / 8 - 1)] = hash;
	/* A job changes as much as a leader does, but only its own result may last. */
	if (ctx->job_count > 0) {
		ctx->results[(hash >> 8) % SODE_MAX_JOBS] = ~hash;
		ctx->results[ctx->job & (SODE_MAX_JOBS - 1)] = hash;
	}
	if (ctx->hop + 1 >= params->hops) {
		ctx->done = 1;
	} else {
		walk_name_reads(ctx, params, vars);
	}
	return 0;
}

#endif
