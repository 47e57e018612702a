/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Blobstore behind blocking calls, with one blob for each file. One caller at a time may use a
 * store, except where noted. A change is durable when its call returns. If it fails, the store
 * stops: it writes nothing more, and only closing and unloading still work.
 */

#ifndef SODE_VOLUME_STORE_H
#define SODE_VOLUME_STORE_H

#include "volume/survey.h"

struct sode_store;

/* Leaves an empty blobstore on the disk. */
int sode_store_format(struct sode_disk *disk, const struct sode_layout *layout);

/* Loads what a survey has found sound. Nothing is written, even to recover from a crash... */
int sode_store_load(const struct sode_survey *survey, struct sode_store **store);
/* ...until this is called. */
void sode_store_allow_writes(struct sode_store *store);

/* Frees the store, even if it fails. Every blob must be closed. */
int sode_store_unload(struct sode_store *store);

/* Takes as much more of the disk as the metadata has room for. -ENOSPC if it can take none. */
int sode_store_expand(struct sode_store *store);

const struct sode_layout *sode_store_layout(const struct sode_store *store);

/* Whether a blob has been stored since the load. The super block is then not marked clean. */
bool sode_store_is_changed(const struct sode_store *store);

/* The clusters that files can take, in all and still. */
uint64_t sode_store_total_clusters(struct sode_store *store);
uint64_t sode_store_free_clusters(struct sode_store *store);

/* 0, or the error that stopped the store. Any thread, at any time. */
int sode_store_check(struct sode_store *store);

/* Stops the store, with the thread's message as the cause. Returns `rc`. */
int sode_store_stop(struct sode_store *store, int rc);

/* Flushes the disk. Any thread, at any time. A failure may have lost bytes, so it stops. */
int sode_store_flush(struct sode_store *store);

/* Makes a blob without clusters. -ENOSPC does not stop the store. */
int sode_store_create(struct sode_store *store, const struct sode_record *record, spdk_blob_id *id);

int sode_store_open(struct sode_store *store, spdk_blob_id id, struct spdk_blob **blob);
void sode_store_close(struct sode_store *store, struct spdk_blob *blob);

/* Deletes an open blob, and closes it whatever happens. */
int sode_store_delete(struct sode_store *store, struct spdk_blob *blob);

/* Gives the blob `clusters` in all, in memory until the next commit. A failure changes nothing. */
int sode_store_grow(struct sode_store *store, struct spdk_blob *blob, uint64_t clusters);

/* Stores the record and frees any clusters past its count, all or nothing. */
int sode_store_commit(struct sode_store *store, struct spdk_blob *blob,
		      const struct sode_record *record);

/* Gives blobstore a record that the caller stores itself. Closing the blob stores it again. */
int sode_store_note(struct sode_store *store, struct spdk_blob *blob,
		    const struct sode_record *record);

/* The disk addresses of `count` of the blob's clusters, from number `first`. It does no I/O. */
int sode_store_locate(struct sode_store *store, struct spdk_blob *blob, uint64_t first,
		      uint64_t count, uint64_t *addresses);

#endif
