/* SPDX-License-Identifier: BSD-3-Clause */

/* A store's calls on single blobs. */

#include "volume/call.h"

struct blob_call {
	struct sode_call call;
	spdk_blob_id id;
	struct spdk_blob *blob;
	const struct sode_record *record;
	/* A range of the blob's clusters. */
	uint64_t first;
	uint64_t count;
	uint64_t *addresses;
};

/* Runs a call that must write a metadata page, and stops the store unless it did. */
static int
run_change(struct blob_call *call, spdk_msg_fn start, const char *action)
{
	struct sode_bs_dev *dev = &call->call.store->dev;
	uint64_t md_writes = dev->md_writes;
	int rc = sode_bs_dev_check(dev);

	if (rc != 0) {
		return rc;
	}
	rc = sode_call_run(&call->call, start, action);
	/* Blobstore reports success when it has no memory to build the pages in. */
	if (rc == 0 && dev->failure == 0 && dev->md_writes == md_writes) {
		rc = sode_fail(-ENOMEM, "SPDK's heap ran out while %s", action);
	}
	if (rc != 0) {
		sode_bs_dev_stop(dev, rc);
	}
	return sode_bs_dev_check(dev);
}

/*
 * Blobstore also reports success when it has no free page to write, so that must never happen.
 * Each blob has a first page. Set aside are enough further pages for every cluster to be an extent
 * of its own, twice over since a commit writes new ones before it frees the old.
 */
static uint64_t
max_blobs(struct sode_store *store)
{
	uint64_t reserve = 2 * (sode_store_total_clusters(store) / SODE_EXTENTS_PER_PAGE + 1);

	return store->layout.md_pages > reserve ? store->layout.md_pages - reserve : 0;
}

static void
created(void *arg, spdk_blob_id id, int status)
{
	struct blob_call *call = arg;

	call->id = id;
	sode_call_finish(call, status);
}

static void
start_create(void *arg)
{
	struct blob_call *call = arg;
	struct spdk_blob_opts opts;
	struct sode_xattrs xattrs;

	spdk_blob_opts_init(&opts, sizeof(opts));
	/* An extent table's pages are rewritten in place, so a crash could split a commit. */
	opts.use_extent_table = false;
	opts.clear_method = BLOB_CLEAR_WITH_NONE;
	sode_record_prepare(call->record, &xattrs, &opts.xattrs);
	spdk_bs_create_blob_ext(call->call.store->bs, &opts, created, call);
}

int
sode_store_create(struct sode_store *store, const struct sode_record *record, spdk_blob_id *id)
{
	struct blob_call call = {.call.store = store, .record = record};
	int rc;

	if (store->blobs >= max_blobs(store)) {
		return sode_fail(-ENOSPC,
				 "%s: the volume is full: it holds at most %" PRIu64 " files",
				 record->name, max_blobs(store));
	}
	rc = run_change(&call, start_create, "creating a file");
	if (rc == 0) {
		store->blobs++;
		*id = call.id;
	}
	return rc;
}

static void
opened(void *arg, struct spdk_blob *blob, int status)
{
	struct blob_call *call = arg;

	call->blob = blob;
	sode_call_finish(call, status);
}

static void
start_open(void *arg)
{
	struct blob_call *call = arg;

	spdk_bs_open_blob(call->call.store->bs, call->id, opened, call);
}

int
sode_store_open(struct sode_store *store, spdk_blob_id id, struct spdk_blob **blob)
{
	struct blob_call call = {.call.store = store, .id = id};
	int rc = sode_store_check(store);

	if (rc == 0) {
		rc = sode_call_run(&call.call, start_open, "opening a file");
	}
	*blob = call.blob;
	return rc;
}

static void
start_close(void *arg)
{
	struct blob_call *call = arg;

	spdk_blob_close(call->blob, sode_call_finish, call);
}

void
sode_store_close(struct sode_store *store, struct spdk_blob *blob)
{
	struct blob_call call = {.call.store = store, .blob = blob};
	int rc = sode_call_run(&call.call, start_close, "closing a file");

	if (rc != 0) {
		sode_bs_dev_stop(&store->dev, rc);
	}
}

static void
start_delete(void *arg)
{
	struct blob_call *call = arg;

	spdk_bs_delete_blob(call->call.store->bs, call->id, sode_call_finish, call);
}

int
sode_store_delete(struct sode_store *store, struct spdk_blob *blob)
{
	struct blob_call call = {.call.store = store, .id = spdk_blob_get_id(blob)};
	/*
	 * Blobstore zeroes a blob's pages in no order, and a crash could leave a first page whose
	 * successors are gone. An emptied blob has only one.
	 */
	int rc = sode_store_commit(store, blob, &(struct sode_record){0});

	sode_store_close(store, blob);
	if (rc == 0) {
		rc = run_change(&call, start_delete, "deleting a file");
	}
	if (rc == 0) {
		store->blobs--;
	}
	return rc;
}

static void
start_grow(void *arg)
{
	struct blob_call *call = arg;

	spdk_blob_resize(call->blob, call->count, sode_call_finish, call);
}

int
sode_store_grow(struct sode_store *store, struct spdk_blob *blob, uint64_t clusters)
{
	struct blob_call call = {.call.store = store, .blob = blob, .count = clusters};
	uint64_t needed = clusters - spdk_blob_get_num_clusters(blob);
	uint64_t available = sode_store_free_clusters(store);
	/* After a failed commit, a cluster that is free here may still be a file's on the disk. */
	int rc = sode_store_check(store);

	if (rc != 0) {
		return rc;
	}
	if (needed > available) {
		return sode_fail(-ENOSPC,
				 "the volume is full: the file needs %" PRIu64 " more bytes, and "
				 "%" PRIu64 " are free",
				 needed * store->layout.cluster_size,
				 available * store->layout.cluster_size);
	}
	return sode_call_run(&call.call, start_grow, "growing a file");
}

static void
commit_resized(void *arg, int status)
{
	struct blob_call *call = arg;

	if (status == 0) {
		status = sode_record_set(call->record, call->blob);
	}
	if (status == 0) {
		spdk_blob_sync_md(call->blob, sode_call_finish, call);
	} else {
		sode_call_finish(call, status);
	}
}

static void
start_commit(void *arg)
{
	struct blob_call *call = arg;

	spdk_blob_resize(call->blob, call->record->clusters, commit_resized, call);
}

int
sode_store_commit(struct sode_store *store, struct spdk_blob *blob,
		  const struct sode_record *record)
{
	struct blob_call call = {.call.store = store, .blob = blob, .record = record};

	return run_change(&call, start_commit, "storing a file's metadata");
}

static void
start_note(void *arg)
{
	struct blob_call *call = arg;

	sode_call_finish(call, sode_record_set(call->record, call->blob));
}

int
sode_store_note(struct sode_store *store, struct spdk_blob *blob, const struct sode_record *record)
{
	struct blob_call call = {.call.store = store, .blob = blob, .record = record};

	return sode_store_check(store) ?: sode_call_run(&call.call, start_note, "storing a size");
}

static void
located(void *arg, int status)
{
	*(int *)arg = status;
}

/* Blobstore does not list extents, but it tells its device where to read. That completes inline. */
static void
start_locate(void *arg)
{
	struct blob_call *call = arg;
	struct sode_store *store = call->call.store;
	uint64_t cluster_pages = store->layout.cluster_size / SODE_PAGE_SIZE;
	uint8_t unused[SODE_PAGE_SIZE];
	int status = 0;

	for (uint64_t i = 0; i < call->count && status == 0; i++) {
		store->dev.located = &call->addresses[i];
		spdk_blob_io_read(call->blob, store->channel, unused,
				  (call->first + i) * cluster_pages, 1, located, &status);
	}
	store->dev.located = NULL;
	sode_call_finish(call, status);
}

int
sode_store_locate(struct sode_store *store, struct spdk_blob *blob, uint64_t first, uint64_t count,
		  uint64_t *addresses)
{
	struct blob_call call = {
		.call.store = store,
		.blob = blob,
		.first = first,
		.count = count,
		.addresses = addresses,
	};

	return sode_call_run(&call.call, start_locate, "mapping a file");
}
