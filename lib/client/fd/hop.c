/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/fd/hop.h"

#include "client/conn.h"
#include "client/queue.h"

int
sode_fd_hop_start(struct sode_op *op)
{
	/* A file that has changed once may well again, and so may a target that has failed. */
	op->needs_host = op->request.retries > 0;
	/* A pull can ask for the size, where a chain only finds the end by meeting it. */
	for (uint32_t i = 0; op->pull != NULL && i < op->chain.spec.file_count; i++) {
		sode_fd_follow_size(op->request.files[i]->fd);
	}
	return sode_ring_open(&op->queue->ring);
}

int
sode_fd_hop_narrow(struct sode_op *op)
{
	struct sode_fd *culprit = op->request.files[0]->fd;

	for (uint32_t i = 0; i < op->map_count; i++) {
		struct sode_fd *fd = op->request.files[i]->fd;

		if (!sode_fd_allows_device(fd, op->chain.maps[i])) {
			op->needs_host = true;
			culprit = fd;
		}
	}
	op->needs_host = op->needs_host || !sode_link_is_up(&op->queue->link);
	return op->needs_host ? sode_fd_check_host_can_run(culprit, op->request.program) : 0;
}

bool
sode_fd_hop_prefers_cache(const struct sode_op *op)
{
	const struct sode_policy *policy = op->queue->conn->policies[op->policy];
	uint32_t file =
		sode_op_has_begun(op) && op->chain.read_count > 0 ? op->chain.reads[0].file : 0;

	return !op->request.files[file]->fd->direct &&
	       (op->needs_host || policy == sode_policy_at(SODE_POLICY_AUTO) ||
		policy == sode_policy_at(SODE_POLICY_HOST));
}

static void
prepare(struct sode_op *op)
{
	struct sode_cursor cursor = sode_chain_cursor(&op->chain);

	sode_ring_prepare(&op->transfer, &cursor, op->request.files, sode_chain_data(&op->chain));
}

bool
sode_fd_hop_take_cached(struct sode_op *op)
{
	prepare(op);
	if (!sode_ring_try_cache(&op->transfer)) {
		return false;
	}
	op->was_cached = true;
	sode_op_transfer(op, SODE_OP_STATE_READING_LOCALLY);
	return true;
}

void
sode_fd_hop_read(struct sode_op *op)
{
	prepare(op);
	op->was_cached = !sode_cursor_has_more(&op->transfer.cursor);
	op->read_at = spdk_get_ticks();
	sode_op_transfer(op, SODE_OP_STATE_READING_LOCALLY);
}

/*
 * The device's reads leave the page cache cold. So each chain brings in the first block that it
 * missed, and a tree is cached from the root down.
 */
void
sode_fd_hop_leave(struct sode_op *op)
{
	sode_ring_warm(&op->transfer);
	/* A chain that has not begun travels in fewer bytes. */
	if (op->hops == 0 && op->pull == NULL) {
		sode_chain_wipe(&op->chain);
	}
}

void
sode_fd_hop_hear(struct sode_op *op)
{
	struct sode_queue *queue = op->queue;

	op->transfer.bytes_moved += op->transfer.cursor.total;
	if (!op->was_cached) {
		sode_estimates_hear_kernel(&queue->estimates,
					   sode_clock_since(&queue->clock, op->read_at));
	}
}

bool
sode_fd_hop_check(const struct sode_op *op)
{
	for (uint32_t i = 0; i < op->map_count; i++) {
		if (!sode_fd_check(op->request.files[i]->fd, op->chain.maps[i],
				   &op->queue->clock)) {
			return false;
		}
	}
	return true;
}
