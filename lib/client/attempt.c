/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/attempt.h"

#include "client/conn.h"
#include "client/env.h"
#include "client/fd/hop.h"
#include "client/pull.h"
#include "client/queue.h"
#include "client/transfer.h"
#include "client/zone_file.h"

void
sode_attempt_drop(struct sode_op *op)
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

void
sode_attempt_end(struct sode_op *op, int status)
{
	sode_attempt_drop(op);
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
		sode_attempt_end(op, rc);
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

void
sode_attempt_survey(struct sode_op *op, enum sode_op_state state)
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
			sode_attempt_end(op, rc);
			return;
		}
	} else if (op->pull != NULL && op->queue->conn->zone_size != 0 && !op->pull->has_surveyed) {
		sode_attempt_survey(op, SODE_OP_STATE_SURVEYING_START);
		return;
	}
	for (; op->map_count < op->chain.spec.file_count; op->map_count++) {
		const struct sode_file *file = op->request.files[op->map_count];
		struct sode_extent_map *map =
			sode_queue_snapshot(op->queue, file->source, least_size(op, op->map_count));

		if (map == NULL) {
			sode_attempt_end(op, sode_fail_nomem());
			return;
		}
		op->epochs[op->map_count] = file->epoch;
		op->chain.maps[op->map_count] = map;
		op->needs_host |= map->count > SODE_MAX_EXTENTS;
	}
	if (op->pull != NULL) {
		sode_op_begin_pull(op);
	}
	sode_op_next_hop(op);
}

void
sode_attempt_repeat(struct sode_op *op)
{
	discard_trail(op);
	sode_attempt_drop(op);
	sode_op_start(op);
}

void
sode_attempt_retry(struct sode_op *op)
{
	op->request.retries++;
	sode_tally_add(sode_op_tally(op), SODE_FIGURE_RETRIES, 1);
	sode_attempt_repeat(op);
}

/* If a file has lost blocks or its lease since its map was taken, what was read may be anyone's. */
bool
sode_attempt_retry_if_stale(struct sode_op *op)
{
	/* The kernel reads descriptors for the host, and the device's replies have been checked. */
	for (uint32_t i = 0; i < op->map_count && !op->on_descriptors; i++) {
		const struct sode_file *file = op->request.files[i];
		int rc = sode_grant_check(file->conn, file->grant);

		if (rc != 0) {
			sode_attempt_end(op, rc);
			return true;
		}
		if (sode_map_source_holds(file->source, op->chain.maps[i])) {
			continue;
		}
		if (op->request.retries < SODE_MAX_RETRIES) {
			sode_attempt_retry(op);
		} else {
			sode_attempt_end(op, sode_fail(-ESTALE,
						       "%s was truncated during each of %d tries",
						       file->name, SODE_MAX_RETRIES + 1));
		}
		return true;
	}
	return false;
}

void
sode_attempt_succeed(struct sode_op *op, const uint8_t *result, const uint8_t *data,
		     uint32_t data_len)
{
	if (!sode_attempt_retry_if_stale(op)) {
		sode_wire_append(op->request.result, result, op->request.result_len);
		sode_wire_append(op->request.data, data, data_len);
		op->request.data_len = data_len;
		sode_attempt_end(op, 0);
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
	if (sode_attempt_retry_if_stale(op)) {
		return;
	}
	/* A device that was paused dates a new chain from before the pause. */
	if (failure->cause == SODE_CAUSE_DEADLINE && spdk_get_ticks() < op->deadline) {
		sode_attempt_repeat(op);
		return;
	}
	if (has_outgrown_map(op, failure) && op->request.retries < SODE_MAX_RETRIES) {
		sode_attempt_retry(op);
		return;
	}
	if (failure->cause == SODE_CAUSE_RETURNED) {
		op->request.program_status = (int64_t)failure->value;
	}
	sode_attempt_end(op, sode_op_describe(op, failure));
}

void
sode_attempt_fail(struct sode_op *op, const struct sode_failure *failure)
{
	if (op->queue->conn->zone_size != 0) {
		op->chain.failure = *failure;
		sode_attempt_survey(op, SODE_OP_STATE_SURVEYING_FAILED);
	} else {
		fail_if_current(op, failure);
	}
}

void
sode_attempt_succeed_on_host(struct sode_op *op)
{
	struct sode_chain *chain = &op->chain;

	sode_attempt_succeed(op, sode_chain_scratch(chain), sode_chain_data(chain),
			     sode_chain_data_out(chain));
}

void
sode_attempt_take_survey(struct sode_op *op)
{
	int rc = sode_zone_files_update(op->request.files, op->chain.spec.file_count,
					(void *)op->message);

	if (op->pull != NULL) {
		op->pull->has_surveyed = true;
	}
	if (rc != 0) {
		sode_attempt_end(op, rc);
	} else if (op->state == SODE_OP_STATE_SURVEYING_DONE) {
		sode_attempt_succeed_on_host(op);
	} else if (op->state == SODE_OP_STATE_SURVEYING_FAILED) {
		fail_if_current(op, &op->chain.failure);
	} else if (!sode_attempt_retry_if_stale(op)) {
		sode_attempt_repeat(op);
	}
}
