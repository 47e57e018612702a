/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/scan/scanner.h"

#include "client/conn.h"
#include "client/queue.h"
#include "spdk/util.h"

/* What a queue keeps for its next scan. */
#define IDLE_BYTES (32U << 20)
/* The most that one gap between polls counts for: the caller may have been busy. */
#define MAX_GAP_MS 100
/* A poll that completes nothing and takes no longer than this has moved nothing. */
#define EMPTY_POLL_NS 3000
/* How long after a chain another is expected. */
#define CHAINS_MS 10
/* The link is judged on at least this much. */
#define STREAM_SAMPLE (256U << 10)

void
sode_handover_give(struct sode_scanner *scanner, struct sode_handover *handover,
		   struct sode_pass *pass)
{
	pthread_mutex_lock(&scanner->lock);
	TAILQ_INSERT_TAIL(&handover->passes, pass, link);
	handover->count++;
	pthread_mutex_unlock(&scanner->lock);
}

/* Only one thread takes from each. */
struct sode_pass *
sode_handover_take(struct sode_scanner *scanner, struct sode_handover *handover)
{
	struct sode_pass *pass;

	if (handover->count == 0) {
		return NULL;
	}
	pthread_mutex_lock(&scanner->lock);
	pass = TAILQ_FIRST(&handover->passes);
	TAILQ_REMOVE(&handover->passes, pass, link);
	handover->count--;
	pthread_mutex_unlock(&scanner->lock);
	return pass;
}

static struct sode_scanner *
create(struct sode_queue *queue)
{
	struct sode_scanner *scanner = calloc(1, sizeof(*scanner));

	if (scanner == NULL) {
		return NULL;
	}
	scanner->queue = queue;
	scanner->balance.socket = queue->conn->trid.trtype == SPDK_NVME_TRANSPORT_TCP;
	pthread_mutex_init(&scanner->lock, NULL);
	pthread_cond_init(&scanner->writes_changed, NULL);
	TAILQ_INIT(&scanner->submitted.passes);
	TAILQ_INIT(&scanner->finished.passes);
	TAILQ_INIT(&scanner->writes.passes);
	TAILQ_INIT(&scanner->running);
	sode_areas_init(&scanner->areas, -1);
	return scanner;
}

int
sode_scanner_submit(struct sode_queue *queue, struct sode_pass *pass)
{
	int rc = 0;

	if (queue->in_flight == queue->depth) {
		return sode_queue_fail_full();
	}
	if (queue->scanner == NULL && (queue->scanner = create(queue)) == NULL) {
		return sode_fail_nomem();
	}
	/* A write has nothing to deliver to until it holds the file. */
	if (pass->deliver == NULL) {
		rc = sode_writer_submit(queue->scanner, pass);
	} else {
		sode_handover_give(queue->scanner, &queue->scanner->submitted, pass);
	}
	queue->in_flight += rc == 0;
	return rc;
}

void
sode_scanner_run(struct sode_queue *queue, struct sode_pass *pass)
{
	sode_scan_done_fn done = pass->done;
	int rc;

	pass->done = NULL;
	if ((rc = sode_scanner_submit(queue, pass)) != 0) {
		sode_pass_set_status(pass, rc);
	}
	sode_wait(queue);
	pass->done = done;
}

uint32_t
sode_scanner_reap(struct sode_scanner *scanner)
{
	struct sode_pass *pass;
	uint32_t count = 0;

	/* The writer yields whenever it waits, and would not get a caller's CPU back for long. */
	if (scanner->writer_cpu != 0 && scanner->writer_cpu == sched_getcpu() + 1) {
		sched_yield();
	}
	/* Bounded, since a callback may submit more. */
	for (uint32_t most = scanner->finished.count;
	     count < most && (pass = sode_handover_take(scanner, &scanner->finished)) != NULL;
	     count++) {
		scanner->queue->in_flight--;
		if (pass->done != NULL) {
			pass->done(pass->user_scan, sode_pass_report(pass), pass->done_arg);
			sode_pass_put(pass);
		}
	}
	return count;
}

void
sode_part_open_stream(struct sode_pass *pass, struct sode_part *part)
{
	part->streaming = true;
	pass->scanner->streams++;
}

void
sode_part_close_stream(struct sode_pass *pass, struct sode_part *part, uint64_t bytes)
{
	struct sode_scanner *scanner = pass->scanner;
	const struct sode_clock *clock = &scanner->queue->clock;

	scanner->streams -= part->streaming;
	part->streaming = false;
	scanner->stream_bytes += bytes;
	if (scanner->stream_bytes >= STREAM_SAMPLE || (scanner->balance.move == 0 && bytes > 0)) {
		sode_balance_hear_reads(&scanner->balance, scanner->stream_bytes,
					sode_clock_ns(clock, scanner->stream_ticks),
					sode_clock_ns(clock, scanner->poll_ticks));
		scanner->poll_ticks = scanner->stream_ticks = scanner->stream_bytes = 0;
	}
}

/* While a part is read, all the time between chunks is the link's, and the busy polls the host's.
 */
static int
poll_link(struct sode_scanner *scanner, uint64_t *gap)
{
	uint64_t start = spdk_get_ticks();
	int count = sode_queue_poll_transfers(scanner->queue);
	uint64_t ticks = spdk_get_ticks() - start;

	*gap = spdk_min(start + ticks - scanner->last_poll, sode_ticks_from_ms(MAX_GAP_MS));
	scanner->watch += *gap;
	if (scanner->streams > 0) {
		scanner->stream_ticks += *gap;
		if (count > 0 || sode_clock_ns(&scanner->queue->clock, ticks) > EMPTY_POLL_NS) {
			scanner->poll_ticks += ticks;
		}
	}
	return count;
}

static void
begin_submitted(struct sode_scanner *scanner)
{
	const struct sode_gauge *gauge = &scanner->queue->conn->gauge;
	uint64_t model = (uint64_t)gauge->model_round_trip_ns << 32 | gauge->model_byte_ps;
	struct sode_pass *pass;

	if (model != scanner->model) {
		scanner->model = model;
		sode_balance_doubt_device(&scanner->balance);
	}
	if (TAILQ_EMPTY(&scanner->running)) {
		scanner->last_poll = spdk_get_ticks();
	}
	while ((pass = sode_handover_take(scanner, &scanner->submitted)) != NULL) {
		pass->refs++;
		TAILQ_INSERT_TAIL(&scanner->running, pass, poller_link);
		sode_pass_begin(pass, scanner);
	}
}

/* A scan that has ended waits this long for its transfers, so that the next finds the link free. */
static bool
is_overdue(const struct sode_pass *pass)
{
	return pass->waited >= sode_ticks_from_ms(MAX_GAP_MS);
}

static void
wind_up(struct sode_scanner *scanner, struct sode_pass *pass)
{
	bool settled = sode_pass_settle(pass);

	if (settled) {
		TAILQ_REMOVE(&scanner->running, pass, poller_link);
	}
	if (!pass->reported && (settled || is_overdue(pass))) {
		pass->reported = true;
		sode_handover_give(scanner, &scanner->finished, pass);
	}
	if (settled) {
		sode_pass_put(pass);
	}
	if (TAILQ_EMPTY(&scanner->running)) {
		sode_areas_shrink(&scanner->areas, IDLE_BYTES);
	}
}

/* One chunk for each poll, so that the link is not left for long. Scans take turns. */
static bool
run_one_chunk(struct sode_scanner *scanner)
{
	struct sode_pass *pass;

	TAILQ_FOREACH(pass, &scanner->running, poller_link) {
		if (!pass->ended && sode_local_run_next(pass)) {
			TAILQ_REMOVE(&scanner->running, pass, poller_link);
			TAILQ_INSERT_TAIL(&scanner->running, pass, poller_link);
			return true;
		}
	}
	return false;
}

int
sode_scanner_poll(struct sode_scanner *scanner)
{
	struct sode_pass *pass, *next;
	uint64_t gap;
	int work;

	begin_submitted(scanner);
	if (!TAILQ_EMPTY(&scanner->queue->running)) {
		scanner->chains_until = scanner->last_poll + sode_ticks_from_ms(CHAINS_MS);
	}
	work = poll_link(scanner, &gap);
	work += run_one_chunk(scanner);
	TAILQ_FOREACH_SAFE(pass, &scanner->running, poller_link, next) {
		work += sode_pass_advance(pass, gap);
		if (pass->ended) {
			wind_up(scanner, pass);
		}
	}
	scanner->last_poll = spdk_get_ticks();
	scanner->queue->scan_steps += work;
	return work;
}

void
sode_scanner_destroy(struct sode_scanner *scanner)
{
	struct sode_pass *pass, *next;

	if (scanner == NULL) {
		return;
	}
	sode_writer_stop(scanner);
	TAILQ_FOREACH_SAFE(pass, &scanner->running, poller_link, next) {
		wind_up(scanner, pass);
	}
	sode_areas_shrink(&scanner->areas, 0);
	pthread_cond_destroy(&scanner->writes_changed);
	pthread_mutex_destroy(&scanner->lock);
	free(scanner);
}
