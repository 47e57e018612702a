/* SPDX-License-Identifier: BSD-3-Clause */

/* Making a volume, and judging whether that would destroy anything. */

#include "spdk/util.h"

#include "util/error.h"
#include "volume/store.h"

/* The search for data reads this many samples at each end, and at least this many between. */
#define SAMPLE_SIZE (64U << 10)
#define END_SAMPLES 64
#define SPREAD_SAMPLES 512

static uint64_t
next_sample(uint64_t index, uint64_t count)
{
	if (index < END_SAMPLES || index + END_SAMPLES >= count) {
		return index + 1;
	}
	return spdk_min(index + spdk_max(count / SPREAD_SAMPLES, 1U), count - END_SAMPLES);
}

static int
check_blank(struct sode_disk *disk)
{
	uint64_t count = spdk_divide_round_up(disk->capacity, SAMPLE_SIZE);
	uint8_t *sample = malloc(SAMPLE_SIZE);
	int rc = 0;

	if (sample == NULL) {
		return sode_fail_nomem();
	}
	for (uint64_t i = 0; i < count && rc == 0; i = next_sample(i, count)) {
		uint64_t len = spdk_min(SAMPLE_SIZE, disk->capacity - i * SAMPLE_SIZE);

		rc = disk->read(disk, sample, len, i * SAMPLE_SIZE);
		if (i == 0) {
			memset(sample + SODE_LEASE_ADDRESS, 0, SODE_PAGE_SIZE);
		}
		if (rc == 0 && !sode_is_blank(sample, len)) {
			rc = sode_fail(-EEXIST,
				       "the namespace holds %s: formatting over it needs --force "
				       "(SODE_FORMAT_FORCE)",
				       sode_fs_probe(disk) == 0 ? "a volume" : "data");
		}
	}
	free(sample);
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

	return rc != 0 || (opts->flags & SODE_FORMAT_FORCE) != 0 ? rc : check_blank(disk);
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
		rc = disk->zero(disk, layout.store_address - SODE_LEASE_ADDRESS - SODE_PAGE_SIZE,
				SODE_LEASE_ADDRESS + SODE_PAGE_SIZE);
	}
	if (rc == 0) {
		rc = sode_store_format(disk, &layout);
	}
	return rc != 0 ? rc : sode_layout_publish(disk, &layout);
}
