/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/cache.h"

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

/* Evicts the oldest entry, unless it has been used since the clock last passed it. */
static void
advance_clock(struct sode_cache *cache)
{
	struct sode_cache_entry *entry = TAILQ_FIRST(&cache->clock);

	TAILQ_REMOVE(&cache->clock, entry, link);
	if (atomic_exchange(&entry->recent, false)) {
		TAILQ_INSERT_TAIL(&cache->clock, entry, link);
		return;
	}
	RB_REMOVE(sode_cache_tree, &cache->tree, entry);
	cache->count--;
	cache->bytes -= entry->bytes;
	entry->evicted = true;
	cache->evictions++;
	sode_cache_put(entry);
}

void
sode_cache_fini(struct sode_cache *cache)
{
	while (cache->count > 0) {
		advance_clock(cache);
	}
	pthread_mutex_destroy(&cache->lock);
}

void
sode_cache_insert(struct sode_cache *cache, struct sode_cache_entry *entry)
{
	atomic_init(&entry->refs, 1);
	atomic_init(&entry->recent, true);
	atomic_init(&entry->evicted, false);

	pthread_mutex_lock(&cache->lock);
	if (RB_INSERT(sode_cache_tree, &cache->tree, entry) != NULL) {
		pthread_mutex_unlock(&cache->lock);
		sode_cache_put(entry);
		return;
	}
	while (cache->count > 0 && (cache->count >= cache->max_count ||
				    cache->bytes + entry->bytes > cache->max_bytes)) {
		advance_clock(cache);
	}
	TAILQ_INSERT_TAIL(&cache->clock, entry, link);
	cache->count++;
	cache->bytes += entry->bytes;
	pthread_mutex_unlock(&cache->lock);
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
