/* SPDX-License-Identifier: BSD-3-Clause */

/* A WiredTiger connection on a volume or in a directory, and its files. Any thread may use them. */

#ifndef SODE_WIREDTIGER_PLUG_IN_H
#define SODE_WIREDTIGER_PLUG_IN_H

#include <stdatomic.h>
#include <sys/queue.h>
#include <wiredtiger.h>
#include <wiredtiger_ext.h>

#include "store/governor.h"
#include "store/mount.h"
#include "wiredtiger/changes.h"

/* docs/wiredtiger.md describes each. */
enum sode_wt_counter {
	SODE_WT_LOOKUPS,
	SODE_WT_CHAINS,
	SODE_WT_ROUND_TRIPS,
	SODE_WT_PREFETCHED_BLOCKS,
	SODE_WT_SERVED_READS,
	SODE_WT_PLAIN_READS,
	SODE_WT_HOPS,
	SODE_WT_DEVICE_HOPS,
	SODE_WT_CHAIN_NS,
	SODE_WT_LAG_NS,
	SODE_WT_NO_GAIN,
	SODE_WT_NO_PROGRAM,
	SODE_WT_NO_KEY,
	SODE_WT_NOT_ON_DEVICE,
	SODE_WT_OVERWRITTEN,
	SODE_WT_OVERFLOW_KEYS,
	SODE_WT_COMPRESSED_PAGES,
	SODE_WT_LARGE_PAGES,
	SODE_WT_UNKNOWN_FORMAT,
	SODE_WT_CHAIN_FAILED,
	SODE_WT_COUNTERS,
};

/* What sode_wiredtiger_reconfigure() changes. */
struct sode_wt_settings {
	_Atomic enum sode_pushdown mode;
	_Atomic uint32_t jobs;
	const char *_Atomic placement;
};

struct sode_wt_listing;

struct sode_wt_fs {
	WT_FILE_SYSTEM iface;
	/* Adds the entries that start with `prefix`. It stops at an error of adding one. */
	int (*list)(struct sode_wt_fs *fs, WT_SESSION *session, const char *directory,
		    const char *prefix, struct sode_wt_listing *listing);
	/* NULL on a volume. */
	struct sode_wt_local *local;
	WT_CONNECTION *connection;
	WT_EXTENSION_API *api;
	struct sode_store *store;
	struct sode_loader *loader;
	struct sode_wt_settings settings;
	bool report;
	/* WiredTiger's own, if `report` is set. */
	int (*close)(WT_CONNECTION *connection, const char *config);
	_Atomic uint64_t counters[SODE_WT_COUNTERS];
	LIST_ENTRY(sode_wt_fs) link;
};

/* A leaf and an internal page often differ in size, so each power of two learns by itself. */
#define SODE_WT_SIZE_CLASSES 10

struct sode_wt_file {
	WT_FILE_HANDLE iface;
	struct sode_wt_fs *fs;
	/* NULL for a directory. */
	struct sode_file *handle;
	char *name;
	bool locked;
	bool is_log;
	bool syncs_writes;

	/* On a volume: -1, false and NULL. */
	int fd;
	bool is_cached;
	/* Why the device is not to have it, if that is the plug-in's decision. */
	const char *obstacle;

	/* Never reused. 0 unless the file may be a B-tree with the application's keys. */
	uint64_t tree_id;
	/* 0 until WiredTiger has read the file's first block, which has this size. */
	_Atomic uint32_t allocation_size;
	struct sode_governor governors[SODE_WT_SIZE_CLASSES];
	struct sode_wt_changes changes;
};

static inline void
sode_wt_count(struct sode_wt_fs *fs, enum sode_wt_counter counter, uint64_t amount)
{
	atomic_fetch_add_explicit(&fs->counters[counter], amount, memory_order_relaxed);
}

/* Sets all the methods but `terminate`, for a volume. */
void sode_wt_fs_init(struct sode_wt_fs *fs);

/* Takes `handle`, unless it fails. `path` is WiredTiger's, and `name` the volume's. */
int sode_wt_file_create(struct sode_wt_fs *fs, struct sode_file *handle, const char *path,
			const char *name, WT_FS_OPEN_FILE_TYPE type, WT_FILE_HANDLE **result);

/* From what a libsode call returned to WiredTiger's 0 or errno. It reports a failure's cause. */
int sode_wt_check(struct sode_wt_fs *fs, WT_SESSION *session, int64_t rc);

#endif
