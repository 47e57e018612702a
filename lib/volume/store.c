/* SPDX-License-Identifier: BSD-3-Clause */

/* A store's life: formatting, loading and unloading. blob.c has the calls on its blobs. */

#include "spdk/util.h"

#include "volume/call.h"

/* Calls run one at a time, and none has more than a few requests. */
#define CHANNEL_OPS 16

struct load {
	struct sode_call call;
	struct spdk_bs_opts opts;
};

static struct sode_store *
alloc_store(struct sode_disk *disk, const struct sode_layout *layout)
{
	struct sode_store *store = calloc(1, sizeof(*store));

	if (store != NULL) {
		store->layout = *layout;
		sode_bs_dev_init(&store->dev, disk, &store->layout);
	}
	return store;
}

/* Blobstore frees itself in messages, which may still be queued when a call completes. */
static void
await_destruction(void *arg)
{
	struct sode_call *call = arg;

	if (call->store->dev.destroyed) {
		sode_call_finish(call, 0);
	} else {
		spdk_thread_send_msg(spdk_get_thread(), await_destruction, call);
	}
}

static void
start_unload(void *arg)
{
	struct sode_call *call = arg;

	if (call->store->channel != NULL) {
		spdk_bs_free_io_channel(call->store->channel);
	}
	spdk_bs_unload(call->store->bs, sode_call_finish, call);
}

static int
free_store(struct sode_store *store)
{
	struct sode_call unload = {.store = store}, wait = {.store = store};
	int rc = 0;

	if (store->bs != NULL) {
		rc = sode_call_run(&unload, start_unload, "unloading");
		/* Short of memory, blobstore stays loaded and keeps pointing at the device. */
		if (unload.status != 0 && unload.status != -EIO) {
			return rc;
		}
	}
	sode_call_run(&wait, await_destruction, "unloading");
	if (store->dev.failure != 0) {
		rc = sode_store_check(store);
	}
	sode_bs_dev_fini(&store->dev);
	free(store);
	return rc;
}

/* Frees a store that failed to start, writing nothing more and keeping the message. */
static int
abandon(struct sode_store *store, int rc)
{
	char message[SODE_ERROR_MAX];

	snprintf(message, sizeof(message), "%s", sode_last_error());
	store->dev.writable = false;
	free_store(store);
	return sode_fail(rc, "%s", message);
}

static void
init_opts(struct spdk_bs_opts *opts, const struct sode_layout *layout)
{
	spdk_bs_opts_init(opts, sizeof(*opts));
	opts->cluster_sz = layout->cluster_size;
	opts->num_md_pages = layout->md_pages;
	opts->max_channel_ops = CHANNEL_OPS;
	opts->clear_method = BS_CLEAR_WITH_NONE;
	memcpy(opts->bstype.bstype, SODE_STORE_TYPE, sizeof(SODE_STORE_TYPE));
}

static void
loaded(void *arg, struct spdk_blob_store *bs, int status)
{
	struct load *load = arg;
	struct sode_store *store = load->call.store;

	if (status == 0) {
		store->bs = bs;
		store->channel = spdk_bs_alloc_io_channel(bs);
		status = store->channel == NULL ? -ENOMEM : 0;
	}
	sode_call_finish(load, status);
}

static void
start_init(void *arg)
{
	struct load *load = arg;

	spdk_bs_init(&load->call.store->dev.base, &load->opts, loaded, load);
}

int
sode_store_format(struct sode_disk *disk, const struct sode_layout *layout)
{
	struct sode_store *store = alloc_store(disk, layout);
	struct load load = {.call.store = store};
	int rc;

	if (store == NULL) {
		return sode_fail_nomem();
	}
	store->dev.writable = true;
	init_opts(&load.opts, layout);
	rc = sode_call_run(&load.call, start_init, "formatting");
	if (rc == 0 && store->dev.failure != 0) {
		rc = sode_fail(store->dev.failure, "%s", store->dev.failure_text);
	}
	return rc != 0 ? abandon(store, rc) : free_store(store);
}

static void
count_blob(void *store, struct spdk_blob *blob, int status)
{
	((struct sode_store *)store)->blobs++;
}

static void
start_load(void *arg)
{
	struct load *load = arg;

	spdk_bs_load(&load->call.store->dev.base, &load->opts, loaded, load);
}

int
sode_store_load(const struct sode_survey *survey, struct sode_store **out)
{
	struct sode_store *store = alloc_store(survey->disk, survey->layout);
	struct load load = {.call.store = store};
	int rc;

	if (store == NULL) {
		return sode_fail_nomem();
	}
	init_opts(&load.opts, survey->layout);
	load.opts.force_recover = survey->bitmaps == NULL;
	load.opts.iter_cb_fn = count_blob;
	load.opts.iter_cb_arg = store;

	store->dev.bitmaps = survey->bitmaps;
	sode_bs_dev_read_ahead(&store->dev, survey->bitmaps == NULL ? survey->blank_from
								    : store->layout.md_pages);
	rc = sode_call_run(&load.call, start_load, "loading");
	sode_bs_dev_end_read_ahead(&store->dev);
	store->dev.bitmaps = NULL;
	if (rc == 0) {
		rc = sode_store_check(store);
	}
	/* Blobstore passes over a blob that it cannot open, and these are known to be sound. */
	if (rc == 0 && store->blobs != survey->blobs) {
		rc = sode_fail(-ENOMEM, "SPDK's heap ran out while loading");
	}
	if (rc != 0) {
		return abandon(store, rc);
	}
	*out = store;
	return 0;
}

void
sode_store_allow_writes(struct sode_store *store)
{
	store->dev.writable = true;
}

int
sode_store_unload(struct sode_store *store)
{
	struct sode_layout layout = store->layout;
	struct sode_disk *disk = store->dev.disk;
	uint64_t blobs = store->blobs;
	bool writable = store->dev.writable;
	int rc = free_store(store);

	/* A reader has nothing to lose. */
	if (!writable) {
		return 0;
	}
	return rc != 0 ? rc : sode_layout_seal(disk, &layout, blobs);
}

static void
start_expand(void *arg)
{
	struct sode_call *call = arg;

	spdk_bs_grow_live(call->store->bs, sode_call_finish, call);
}

/* The header goes first. Blobstore loads from a device that is larger than it expects. */
int
sode_store_expand(struct sode_store *store)
{
	struct sode_layout *layout = &store->layout;
	struct sode_disk *disk = store->dev.disk;
	struct sode_call call = {.store = store};
	uint64_t had = layout->store_size / layout->cluster_size;
	uint64_t wanted = (disk->capacity - layout->store_address) / layout->cluster_size;
	/* Lists of extents may need two pages for so many clusters. Half are kept for files. */
	uint64_t pages = layout->md_pages - spdk_max(store->blobs, layout->md_pages / 2);
	uint64_t clusters = spdk_min(spdk_min(wanted, layout->most_clusters),
				     (spdk_max(pages / 2, 1) - 1) * SODE_EXTENTS_PER_PAGE);
	int rc = 0;

	if (clusters > had) {
		layout->store_size = clusters * layout->cluster_size;
		store->dev.base.blockcnt = layout->store_size / SODE_PAGE_SIZE;
		rc = sode_layout_resize(disk, layout);
	}
	if (rc != 0 || (rc = sode_call_run(&call, start_expand, "growing the volume")) != 0) {
		return sode_store_stop(store, rc);
	}
	if (wanted > had && clusters <= had) {
		return sode_fail(-ENOSPC, "the volume's metadata has no room for more clusters: "
					  "copy its files to a new volume");
	}
	return sode_store_check(store);
}

const struct sode_layout *
sode_store_layout(const struct sode_store *store)
{
	return &store->layout;
}

bool
sode_store_is_changed(const struct sode_store *store)
{
	return store->dev.md_writes > 0;
}

uint64_t
sode_store_total_clusters(struct sode_store *store)
{
	return spdk_bs_total_data_cluster_count(store->bs);
}

uint64_t
sode_store_free_clusters(struct sode_store *store)
{
	return spdk_bs_free_cluster_count(store->bs);
}

int
sode_store_check(struct sode_store *store)
{
	return sode_bs_dev_check(&store->dev);
}

int
sode_store_stop(struct sode_store *store, int rc)
{
	return sode_bs_dev_stop(&store->dev, rc);
}

int
sode_store_flush(struct sode_store *store)
{
	struct sode_disk *disk = store->dev.disk;
	int rc = sode_store_check(store);

	if (rc == 0 && (rc = disk->flush(disk)) != 0) {
		sode_bs_dev_stop(&store->dev, rc);
	}
	return rc;
}
