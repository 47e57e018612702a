/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A bounded cache that all of a bdev's threads share. Each channel has a front that remembers
 * recent entries, so that the lock is taken only when the front misses.
 *
 * What has lain unused for a while is evicted first. After that, the client that has brought in
 * most loses its own, so that it cannot push out what others are using.
 */

#ifndef SODE_BDEV_CACHE_H
#define SODE_BDEV_CACHE_H

#include <stdatomic.h>

#include "spdk/queue.h"
#include "spdk/stdinc.h"
#include "spdk/tree.h"

/* Embedded in what is cached. Its maker sets the first four fields. */
struct sode_cache_entry {
	uint64_t id;
	size_t bytes;
	uintptr_t client;
	void (*destroy)(struct sode_cache_entry *entry);

	atomic_uint refs;
	atomic_bool recent;
	atomic_bool evicted;
	RB_ENTRY(sode_cache_entry) node;
	/* When `recent` was last cleared, in ticks. Both lists are in that order. */
	uint64_t passed_at;
	TAILQ_ENTRY(sode_cache_entry) link;
	struct sode_cache_share *share;
	TAILQ_ENTRY(sode_cache_entry) share_link;
};

struct sode_cache {
	pthread_mutex_t lock;
	RB_HEAD(sode_cache_tree, sode_cache_entry) tree;
	TAILQ_HEAD(, sode_cache_entry) clock;
	LIST_HEAD(, sode_cache_share) shares;
	atomic_uint count;
	uint32_t max_count;
	size_t bytes;
	size_t max_bytes;
	atomic_uint evictions;
};

#define SODE_CACHE_FRONT_SIZE 64

/* Belongs to a channel's thread. All zeros is empty. */
struct sode_cache_front {
	struct sode_cache_entry *entries[SODE_CACHE_FRONT_SIZE];
	/* The cache's count, when this last dropped what had been evicted. */
	uint32_t evictions;
};

void sode_cache_init(struct sode_cache *cache, uint32_t max_count, size_t max_bytes);
void sode_cache_fini(struct sode_cache *cache);

/* Takes ownership of the entry. Returns 0, -ENOMEM, or -EEXIST if an older one has its id. */
int sode_cache_insert(struct sode_cache *cache, struct sode_cache_entry *entry);

/* Evicts the entries for which `keep` returns false. NULL keeps none. */
void sode_cache_filter(struct sode_cache *cache,
		       bool (*keep)(struct sode_cache_entry *entry, void *arg), void *arg);

/* Each returns a new reference, or NULL. */
struct sode_cache_entry *sode_cache_find(struct sode_cache *cache, uint64_t id);
struct sode_cache_entry *sode_cache_get(struct sode_cache *cache, struct sode_cache_front *front,
					uint64_t id);

/* NULL is allowed. */
void sode_cache_put(struct sode_cache_entry *entry);

void sode_cache_front_clear(struct sode_cache_front *front);

#endif
