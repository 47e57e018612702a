/* SPDX-License-Identifier: BSD-3-Clause */

/* Making a volume, and judging whether that would destroy anything. */

#include "spdk/util.h"

#include "resubmit/lease_record.h"
#include "util/error.h"
#include "volume/store.h"

/* The search for data reads all of a disk up to this size, */
#define WHOLE_SIZE (UINT64_C(1) << 30)
/* and of a larger one this much at each end, and at most this many pieces between. */
#define END_SIZE (UINT64_C(128) << 20)
#define MAX_SAMPLES 4096
/* It reaches the super block of a file system that starts where the piece does. */
#define PIECE_SIZE (UINT64_C(128) << 10)
/* Partitions start at multiples of this. */
#define MIN_STRIDE (UINT64_C(1) << 20)

static uint64_t
next_piece(uint64_t address, uint64_t capacity)
{
	uint64_t next = address + PIECE_SIZE, stride;

	if (capacity <= WHOLE_SIZE || next < END_SIZE || next >= capacity - END_SIZE) {
		return next;
	}
	/* A power of two, so that the samples fall on round addresses. */
	stride = spdk_align64pow2(spdk_divide_round_up(capacity, MAX_SAMPLES));
	stride = spdk_max(stride, MIN_STRIDE);
	return spdk_min(SPDK_ALIGN_CEIL(next, stride),
			SPDK_ALIGN_FLOOR(capacity - END_SIZE, PIECE_SIZE));
}

/* Whether a page holds the device's lease record, and nothing else. */
static bool
is_lease_record(const void *page)
{
	const struct sode_lease_record *record = page;

	return sode_lease_record_is_valid(record) &&
	       sode_is_blank(record + 1, SODE_LEASE_PAGE_SIZE - sizeof(*record));
}

/* Searches the pieces that start below `end`. */
static int
check_blank(struct sode_disk *disk, uint64_t end)
{
	uint8_t *piece = malloc(PIECE_SIZE);
	int rc = 0;

	if (piece == NULL) {
		return sode_fail_nomem();
	}
	for (uint64_t at = 0; at < end && rc == 0; at = next_piece(at, disk->capacity)) {
		uint64_t len = spdk_min(PIECE_SIZE, disk->capacity - at);

		rc = disk->read(disk, piece, len, at);
		/* Taking the lease in order to format leaves a record. */
		if (rc == 0 && at == 0 && is_lease_record(piece + SODE_LEASE_ADDRESS)) {
			memset(piece + SODE_LEASE_ADDRESS, 0, SODE_LEASE_PAGE_SIZE);
		}
		if (rc == 0 && !sode_is_blank(piece, len)) {
			rc = sode_fail(-EEXIST,
				       "the namespace holds %s: formatting over it needs --force "
				       "(SODE_FORMAT_FORCE)",
				       sode_fs_probe(disk) == 0 ? "a volume" : "data");
		}
	}
	free(piece);
	return rc;
}

static int
plan(struct sode_disk *disk, const struct sode_format_opts *opts, struct sode_layout *layout)
{
	if ((opts->flags & ~SODE_FORMAT_FORCE) != 0) {
		return sode_fail(-EINVAL, "unknown format flags in %#x", opts->flags);
	}
	return sode_layout_plan(disk, opts->cluster_size, layout);
}

int
sode_fs_check_format(struct sode_disk *disk, const struct sode_format_opts *opts)
{
	struct sode_layout layout;
	int rc = plan(disk, opts, &layout);

	if (rc != 0 || (opts->flags & SODE_FORMAT_FORCE) != 0) {
		return rc;
	}
	return check_blank(disk, disk->capacity);
}

int
sode_fs_recheck_format(struct sode_disk *disk, const struct sode_format_opts *opts)
{
	return (opts->flags & SODE_FORMAT_FORCE) != 0 ? 0 : check_blank(disk, SODE_PAGE_SIZE);
}

int
sode_fs_format(struct sode_disk *disk, const struct sode_format_opts *opts)
{
	struct sode_layout layout;
	int rc = plan(disk, opts, &layout);

	/* The old header goes first and the new one comes last, so nothing between will mount. */
	if (rc == 0) {
		rc = disk->zero(disk, SODE_PAGE_SIZE, 0);
	}
	if (rc == 0) {
		rc = disk->flush(disk);
	}
	if (rc == 0) {
		rc = disk->zero(disk,
				layout.store_address - SODE_LEASE_ADDRESS - SODE_LEASE_PAGE_SIZE,
				SODE_LEASE_ADDRESS + SODE_LEASE_PAGE_SIZE);
	}
	if (rc == 0) {
		rc = sode_store_format(disk, &layout);
	}
	return rc != 0 ? rc : sode_layout_publish(disk, &layout);
}
