/* SPDX-License-Identifier: BSD-3-Clause */

/* What placement needs to know of a descriptor's chunks: which are cached, and how long they took.
 */

#include "client/fd/fd.h"
#include "client/queue.h"
#include "client/scan/hold.h"
#include "client/scan/scanner.h"
#include "spdk/util.h"

/* The kernel cuts a request to fetch short at the disk's readahead, which is this by default. */
#define FETCH_PIECE (128U << 10)

/* How many places tell if the rest of a scan is cached. */
#define LOOKS_AHEAD 8

static sode_hold_fn g_hold;

void
sode_scan_set_hold(sode_hold_fn hold)
{
	g_hold = hold;
}

/*
 * A file that is a little too large for the cache has lost its start. Reading that would push out
 * the pages that the scan needs next, and reading those the next, until all had been fetched again.
 */
static bool
would_evict(struct sode_pass *pass, uint32_t length)
{
	uint64_t offset = pass->scan.offset + pass->issued;
	uint64_t step = (pass->scan.length - pass->issued) / LOOKS_AHEAD;
	int number = pass->scan.file->fd->number;
	double cached = 0;

	if (!sode_page_cache_has_evicted(number, offset, length)) {
		return false;
	}
	for (uint64_t i = 0; i < LOOKS_AHEAD; i++) {
		cached += sode_page_cache_share(number, offset + i * step + step / 2, 1,
						&pass->probe);
	}
	return cached > LOOKS_AHEAD / 2.0;
}

bool
sode_pass_next_is_cached(struct sode_pass *pass, uint32_t length)
{
	const struct sode_fd *fd = pass->scan.file->fd;
	enum sode_scan_policy policy = pass->view.policy;

	if (fd == NULL || fd->direct || sode_pass_writes(pass) ||
	    (policy != SODE_SCAN_AUTO && policy != SODE_SCAN_PERIODIC)) {
		return false;
	}
	/* A chunk that has to wait is asked about at every poll. */
	if (pass->probed != pass->issued + length) {
		pass->probed = pass->issued + length;
		pass->next_cached =
			sode_page_cache_share(fd->number, pass->scan.offset + pass->issued, length,
					      &pass->probe) > 0.5;
		pass->view.would_evict = !pass->next_cached && would_evict(pass, length);
	}
	return pass->next_cached;
}

/* A read that missed the cache would start readahead, into chunks that the device reads too. */
static void
fetch_exactly(int number, const struct sode_trail_entry *range)
{
	for (uint32_t at = 0; at < range->length; at += FETCH_PIECE) {
		posix_fadvise(number, (off_t)(range->offset + at),
			      spdk_min(range->length - at, FETCH_PIECE), POSIX_FADV_WILLNEED);
	}
}

void
sode_part_begin_fd_read(struct sode_pass *pass, struct sode_part *part)
{
	const struct sode_scanner *scanner = pass->scanner;
	const struct sode_fd *fd = pass->scan.file->fd;
	bool on_device = part->side == SODE_SIDE_DEVICE;

	part->assigned_ns = sode_clock_now(&scanner->queue->clock);
	part->assigned_watch = scanner->watch;
	if (g_hold != NULL) {
		part->held_until_ns = part->assigned_ns + g_hold(fd->number, part->range.offset,
								 part->range.length, on_device);
	}
	if (!on_device && !fd->direct && !part->cached &&
	    sode_balance_may_split(&pass->scanner->balance, &pass->view)) {
		fetch_exactly(fd->number, &part->range);
	}
}

void
sode_part_end_fd_read(struct sode_pass *pass, const struct sode_part *part)
{
	struct sode_scanner *scanner = pass->scanner;
	const struct sode_clock *clock = &scanner->queue->clock;
	uint64_t end = sode_clock_now(clock);

	if (pass->view.policy != SODE_SCAN_AUTO) {
		return;
	}
	/* A reply lies unseen while the host runs a chunk, which is no fault of the device's. */
	if (part->side == SODE_SIDE_DEVICE) {
		uint64_t watched = sode_clock_ns(clock, scanner->watch - part->assigned_watch);
		uint64_t stayed = part->reply.header.report.residence_ns;

		end = spdk_min(end, part->assigned_ns + spdk_max(watched, stayed));
	}
	sode_balance_hear_way(&scanner->balance, sode_part_view(pass, part), part->side,
			      part->assigned_ns, end);
}
