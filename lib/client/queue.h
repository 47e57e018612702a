/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A queue has two ends. The user's end takes requests and runs callbacks. The poller's end runs
 * the chains. They are the same thread unless the poller has a core of its own.
 */

#ifndef SODE_CLIENT_QUEUE_H
#define SODE_CLIENT_QUEUE_H

#include "client/fd/ring.h"
#include "client/host_thread.h"
#include "client/op.h"
#include "util/clock.h"
#include "util/slab.h"

#define SODE_QUEUE_MAPS 64

struct sode_snapshot {
	/* The source's, which no other source shares. */
	uint64_t valid_from;
	struct sode_extent_map *map;
};

struct sode_queue {
	struct sode_conn *conn;
	struct sode_op *ops;
	struct sode_slab slab;
	struct sode_host_thread host;
	/* Between the two ends, if they are different threads. Otherwise NULL. */
	struct spdk_ring *submitted;
	struct spdk_ring *completed;
	/* The user's end sets it, with the first scan. */
	struct sode_scanner *_Atomic scanner;

	/* The user's end. */
	TAILQ_HEAD(, sode_op) free;
	uint32_t in_flight;
	uint32_t depth;
	/* Calls sode_poll() on an SPDK application's thread. */
	struct spdk_poller *user_poller;
	SLIST_ENTRY(sode_queue) pool_link;

	/* The poller's end. */
	struct spdk_poller *poller;
	struct sode_link link;
	struct sode_ring ring;
	TAILQ_HEAD(, sode_op) running;
	/* Stands for `completed` when there is one thread. */
	TAILQ_HEAD(, sode_op) finished;
	uint64_t next_deadline_check;
	/* So that a file that has at most grown costs no lock, and no upload. */
	struct sode_snapshot snapshots[SODE_QUEUE_MAPS];
	/* Where it runs jobs. */
	uint8_t *spare_arena;
	struct sode_clock clock;
	uint32_t hops_until_sample;
	/* The time that the tasks of this poll are thought to have taken. */
	uint64_t tasks_ns;
	struct sode_estimates estimates;
	/* Rises whenever a scan gets on. */
	uint64_t scan_steps;

	_Atomic uint64_t chains;
	_Atomic uint64_t device_hops;
	_Atomic uint64_t host_hops;
	_Atomic uint64_t reverse_offloads;
	_Atomic uint64_t returns;
	_Atomic uint64_t lag_ns;
	struct sode_sheet sheet;
};

/* On the poller's end: the tally of an op's program, as sode_sheet_tally() gives it. */
static inline struct sode_tally *
sode_op_tally(const struct sode_op *op)
{
	return sode_sheet_tally(&op->queue->sheet, op->tally_key);
}

/* On the poller's end: polls the link and the ring, and returns how much completed. */
static inline int
sode_queue_poll_transfers(struct sode_queue *queue)
{
	int count = sode_link_poll(&queue->link);

	return count + sode_ring_poll(&queue->ring);
}

/* A small queue for the pool. Its borrower polls it directly. */
int sode_queue_create_blocking(struct sode_conn *conn, struct sode_queue **queue);

/* Sets the message, and returns -EAGAIN. */
int sode_queue_fail_full(void);

/* On the poller's end: hands an op that has a status back to the user's end. */
void sode_queue_complete(struct sode_queue *queue, struct sode_op *op);

/*
 * On the poller's end: a new reference to a map of the source that still holds, or NULL. It covers
 * `least_size` bytes if the file does.
 */
struct sode_extent_map *sode_queue_snapshot(struct sode_queue *queue,
					    struct sode_map_source *source, uint64_t least_size);

#endif
