/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * When each part of a file last changed. WiredTiger reuses blocks, and takes old bytes for damage,
 * so a prefetched block serves only if nothing has changed it since before its chain.
 *
 * WiredTiger asks for a block only after the write that made it has returned. Noting a change
 * after it is done, and before it returns, is therefore soon enough. Parts share stamps, which can
 * only waste a block.
 */

#ifndef SODE_WIREDTIGER_CHANGES_H
#define SODE_WIREDTIGER_CHANGES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define SODE_WT_PART_SIZE 4096
#define SODE_WT_STAMPS 512

/* Starts as zeros. Any thread may use it. */
struct sode_wt_changes {
	_Atomic uint64_t clock;
	_Atomic uint64_t stamps[SODE_WT_STAMPS];
};

void sode_wt_changes_note(struct sode_wt_changes *changes, uint64_t offset, uint64_t len);

/* `time` is an earlier value of `clock`. */
bool sode_wt_changed_since(struct sode_wt_changes *changes, uint64_t time, uint64_t offset,
			   uint64_t len);

#endif
