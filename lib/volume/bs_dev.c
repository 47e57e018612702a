/* SPDX-License-Identifier: BSD-3-Clause */

#include "volume/bs_dev.h"

#include "spdk/thread.h"
#include "spdk/util.h"

enum op_type {
	OP_READ,
	OP_WRITE,
	OP_ZERO,
};

/* Offsets and lengths are in bytes, within blobstore's part of the disk. */
struct sode_bs_op {
	enum op_type type;
	void *buf;
	uint64_t offset;
	uint64_t len;
	int status;
	struct spdk_bs_dev_cb_args *cb;
	STAILQ_ENTRY(sode_bs_op) link;
};

/* Loading reads metadata a page at a time, in order. */
struct sode_bs_window {
	uint64_t blank_offset;
	uint64_t offset;
	uint64_t len;
	uint8_t bytes[128 << 10];
};

int
sode_bs_dev_stop(struct sode_bs_dev *dev, int rc)
{
	pthread_mutex_lock(&dev->lock);
	if (dev->failure == 0) {
		snprintf(dev->failure_text, sizeof(dev->failure_text), "%s", sode_last_error());
		dev->failure = rc;
	}
	pthread_mutex_unlock(&dev->lock);
	return rc;
}

int
sode_bs_dev_check(struct sode_bs_dev *dev)
{
	int rc = dev->failure;

	if (rc == 0) {
		return 0;
	}
	return sode_fail(rc, "%s; the volume has stopped until it is mounted again",
			 dev->failure_text);
}

/* ---- On the waiting caller's thread ---- */

static int
read_through_window(struct sode_bs_dev *dev, void *page, uint64_t offset)
{
	struct sode_bs_window *window = dev->window;

	if (offset >= window->blank_offset) {
		memset(page, 0, SODE_PAGE_SIZE);
		return 0;
	}
	if (offset < window->offset || offset >= window->offset + window->len) {
		uint64_t len = spdk_min(sizeof(window->bytes), dev->layout->store_size - offset);
		int rc = dev->disk->read(dev->disk, window->bytes, len,
					 dev->layout->store_address + offset);

		window->offset = offset;
		window->len = rc == 0 ? len : 0;
		if (rc != 0) {
			return rc;
		}
	}
	memcpy(page, window->bytes + (offset - window->offset), SODE_PAGE_SIZE);
	return 0;
}

static int
perform_read(struct sode_bs_dev *dev, const struct sode_bs_op *op)
{
	const struct sode_layout *layout = dev->layout;
	uint64_t address = layout->store_address + op->offset;
	bool is_md = op->offset != 0 && op->offset >= layout->md_offset;
	int rc;

	if (op->offset + op->len >
	    layout->md_offset + (uint64_t)layout->md_pages * SODE_PAGE_SIZE) {
		return sode_fail_damaged("its metadata points outside its region");
	}
	if (is_md && dev->window != NULL && op->len == SODE_PAGE_SIZE) {
		rc = read_through_window(dev, op->buf, op->offset);
	} else {
		rc = dev->disk->read(dev->disk, op->buf, op->len, address);
	}
	if (rc != 0 || (op->offset != 0 && !is_md)) {
		return rc;
	}
	/* Blobstore would skip a bad page, and its file would vanish. A free page is zeros. */
	if ((is_md && sode_is_blank(op->buf, op->len)) || sode_page_is_intact(op->buf)) {
		return 0;
	}
	return sode_fail_damaged("the metadata page at byte %" PRIu64 " fails its checksum",
				 address);
}

/*
 * Returns whether it wrote. Dropping a write is safe since blobstore does not read it back: loading
 * and unloading write only bitmaps that it keeps in memory, and a stopped volume opens no blob.
 */
static bool
perform_write(struct sode_bs_dev *dev, const struct sode_bs_op *op)
{
	uint64_t address = dev->layout->store_address + op->offset;
	int rc;

	if (!dev->writable || dev->failure != 0) {
		return false;
	}
	if (op->type == OP_ZERO) {
		rc = dev->disk->zero(dev->disk, op->len, address);
	} else {
		rc = dev->disk->write(dev->disk, op->buf, op->len, address);
	}
	if (rc != 0) {
		sode_bs_dev_stop(dev, rc);
	} else if (op->offset >= dev->layout->md_offset) {
		dev->md_writes++;
	}
	return rc == 0;
}

static void
complete(void *arg)
{
	struct sode_bs_op *op = arg;

	op->cb->cb_fn(op->cb->channel, op->cb->cb_arg, op->status);
	free(op);
}

bool
sode_bs_dev_serve(struct sode_bs_dev *dev)
{
	struct sode_bs_ops ops = STAILQ_HEAD_INITIALIZER(ops);
	struct sode_bs_op *op;
	bool wrote = false;
	int rc;

	pthread_mutex_lock(&dev->lock);
	STAILQ_CONCAT(&ops, &dev->queue);
	pthread_mutex_unlock(&dev->lock);
	if (STAILQ_EMPTY(&ops)) {
		return false;
	}

	STAILQ_FOREACH(op, &ops, link) {
		if (op->type != OP_READ) {
			wrote |= perform_write(dev, op);
			continue;
		}
		if (dev->read_error == 0) {
			dev->read_error = perform_read(dev, op);
		}
		/* After any other error, unloading would not free the blobstore. */
		op->status = dev->read_error == 0 ? 0 : -EIO;
	}
	if (wrote && dev->failure == 0 && (rc = dev->disk->flush(dev->disk)) != 0) {
		sode_bs_dev_stop(dev, rc);
	}
	while ((op = STAILQ_FIRST(&ops)) != NULL) {
		STAILQ_REMOVE_HEAD(&ops, link);
		spdk_thread_send_msg(dev->disk->thread, complete, op);
	}
	return true;
}

void
sode_bs_dev_read_ahead(struct sode_bs_dev *dev, uint32_t blank_from)
{
	dev->window = calloc(1, sizeof(*dev->window));
	if (dev->window != NULL) {
		dev->window->blank_offset =
			dev->layout->md_offset + (uint64_t)blank_from * SODE_PAGE_SIZE;
	}
}

void
sode_bs_dev_end_read_ahead(struct sode_bs_dev *dev)
{
	free(dev->window);
	dev->window = NULL;
}

/* ---- On blobstore's thread ---- */

static struct sode_bs_dev *
to_dev(struct spdk_bs_dev *base)
{
	return SPDK_CONTAINEROF(base, struct sode_bs_dev, base);
}

static void
enqueue(struct sode_bs_dev *dev, enum op_type type, void *buf, uint64_t lba, uint64_t count,
	struct spdk_bs_dev_cb_args *cb)
{
	struct sode_bs_op *op = malloc(sizeof(*op));

	if (op == NULL) {
		sode_bs_dev_stop(dev, sode_fail_nomem());
		cb->cb_fn(cb->channel, cb->cb_arg, type == OP_READ ? -EIO : 0);
		return;
	}
	*op = (struct sode_bs_op){
		.type = type,
		.buf = buf,
		.offset = lba * SODE_PAGE_SIZE,
		.len = count * SODE_PAGE_SIZE,
		.cb = cb,
	};
	pthread_mutex_lock(&dev->lock);
	STAILQ_INSERT_TAIL(&dev->queue, op, link);
	pthread_mutex_unlock(&dev->lock);
}

static void
dev_read(struct spdk_bs_dev *base, struct spdk_io_channel *channel, void *buf, uint64_t lba,
	 uint32_t count, struct spdk_bs_dev_cb_args *cb)
{
	struct sode_bs_dev *dev = to_dev(base);
	uint64_t offset = lba * SODE_PAGE_SIZE, len = (uint64_t)count * SODE_PAGE_SIZE;

	if (dev->located != NULL) {
		*dev->located = dev->layout->store_address + offset;
	} else if (dev->bitmaps != NULL && offset > 0 && offset + len <= dev->layout->md_offset) {
		memcpy(buf, dev->bitmaps + (offset - SODE_PAGE_SIZE), len);
	} else {
		enqueue(dev, OP_READ, buf, lba, count, cb);
		return;
	}
	cb->cb_fn(cb->channel, cb->cb_arg, 0);
}

static void
dev_write(struct spdk_bs_dev *base, struct spdk_io_channel *channel, void *buf, uint64_t lba,
	  uint32_t count, struct spdk_bs_dev_cb_args *cb)
{
	enqueue(to_dev(base), OP_WRITE, buf, lba, count, cb);
}

static void
dev_write_zeroes(struct spdk_bs_dev *base, struct spdk_io_channel *channel, uint64_t lba,
		 uint64_t count, struct spdk_bs_dev_cb_args *cb)
{
	enqueue(to_dev(base), OP_ZERO, NULL, lba, count, cb);
}

/* Unmapping is only advice. */
static void
dev_unmap(struct spdk_bs_dev *base, struct spdk_io_channel *channel, uint64_t lba, uint64_t count,
	  struct spdk_bs_dev_cb_args *cb)
{
	cb->cb_fn(cb->channel, cb->cb_arg, 0);
}

/* Blobstore only hands a channel back to its device, so any pointer but NULL serves. */
static struct spdk_io_channel *
dev_create_channel(struct spdk_bs_dev *base)
{
	return (struct spdk_io_channel *)base;
}

static void
dev_destroy_channel(struct spdk_bs_dev *base, struct spdk_io_channel *channel)
{
}

static void
dev_destroy(struct spdk_bs_dev *base)
{
	to_dev(base)->destroyed = true;
}

void
sode_bs_dev_init(struct sode_bs_dev *dev, struct sode_disk *disk, const struct sode_layout *layout)
{
	/* Blocks are pages whatever the disk's are, so an image mounts on any kind of disk. */
	*dev = (struct sode_bs_dev){
		.base.create_channel = dev_create_channel,
		.base.destroy_channel = dev_destroy_channel,
		.base.destroy = dev_destroy,
		.base.read = dev_read,
		.base.write = dev_write,
		.base.write_zeroes = dev_write_zeroes,
		.base.unmap = dev_unmap,
		.base.blockcnt = layout->store_size / SODE_PAGE_SIZE,
		.base.blocklen = SODE_PAGE_SIZE,
		.base.phys_blocklen = SODE_PAGE_SIZE,
		.disk = disk,
		.layout = layout,
	};
	pthread_mutex_init(&dev->lock, NULL);
	STAILQ_INIT(&dev->queue);
}

void
sode_bs_dev_fini(struct sode_bs_dev *dev)
{
	free(dev->window);
	pthread_mutex_destroy(&dev->lock);
}
