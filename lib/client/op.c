/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/op.h"

#include "client/conn.h"
#include "client/env.h"
#include "client/fd/hop.h"
#include "client/pull.h"
#include "client/queue.h"
#include "client/transfer.h"
#include "client/zone_file.h"
#include "resubmit/trace.h"
#include "spdk/util.h"

static void place_hop(struct sode_op *op);

/* Gives up everything that an attempt holds. */
static void
drop_attempt(struct sode_op *op)
{
	sode_chain_wipe(&op->chain);
	while (op->map_count > 0) {
		sode_extent_map_put(op->chain.maps[--op->map_count]);
	}
}

/* The trail is the one thing that reaches the user's memory before it is known to be good. */
static void
discard_trail(struct sode_op *op)
{
	if (op->request.trail_len > 0) {
		memset(op->request.trail, 0, op->request.trail_len);
		op->request.trail_len = 0;
	}
}

static void
count_completion(struct sode_op *op)
{
	struct sode_tally *tally = sode_op_tally(op);
	uint32_t weight = sode_tally_chain_weight(tally);

	sode_tally_add(tally, SODE_FIGURE_CHAINS, 1);
	if (op->status != 0) {
		sode_tally_add(tally, SODE_FIGURE_FAILED_CHAINS, 1);
	}
	if (weight > 0) {
		sode_tally_latency(tally, sode_clock_since(&op->queue->clock, op->submitted_at),
				   weight);
	}
}

/* A failure's message is the thread's. */
static void
report(struct sode_op *op, int status)
{
	op->status = status;
	if (status != 0) {
		snprintf(op->error, sizeof(op->error), "%s", sode_last_error());
		discard_trail(op);
	}
	op->request.hops = op->hops;
	if (op->pull != NULL) {
		sode_op_end_pull(op);
	}
	count_completion(op);
	sode_op_retire(op);
	sode_queue_complete(op->queue, op);
}

static void
complete(struct sode_op *op, int status)
{
	drop_attempt(op);
	report(op, status);
}

void
sode_op_abandon(struct sode_op *op)
{
	struct sode_link *link = &op->queue->link;
	struct sode_session *session = sode_conn_get_session(link->conn);
	struct sode_failure deadline = {.cause = SODE_CAUSE_DEADLINE};
	int rc = session != NULL || op->on_descriptors ? sode_op_describe(op, &deadline)
						       : sode_conn_fail_lost(link->conn);

	sode_session_put(session);
	if (op->state == SODE_OP_STATE_READING_LOCALLY) {
		sode_ring_cancel(&op->transfer);
	}
	if (sode_link_cancel(link, &op->transfer)) {
		complete(op, rc);
	} else {
		op->abandoned = true;
		report(op, rc);
	}
}

/* A first try makes do with any map that covers its first read. A pull can ask for the size. */
static uint64_t
least_size(const struct sode_op *op, uint32_t file)
{
	if (op->request.retries > 0 || op->pull != NULL || op->request.files[file]->zoned != NULL) {
		return UINT64_MAX;
	}
	return file == 0 ? op->request.offset + op->request.length : 0;
}

static void
survey_zones(struct sode_op *op, enum sode_op_state state)
{
	sode_transfer_survey(&op->transfer, op->request.files, op->chain.spec.file_count,
			     (void *)op->message);
	sode_op_transfer(op, state);
}

void
sode_op_start(struct sode_op *op)
{
	int rc;

	op->hops = 0;
	op->request.device_hops = 0;
	op->needs_host = false;
	if (op->on_descriptors) {
		if ((rc = sode_fd_hop_start(op)) != 0) {
			complete(op, rc);
			return;
		}
	} else if (op->pull != NULL && op->queue->conn->zone_size != 0 && !op->pull->has_surveyed) {
		survey_zones(op, SODE_OP_STATE_SURVEYING_START);
		return;
	}
	for (; op->map_count < op->chain.spec.file_count; op->map_count++) {
		const struct sode_file *file = op->request.files[op->map_count];
		struct sode_extent_map *map =
			sode_queue_snapshot(op->queue, file->source, least_size(op, op->map_count));

		if (map == NULL) {
			complete(op, sode_fail_nomem());
			return;
		}
		op->epochs[op->map_count] = file->epoch;
		op->chain.maps[op->map_count] = map;
		op->needs_host |= map->count > SODE_MAX_EXTENTS;
	}
	if (op->pull != NULL) {
		sode_op_begin_pull(op);
	}
	place_hop(op);
}

static void
start_again(struct sode_op *op)
{
	discard_trail(op);
	drop_attempt(op);
	sode_op_start(op);
}

static void
restart(struct sode_op *op)
{
	op->request.retries++;
	sode_tally_add(sode_op_tally(op), SODE_FIGURE_RETRIES, 1);
	start_again(op);
}

/* If a file has lost blocks or its lease since its map was taken, what was read may be anyone's. */
static bool
restart_if_stale(struct sode_op *op)
{
	/* The kernel reads descriptors for the host, and the device's replies have been checked. */
	for (uint32_t i = 0; i < op->map_count && !op->on_descriptors; i++) {
		const struct sode_file *file = op->request.files[i];
		int rc = sode_grant_check(file->conn, file->grant);

		if (rc != 0) {
			complete(op, rc);
			return true;
		}
		if (sode_map_source_holds(file->source, op->chain.maps[i])) {
			continue;
		}
		if (op->request.retries < SODE_MAX_RETRIES) {
			restart(op);
		} else {
			complete(op, sode_fail(-ESTALE, "%s was truncated during each of %d tries",
					       file->name, SODE_MAX_RETRIES + 1));
		}
		return true;
	}
	return false;
}

static void
succeed(struct sode_op *op, const uint8_t *result, const uint8_t *data, uint32_t data_len)
{
	if (!restart_if_stale(op)) {
		sode_wire_append(op->request.result, result, op->request.result_len);
		sode_wire_append(op->request.data, data, data_len);
		op->request.data_len = data_len;
		complete(op, 0);
	}
}

/* The chain may have been led to bytes that were appended after its map was taken. */
static bool
has_outgrown_map(const struct sode_op *op, const struct sode_failure *failure)
{
	struct sode_file *file;

	if (failure->cause != SODE_CAUSE_OUTSIDE_FILE || failure->file >= op->map_count) {
		return false;
	}
	file = op->request.files[failure->file];
	return op->on_descriptors ? sode_file_size(file) != op->chain.maps[failure->file]->size
				  : file->source->version != op->chain.maps[failure->file]->version;
}

static void
fail_if_current(struct sode_op *op, const struct sode_failure *failure)
{
	if (restart_if_stale(op)) {
		return;
	}
	/* A device that was paused dates a new chain from before the pause. */
	if (failure->cause == SODE_CAUSE_DEADLINE && spdk_get_ticks() < op->deadline) {
		start_again(op);
		return;
	}
	if (has_outgrown_map(op, failure) && op->request.retries < SODE_MAX_RETRIES) {
		restart(op);
		return;
	}
	if (failure->cause == SODE_CAUSE_RETURNED) {
		op->request.program_status = (int64_t)failure->value;
	}
	complete(op, sode_op_describe(op, failure));
}

static void
fail(struct sode_op *op, const struct sode_failure *failure)
{
	if (op->queue->conn->zone_size != 0) {
		op->chain.failure = *failure;
		survey_zones(op, SODE_OP_STATE_SURVEYING_FAILED);
	} else {
		fail_if_current(op, failure);
	}
}

static void
succeed_on_host(struct sode_op *op)
{
	struct sode_chain *chain = &op->chain;

	succeed(op, sode_chain_scratch(chain), sode_chain_data(chain), sode_chain_data_out(chain));
}

static void
take_survey(struct sode_op *op)
{
	int rc = sode_zone_files_update(op->request.files, op->chain.spec.file_count,
					(void *)op->message);

	if (op->pull != NULL) {
		op->pull->has_surveyed = true;
	}
	if (rc != 0) {
		complete(op, rc);
	} else if (op->state == SODE_OP_STATE_SURVEYING_DONE) {
		succeed_on_host(op);
	} else if (op->state == SODE_OP_STATE_SURVEYING_FAILED) {
		fail_if_current(op, &op->chain.failure);
	} else if (!restart_if_stale(op)) {
		start_again(op);
	}
}

static void
fail_protocol(struct sode_op *op)
{
	complete(op, sode_fail(-EPROTO, "%s: the target sent a malformed reply",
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
		survey_zones(op, SODE_OP_STATE_SURVEYING_DONE);
	} else if (step == SODE_STEP_DONE) {
		succeed_on_host(op);
	} else if (step == SODE_STEP_FAILED) {
		fail(op, &chain->failure);
	} else if (!restart_if_stale(op)) {
		place_hop(op);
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
			fail(op, &chain->failure);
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
		complete(op, rc);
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

static void
place_hop(struct sode_op *op)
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
	} else if (!restart_if_stale(op)) {
		place_hop(op);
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
		restart(op);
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
		succeed(op, reply.body.next, reply.body.next + request->result_len,
			reply.header.data_len);
	} else if (reply.header.kind == SODE_REPLY_FAILED) {
		sode_wire_take(&reply.body, &failure, sizeof(failure));
		fail(op, &failure);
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
		complete(op, rc);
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
		survey_zones(op, SODE_OP_STATE_SURVEYING_START);
		return true;
	case -ENOTCONN:
		if (op->queue->conn->lost) {
			return false;
		}
		start_again(op);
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
			complete(op, sode_fd_fail(file->fd, op->transfer.status, "read"));
			return;
		}
		sode_fd_follow_size(file->fd);
	} else if (op->transfer.status != -ENOTCONN && heal(op)) {
		return;
	}
	restart(op);
}

/* The one place that advances an op. */
static void
transfer_done(struct sode_transfer *transfer)
{
	struct sode_op *op = SPDK_CONTAINEROF(transfer, struct sode_op, transfer);
	int rc;

	if (op->abandoned) {
		drop_attempt(op);
		op->abandoned = false;
		return;
	}
	if (transfer->status != 0) {
		op->sent_at = 0;
		if (op->on_descriptors) {
			recover_on_descriptors(op);
		} else if (!heal(op)) {
			complete(op, sode_transfer_error(transfer, op->queue->conn));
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
			place_hop(op);
		} else {
			complete(op, rc);
		}
		break;
	case SODE_OP_STATE_LOADING_MAP:
		resend(op);
		break;
	case SODE_OP_STATE_SURVEYING_DONE:
	case SODE_OP_STATE_SURVEYING_FAILED:
	case SODE_OP_STATE_SURVEYING_START:
		take_survey(op);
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
