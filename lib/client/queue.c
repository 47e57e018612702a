/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/queue.h"

#include "client/conn.h"
#include "client/env.h"
#include "client/pull.h"
#include "client/scan/scanner.h"
#include "client/sized.h"
#include "spdk/util.h"
#include "util/check.h"

#define DEFAULT_DEPTH 64
#define MAX_DEPTH 1024
#define BLOCKING_DEPTH 1

#define MAX_SMALL_BUFFERS 256
#define LARGE_BUFFERS 4
#define DEADLINE_CHECK_MS 5
/* A load on the host poller that its cost for a command can decide. */
#define CROWD_NS 8000

struct sode_extent_map *
sode_queue_snapshot(struct sode_queue *queue, struct sode_map_source *source, uint64_t least_size)
{
	uint64_t valid_from = source->valid_from;
	struct sode_snapshot *cached = &queue->snapshots[valid_from % SODE_QUEUE_MAPS];

	if (cached->map == NULL || cached->valid_from != valid_from ||
	    (cached->map->size < least_size && cached->map->version != source->version)) {
		sode_extent_map_put(cached->map);
		*cached = (struct sode_snapshot){valid_from, source->snapshot(source)};
	}
	return cached->map != NULL ? sode_extent_map_get(cached->map) : NULL;
}

int
sode_queue_fail_full(void)
{
	return sode_fail(-EAGAIN, "the queue is full: call sode_poll() and try again");
}

static void
begin(struct sode_queue *queue, struct sode_op *op)
{
	TAILQ_INSERT_TAIL(&queue->running, op, link);
	sode_op_start(op);
}

void
sode_queue_complete(struct sode_queue *queue, struct sode_op *op)
{
	TAILQ_REMOVE(&queue->running, op, link);
	sode_counter_add(&queue->chains, 1);
	if (queue->completed != NULL) {
		spdk_ring_enqueue(queue->completed, (void **)&op, 1, NULL);
	} else {
		TAILQ_INSERT_TAIL(&queue->finished, op, link);
	}
}

static void
check_deadlines(struct sode_queue *queue)
{
	uint64_t now = spdk_get_ticks();
	struct sode_op *op, *next;

	if (now < queue->next_deadline_check) {
		return;
	}
	queue->next_deadline_check = now + sode_ticks_from_ms(DEADLINE_CHECK_MS);
	TAILQ_FOREACH_SAFE(op, &queue->running, link, next) {
		if (now > op->deadline) {
			sode_op_abandon(op);
		}
	}
}

/* A lightly loaded poller is not timed, so that its chains never wait for the clock. */
static int
poll_link(struct sode_queue *queue)
{
	struct sode_scanner *scanner = queue->scanner;
	uint64_t start;
	int count;

	if (spdk_unlikely(scanner != NULL) && sode_scanner_has_work(scanner)) {
		return sode_scanner_poll(scanner);
	}
	if (queue->estimates.own.host < CROWD_NS) {
		return sode_queue_poll_transfers(queue);
	}
	queue->tasks_ns = 0;
	start = spdk_get_ticks();
	count = sode_queue_poll_transfers(queue);
	if (count > 0) {
		sode_estimates_poll(&queue->estimates, sode_clock_since(&queue->clock, start),
				    queue->tasks_ns, (uint32_t)count);
	}
	return count;
}

/* The host poller. */
static int
run_chains(void *arg)
{
	struct sode_queue *queue = arg;
	struct sode_op *op;
	int work = 0;

	for (; queue->submitted != NULL && spdk_ring_dequeue(queue->submitted, (void **)&op, 1);
	     work++) {
		begin(queue, op);
	}
	work += poll_link(queue);
	if (!TAILQ_EMPTY(&queue->running)) {
		check_deadlines(queue);
	}
	return work > 0 ? SPDK_POLLER_BUSY : SPDK_POLLER_IDLE;
}

int
sode_queue_submit(struct sode_queue *queue, struct sode_request *request, struct sode_pull_run *run,
		  sode_done_fn done, void *arg)
{
	struct sode_op *op;
	int rc;

	if (queue == NULL || request == NULL || done == NULL) {
		return sode_fail_null();
	}
	TAILQ_FOREACH(op, &queue->free, link) {
		if (!atomic_load_explicit(&op->abandoned, memory_order_acquire)) {
			break;
		}
	}
	if (op == NULL || queue->in_flight == queue->depth) {
		return sode_queue_fail_full();
	}
	rc = sode_op_prepare(op, request, run);
	if (rc != 0) {
		return rc;
	}
	op->done = done;
	op->done_arg = arg;
	TAILQ_REMOVE(&queue->free, op, link);
	queue->in_flight++;
	if (queue->submitted != NULL) {
		spdk_ring_enqueue(queue->submitted, (void **)&op, 1, NULL);
	} else {
		begin(queue, op);
	}
	return 0;
}

int
sode_submit(struct sode_queue *queue, struct sode_request *request, sode_done_fn done, void *arg)
{
	return sode_queue_submit(queue, request, NULL, done, arg);
}

static struct sode_op *
take_completed(struct sode_queue *queue)
{
	struct sode_op *op = NULL;

	if (queue->completed != NULL) {
		spdk_ring_dequeue(queue->completed, (void **)&op, 1);
	} else if ((op = TAILQ_FIRST(&queue->finished)) != NULL) {
		TAILQ_REMOVE(&queue->finished, op, link);
	}
	return op;
}

int
sode_poll(struct sode_queue *queue)
{
	struct sode_op *op;
	uint32_t count = 0;

	if (queue == NULL) {
		return sode_fail_null();
	}
	if (queue->host.thread != NULL) {
		sode_host_thread_drive(&queue->host);
	} else {
		run_chains(queue);
	}
	/* Bounded, since a callback may submit a chain that fails at once. */
	for (uint32_t most = queue->in_flight; count < most && (op = take_completed(queue));
	     count++) {
		sode_op_report(op);
		TAILQ_INSERT_HEAD(&queue->free, op, link);
		queue->in_flight--;
		op->done(op->user_request, op->status, op->done_arg);
	}
	if (spdk_unlikely(queue->scanner != NULL)) {
		count += sode_scanner_reap(queue->scanner);
	}
	return (int)count;
}

static uint64_t
steps_of(const struct sode_queue *queue)
{
	return queue->link.commands + queue->ring.ended + queue->scan_steps;
}

int
sode_wait(struct sode_queue *queue)
{
	struct sode_waiter waiter = {};
	uint64_t steps = 0;
	int count;

	while ((count = sode_poll(queue)) == 0 && queue->in_flight > 0) {
		/* A chain or a scan that is getting on, on this thread is not a reason to sleep. */
		if (queue->submitted == NULL && steps_of(queue) != steps) {
			steps = steps_of(queue);
			waiter.since = 0;
		}
		sode_waiter_pause(&waiter);
	}
	return count;
}

static int
poll_for_user(void *queue)
{
	return sode_poll(queue) > 0 ? SPDK_POLLER_BUSY : SPDK_POLLER_IDLE;
}

static void
register_poller(void *arg)
{
	struct sode_queue *queue = arg;

	queue->poller = SPDK_POLLER_REGISTER(run_chains, queue, 0);
}

static void
unregister_poller(void *arg)
{
	struct sode_queue *queue = arg;

	spdk_poller_unregister(&queue->poller);
}

static int
start_poller(struct sode_queue *queue, const struct sode_queue_opts *opts)
{
	bool own_core = opts->flags & SODE_QUEUE_OWN_CORE;
	int rc;

	sode_link_settle(&queue->link);
	if (own_core) {
		size_t size = spdk_align32pow2(opts->depth + 1);

		queue->submitted =
			spdk_ring_create(SPDK_RING_TYPE_SP_SC, size, SPDK_ENV_NUMA_ID_ANY);
		queue->completed =
			spdk_ring_create(SPDK_RING_TYPE_SP_SC, size, SPDK_ENV_NUMA_ID_ANY);
		if (queue->submitted == NULL || queue->completed == NULL) {
			return sode_env_fail_heap("another queue");
		}
	}
	if (own_core || !sode_env_is_lent()) {
		rc = sode_host_thread_start(&queue->host, "sode_host",
					    own_core ? opts->core : SODE_CALLERS_CORE);
		if (rc != 0) {
			return rc;
		}
		sode_host_thread_call(&queue->host, register_poller, queue);
		if (queue->poller == NULL) {
			return sode_fail_nomem();
		}
	}
	if (sode_env_is_lent() && spdk_get_thread() != NULL &&
	    (queue->user_poller = SPDK_POLLER_REGISTER(poll_for_user, queue, 0)) == NULL) {
		return sode_fail_nomem();
	}
	return 0;
}

static int
init_ops(struct sode_queue *queue, uint32_t depth)
{
	/* The spares stand in for ops that were abandoned at a deadline. */
	uint32_t count = 2 * depth + 2;

	queue->depth = depth;
	queue->ops = calloc(count, sizeof(*queue->ops));
	if (queue->ops == NULL || sode_slab_init(&queue->slab, count + 1,
						 SODE_MAX_MESSAGE + SODE_CHAIN_ARENA_SIZE) != 0) {
		return sode_fail_nomem();
	}
	queue->spare_arena = sode_slab_area(&queue->slab, count);
	for (uint32_t i = 0; i < count; i++) {
		struct sode_op *op = &queue->ops[i];

		op->queue = queue;
		op->message = sode_slab_area(&queue->slab, i);
		op->chain.arena = op->message + SODE_MAX_MESSAGE;
		TAILQ_INSERT_TAIL(&queue->free, op, link);
	}
	return 0;
}

/* With NULL options, it has no poller. */
static int
create(struct sode_conn *conn, uint32_t depth, const struct sode_queue_opts *opts,
       struct sode_queue **_queue)
{
	struct sode_queue *queue = calloc(1, sizeof(*queue));
	uint32_t small_buffers = spdk_min(2 * depth + SODE_MAX_READS, MAX_SMALL_BUFFERS);
	int rc;

	if (queue == NULL) {
		return sode_fail_nomem();
	}
	queue->conn = conn;
	sode_clock_init(&queue->clock);
	sode_sheet_attach(&queue->sheet, &conn->ledger);
	TAILQ_INIT(&queue->free);
	TAILQ_INIT(&queue->running);
	TAILQ_INIT(&queue->finished);
	if ((rc = init_ops(queue, depth)) != 0 ||
	    (rc = sode_link_open(&queue->link, conn, small_buffers,
				 LARGE_BUFFERS + small_buffers / 32)) != 0 ||
	    (opts != NULL && (rc = start_poller(queue, opts)) != 0)) {
		sode_queue_destroy(queue);
		return rc;
	}
	*_queue = queue;
	return 0;
}

int
sode_queue_create_blocking(struct sode_conn *conn, struct sode_queue **queue)
{
	return create(conn, BLOCKING_DEPTH, NULL, queue);
}

int
sode_queue_create(struct sode_conn *conn, const struct sode_queue_opts *user_opts,
		  struct sode_queue **queue)
{
	struct sode_queue_opts opts;
	int rc;

	if (conn == NULL || queue == NULL) {
		return sode_fail_null();
	}
	if ((rc = sode_sized_in(&opts, sizeof(opts), user_opts)) != 0 ||
	    (rc = sode_check_flags(opts.flags, SODE_QUEUE_OWN_CORE)) != 0 ||
	    (rc = SODE_CHECK_LIMIT(&opts, depth, MAX_DEPTH)) != 0) {
		return rc;
	}
	if (opts.core >= CPU_SETSIZE) {
		return sode_fail(-EINVAL, "there is no core %" PRIu64, opts.core);
	}
	if (opts.depth == 0) {
		opts.depth = DEFAULT_DEPTH;
	}
	return create(conn, opts.depth, &opts, queue);
}

void
sode_queue_destroy(struct sode_queue *queue)
{
	if (queue == NULL) {
		return;
	}
	while (queue->in_flight > 0) {
		sode_wait(queue);
	}
	spdk_poller_unregister(&queue->user_poller);
	if (queue->poller != NULL) {
		sode_host_thread_call(&queue->host, unregister_poller, queue);
	}
	sode_host_thread_stop(&queue->host);
	sode_link_close(&queue->link);
	sode_ring_close(&queue->ring);
	sode_scanner_destroy(queue->scanner);
	sode_sheet_detach(&queue->sheet);
	for (size_t i = 0; i < SODE_QUEUE_MAPS; i++) {
		sode_extent_map_put(queue->snapshots[i].map);
	}
	spdk_ring_free(queue->submitted);
	spdk_ring_free(queue->completed);
	sode_slab_fini(&queue->slab);
	free(queue->ops);
	free(queue);
}

int
sode_queue_get_stats(struct sode_queue *queue, struct sode_queue_stats *user_stats)
{
	struct sode_queue_stats stats;

	if (queue == NULL) {
		return sode_fail_null();
	}
	stats = (struct sode_queue_stats){
		.chains = queue->chains,
		.device_hops = queue->device_hops,
		.host_hops = queue->host_hops,
		.reverse_offloads = queue->reverse_offloads,
		.returns = queue->returns,
		.commands = queue->link.commands,
		.bytes_sent = queue->link.bytes_sent,
		.bytes_received = queue->link.bytes_received,
		.busy_ns = sode_host_thread_busy_ns(&queue->host),
		.lag_ns = queue->lag_ns,
	};
	return sode_sized_out(user_stats, &stats, sizeof(stats));
}
