/* SPDX-License-Identifier: BSD-3-Clause */

/* One side's figures for one program. All of this is part of the wire format. */

#ifndef SODE_STATS_STATEMENT_H
#define SODE_STATS_STATEMENT_H

#include "stats/events.h"
#include "stats/histogram.h"

/* Indices into a statement's figures. */
enum sode_figure {
	/* On the device, those that started there. On the host, those that completed. */
	SODE_FIGURE_CHAINS,
	SODE_FIGURE_DEVICE_HOPS,
	SODE_FIGURE_HOST_HOPS,
	/* The device's only. */
	SODE_FIGURE_BYTES_READ,
	SODE_FIGURE_BYTES_MOVED,
	SODE_FIGURE_REVERSE_OFFLOADS,
	SODE_FIGURE_FAILED_CHAINS,
	/* The host's only. */
	SODE_FIGURE_RETRIES,
	SODE_FIGURE_PROGRAM_MISSES,
	SODE_FIGURE_MAP_MISSES,
	SODE_FIGURE_TIMED_HOPS,
	SODE_FIGURE_TIMED_NS,
	SODE_FIGURE_COUNTED_HOPS,
	/* The total of each event. What follows them is spare. */
	SODE_FIGURE_EVENTS,
	/* A histogram. On the device, of stays there. On the host, of whole chains. */
	SODE_FIGURE_LATENCY = 24,
	SODE_FIGURES = SODE_FIGURE_LATENCY + SODE_HISTOGRAM_BUCKETS,
};

#define SODE_PROGRAM_NAME_SIZE 64

/* The data of SODE_OP_PUT_STATS and SODE_OP_GET_STATS. */
struct sode_statement {
	uint64_t program;
	char name[SODE_PROGRAM_NAME_SIZE];
	struct sode_event_set events;
	uint64_t figures[SODE_FIGURES];
};

_Static_assert(sizeof(struct sode_statement) <= 4096, "one command carries it on any target");

/* Makes its texts terminated, printable ASCII, whatever they held. */
void sode_statement_clean(struct sode_statement *statement);

bool sode_statement_is_empty(const struct sode_statement *statement);

/*
 * Adds figures from any process, stopping at the largest number. Counts of different events cannot
 * be added, so the newer replace the older.
 */
void sode_statement_add(struct sode_statement *sum, const struct sode_statement *more);

/* Leaves what has been added since `earlier`, which is a copy of the same statement. */
void sode_statement_subtract(struct sode_statement *statement,
			     const struct sode_statement *earlier);

static inline int64_t
sode_statement_bytes_saved(const struct sode_statement *statement)
{
	return (int64_t)(statement->figures[SODE_FIGURE_BYTES_READ] -
			 statement->figures[SODE_FIGURE_BYTES_MOVED]);
}

#endif
