/* SPDX-License-Identifier: BSD-3-Clause */

/* A ledger as bdev_sode_get_stats shows it. docs/statistics.md describes the members. */

#include "sode_bdev/stats.h"
#include "spdk/base64.h"
#include "spdk/util.h"

/* As bdev_get_histogram has it, up to the last range in use. */
static void
write_histogram(struct spdk_json_write_ctx *w, const char *name, const struct sode_statement *from)
{
	/* SPDK's histogram.py leaves out the last range, so an empty one is added. */
	uint64_t buckets[SODE_HISTOGRAM_BUCKETS + SODE_HISTOGRAM_RANGE] = {};
	char text[sizeof(buckets) * 4 / 3 + 4];
	uint32_t max_range = 0;

	for (uint32_t i = 0; i < SODE_HISTOGRAM_BUCKETS; i++) {
		buckets[i] = from->figures[SODE_FIGURE_LATENCY + i];
		max_range = buckets[i] != 0 ? i / SODE_HISTOGRAM_RANGE + 1 : max_range;
	}
	spdk_base64_encode(text, buckets,
			   (max_range + 1) * sizeof(buckets[0]) * SODE_HISTOGRAM_RANGE);

	spdk_json_write_named_object_begin(w, name);
	spdk_json_write_named_uint64(w, "p50_ns", sode_histogram_percentile(buckets, 50));
	spdk_json_write_named_uint64(w, "p99_ns", sode_histogram_percentile(buckets, 99));
	spdk_json_write_named_string(w, "histogram", text);
	spdk_json_write_named_uint32(w, "granularity", SODE_HISTOGRAM_GRANULARITY);
	spdk_json_write_named_uint32(w, "min_range", 0);
	spdk_json_write_named_uint32(w, "max_range", max_range);
	spdk_json_write_named_uint64(w, "tsc_rate", SPDK_SEC_TO_NSEC);
	spdk_json_write_object_end(w);
}

static void
write_sampled(struct spdk_json_write_ctx *w, const char *name, uint64_t hops, uint64_t total)
{
	spdk_json_write_named_object_begin(w, name);
	spdk_json_write_named_uint64(w, "sampled_hops", hops);
	spdk_json_write_named_uint64(w, "total", total);
	if (hops > 0) {
		spdk_json_write_named_uint64(w, "per_hop", total / hops);
	}
	spdk_json_write_object_end(w);
}

static void
write_side(struct spdk_json_write_ctx *w, const char *name, const struct sode_statement *side)
{
	const struct sode_event_set *events = &side->events;
	const uint64_t *figures = side->figures;

	spdk_json_write_named_object_begin(w, name);
	write_sampled(w, "time_ns", figures[SODE_FIGURE_TIMED_HOPS], figures[SODE_FIGURE_TIMED_NS]);
	spdk_json_write_named_object_begin(w, "counters");
	for (int i = 0; i < SODE_MAX_EVENTS && events->names[i][0] != '\0'; i++) {
		write_sampled(w, events->names[i], figures[SODE_FIGURE_COUNTED_HOPS],
			      figures[SODE_FIGURE_EVENTS + i]);
	}
	spdk_json_write_object_end(w);
	if (sode_event_set_is_empty(events)) {
		spdk_json_write_named_string(w, "no_counters_reason",
					     events->reason[0] != '\0' ? events->reason
								       : "no client has reported");
	}
	spdk_json_write_object_end(w);
}

static void
write_books(struct spdk_json_write_ctx *w, const struct sode_books *books)
{
	static const struct {
		const char *name;
		enum sode_figure figure;
		bool told;
	} members[] = {
		{"chains", SODE_FIGURE_CHAINS, false},
		{"failed_chains", SODE_FIGURE_FAILED_CHAINS, false},
		{"client_chains", SODE_FIGURE_CHAINS, true},
		{"client_failed_chains", SODE_FIGURE_FAILED_CHAINS, true},
		{"device_hops", SODE_FIGURE_DEVICE_HOPS, false},
		{"host_hops", SODE_FIGURE_HOST_HOPS, true},
		{"reverse_offloads", SODE_FIGURE_REVERSE_OFFLOADS, false},
		{"retries", SODE_FIGURE_RETRIES, true},
		{"program_misses", SODE_FIGURE_PROGRAM_MISSES, false},
		{"map_misses", SODE_FIGURE_MAP_MISSES, false},
		{"bytes_read", SODE_FIGURE_BYTES_READ, false},
		{"bytes_moved", SODE_FIGURE_BYTES_MOVED, false},
	};

	for (size_t i = 0; i < SPDK_COUNTOF(members); i++) {
		const struct sode_statement *from = members[i].told ? &books->told : &books->own;

		spdk_json_write_named_uint64(w, members[i].name, from->figures[members[i].figure]);
	}
	spdk_json_write_named_int64(w, "bytes_saved", sode_statement_bytes_saved(&books->own));
	write_side(w, "device", &books->own);
	write_side(w, "host", &books->told);
	write_histogram(w, "latency", &books->told);
	write_histogram(w, "device_latency", &books->own);
}

static void
write_program(const struct sode_books *books, void *w)
{
	if (sode_statement_is_empty(&books->own) && sode_statement_is_empty(&books->told)) {
		return;
	}
	spdk_json_write_object_begin(w);
	spdk_json_write_named_string_fmt(w, "id", "%016" PRIx64, books->own.program);
	spdk_json_write_named_string(w, "name", books->told.name);
	write_books(w, books);
	spdk_json_write_object_end(w);
}

void
sode_stats_write_ledger(struct sode_ledger *ledger, struct spdk_json_write_ctx *w)
{
	struct sode_books total;

	sode_ledger_collect(ledger, &total);
	write_books(w, &total);
	spdk_json_write_named_array_begin(w, "programs");
	sode_ledger_for_each(ledger, write_program, w);
	spdk_json_write_array_end(w);
}
