/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/cache.h"

#include "spdk/env.h"

#define STALE_SECONDS 3

/* What one client has brought in. It lasts while there is any. */
struct sode_cache_share {
	uintptr_t client;
	uint32_t count;
	size_t bytes;
	TAILQ_HEAD(, sode_cache_entry) clock;
	LIST_ENTRY(sode_cache_share) link;
};

static int
compare_ids(struct sode_cache_entry *a, struct sode_cache_entry *b)
{
	return (a->id > b->id) - (a->id < b->id);
}

RB_GENERATE_STATIC(sode_cache_tree, sode_cache_entry, node, compare_ids);

void
sode_cache_init(struct sode_cache *cache, uint32_t max_count, size_t max_bytes)
{
	pthread_mutex_init(&cache->lock, NULL);
	RB_INIT(&cache->tree);
	TAILQ_INIT(&cache->clock);
	cache->max_count = max_count;
	cache->max_bytes = max_bytes;
}

void
sode_cache_put(struct sode_cache_entry *entry)
{
	if (entry != NULL && atomic_fetch_sub(&entry->refs, 1) == 1) {
		entry->destroy(entry);
	}
}

static void
append(struct sode_cache *cache, struct sode_cache_entry *entry)
{
	entry->passed_at = spdk_get_ticks();
	TAILQ_INSERT_TAIL(&cache->clock, entry, link);
	TAILQ_INSERT_TAIL(&entry->share->clock, entry, share_link);
}

static void
unlink_entry(struct sode_cache *cache, struct sode_cache_entry *entry)
{
	TAILQ_REMOVE(&cache->clock, entry, link);
	TAILQ_REMOVE(&entry->share->clock, entry, share_link);
}

static void
evict(struct sode_cache *cache, struct sode_cache_entry *entry)
{
	struct sode_cache_share *share = entry->share;

	unlink_entry(cache, entry);
	RB_REMOVE(sode_cache_tree, &cache->tree, entry);
	cache->count--;
	cache->bytes -= entry->bytes;
	share->bytes -= entry->bytes;
	if (--share->count == 0) {
		LIST_REMOVE(share, link);
		free(share);
	}
	entry->evicted = true;
	cache->evictions++;
	sode_cache_put(entry);
}

/* By whichever limit is in the way. The cache is not empty. */
static struct sode_cache_share *
largest_share(struct sode_cache *cache, const struct sode_cache_share *growing)
{
	struct sode_cache_share *share, *largest = NULL;
	size_t most = 0;

	LIST_FOREACH(share, &cache->shares, link) {
		size_t size = cache->count > cache->max_count ? share->count : share->bytes;

		/* The one that grows has its new entry counted, but not yet in its clock. */
		if (!TAILQ_EMPTY(&share->clock) &&
		    (largest == NULL || size > most || (size == most && share == growing))) {
			largest = share;
			most = size;
		}
	}
	return largest;
}

/* Evicts an entry, passing over those that have been used since the clock last came to them. */
static void
make_room(struct sode_cache *cache, const struct sode_cache_share *growing)
{
	struct sode_cache_share *largest = largest_share(cache, growing);
	uint64_t now = spdk_get_ticks(), stale = STALE_SECONDS * spdk_get_ticks_hz();

	for (uint32_t passes = 0;; passes++) {
		struct sode_cache_entry *entry = TAILQ_FIRST(&cache->clock);

		if (entry->passed_at + stale > now) {
			entry = TAILQ_FIRST(&largest->clock);
		}
		if (!atomic_exchange(&entry->recent, false) || passes > 2 * cache->count) {
			evict(cache, entry);
			return;
		}
		unlink_entry(cache, entry);
		append(cache, entry);
	}
}

void
sode_cache_filter(struct sode_cache *cache, bool (*keep)(struct sode_cache_entry *entry, void *arg),
		  void *arg)
{
	struct sode_cache_entry *entry, *next;

	pthread_mutex_lock(&cache->lock);
	TAILQ_FOREACH_SAFE(entry, &cache->clock, link, next) {
		if (keep == NULL || !keep(entry, arg)) {
			evict(cache, entry);
		}
	}
	pthread_mutex_unlock(&cache->lock);
}

void
sode_cache_fini(struct sode_cache *cache)
{
	sode_cache_filter(cache, NULL, NULL);
	pthread_mutex_destroy(&cache->lock);
}

static struct sode_cache_share *
share_of(struct sode_cache *cache, uintptr_t client)
{
	struct sode_cache_share *share;

	LIST_FOREACH(share, &cache->shares, link) {
		if (share->client == client) {
			return share;
		}
	}
	share = calloc(1, sizeof(*share));
	if (share != NULL) {
		share->client = client;
		TAILQ_INIT(&share->clock);
		LIST_INSERT_HEAD(&cache->shares, share, link);
	}
	return share;
}

static int
insert(struct sode_cache *cache, struct sode_cache_entry *entry)
{
	if (RB_FIND(sode_cache_tree, &cache->tree, entry) != NULL) {
		return -EEXIST;
	}
	entry->share = share_of(cache, entry->client);
	if (entry->share == NULL) {
		return -ENOMEM;
	}
	RB_INSERT(sode_cache_tree, &cache->tree, entry);
	cache->count++;
	cache->bytes += entry->bytes;
	entry->share->count++;
	entry->share->bytes += entry->bytes;
	while (cache->count > 1 &&
	       (cache->count > cache->max_count || cache->bytes > cache->max_bytes)) {
		make_room(cache, entry->share);
	}
	append(cache, entry);
	return 0;
}

int
sode_cache_insert(struct sode_cache *cache, struct sode_cache_entry *entry)
{
	int rc;

	atomic_init(&entry->refs, 1);
	atomic_init(&entry->recent, true);
	atomic_init(&entry->evicted, false);

	pthread_mutex_lock(&cache->lock);
	rc = insert(cache, entry);
	pthread_mutex_unlock(&cache->lock);
	if (rc != 0) {
		sode_cache_put(entry);
	}
	return rc;
}

struct sode_cache_entry *
sode_cache_find(struct sode_cache *cache, uint64_t id)
{
	struct sode_cache_entry key = {.id = id}, *entry;

	pthread_mutex_lock(&cache->lock);
	entry = RB_FIND(sode_cache_tree, &cache->tree, &key);
	if (entry != NULL) {
		entry->refs++;
	}
	pthread_mutex_unlock(&cache->lock);
	return entry;
}

/* Otherwise each front would keep a full set of entries alive, beyond the cache's limits. */
static void
drop_evicted(struct sode_cache *cache, struct sode_cache_front *front)
{
	uint32_t evictions = cache->evictions;

	for (size_t i = 0; i < SODE_CACHE_FRONT_SIZE && front->evictions != evictions; i++) {
		if (front->entries[i] != NULL && front->entries[i]->evicted) {
			sode_cache_put(front->entries[i]);
			front->entries[i] = NULL;
		}
	}
	front->evictions = evictions;
}

struct sode_cache_entry *
sode_cache_get(struct sode_cache *cache, struct sode_cache_front *front, uint64_t id)
{
	struct sode_cache_entry **place = &front->entries[id % SODE_CACHE_FRONT_SIZE];
	struct sode_cache_entry *entry = *place;

	if (entry == NULL || entry->id != id || entry->evicted) {
		drop_evicted(cache, front);
		sode_cache_put(*place);
		entry = *place = sode_cache_find(cache, id);
		if (entry == NULL) {
			return NULL;
		}
	}
	if (!entry->recent) {
		entry->recent = true;
	}
	entry->refs++;
	return entry;
}

void
sode_cache_front_clear(struct sode_cache_front *front)
{
	for (size_t i = 0; i < SODE_CACHE_FRONT_SIZE; i++) {
		sode_cache_put(front->entries[i]);
		front->entries[i] = NULL;
	}
}
