/* SPDX-License-Identifier: BSD-3-Clause */

#include "wiredtiger/changes.h"

#include <sys/param.h>

static uint64_t
stamp_count(uint64_t offset, uint64_t len)
{
	return MIN(howmany(offset % SODE_WT_PART_SIZE + len, SODE_WT_PART_SIZE), SODE_WT_STAMPS);
}

static _Atomic uint64_t *
stamp_at(struct sode_wt_changes *changes, uint64_t offset, uint64_t index)
{
	return &changes->stamps[(offset / SODE_WT_PART_SIZE + index) % SODE_WT_STAMPS];
}

void
sode_wt_changes_note(struct sode_wt_changes *changes, uint64_t offset, uint64_t len)
{
	uint64_t now = ++changes->clock;

	for (uint64_t i = stamp_count(offset, len); i-- > 0;) {
		_Atomic uint64_t *stamp = stamp_at(changes, offset, i);
		uint64_t old = *stamp;

		while (old < now && !atomic_compare_exchange_weak(stamp, &old, now)) {
		}
	}
}

bool
sode_wt_changed_since(struct sode_wt_changes *changes, uint64_t time, uint64_t offset, uint64_t len)
{
	for (uint64_t i = stamp_count(offset, len); i-- > 0;) {
		if (*stamp_at(changes, offset, i) > time) {
			return true;
		}
	}
	return false;
}
