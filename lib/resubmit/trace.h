/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Recording a chain's events, on either side, and playing them to the user. For each hop:
 *
 *   sode_tracer_note_reads, on the side that read
 *   sode_tracer_begin_hop, the tasks, and sode_tracer_end_hop, on the side that runs it
 */

#ifndef SODE_RESUBMIT_TRACE_H
#define SODE_RESUBMIT_TRACE_H

#include "resubmit/chain.h"

/* A reply holds the records and the trail in the room of the largest trail. */
#define SODE_MAX_RECORDS (SODE_MAX_TRAIL - SODE_MAX_TRACED_TRAIL)

/* A struct sode_trace_event, as part of the wire format. A print's or the scratch's bytes follow.
 */
struct sode_record {
	uint16_t kind;
	/* The job, or a read's file. */
	uint16_t index;
	uint32_t hop;
	uint32_t length;
	/* A task's fuel, or whether a print was truncated. */
	uint32_t count;
	/* The offset, or a job's result. */
	uint64_t value;
	uint64_t time_ns;
};

/* Belongs to whichever thread has the chain, except that each task's entry is that task's. */
struct sode_tracer {
	/* What the tasks' times are multiplied by. */
	double slowdown;
	uint32_t hop;
	uint32_t len;
	struct sode_traced_task {
		bool ran;
		uint64_t ns;
		struct sode_console console;
	} tasks[SODE_MAX_JOBS + 1];
	uint8_t old_scratch[SODE_MAX_SCRATCH];
	uint8_t records[SODE_MAX_RECORDS];
};

/* Makes `memory`, which may hold anything, the chain's tracer, with no records. */
void sode_tracer_attach(struct sode_chain *chain, void *memory, double slowdown);

/* Whether the records of any next hop would fit. They always do in an empty tracer. */
bool sode_tracer_has_room(const struct sode_chain *chain);

void sode_tracer_note_reads(const struct sode_chain *chain, uint64_t ns);
void sode_tracer_begin_hop(const struct sode_chain *chain);
void sode_tracer_end_hop(const struct sode_chain *chain);

/* For a hop that has begun: forgets its tasks from `first` on, or all of it with its reads. */
void sode_tracer_drop_tasks(const struct sode_chain *chain, uint32_t first);
void sode_tracer_drop_hop(const struct sode_chain *chain);

/* sode_code_run(), for the task `job` of a chain that has a tracer. Only a pull has a `service`. */
void sode_tracer_run(const struct sode_chain *chain, uint32_t job, uint8_t *arena,
		     struct sode_service *service, struct sode_outcome *outcome);

/* Calls `request->trace` for each record. Returns false at one that is malformed. */
bool sode_trace_play(const uint8_t *records, size_t len, enum sode_side side,
		     const struct sode_chain_spec *spec, const struct sode_request *request);

#endif
