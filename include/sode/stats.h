/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * What a program's chains have done, and what its hops cost. sode.h has the conventions.
 *
 * A program is known by its code, so handles to the same code on one connection count each other's
 * chains. Any thread may make these calls while chains run.
 */

#ifndef SODE_STATS_H
#define SODE_STATS_H

#include "sode/placement.h"
#include "sode/sode.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sode_program_stats {
	size_t size;
	/** What the target's statistics and tracepoints call the program. */
	uint64_t id;
	/** Chains that have completed, and those of them that failed. */
	uint64_t chains;
	uint64_t failed_chains;
	/** Hops, with those of tries that were discarded. */
	uint64_t device_hops;
	uint64_t host_hops;
	/** Those of the host's hops that the device handed over. */
	uint64_t reverse_offloads;
	/** How often a chain started again because a file had changed. */
	uint64_t retries;
	/** How often one was sent again because the device lacked the program, or a map. */
	uint64_t program_misses;
	uint64_t map_misses;
	/** Percentiles of a sample of the times from submission to completion, to an eighth. */
	uint64_t p50_ns;
	uint64_t p90_ns;
	uint64_t p99_ns;
	uint64_t p999_ns;
};

/** This connection's totals since the program was loaded. It does not ask the target. */
int sode_program_get_stats(struct sode_program *program, struct sode_program_stats *stats);

/** The most events that a process counts. The environment variable SODE_EVENTS chooses them. */
#define SODE_MAX_EVENTS 4
#define SODE_EVENT_NAME_SIZE 64
#define SODE_EVENT_REASON_SIZE 192

/** Hops are sampled, so divide each total by its own number of hops. */
struct sode_side_stats {
	size_t size;
	uint64_t hops;
	/** The hops that were timed, and their real time, which no profile's slowdown is in. */
	uint64_t timed_hops;
	uint64_t timed_ns;
	/** The hops whose events were counted, and the total of each event. */
	uint64_t counted_hops;
	uint64_t events[SODE_MAX_EVENTS];
	/** "cycles" and "instructions" by default. The rest are empty. */
	char event_names[SODE_MAX_EVENTS][SODE_EVENT_NAME_SIZE];
	/** If that side counts no events, why not. */
	char no_events_reason[SODE_EVENT_REASON_SIZE];
	/** The bytes that chains read on the device, less those of their requests and replies. */
	int64_t bytes_saved;
};

/**
 * What the program costs on one side.
 *
 * \param side For SODE_SIDE_HOST, the figures are this connection's since the program was loaded,
 * and `bytes_saved` is 0. For SODE_SIDE_DEVICE the call asks the target, and they are of all its
 * clients.
 */
int sode_program_get_side_stats(struct sode_program *program, enum sode_side side,
				struct sode_side_stats *stats);

/**
 * Write the figures of all this process's connections and their programs, in Prometheus's text
 * format. As snprintf() does, it stores at most `size` bytes, with a NUL. It asks no target.
 *
 * \return The whole text's length. If that is `size` or more, call again with more room.
 */
ssize_t sode_metrics(char *text, size_t size);

#ifdef __cplusplus
}
#endif

#endif
