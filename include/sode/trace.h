/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * Tracing a chain: what each hop read, printed and changed, on whichever side it ran.
 */

#ifndef SODE_TRACE_H
#define SODE_TRACE_H

#include "placement.h"

/** A hop's events come in this order, with each task's print just before that task. */
enum sode_event_kind {
	/** One read: `file`, `offset` and `length`. `time_ns` is that of all the hop's reads. */
	SODE_EVENT_READ = 1,
	/** What a task wrote with sode_printf(): `job`, `bytes`, `length` and `truncated`. */
	SODE_EVENT_PRINT,
	/** A task ended, or failed: `job`, `time_ns`, `fuel`, and for a job its `result`. */
	SODE_EVENT_TASK,
	/** The scratch from its first changed byte to its last: `offset`, `bytes` and `length`. */
	SODE_EVENT_SCRATCH,
};

/** Fields that the kind does not use are zero. Later releases add fields, and kinds. */
struct sode_trace_event {
	size_t size;
	enum sode_event_kind kind;
	/** Who did it. After a reverse offload, the device has read and the host runs the tasks. */
	enum sode_side side;
	/** From 0. It goes back to 0 if the chain starts again because a file has changed. */
	uint32_t hop;
	/** As in the program's context, so the request's `job_count` for a hop's leader. */
	uint32_t job;
	/** An index into the request's files. */
	uint32_t file;
	uint32_t length;
	uint64_t offset;
	/** They last until the callback returns. A print's are any bytes, with no NUL after. */
	const void *bytes;
	/** Under a profile, the device's times are the model's. */
	uint64_t time_ns;
	uint64_t result;
	uint32_t fuel;
	/** Non-zero if the task printed more than the 4 KiB that are kept. */
	uint32_t truncated;
};

/**
 * Runs on the thread of the queue's host poller, before the request completes, and whether or not
 * that succeeds. It must not call libsode. Its time counts towards the request's deadline.
 */
typedef void (*sode_trace_fn)(const struct sode_trace_event *event, void *arg);

/** Report only SODE_EVENT_PRINT. That costs nothing if the program has no sode_printf(). */
#define SODE_TRACE_ONLY_PRINTS (1U << 0)

/** The largest trail of a request that is traced, in bytes. */
#define SODE_MAX_TRACED_TRAIL (64U << 10)

#endif
