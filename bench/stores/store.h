/* SPDX-License-Identifier: BSD-3-Clause */

/* What the benchmark needs of a store. Calls return a negative errno, with the message set. */

#ifndef SODE_BENCH_STORES_STORE_H
#define SODE_BENCH_STORES_STORE_H

#include <stdint.h>

#include "bench/stores/records.h"

/* Each store has its own types behind these. A session belongs to one thread at a time. */
struct bench_store;
struct bench_session;

/* How the plug-in is set. */
struct bench_mode {
	/* Its key in a report's row. */
	const char *name;
	/* "off", "on" or "auto". */
	const char *pushdown;
	/* Only WiredTiger has these two. With NULL, both stay as they are. */
	const char *placement;
	uint32_t jobs;
};

/* A database's shape. */
struct bench_layout {
	/* Also its directory. */
	const char *name;
	const struct bench_store_ops *ops;
	/* In the store's own syntax. WiredTiger's are the table's. */
	const char *options;
	/* 0 for the store's default. */
	uint32_t cache_mib;
};

struct bench_store_ops {
	const char *name;
	const char *(*version)(void);
	/* Loads the records in bulk into a new local directory, with the stock store alone. */
	int (*build)(const struct bench_layout *layout, const struct bench_records *records,
		     const char *dir);

	/*
	 * Opens that directory's copy on the target's volume. Close it even if this fails. RocksDB
	 * opens a local directory if the target ends in "?files", and as stock if it is NULL.
	 */
	int (*open)(const struct bench_layout *layout, const char *target,
		    struct bench_store **store);
	int (*close)(struct bench_store *store);
	int (*set_mode)(struct bench_store *store, const struct bench_mode *mode);
	/* Only RocksDB has this. */
	void (*resize_cache)(struct bench_store *store, uint32_t cache_mib);
	/* Resizes the cache, and reads all the records into it. */
	int (*fill_cache)(struct bench_store *store, uint32_t cache_mib);
	/* Cleans the cache's dirty pages, or NULL if it has none. */
	int (*checkpoint)(struct bench_session *session);
	/* One of the plug-in's counters, or 0 if it has none of that name. */
	uint64_t (*count)(struct bench_store *store, const char *name);
	/* How many levels hold files, or NULL for a B-tree. */
	uint32_t (*levels)(struct bench_store *store);

	/* The store's end frees its sessions. */
	int (*open_session)(struct bench_store *store, struct bench_session **session);
	/* Fills in the value. */
	int (*read)(struct bench_session *session, struct bench_record *record);
	int (*update)(struct bench_session *session, const struct bench_record *record);
	int (*insert)(struct bench_session *session, const struct bench_record *record);
	/* Starts at the key of records[0]. Returns how many there were, up to `count`. */
	int (*scan)(struct bench_session *session, struct bench_record *records, uint32_t count);
};

extern const struct bench_store_ops bench_rocksdb;
extern const struct bench_store_ops bench_wiredtiger;

#endif
