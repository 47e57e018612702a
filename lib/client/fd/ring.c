/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/fd/ring.h"

#include "client/fd/slice.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/slab.h"
#include "util/uring.h"

#define SLOTS 128
/* Those that are used first have a page that stays pinned, which saves pinning one for each read.
 */
#define PINNED_SLOTS 8
/* A chain whose data is cached makes hop after hop in one poll, but not without end. */
#define MAX_ENDED_PER_POLL 64

/* A read in flight. */
struct slot {
	struct sode_transfer *transfer;
	uint32_t file;
	struct sode_slice slice;
	uint8_t *bounce;
	SLIST_ENTRY(slot) link;
};

struct sode_ring_state {
	struct io_uring uring;
	bool has_uring;
	/* The reads that a poll's callbacks start go to the kernel together. */
	bool polling;
	uint32_t in_flight;
	uint64_t idle_since;
	/* Pinning is tried once, and may be past RLIMIT_MEMLOCK. */
	bool tried_pinning;
	bool has_pinned;
	/* Transfers with reads to start, and those whose reads have all ended. */
	STAILQ_HEAD(, sode_transfer) waiting;
	STAILQ_HEAD(, sode_transfer) finished;
	/* The last to be freed is the next to be used, so few bounce buffers are ever touched. */
	SLIST_HEAD(, slot) free;
	struct slot slots[SLOTS];
	struct sode_slab bounces;
};

int
sode_ring_open(struct sode_ring *ring)
{
	struct sode_ring_state *state;

	if (ring->state != NULL) {
		return 0;
	}
	state = calloc(1, sizeof(*state));
	if (state == NULL ||
	    sode_slab_init(&state->bounces, SLOTS, SODE_BOUNCE_SIZE + SODE_PAGE_SIZE) != 0) {
		free(state);
		return sode_fail_nomem();
	}
	STAILQ_INIT(&state->waiting);
	STAILQ_INIT(&state->finished);
	for (size_t i = SLOTS; i-- > 0;) {
		uint8_t *area = sode_slab_area(&state->bounces, i);

		state->slots[i].bounce = area + -(uintptr_t)area % SODE_PAGE_SIZE;
		SLIST_INSERT_HEAD(&state->free, &state->slots[i], link);
	}
	state->has_uring = sode_uring_init(&state->uring, SLOTS) == 0;
	ring->state = state;
	return 0;
}

void
sode_ring_prepare(struct sode_transfer *transfer, const struct sode_cursor *cursor,
		  struct sode_file *const *files, void *data)
{
	transfer->cursor = *cursor;
	transfer->files = files;
	transfer->data = data;
}

static struct sode_slice
next_slice(const struct sode_transfer *transfer)
{
	const struct sode_cursor *cursor = &transfer->cursor;
	const struct sode_trail_entry *read = &cursor->reads[cursor->index];

	return sode_slice_cut(transfer->files[read->file]->fd, transfer->data + cursor->total,
			      read->length - cursor->within, read->offset + cursor->within);
}

static bool
is_next_cacheable(const struct sode_transfer *transfer)
{
	const struct sode_cursor *cursor = &transfer->cursor;

	return !transfer->files[cursor->reads[cursor->index].file]->fd->direct;
}

bool
sode_ring_try_cache(struct sode_transfer *transfer)
{
	while (sode_cursor_has_more(&transfer->cursor) && is_next_cacheable(transfer)) {
		struct sode_slice slice = next_slice(transfer);
		struct iovec vector = {slice.data, slice.len};

		if (preadv2(slice.number, &vector, 1, (off_t)slice.offset, RWF_NOWAIT) !=
		    slice.len) {
			break;
		}
		sode_cursor_skip(&transfer->cursor, slice.len);
	}
	return !sode_cursor_has_more(&transfer->cursor);
}

void
sode_ring_warm(const struct sode_transfer *transfer)
{
	if (sode_cursor_has_more(&transfer->cursor) && is_next_cacheable(transfer)) {
		struct sode_slice slice = next_slice(transfer);

		posix_fadvise(slice.number, (off_t)slice.offset, slice.len, POSIX_FADV_WILLNEED);
	}
}

static void
drop_pending(struct sode_ring_state *state, struct sode_transfer *transfer)
{
	if (--transfer->pending == 1) {
		STAILQ_INSERT_TAIL(&state->finished, transfer, link);
	}
}

/* Whatever io_uring could not do is left to pread(2), which also names any real error. */
static void
finish_read(struct sode_ring_state *state, struct slot *slot, int result)
{
	struct sode_transfer *transfer = slot->transfer;

	if (transfer->status == 0) {
		ssize_t count = sode_slice_finish(&slot->slice, (uint32_t)spdk_max(result, 0));

		if (count < slot->slice.len) {
			transfer->status = count < 0 ? (int)count : -ENODATA;
			transfer->dword0 = slot->file;
		}
	}
	SLIST_INSERT_HEAD(&state->free, slot, link);
	drop_pending(state, transfer);
}

static bool
has_pinned_page(struct sode_ring_state *state, const struct slot *slot)
{
	if (!state->tried_pinning) {
		struct iovec pages[PINNED_SLOTS];

		for (size_t i = 0; i < PINNED_SLOTS; i++) {
			pages[i] = (struct iovec){state->slots[i].bounce, SODE_PAGE_SIZE};
		}
		state->tried_pinning = true;
		state->has_pinned =
			io_uring_register_buffers(&state->uring, pages, PINNED_SLOTS) == 0;
	}
	return state->has_pinned && slot < state->slots + PINNED_SLOTS;
}

static void
start_read(struct sode_ring_state *state, struct sode_transfer *transfer)
{
	struct slot *slot = SLIST_FIRST(&state->free);
	struct sode_slice *slice = &slot->slice;
	struct io_uring_sqe *sqe;

	SLIST_REMOVE_HEAD(&state->free, link);
	slot->transfer = transfer;
	slot->file = transfer->cursor.reads[transfer->cursor.index].file;
	*slice = next_slice(transfer);
	slice->buffer = slice->buffer ?: slot->bounce;
	sode_cursor_skip(&transfer->cursor, slice->len);
	transfer->pending++;
	if (!state->has_uring) {
		finish_read(state, slot, 0);
		return;
	}
	sqe = io_uring_get_sqe(&state->uring);
	if (slice->align > 1 && slice->span <= SODE_PAGE_SIZE && has_pinned_page(state, slot)) {
		slice->buffer = slot->bounce;
		io_uring_prep_read_fixed(sqe, slice->number, slice->buffer, slice->span,
					 slice->offset, (int)(slot - state->slots));
	} else {
		io_uring_prep_read(sqe, slice->number, slice->buffer, slice->span, slice->offset);
	}
	io_uring_sqe_set_data(sqe, slot);
	state->in_flight++;
}

static void
start_waiting(struct sode_ring_state *state)
{
	struct sode_transfer *transfer;

	while ((transfer = STAILQ_FIRST(&state->waiting)) != NULL) {
		if (transfer->status != 0 || !sode_cursor_has_more(&transfer->cursor)) {
			STAILQ_REMOVE_HEAD(&state->waiting, link);
			drop_pending(state, transfer);
		} else if (!SLIST_EMPTY(&state->free)) {
			start_read(state, transfer);
		} else {
			break;
		}
	}
	/* What the kernel does not take now stays in the ring for the next poll. */
	if (!state->polling && state->in_flight > 0 && io_uring_sq_ready(&state->uring) > 0) {
		io_uring_submit(&state->uring);
	}
}

void
sode_ring_start(struct sode_ring *ring, struct sode_transfer *transfer)
{
	transfer->status = 0;
	/* One until its last read has started, and one until it has been reported. */
	transfer->pending = 2;
	ring->active++;
	STAILQ_INSERT_TAIL(&ring->state->waiting, transfer, link);
	start_waiting(ring->state);
}

static void
reap(struct sode_ring_state *state)
{
	uint32_t before = state->in_flight;
	struct io_uring_cqe *cqe;

	while (state->in_flight > 0 && io_uring_peek_cqe(&state->uring, &cqe) == 0) {
		struct slot *slot = io_uring_cqe_get_data(cqe);
		int result = cqe->res;

		io_uring_cqe_seen(&state->uring, cqe);
		state->in_flight--;
		finish_read(state, slot, result);
	}
	sode_uring_be_fair(&state->idle_since,
			   state->in_flight < before || !STAILQ_EMPTY(&state->finished));
}

int
sode_ring_poll_active(struct sode_ring *ring)
{
	struct sode_ring_state *state = ring->state;
	struct sode_transfer *transfer;
	int count = 0;

	state->polling = true;
	reap(state);
	for (; count < MAX_ENDED_PER_POLL && (transfer = STAILQ_FIRST(&state->finished)) != NULL;
	     count++) {
		STAILQ_REMOVE_HEAD(&state->finished, link);
		transfer->pending = 0;
		ring->active--;
		if (transfer->done != NULL) {
			transfer->done(transfer);
		}
	}
	state->polling = false;
	start_waiting(state);
	ring->ended += (uint64_t)count;
	return count;
}

void
sode_ring_close(struct sode_ring *ring)
{
	if (ring->state == NULL) {
		return;
	}
	while (ring->active > 0) {
		if (sode_ring_poll(ring) == 0) {
			usleep(100);
		}
	}
	if (ring->state->has_uring) {
		io_uring_queue_exit(&ring->state->uring);
	}
	sode_slab_fini(&ring->state->bounces);
	free(ring->state);
	ring->state = NULL;
}
