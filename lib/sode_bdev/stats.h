/* SPDX-License-Identifier: BSD-3-Clause */

/* Counters that each channel keeps for itself, and that the RPC adds up. */

#ifndef SODE_BDEV_STATS_H
#define SODE_BDEV_STATS_H

#include "spdk/json.h"
#include "spdk/queue.h"
#include "stats/ledger.h"
#include "util/counter.h"

/* Those that are kept for each program are in the ledger. */
enum sode_counter {
	SODE_COUNT_YIELDS,
	SODE_COUNT_RETURNS,
	SODE_COUNT_REPLY_OVERFLOWS,
	SODE_COUNT_FLUSHES,
	SODE_COUNT_PLAIN_READ_BYTES,
	SODE_COUNT_EMULATED_COMMANDS,
	SODE_COUNT_EMULATED_NS,
	SODE_COUNT_LAG_NS,
	SODE_COUNT_LONG_HOPS,
	SODE_COUNT_RESTARTS,
	SODE_COUNT_TURNED_AWAY,
	SODE_COUNT_EXPIRED_MESSAGES,
	SODE_COUNT_SCAN_CHUNKS,
	SODE_COUNT_SCAN_PREEMPTIONS,
	SODE_COUNT_OLD_GREETINGS,
	/* A level and not a count, which is up to 100 ms old. */
	SODE_COUNT_BUSY_SLOTS,
	SODE_COUNTERS,
};

/* Only the channel's thread writes the counts. */
struct sode_channel_stats {
	_Atomic uint64_t counts[SODE_COUNTERS];
	TAILQ_ENTRY(sode_channel_stats) link;
	struct sode_sheet sheet;
};

struct sode_device_stats {
	pthread_mutex_t lock;
	TAILQ_HEAD(, sode_channel_stats) channels;
	/* From channels that are gone. */
	uint64_t retired[SODE_COUNTERS];
	struct sode_ledger ledger;
	/* The most fuel that one hop has spent on the reactors. */
	_Atomic uint32_t most_reactor_fuel;
};

static inline void
sode_count_many(struct sode_channel_stats *stats, enum sode_counter counter, uint64_t amount)
{
	sode_counter_add(&stats->counts[counter], amount);
}

static inline void
sode_count(struct sode_channel_stats *stats, enum sode_counter counter)
{
	sode_count_many(stats, counter, 1);
}

static inline void
sode_stats_note_slots(struct sode_channel_stats *stats, uint32_t busy)
{
	atomic_store_explicit(&stats->counts[SODE_COUNT_BUSY_SLOTS], busy, memory_order_relaxed);
}

static inline void
sode_stats_note_fuel(struct sode_device_stats *stats, uint32_t fuel)
{
	uint32_t most = atomic_load_explicit(&stats->most_reactor_fuel, memory_order_relaxed);

	while (fuel > most &&
	       !atomic_compare_exchange_weak(&stats->most_reactor_fuel, &most, fuel)) {
	}
}

void sode_stats_init(struct sode_device_stats *stats);
void sode_stats_fini(struct sode_device_stats *stats);
void sode_stats_attach(struct sode_device_stats *stats, struct sode_channel_stats *channel);
void sode_stats_detach(struct sode_device_stats *stats, struct sode_channel_stats *channel);

void sode_stats_total(struct sode_device_stats *stats, uint64_t totals[SODE_COUNTERS]);

/* Writes each total as a member of the open object. */
void sode_stats_write(struct sode_device_stats *stats, struct spdk_json_write_ctx *w);
void sode_stats_write_ledger(struct sode_ledger *ledger, struct spdk_json_write_ctx *w);

#endif
