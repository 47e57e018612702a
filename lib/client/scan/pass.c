/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/conn.h"
#include "client/fd/fd.h"
#include "client/queue.h"
#include "client/scan/scanner.h"
#include "client/transfer.h"
#include "spdk/util.h"

#define MAX_LOSSES 8
/*
 * The device keeps a write's outputs until their turn, and has only so many slots and arenas for a
 * client. Past those it drops outputs, or chunks block the link for the commands that would free
 * one. So a connection's writes share this much. Each may have one chunk regardless.
 */
#define MAX_KEPT_BYTES (192 << 20)
/* What a chunk counts for beyond its bytes, for its slot and for the rounding of its arena. */
#define KEPT_OVERHEAD (4 << 20)

static struct sode_tally *
tally_of(const struct sode_pass *pass)
{
	return sode_sheet_tally(&pass->scanner->queue->sheet, pass->scan.program->account->key);
}

int
sode_pass_keep_on_host(struct sode_pass *pass)
{
	pass->view.policy = SODE_SCAN_HOST;
	return sode_fd_check_host_can_run(pass->scan.file->fd, pass->scan.program);
}

int
sode_pass_narrow(struct sode_pass *pass)
{
	struct sode_fd *fd = pass->scan.file->fd;

	return fd == NULL || ((sode_pass_writes(pass) || sode_fd_allows_device(fd, pass->map)) &&
			      sode_link_is_up(&pass->scanner->queue->link))
		       ? 0
		       : sode_pass_keep_on_host(pass);
}

static int
take_map(struct sode_pass *pass)
{
	const struct sode_scan *scan = &pass->scan;
	struct sode_queue *queue = pass->scanner->queue;
	const struct sode_extent_map *map;

	if (scan->file->fd != NULL) {
		sode_fd_follow_size(scan->file->fd);
		if (sode_ring_open(&queue->ring) != 0) {
			return -ENOMEM;
		}
	}
	map = pass->map =
		sode_queue_snapshot(queue, scan->file->source, scan->offset + scan->length);
	if (map == NULL) {
		return sode_fail_nomem();
	}
	if (scan->offset > map->size || scan->length > map->size - scan->offset) {
		return sode_fail(-ERANGE,
				 "%" PRIu64 " bytes at offset %" PRIu64
				 " reach past the end of %s, which has %" PRIu64 " bytes",
				 scan->length, scan->offset, scan->file->name, map->size);
	}
	if (map->count <= SODE_MAX_EXTENTS) {
		return sode_pass_narrow(pass);
	}
	if (pass->view.policy == SODE_SCAN_DEVICE) {
		return sode_file_fail_extents(scan->file, map);
	}
	pass->view.policy = SODE_SCAN_HOST;
	return 0;
}

void
sode_pass_begin(struct sode_pass *pass, struct sode_scanner *scanner)
{
	struct sode_scan *scan = &pass->scan;
	int rc;

	pass->scanner = scanner;
	pass->issued = pass->waited = 0;
	pass->ended = pass->reported = false;
	pass->begun_at = spdk_get_ticks();
	pass->epoch = scan->file->epoch;
	scan->output_len = scan->chunks = scan->device_chunks = scan->optimised_chunks = 0;
	scan->fuel_used = 0;
	arc4random_buf(&pass->id, sizeof(pass->id));
	if (!sode_pass_writes(pass) && scan->file->zoned != NULL) {
		sode_pass_start_survey(pass);
	} else if (!sode_pass_writes(pass) && (rc = take_map(pass)) != 0) {
		sode_pass_end(pass, rc);
	}
}

const struct sode_chunk_view *
sode_part_view(struct sode_pass *pass, const struct sode_part *part)
{
	pass->view.length = part->chunk.spec.length;
	pass->view.cached = part->cached;
	return &pass->view;
}

bool
sode_pass_may_resume(const struct sode_pass *pass, const struct sode_transfer *transfer)
{
	return transfer->status == -ENOTCONN && !pass->scanner->queue->conn->lost &&
	       pass->scan.file->fd == NULL;
}

static bool
reads_descriptor(const struct sode_pass *pass)
{
	return pass->scan.file->fd != NULL && !sode_pass_writes(pass);
}

/* Gives up what its state holds of the scanner's. It has no transfer in flight. */
static void
leave_state(struct sode_scanner *scanner, struct sode_part *part)
{
	enum sode_part_state state = part->state;

	scanner->arenas -= state == SODE_PART_READING || state == SODE_PART_READY;
	scanner->commands -= state == SODE_PART_SENT || state == SODE_PART_FETCHING;
	sode_balance_discharge(&scanner->balance, &part->charge);
	part->state = SODE_PART_DONE;
}

void
sode_part_assign(struct sode_pass *pass, struct sode_part *part, enum sode_side side)
{
	struct sode_scanner *scanner = pass->scanner;

	leave_state(scanner, part);
	sode_area_put(&scanner->areas, &part->area);
	part->side = side;
	part->state = side == SODE_SIDE_HOST ? SODE_PART_QUEUED : SODE_PART_UNSENT;
	sode_balance_charge(&scanner->balance, sode_part_view(pass, part), side, &part->charge);
	if (reads_descriptor(pass)) {
		sode_part_begin_fd_read(pass, part);
	}
}

void
sode_part_finish(struct sode_pass *pass, struct sode_part *part, int status)
{
	bool failed = status != 0 || part->chunk.failure.cause != 0;

	leave_state(pass->scanner, part);
	part->status = status;
	pass->doomed |= failed;
	pass->waited = 0;
	if (!failed && reads_descriptor(pass)) {
		sode_part_end_fd_read(pass, part);
	}
}

static void
count_written_parts(struct sode_pass *pass, int64_t parts)
{
	if (sode_pass_writes(pass)) {
		pass->scanner->queue->conn->kept_bytes +=
			parts * (pass->scan.chunk_size + pass->scan.capacity + KEPT_OVERHEAD);
	}
}

static bool
has_room(const struct sode_pass *pass)
{
	return pass->count < pass->scan.depth &&
	       (!sode_pass_writes(pass) || pass->count == 0 ||
		pass->scanner->queue->conn->kept_bytes < MAX_KEPT_BYTES);
}

static void
add_part(struct sode_pass *pass, enum sode_side side, bool shadow)
{
	const struct sode_scan *scan = &pass->scan;
	struct sode_part *part = sode_pass_part(pass, pass->count++);
	uint32_t length = pass->view.length;

	memset(part, 0, offsetof(struct sode_part, bytes));
	part->state = SODE_PART_DONE;
	part->shadow = shadow;
	part->cached = pass->view.cached;
	part->range = (struct sode_trail_entry){.offset = pass->issued, .length = length};
	part->range.offset += sode_pass_writes(pass) ? 0 : scan->offset;
	part->chunk.code = scan->program->code;
	part->chunk.spec = (struct sode_chunk_spec){
		.offset = scan->offset + pass->issued,
		.length = length,
		.capacity = scan->capacity,
		.params_len = scan->params_len,
		.fuel = scan->fuel,
		.flags = pass->issued + length == scan->length ? SODE_CHUNK_LAST : 0,
	};
	sode_part_assign(pass, part, side);
	count_written_parts(pass, 1);
	pass->shadowed = shadow;
	pass->issued += shadow ? 0 : length;
}

static enum sode_choice
choose(struct sode_pass *pass)
{
	struct sode_scanner *scanner = pass->scanner;
	struct sode_chunk_view *view = &pass->view;
	enum sode_choice choice;

	view->length = (uint32_t)spdk_min(pass->scan.length - pass->issued, pass->scan.chunk_size);
	view->host_optimised = sode_code_is_optimised(pass->scan.program->code);
	view->cached = sode_pass_next_is_cached(pass, view->length);
	if (pass->shadowed) {
		return SODE_CHOOSE_HOST;
	}
	/* A chunk on the host would hold up the chains that share its poller. */
	if (view->policy == SODE_SCAN_AUTO && scanner->last_poll < scanner->chains_until) {
		return SODE_CHOOSE_DEVICE;
	}
	choice = sode_balance_place(&scanner->balance, view);
	/* Other scans may leave neither side idle for as long as they last. */
	return choice == SODE_CHOOSE_LATER && pass->count == 0 &&
			       (view->policy == SODE_SCAN_IDLE || view->descriptor)
		       ? SODE_CHOOSE_HOST
		       : choice;
}

static bool
add_parts(struct sode_pass *pass)
{
	uint32_t count = pass->count;
	enum sode_choice choice;

	while (has_room(pass) && pass->issued < pass->scan.length && !pass->doomed &&
	       (choice = choose(pass)) != SODE_CHOOSE_LATER) {
		add_part(pass, choice == SODE_CHOOSE_HOST ? SODE_SIDE_HOST : SODE_SIDE_DEVICE,
			 choice == SODE_CHOOSE_BOTH);
	}
	return pass->count > count;
}

/* If the file has lost blocks or its lease since its map was taken, what was read may be anyone's.
 */
static int
check_current(const struct sode_pass *pass)
{
	const struct sode_file *file = pass->scan.file;
	int rc = sode_grant_check(file->conn, file->grant);

	if (rc == 0 && pass->map != NULL && file->fd == NULL &&
	    !sode_map_source_holds(file->source, pass->map)) {
		return sode_fail(-ESTALE, "%s was %s during the scan", file->name,
				 file->zoned != NULL ? "reset" : "truncated");
	}
	return rc;
}

static void
count_chunk(struct sode_pass *pass, const struct sode_part *part)
{
	struct sode_scan *scan = &pass->scan;
	bool on_device = part->side == SODE_SIDE_DEVICE;

	scan->output_len += part->chunk.output_len;
	scan->chunks++;
	scan->device_chunks += on_device;
	scan->optimised_chunks += part->optimised;
	scan->fuel_used += part->chunk.fuel_used;
	sode_tally_add(tally_of(pass), on_device ? SODE_FIGURE_DEVICE_HOPS : SODE_FIGURE_HOST_HOPS,
		       1);
	if (!on_device) {
		sode_tally_hop(tally_of(pass), part->compute_ns, NULL);
	}
}

/* A write yields while it waits, and what other threads then do is not its cost. */
static uint64_t
delivery_clock(const struct sode_pass *pass)
{
	struct timespec now;

	if (!sode_pass_writes(pass)) {
		return sode_clock_now(&pass->scanner->queue->clock);
	}
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * SPDK_SEC_TO_NSEC + now.tv_nsec;
}

/* Returns as a sode_deliver_fn does. */
static int
deliver(struct sode_pass *pass, struct sode_part *part)
{
	struct sode_scanner *scanner = pass->scanner;
	uint64_t start = delivery_clock(pass);
	int rc = check_current(pass);

	if (rc != 0) {
		return rc;
	}
	if (part->status != 0 || part->chunk.failure.cause != 0) {
		return sode_part_describe(pass, part);
	}
	pass->scan.compute_ns += part->compute_ns;
	if ((rc = pass->deliver(pass, part)) == 0 && !part->shadow) {
		count_chunk(pass, part);
		sode_balance_hear_delivery(&scanner->balance, sode_part_view(pass, part),
					   part->side, delivery_clock(pass) - start);
	}
	return rc;
}

/* Whether the device failed at a chunk of a descriptor, or read it while it changed. */
static bool
is_spoilt(struct sode_pass *pass, const struct sode_part *part)
{
	struct sode_fd *fd = pass->scan.file->fd;

	return fd != NULL && part->side == SODE_SIDE_DEVICE &&
	       (part->status != 0 || (!sode_pass_writes(pass) &&
				      !sode_fd_check(fd, pass->map, &pass->scanner->queue->clock)));
}

static void
redo_on_host(struct sode_pass *pass, struct sode_part *part)
{
	int rc = sode_pass_keep_on_host(pass);

	if (rc != 0) {
		sode_pass_end(pass, rc);
		return;
	}
	part->status = 0;
	part->chunk.failure = (struct sode_failure){};
	sode_part_assign(pass, part, SODE_SIDE_HOST);
	/* If a later part has failed for good, that is found in its turn. */
	pass->doomed = false;
}

/* A write's delivery takes long, so only one is made before the other parts are seen to. */
static bool
deliver_parts(struct sode_pass *pass)
{
	struct sode_part *part;
	bool any = false;

	while (!pass->ended && pass->count > 0 &&
	       (part = sode_pass_part(pass, 0))->state == SODE_PART_DONE &&
	       !(any && sode_pass_writes(pass))) {
		int rc;

		any = true;
		if (is_spoilt(pass, part)) {
			redo_on_host(pass, part);
			break;
		}
		rc = deliver(pass, part);
		if (rc == SODE_RUN_AGAIN && ++part->losses < MAX_LOSSES) {
			sode_part_assign(pass, part, part->side);
		} else if (rc == SODE_RUN_AGAIN) {
			sode_pass_end(pass, sode_fail(-ETIMEDOUT,
						      "the target lost a chunk's output %d times",
						      MAX_LOSSES));
		} else if (rc != 0) {
			sode_pass_end(pass, rc);
		} else {
			sode_area_put(&pass->scanner->areas, &part->area);
			pass->head = (pass->head + 1) % pass->scan.depth;
			pass->count--;
			count_written_parts(pass, -1);
		}
	}
	return any;
}

static bool
is_held(const struct sode_pass *pass, const struct sode_part *part)
{
	return part->held_until_ns != 0 &&
	       (part->state == SODE_PART_READING || part->state == SODE_PART_SENT) &&
	       sode_clock_now(&pass->scanner->queue->clock) < part->held_until_ns;
}

static bool
advance_parts(struct sode_pass *pass)
{
	bool any = false;

	for (uint32_t i = 0; i < pass->count && !pass->ended; i++) {
		struct sode_part *part = sode_pass_part(pass, i);

		if (part->state != SODE_PART_DONE && part->transfer.pending == 0 &&
		    !is_held(pass, part)) {
			any |= part->side == SODE_SIDE_HOST ? sode_local_advance(pass, part)
							    : sode_remote_advance(pass, part);
		}
	}
	return any;
}

static bool
advance_chunks(struct sode_pass *pass)
{
	bool any = sode_remote_advance_load(pass);

	any |= advance_parts(pass);
	any |= deliver_parts(pass);
	if (!pass->ended && add_parts(pass)) {
		any |= advance_parts(pass);
	}
	if (pass->ended || pass->count > 0 || pass->issued < pass->scan.length) {
		return any;
	}
	if (pass->map != NULL && pass->scan.file->zoned != NULL) {
		sode_pass_start_survey(pass);
	} else {
		sode_pass_end(pass, 0);
	}
	return any;
}

static bool
advance_survey(struct sode_pass *pass)
{
	int rc = sode_pass_take_survey(pass);

	if (rc == -EAGAIN) {
		return false;
	}
	if (pass->map != NULL) {
		sode_pass_end(pass, rc ?: check_current(pass));
	} else if (rc != 0 || (rc = take_map(pass)) != 0) {
		sode_pass_end(pass, rc);
	}
	return true;
}

bool
sode_pass_advance(struct sode_pass *pass, uint64_t ticks)
{
	bool any;

	pass->waited += ticks;
	if (pass->ended) {
		return false;
	}
	any = pass->surveying ? advance_survey(pass) : advance_chunks(pass);
	if (pass->waited > sode_ticks_from_ms(pass->scan.timeout_ms) && !pass->ended) {
		sode_pass_end(pass, sode_pass_fail_late(pass));
	}
	return any;
}

static void
take_back(struct sode_link *link, struct sode_transfer *transfer)
{
	if (transfer->pending > 0 && sode_link_cancel(link, transfer)) {
		transfer->pending = 0;
	}
}

void
sode_pass_end(struct sode_pass *pass, int status)
{
	struct sode_queue *queue = pass->scanner->queue;
	struct sode_tally *tally;
	bool on_device = false;

	if (pass->ended) {
		return;
	}
	pass->ended = true;
	pass->waited = 0;
	sode_pass_set_status(pass, status);
	sode_remote_give_up_turn(pass);
	count_written_parts(pass, -(int64_t)pass->count);
	tally = tally_of(pass);
	sode_tally_add(tally, SODE_FIGURE_CHAINS, 1);
	sode_tally_add(tally, SODE_FIGURE_FAILED_CHAINS, status != 0);
	sode_tally_latency(tally, sode_clock_since(&queue->clock, pass->begun_at), 1);
	for (uint32_t i = 0; i < pass->count; i++) {
		struct sode_part *part = sode_pass_part(pass, i);

		on_device |= part->side == SODE_SIDE_DEVICE;
		if (part->state == SODE_PART_READING && pass->scan.file->fd != NULL) {
			sode_ring_cancel(&part->transfer);
		}
		take_back(&queue->link, &part->transfer);
	}
	take_back(&queue->link, &pass->load);
	take_back(&queue->link, &pass->survey);
	if (on_device && queue->link.qpair != NULL) {
		sode_remote_prepare_drop(&pass->drop, pass->id);
		sode_link_begin(&queue->link, &pass->drop);
	}
}

bool
sode_pass_settle(struct sode_pass *pass)
{
	struct sode_scanner *scanner = pass->scanner;
	bool in_flight = pass->load.pending > 0 || pass->drop.pending > 0 ||
			 pass->release.pending > 0 || pass->survey.pending > 0;

	/* Each as soon as it can, since other scans may be waiting for what it holds. */
	for (uint32_t i = 0; i < pass->count; i++) {
		struct sode_part *part = sode_pass_part(pass, i);

		if (part->transfer.pending > 0) {
			in_flight = true;
			continue;
		}
		sode_part_close_stream(pass, part, 0);
		leave_state(scanner, part);
		sode_area_put(&scanner->areas, &part->area);
	}
	if (in_flight) {
		return false;
	}
	pass->count = 0;
	pass->loading = SODE_LOADING_NOTHING;
	sode_area_put(&scanner->areas, &pass->load_area);
	sode_extent_map_put(pass->map);
	pass->map = NULL;
	return true;
}
