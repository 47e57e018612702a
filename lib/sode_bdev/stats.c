/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/stats.h"

static const char *const g_names[SODE_COUNTERS] = {
	[SODE_COUNT_YIELDS] = "yields",
	[SODE_COUNT_RETURNS] = "returns",
	[SODE_COUNT_REPLY_OVERFLOWS] = "reply_overflows",
	[SODE_COUNT_FLUSHES] = "flushes",
	[SODE_COUNT_PLAIN_READ_BYTES] = "plain_read_bytes",
	[SODE_COUNT_EMULATED_COMMANDS] = "emulated_commands",
	[SODE_COUNT_EMULATED_NS] = "emulated_ns",
	[SODE_COUNT_LAG_NS] = "lag_ns",
	[SODE_COUNT_LONG_HOPS] = "long_hops",
	[SODE_COUNT_RESTARTS] = "restarts",
	[SODE_COUNT_TURNED_AWAY] = "turned_away",
	[SODE_COUNT_EXPIRED_MESSAGES] = "expired_messages",
	[SODE_COUNT_SCAN_CHUNKS] = "scan_chunks",
	[SODE_COUNT_SCAN_PREEMPTIONS] = "scan_preemptions",
	[SODE_COUNT_OLD_GREETINGS] = "old_greetings",
	[SODE_COUNT_BUSY_SLOTS] = "busy_slots",
};

void
sode_stats_init(struct sode_device_stats *stats)
{
	pthread_mutex_init(&stats->lock, NULL);
	TAILQ_INIT(&stats->channels);
	sode_ledger_init(&stats->ledger);
}

void
sode_stats_fini(struct sode_device_stats *stats)
{
	sode_ledger_fini(&stats->ledger);
	pthread_mutex_destroy(&stats->lock);
}

void
sode_stats_attach(struct sode_device_stats *stats, struct sode_channel_stats *channel)
{
	sode_sheet_attach(&channel->sheet, &stats->ledger);
	pthread_mutex_lock(&stats->lock);
	TAILQ_INSERT_TAIL(&stats->channels, channel, link);
	pthread_mutex_unlock(&stats->lock);
}

void
sode_stats_detach(struct sode_device_stats *stats, struct sode_channel_stats *channel)
{
	sode_sheet_detach(&channel->sheet);
	sode_stats_note_slots(channel, 0);
	pthread_mutex_lock(&stats->lock);
	TAILQ_REMOVE(&stats->channels, channel, link);
	for (int i = 0; i < SODE_COUNTERS; i++) {
		stats->retired[i] += channel->counts[i];
	}
	pthread_mutex_unlock(&stats->lock);
}

void
sode_stats_total(struct sode_device_stats *stats, uint64_t totals[SODE_COUNTERS])
{
	struct sode_channel_stats *channel;

	pthread_mutex_lock(&stats->lock);
	memcpy(totals, stats->retired, sizeof(stats->retired));
	TAILQ_FOREACH(channel, &stats->channels, link) {
		for (int i = 0; i < SODE_COUNTERS; i++) {
			totals[i] += channel->counts[i];
		}
	}
	pthread_mutex_unlock(&stats->lock);
}

void
sode_stats_write(struct sode_device_stats *stats, struct spdk_json_write_ctx *w)
{
	uint64_t totals[SODE_COUNTERS];

	sode_stats_total(stats, totals);
	for (int i = 0; i < SODE_COUNTERS; i++) {
		spdk_json_write_named_uint64(w, g_names[i], totals[i]);
	}
	spdk_json_write_named_uint32(w, "most_reactor_fuel", stats->most_reactor_fuel);
}
