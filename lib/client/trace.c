/* SPDX-License-Identifier: BSD-3-Clause */

/* Tracing the host's hops. The tracer borrows the op's message, which is idle between transfers. */

#include "resubmit/trace.h"

#include "client/queue.h"

_Static_assert(sizeof(struct sode_tracer) <= SODE_MAX_MESSAGE, "a tracer fits");

static void
play(struct sode_op *op)
{
	const struct sode_tracer *tracer = op->chain.tracer;

	sode_trace_play(tracer->records, tracer->len, SODE_SIDE_HOST, &op->chain.spec,
			&op->request);
	op->chain.tracer = NULL;
}

void
sode_op_trace_reads(struct sode_op *op)
{
	uint64_t ns = sode_clock_since(&op->queue->clock, op->read_at);

	sode_tracer_attach(&op->chain, op->message, 1);
	sode_tracer_note_reads(&op->chain, ns);
	play(op);
}

enum sode_step
sode_op_trace_step(struct sode_op *op)
{
	enum sode_step step;

	sode_tracer_attach(&op->chain, op->message, 1);
	sode_tracer_begin_hop(&op->chain);
	step = sode_op_step(op);
	sode_tracer_end_hop(&op->chain);
	play(op);
	return step;
}
