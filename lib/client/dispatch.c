/* SPDX-License-Identifier: BSD-3-Clause */

/* What the host knows when it places a hop, and how it learns that. */

#include "client/conn.h"
#include "client/queue.h"

/* A pull is too long to wait for the next chain's probe, so one hop in so many is its own. */
#define PULL_PROBE_HOPS 512

/* Found anew each time, since a queue remembers only so many. */
static struct sode_program_estimate *
estimate_of(const struct sode_op *op)
{
	return sode_estimates_find(&op->queue->estimates,
				   (op->request.program->id + op->chain.spec.job_count) * 2 + 1);
}

bool
sode_op_needs_device(const struct sode_op *op)
{
	return !op->on_descriptors &&
	       op->queue->conn->policies[op->policy] == sode_policy_at(SODE_POLICY_DEVICE);
}

enum sode_side
sode_op_place(struct sode_op *op)
{
	struct sode_estimates *estimates = &op->queue->estimates;
	const struct sode_conn *conn = op->queue->conn;
	const struct sode_policy *policy = conn->policies[op->policy];
	struct sode_program_estimate *estimate = estimate_of(op);
	uint32_t data_len = sode_op_has_begun(op) ? op->chain.data_len : op->request.length;
	struct sode_hop_view view;
	enum sode_side side = SODE_SIDE_HOST;

	sode_gauge_read(&conn->gauge, estimates);
	sode_estimates_discharge(estimates, &op->charge);
	sode_estimates_view(estimates, estimate, op->hops, data_len, &view);
	if (op->on_descriptors) {
		sode_estimates_view_kernel(estimates, estimate, data_len, &view);
	}
	if (op->pull != NULL && op->hops % PULL_PROBE_HOPS == PULL_PROBE_HOPS - 1) {
		view.task_ns = view.processor_share_ns = view.reactor_share_ns = 0;
	}
	if (!conn->pushdown_off && (!op->needs_host || sode_op_needs_device(op))) {
		side = sode_policy_place(policy, &view);
	}
	sode_estimates_charge(estimates, &view, side, &op->charge);
	if (side == SODE_SIDE_DEVICE) {
		op->report = sode_host_report(&view);
	}
	return side;
}

void
sode_op_hear(struct sode_op *op, const struct sode_device_report *report)
{
	struct sode_queue *queue = op->queue;
	uint64_t latency_ns = 0;

	if (report->residence_ns != 0 && op->sent_at != 0) {
		latency_ns = sode_clock_since(&queue->clock, op->sent_at);
	}
	sode_estimates_discharge(&queue->estimates, &op->charge);
	sode_estimates_hear(&queue->estimates, estimate_of(op), report, latency_ns);
	op->request.lag_ns += report->lag_ns;
	sode_counter_add(&queue->lag_ns, report->lag_ns);
}

/* The counters are read outside the time that is measured. */
static enum sode_step
timed_step(struct sode_op *op, struct sode_program_estimate *estimate)
{
	struct sode_queue *queue = op->queue;
	struct sode_tally *tally = sode_op_tally(op);
	bool counted = sode_tally_wants_events(tally, false);
	struct sode_event_sample events = {};
	enum sode_step step;
	uint64_t start, ns;

	if (counted) {
		sode_events_start();
	}
	start = spdk_get_ticks();
	step = sode_chain_run_hop(&op->chain, queue->spare_arena);
	ns = sode_clock_since(&queue->clock, start);
	if (counted) {
		sode_events_stop(&events);
	}
	ns = sode_estimates_sample(estimate, ns, sode_chain_hop_fuel(&op->chain));
	sode_tally_hop(tally, ns, counted ? &events : NULL);
	return step;
}

enum sode_step
sode_op_step(struct sode_op *op)
{
	struct sode_queue *queue = op->queue;
	struct sode_program_estimate *estimate = estimate_of(op);

	queue->tasks_ns += sode_meter_hop_ns(&estimate->meter);
	if (sode_estimates_wants_sample(estimate, &queue->hops_until_sample)) {
		return timed_step(op, estimate);
	}
	return sode_chain_run_hop(&op->chain, queue->spare_arena);
}

void
sode_op_retire(struct sode_op *op)
{
	sode_estimates_discharge(&op->queue->estimates, &op->charge);
	if (op->status == 0) {
		struct sode_program_estimate *estimate = estimate_of(op);

		estimate->hops = sode_hops_learn(estimate->hops, op->hops);
	}
}
