/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/trace.h"

#include <string.h>

#include "util/monotonic.h"

#define HOP_RECORDS_SIZE(jobs, scratch_size)                                                       \
	((SODE_MAX_READS + 2 * ((jobs) + 1) + 1) * sizeof(struct sode_record) +                    \
	 ((jobs) + 1) * SODE_CONSOLE_SIZE + (scratch_size))

_Static_assert(HOP_RECORDS_SIZE(SODE_MAX_JOBS, SODE_MAX_SCRATCH) <= SODE_MAX_RECORDS, "a hop fits");

static bool
wants_all(const struct sode_chain *chain)
{
	return chain->spec.trace == SODE_TRACING_ALL;
}

/* A pull has only its parameters there. */
static bool
wants_scratch(const struct sode_chain *chain)
{
	return wants_all(chain) && !chain->spec.pull;
}

void
sode_tracer_attach(struct sode_chain *chain, void *memory, double slowdown)
{
	chain->tracer = memory;
	chain->tracer->slowdown = slowdown;
	chain->tracer->len = 0;
}

bool
sode_tracer_has_room(const struct sode_chain *chain)
{
	return HOP_RECORDS_SIZE(chain->spec.job_count, chain->spec.scratch_size) <=
	       SODE_MAX_RECORDS - chain->tracer->len;
}

static void
append(struct sode_tracer *tracer, struct sode_record record, const void *bytes)
{
	record.hop = tracer->hop;
	memcpy(tracer->records + tracer->len, &record, sizeof(record));
	tracer->len += sizeof(record);
	if (bytes != NULL) {
		memcpy(tracer->records + tracer->len, bytes, record.length);
		tracer->len += record.length;
	}
}

void
sode_tracer_note_reads(const struct sode_chain *chain, uint64_t ns)
{
	chain->tracer->hop = chain->hop;
	for (uint32_t i = 0; wants_all(chain) && i < chain->read_count; i++) {
		append(chain->tracer,
		       (struct sode_record){.kind = SODE_EVENT_READ,
					    .index = (uint16_t)chain->reads[i].file,
					    .length = chain->reads[i].length,
					    .value = chain->reads[i].offset,
					    .time_ns = ns},
		       NULL);
	}
}

void
sode_tracer_drop_tasks(const struct sode_chain *chain, uint32_t first)
{
	for (uint32_t job = first; job <= chain->spec.job_count; job++) {
		struct sode_traced_task *task = &chain->tracer->tasks[job];

		task->ran = false;
		task->console.len = 0;
		task->console.truncated = false;
	}
}

void
sode_tracer_drop_hop(const struct sode_chain *chain)
{
	if (wants_all(chain)) {
		chain->tracer->len -= chain->read_count * sizeof(struct sode_record);
	}
}

void
sode_tracer_begin_hop(const struct sode_chain *chain)
{
	struct sode_tracer *tracer = chain->tracer;

	tracer->hop = chain->hop;
	sode_tracer_drop_tasks(chain, 0);
	if (wants_scratch(chain)) {
		memcpy(tracer->old_scratch, sode_chain_scratch(chain), chain->spec.scratch_size);
	}
}

void
sode_tracer_run(const struct sode_chain *chain, uint32_t job, uint8_t *arena,
		struct sode_service *service, struct sode_outcome *outcome)
{
	struct sode_traced_task *task = &chain->tracer->tasks[job];
	uint32_t size = sode_chain_arena_size(chain);
	uint64_t start = sode_monotonic_ns();

	if (service != NULL) {
		sode_code_run_served(chain->code, arena, size, chain->spec.fuel, &task->console,
				     service, outcome);
	} else {
		sode_code_run_printing(chain->code, arena, size, chain->spec.fuel, &task->console,
				       outcome);
	}
	task->ns = sode_monotonic_ns() - start;
	task->ran = true;
}

static void
note_task(const struct sode_chain *chain, uint32_t job)
{
	struct sode_tracer *tracer = chain->tracer;
	const struct sode_traced_task *task = &tracer->tasks[job];
	struct sode_record record = {
		.kind = SODE_EVENT_TASK,
		.index = (uint16_t)job,
		.count = chain->fuel_used,
		.time_ns = (uint64_t)((double)task->ns * tracer->slowdown),
	};

	if (task->console.len > 0) {
		append(tracer,
		       (struct sode_record){.kind = SODE_EVENT_PRINT,
					    .index = (uint16_t)job,
					    .length = task->console.len,
					    .count = task->console.truncated},
		       task->console.text);
	}
	if (job < chain->spec.job_count) {
		record.count = chain->jobs[job].fuel_used;
		record.value = chain->jobs[job].failure.cause == 0 ? chain->jobs[job].result : 0;
	}
	if (wants_all(chain)) {
		append(tracer, record, NULL);
	}
}

static void
note_scratch(const struct sode_chain *chain)
{
	const uint8_t *old = chain->tracer->old_scratch, *new = sode_chain_scratch(chain);
	uint32_t start = 0, end = chain->spec.scratch_size;

	while (start < end && old[start] == new[start]) {
		start++;
	}
	while (start < end && old[end - 1] == new[end - 1]) {
		end--;
	}
	if (start < end) {
		append(chain->tracer,
		       (struct sode_record){
			       .kind = SODE_EVENT_SCRATCH, .length = end - start, .value = start},
		       new + start);
	}
}

void
sode_tracer_end_hop(const struct sode_chain *chain)
{
	for (uint32_t job = 0; job <= chain->spec.job_count; job++) {
		if (chain->tracer->tasks[job].ran) {
			note_task(chain, job);
		}
	}
	if (wants_scratch(chain)) {
		note_scratch(chain);
	}
}

/* `bytes` is what follows the record. Returns false if the record is malformed. */
static bool
decode(const struct sode_record *record, const uint8_t *bytes, const struct sode_chain_spec *spec,
       struct sode_trace_event *event)
{
	switch (record->kind) {
	case SODE_EVENT_READ:
		event->file = record->index;
		event->offset = record->value;
		return event->file < spec->file_count;
	case SODE_EVENT_PRINT:
		event->job = record->index;
		event->bytes = bytes;
		event->truncated = record->count;
		return event->job <= spec->job_count;
	case SODE_EVENT_TASK:
		event->job = record->index;
		event->fuel = record->count;
		event->result = record->value;
		return event->job <= spec->job_count;
	case SODE_EVENT_SCRATCH:
		event->offset = record->value;
		event->bytes = bytes;
		return !spec->pull && event->offset <= spec->scratch_size &&
		       event->length <= spec->scratch_size - event->offset;
	default:
		return false;
	}
}

bool
sode_trace_play(const uint8_t *records, size_t len, enum sode_side side,
		const struct sode_chain_spec *spec, const struct sode_request *request)
{
	struct sode_record record;
	size_t at = 0;

	while (len - at >= sizeof(record)) {
		struct sode_trace_event event = {.size = sizeof(event), .side = side};

		memcpy(&record, records + at, sizeof(record));
		at += sizeof(record);
		event.kind = record.kind;
		event.hop = record.hop;
		event.length = record.length;
		event.time_ns = record.time_ns;
		if (!decode(&record, records + at, spec, &event) ||
		    (event.bytes != NULL && event.length > len - at)) {
			return false;
		}
		at += event.bytes != NULL ? event.length : 0;
		request->trace(&event, request->trace_arg);
	}
	return at == len;
}
