/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/base.h"

#include <json-c/json.h>

#include "model/json_text.h"
#include "sode_bdev/zones.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

static bool
module_is(const struct sode_base *base, const char *name)
{
	return strcmp(spdk_bdev_get_module_name(base->bdev), name) == 0;
}

static void
write_info(const void *base, struct spdk_json_write_ctx *w)
{
	spdk_json_write_object_begin(w);
	spdk_bdev_dump_info_json(((const struct sode_base *)base)->bdev, w);
	spdk_json_write_object_end(w);
}

struct json_object *
sode_base_describe(const struct sode_base *base)
{
	char *text = sode_json_text(write_info, base);
	struct json_object *info = text != NULL ? json_tokener_parse(text) : NULL;

	free(text);
	return info;
}

/* bdev_uring cannot flush, and bdev_aio does it on the reactor, so we sync their files. */
static int
open_backing_file(struct sode_base *base)
{
	struct json_object *info = sode_base_describe(base), *filename;
	int rc = 0;

	if (json_pointer_getf(info, &filename, "/%s/filename",
			      spdk_bdev_get_module_name(base->bdev)) != 0) {
		rc = sode_fail(-EINVAL, "bdev %s does not name its file", base->bdev->name);
	} else if ((base->fd = open(json_object_get_string(filename), O_RDONLY | O_CLOEXEC)) < 0) {
		rc = -errno;
		sode_set_error("cannot open %s, to sync it: %s", json_object_get_string(filename),
			       spdk_strerror(-rc));
	}
	json_object_put(info);
	return rc != 0 ? rc : sode_worker_create("sode_flusher", &base->flusher);
}

int
sode_base_open(struct sode_base *base, const char *name, struct spdk_bdev_module *module,
	       spdk_bdev_event_cb_t on_event, void *event_arg)
{
	int rc;

	rc = spdk_bdev_open_ext(name, true, on_event, event_arg, &base->desc);
	if (rc == 0) {
		rc = spdk_bdev_module_claim_bdev_desc(
			base->desc, SPDK_BDEV_CLAIM_READ_MANY_WRITE_ONE, NULL, module);
	}
	if (rc != 0) {
		return sode_fail(rc, "cannot use the base bdev %s: %s", name,
				 rc == -EPERM ? "something else has claimed it"
					      : spdk_strerror(-rc));
	}
	base->bdev = spdk_bdev_desc_get_bdev(base->desc);
	base->block_size = spdk_bdev_get_block_size(base->bdev);
	base->capacity = spdk_bdev_get_num_blocks(base->bdev) * base->block_size;
	if (spdk_bdev_get_md_size(base->bdev) != 0) {
		return sode_fail(-ENOTSUP, "the base bdev %s has block metadata", name);
	}
	return module_is(base, "uring") || module_is(base, "aio") ? open_backing_file(base) : 0;
}

void
sode_base_close(struct sode_base *base)
{
	sode_worker_destroy(base->flusher);
	free(base->zones);
	if (base->fd >= 0) {
		close(base->fd);
	}
	if (base->desc != NULL) {
		spdk_bdev_close(base->desc);
	}
}

static void
finish_probe(struct sode_base *base)
{
	if (base->probe_channel != NULL) {
		spdk_put_io_channel(base->probe_channel);
	}
	base->probe_done(base);
}

static void
zcopy_ended(struct spdk_bdev_io *bdev_io, bool success, void *base)
{
	spdk_bdev_free_io(bdev_io);
	finish_probe(base);
}

static void
zcopy_started(struct spdk_bdev_io *bdev_io, bool success, void *arg)
{
	struct sode_base *base = arg;
	struct iovec *iovs = bdev_io->u.bdev.iovs;

	if (success && iovs[0].iov_len == base->capacity) {
		base->memory = iovs[0].iov_base;
	}
	if (!success || spdk_bdev_zcopy_end(bdev_io, false, zcopy_ended, base) != 0) {
		zcopy_ended(bdev_io, false, base);
	}
}

/*
 * A malloc bdev answers a zero-copy request with the disk itself, which stays where it is for as
 * long as the bdev is open. Other modules promise no such thing.
 */
void
sode_base_find_memory(struct sode_base *base, void (*done)(struct sode_base *base))
{
	base->probe_done = done;
	if (module_is(base, "malloc")) {
		base->probe_channel = spdk_bdev_get_io_channel(base->desc);
	}
	if (base->probe_channel == NULL ||
	    spdk_bdev_zcopy_start(base->desc, base->probe_channel, NULL, 0, 0,
				  base->capacity / base->block_size, true, zcopy_started,
				  base) != 0) {
		finish_probe(base);
	}
}

bool
sode_base_can_flush(const struct sode_base *base)
{
	return base->fd >= 0 || spdk_bdev_io_type_supported(base->bdev, SPDK_BDEV_IO_TYPE_FLUSH);
}

static void
sync_file(struct sode_work *work)
{
	struct sode_base_op *op = SPDK_CONTAINEROF(work, struct sode_base_op, work);

	op->synced = fdatasync(op->base->fd) == 0;
}

static void
file_synced(void *work)
{
	struct sode_base_op *op = SPDK_CONTAINEROF(work, struct sode_base_op, work);

	op->done(op, op->synced);
}

static void
completed(struct spdk_bdev_io *bdev_io, bool success, void *arg)
{
	struct sode_base_op *op = arg;
	uint32_t dword0;
	int type, code;

	if (!success && op->base->zones != NULL) {
		spdk_bdev_io_get_nvme_status(bdev_io, &dword0, &type, &code);
		op->refusal = sode_status_of_zone(type, code);
	}
	spdk_bdev_free_io(bdev_io);
	op->done(op, success);
}

static int
issue(struct sode_base_op *op)
{
	struct spdk_bdev_desc *desc = op->base->desc;
	uint64_t offset = op->offset_blocks, count = op->num_blocks;

	switch (op->type) {
	case SPDK_BDEV_IO_TYPE_READ:
		return spdk_bdev_readv_blocks(desc, op->channel, op->iovs, op->iovcnt, offset,
					      count, completed, op);
	case SPDK_BDEV_IO_TYPE_WRITE:
		return spdk_bdev_writev_blocks(desc, op->channel, op->iovs, op->iovcnt, offset,
					       count, completed, op);
	case SPDK_BDEV_IO_TYPE_WRITE_ZEROES:
		return spdk_bdev_write_zeroes_blocks(desc, op->channel, offset, count, completed,
						     op);
	case SPDK_BDEV_IO_TYPE_UNMAP:
		return spdk_bdev_unmap_blocks(desc, op->channel, offset, count, completed, op);
	case SPDK_BDEV_IO_TYPE_FLUSH:
		return spdk_bdev_flush(desc, op->channel, 0, op->base->capacity, completed, op);
	case SPDK_BDEV_IO_TYPE_RESET:
		return spdk_bdev_reset(desc, op->channel, completed, op);
	case SPDK_BDEV_IO_TYPE_ZONE_MANAGEMENT:
		return spdk_bdev_zone_management(desc, op->channel, offset, op->zone_action,
						 completed, op);
	case SPDK_BDEV_IO_TYPE_GET_ZONE_INFO:
		return spdk_bdev_get_zone_info(desc, op->channel, offset,
					       count / op->base->bdev->zone_size,
					       op->iovs[0].iov_base, completed, op);
	default:
		return -ENOTSUP;
	}
}

static void
issue_or_wait(void *arg)
{
	struct sode_base_op *op = arg;
	int rc = issue(op);

	if (rc == -ENOMEM) {
		op->wait = (struct spdk_bdev_io_wait_entry){
			.bdev = op->base->bdev, .cb_fn = issue_or_wait, .cb_arg = op};
		rc = spdk_bdev_queue_io_wait(op->base->bdev, op->channel, &op->wait);
	}
	if (rc != 0) {
		op->done(op, false);
	}
}

void
sode_base_issue(struct sode_base_op *op)
{
	op->refusal = SODE_STATUS_OK;
	issue_or_wait(op);
}

void
sode_base_read_in_place(struct sode_base_op *op)
{
	const struct sode_base *base = op->base;

	spdk_copy_buf_to_iovs(op->iovs, op->iovcnt,
			      base->memory + op->offset_blocks * base->block_size,
			      op->num_blocks * base->block_size);
	op->done(op, true);
}

void
sode_base_submit(struct sode_base_op *op)
{
	op->refusal = SODE_STATUS_OK;
	if (op->type == SPDK_BDEV_IO_TYPE_FLUSH && op->base->fd >= 0) {
		op->work = (struct sode_work){.run = sync_file, .done = file_synced};
		sode_worker_submit(op->base->flusher, &op->work);
	} else if (op->type == SPDK_BDEV_IO_TYPE_FLUSH && !sode_base_can_flush(op->base)) {
		op->done(op, true);
	} else if (op->base->zones == NULL || op->type == SPDK_BDEV_IO_TYPE_FLUSH ||
		   op->type == SPDK_BDEV_IO_TYPE_RESET) {
		issue_or_wait(op);
	} else if (op->type == SPDK_BDEV_IO_TYPE_READ) {
		sode_zones_read(op);
	} else {
		/* Only sode_zone_change() may move a write pointer. */
		op->refusal = SODE_STATUS_READ_ONLY;
		op->done(op, false);
	}
}
