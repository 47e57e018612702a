/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/op.h"

#include "client/attempt.h"
#include "client/conn.h"
#include "client/fd/hop.h"
#include "client/queue.h"
#include "client/transfer.h"
#include "resubmit/trace.h"
#include "spdk/util.h"

static void
fail_protocol(struct sode_op *op)
{
	sode_attempt_end(op, sode_fail(-EPROTO, "%s: the target sent a malformed reply",
				       op->queue->conn->name));
}

/* The hop's data is in the arena. */
static void
run_hop(struct sode_op *op)
{
	struct sode_chain *chain = &op->chain;
	enum sode_step step;

	if (chain->spec.trail_size > 0) {
		chain->trail = (uint8_t *)op->request.trail + chain->trail_len;
	}
	step = chain->spec.trace == SODE_TRACING_NONE ? sode_op_step(op) : sode_op_trace_step(op);
	op->request.trail_len = chain->trail_len;
	sode_counter_add(&op->queue->host_hops, chain->hop - op->hops);
	sode_tally_add(sode_op_tally(op), SODE_FIGURE_HOST_HOPS, chain->hop - op->hops);
	op->hops = chain->hop;

	if (step == SODE_STEP_DONE && op->queue->conn->zone_size != 0) {
		sode_attempt_survey(op, SODE_OP_STATE_SURVEYING_DONE);
	} else if (step == SODE_STEP_DONE) {
		sode_attempt_succeed_on_host(op);
	} else if (step == SODE_STEP_FAILED) {
		sode_attempt_fail(op, &chain->failure);
	} else if (!sode_attempt_retry_if_stale(op)) {
		sode_op_next_hop(op);
	}
}

/* Readies the chain for the host's reads. If it returns false, the op has moved on. */
static bool
plan_reads(struct sode_op *op)
{
	const struct sode_request *request = &op->request;
	struct sode_chain *chain = &op->chain;

	if (!sode_op_has_begun(op)) {
		sode_chain_begin(chain);
		sode_wire_append(sode_chain_scratch(chain), request->input, request->input_len);
		chain->reads[0] = (struct sode_trail_entry){.offset = request->offset,
							    .length = request->length};
		if (sode_chain_plan(chain, 1) == SODE_STEP_FAILED) {
			sode_attempt_fail(op, &chain->failure);
			return false;
		}
	}
	if (chain->spec.trace != SODE_TRACING_NONE) {
		op->read_at = spdk_get_ticks();
	}
	return true;
}

static void
read_for_hop(struct sode_op *op)
{
	struct sode_chain *chain = &op->chain;
	struct sode_cursor cursor;

	if (!plan_reads(op)) {
		return;
	}
	if (op->on_descriptors) {
		sode_fd_hop_read(op);
		return;
	}
	cursor = sode_chain_cursor(chain);
	if (sode_cursor_has_more(&cursor)) {
		sode_transfer_reads(&op->transfer, &cursor, op->epochs, sode_chain_data(chain));
	} else {
		/* A pull's hop with nothing to read still takes its turn, behind the least command.
		 */
		sode_transfer_command(&op->transfer,
				      &(struct sode_wire_cmd){.opcode = SODE_OP_HELLO}, op->message,
				      sizeof(struct sode_wire_hello));
	}
	sode_op_transfer(op, SODE_OP_STATE_READING);
}

static void
send_to_device(struct sode_op *op)
{
	sode_counter_add(&op->queue->returns, op->hops > 0);
	/* A new chain has just had its deadline set, which saves reading the clock. */
	if (op->request.round_trips > 0 || op->on_descriptors) {
		op->sent_at = spdk_get_ticks();
	}
	sode_remote_run(op);
}

static void
place_on_descriptors(struct sode_op *op)
{
	int rc = sode_fd_hop_narrow(op);
	bool looks = rc == 0 && sode_fd_hop_prefers_cache(op);

	if (rc != 0) {
		sode_attempt_end(op, rc);
	} else if (looks && (!plan_reads(op) || sode_fd_hop_take_cached(op))) {
		return;
	} else if (sode_op_place(op) == SODE_SIDE_HOST) {
		read_for_hop(op);
	} else {
		if (looks) {
			sode_fd_hop_leave(op);
		}
		send_to_device(op);
	}
}

void
sode_op_next_hop(struct sode_op *op)
{
	if (op->on_descriptors) {
		place_on_descriptors(op);
	} else if (sode_op_place(op) == SODE_SIDE_HOST) {
		read_for_hop(op);
	} else {
		send_to_device(op);
	}
}

/* The device has handed the chain back unfinished. */
static void
take_state(struct sode_op *op, const struct sode_reply *reply)
{
	struct sode_chain *chain = &op->chain;
	enum sode_step step;

	sode_chain_wipe(chain);
	sode_chain_begin(chain);
	if (!sode_wire_decode_state(chain, reply->body.next, reply->body.left, &step) ||
	    step != SODE_STEP_READ || chain->hop != op->hops ||
	    chain->trail_len != op->request.trail_len) {
		fail_protocol(op);
	} else if (reply->header.kind == SODE_REPLY_OFFLOAD) {
		sode_counter_add(&op->queue->reverse_offloads, 1);
		sode_tally_add(sode_op_tally(op), SODE_FIGURE_REVERSE_OFFLOADS, 1);
		run_hop(op);
	} else if (!sode_attempt_retry_if_stale(op)) {
		sode_op_next_hop(op);
	}
}

static void
take_reply(struct sode_op *op)
{
	struct sode_request *request = &op->request;
	struct sode_failure failure;
	struct sode_reply reply;

	/* Not even a trace may show what was read from a file that changed. */
	if (op->on_descriptors && !sode_fd_hop_check(op)) {
		sode_attempt_retry(op);
		return;
	}
	if (!sode_remote_parse(op, &reply) ||
	    (reply.header.trace_len > 0 &&
	     !sode_trace_play(reply.trace, reply.header.trace_len, SODE_SIDE_DEVICE,
			      &op->chain.spec, request))) {
		fail_protocol(op);
		return;
	}
	sode_op_hear(op, &reply.header.report);
	op->hops += reply.header.hops;
	request->device_hops += reply.header.hops;
	sode_counter_add(&op->queue->device_hops, reply.header.hops);
	sode_tally_add(sode_op_tally(op), SODE_FIGURE_DEVICE_HOPS, reply.header.hops);
	if (reply.header.trail_len > 0) {
		memcpy((uint8_t *)request->trail + request->trail_len, reply.trail,
		       reply.header.trail_len);
		request->trail_len += reply.header.trail_len;
	}

	if (reply.header.kind == SODE_REPLY_DONE) {
		sode_attempt_succeed(op, reply.body.next, reply.body.next + request->result_len,
				     reply.header.data_len);
	} else if (reply.header.kind == SODE_REPLY_FAILED) {
		sode_wire_take(&reply.body, &failure, sizeof(failure));
		sode_attempt_fail(op, &failure);
	} else {
		take_state(op, &reply);
	}
}

static void
take_first_part(struct sode_op *op)
{
	uint32_t len = ((const struct sode_wire_reply *)op->message)->len;

	if (len > SODE_MAX_MESSAGE) {
		fail_protocol(op);
	} else if (len > op->reply_len) {
		op->sent_at = 0;
		sode_remote_fetch(op);
	} else {
		op->reply_len = len;
		take_reply(op);
	}
}

/* Sends the next map that the device lacks, or with none left, the chain again. */
static void
resend(struct sode_op *op)
{
	int rc;

	if (op->missing_maps == 0) {
		sode_remote_run(op);
	} else if ((rc = sode_remote_load_map(op)) != 0) {
		sode_attempt_end(op, rc);
	}
}

/* The device holds only caches, so these failures heal. The deadline bounds how often. */
static bool
heal(struct sode_op *op)
{
	switch (op->transfer.status) {
	case SODE_STATUS_NO_PROGRAM:
		sode_tally_add(sode_op_tally(op), SODE_FIGURE_PROGRAM_MISSES, 1);
		sode_remote_load_program(op);
		return true;
	case SODE_STATUS_NO_MAP:
		sode_tally_add(sode_op_tally(op), SODE_FIGURE_MAP_MISSES, 1);
		op->missing_maps = op->transfer.dword0 & (UINT32_MAX >> (32 - op->map_count));
		resend(op);
		return true;
	case SODE_STATUS_EXPIRED:
		sode_remote_run(op);
		return true;
	case SODE_STATUS_ZONE_RESET:
		if (op->queue->conn->zone_size == 0) {
			return false;
		}
		sode_attempt_survey(op, SODE_OP_STATE_SURVEYING_START);
		return true;
	case -ENOTCONN:
		if (op->queue->conn->lost) {
			return false;
		}
		sode_attempt_repeat(op);
		return true;
	default:
		return false;
	}
}

/* The host can do whatever the device could not. It fails only as the kernel does. */
static void
recover_on_descriptors(struct sode_op *op)
{
	if (op->state == SODE_OP_STATE_READING_LOCALLY) {
		struct sode_file *file = sode_ring_culprit(&op->transfer);

		if (op->transfer.status != -ENODATA || op->request.retries >= SODE_MAX_RETRIES) {
			sode_attempt_end(op, sode_fd_fail(file->fd, op->transfer.status, "read"));
			return;
		}
		sode_fd_follow_size(file->fd);
	} else if (op->transfer.status != -ENOTCONN && heal(op)) {
		return;
	}
	sode_attempt_retry(op);
}

/* The one place that advances an op. */
static void
transfer_done(struct sode_transfer *transfer)
{
	struct sode_op *op = SPDK_CONTAINEROF(transfer, struct sode_op, transfer);
	int rc;

	if (op->abandoned) {
		sode_attempt_drop(op);
		op->abandoned = false;
		return;
	}
	if (transfer->status != 0) {
		op->sent_at = 0;
		if (op->on_descriptors) {
			recover_on_descriptors(op);
		} else if (!heal(op)) {
			sode_attempt_end(op, sode_transfer_error(transfer, op->queue->conn));
		}
		return;
	}
	switch (op->state) {
	case SODE_OP_STATE_READING_LOCALLY:
		sode_fd_hop_hear(op);
		/* fallthrough */
	case SODE_OP_STATE_READING:
		if (op->chain.spec.trace != SODE_TRACING_NONE) {
			sode_op_trace_reads(op);
		}
		run_hop(op);
		break;
	case SODE_OP_STATE_RUNNING:
		take_first_part(op);
		break;
	case SODE_OP_STATE_FETCHING:
		take_reply(op);
		break;
	case SODE_OP_STATE_LOADING_PROGRAM:
		rc = sode_program_check_verdict(op->request.program, (const void *)op->message);
		if (rc == 0) {
			sode_remote_run(op);
		} else if (rc == -ENOSYS && !sode_op_needs_device(op)) {
			/* The target's operator has withdrawn the program since it was loaded. */
			op->needs_host = true;
			sode_op_next_hop(op);
		} else {
			sode_attempt_end(op, rc);
		}
		break;
	case SODE_OP_STATE_LOADING_MAP:
		resend(op);
		break;
	case SODE_OP_STATE_SURVEYING_DONE:
	case SODE_OP_STATE_SURVEYING_FAILED:
	case SODE_OP_STATE_SURVEYING_START:
		sode_attempt_take_survey(op);
		break;
	}
}

void
sode_op_transfer(struct sode_op *op, enum sode_op_state state)
{
	op->state = state;
	op->transfer.done = transfer_done;
	if (state == SODE_OP_STATE_READING_LOCALLY) {
		sode_ring_start(&op->queue->ring, &op->transfer);
		return;
	}
	op->request.round_trips++;
	/* A wait for a queue pair says nothing about the device. */
	op->sent_at = op->queue->link.qpair != NULL ? op->sent_at : 0;
	sode_link_start(&op->queue->link, &op->transfer);
}
