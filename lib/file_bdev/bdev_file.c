/* SPDX-License-Identifier: BSD-3-Clause */

#include "file_bdev/bdev_file.h"

#include <linux/fs.h>

#include "spdk/json.h"
#include "spdk/log.h"
#include "spdk/thread.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/uring.h"

#define BUFFERED_BLOCK_SIZE 512
/* Reads in flight on a channel. The bdev layer queues the rest. */
#define RING_DEPTH 256

/* Owned by the application thread, and constant once registered. */
struct file_bdev {
	struct spdk_bdev bdev;
	char *filename;
	uint64_t length;
	int fd;
	bool direct;
	/* A block device's number, and the kernel's for the disk that is in it. Otherwise 0. */
	dev_t device;
	uint64_t diskseq;
};

/* Owned by the channel's thread. */
struct file_channel {
	struct io_uring ring;
	/* NULL if the channel has no ring. */
	struct spdk_poller *poller;
	uint32_t in_flight;
	uint64_t idle_since;
};

static int
file_module_init(void)
{
	return 0;
}

static struct spdk_bdev_module g_file_module = {
	.name = "sode_file",
	.module_init = file_module_init,
};

SPDK_BDEV_MODULE_REGISTER(sode_file, &g_file_module)

/* `result` is the bytes read, or negative. A file that has shrunk fails the read. */
static void
finish_read(struct spdk_bdev_io *io, int64_t result)
{
	const struct file_bdev *file = io->bdev->ctxt;
	uint64_t offset = io->u.bdev.offset_blocks * io->bdev->blocklen;
	uint64_t span = io->u.bdev.num_blocks * io->bdev->blocklen;
	uint64_t wanted = spdk_min(span, file->length - offset), padding = span - wanted;

	if (result < (int64_t)wanted) {
		spdk_bdev_io_complete(io, SPDK_BDEV_IO_STATUS_FAILED);
		return;
	}
	for (const struct iovec *iov = io->u.bdev.iovs; padding > 0; iov++) {
		uint64_t kept = spdk_min(wanted, iov->iov_len);
		uint64_t zeros = spdk_min(padding, iov->iov_len - kept);

		memset((char *)iov->iov_base + kept, 0, zeros);
		wanted -= kept;
		padding -= zeros;
	}
	spdk_bdev_io_complete(io, SPDK_BDEV_IO_STATUS_SUCCESS);
}

static int
channel_poll(void *arg)
{
	struct file_channel *channel = arg;
	struct io_uring_cqe *cqe;

	if (channel->in_flight == 0) {
		return SPDK_POLLER_IDLE;
	}
	/* What the kernel does not take now stays in the ring for the next poll. */
	io_uring_submit(&channel->ring);
	sode_uring_be_fair(&channel->idle_since, io_uring_peek_cqe(&channel->ring, &cqe) == 0);
	while (io_uring_peek_cqe(&channel->ring, &cqe) == 0) {
		struct spdk_bdev_io *io = io_uring_cqe_get_data(cqe);
		int result = cqe->res;

		io_uring_cqe_seen(&channel->ring, cqe);
		channel->in_flight--;
		finish_read(io, result);
	}
	return SPDK_POLLER_BUSY;
}

static void
start_read(struct spdk_io_channel *ch, struct spdk_bdev_io *io, bool has_buffer)
{
	struct file_channel *channel = spdk_io_channel_get_ctx(ch);
	const struct file_bdev *file = io->bdev->ctxt;
	uint64_t offset = io->u.bdev.offset_blocks * io->bdev->blocklen;

	if (!has_buffer) {
		spdk_bdev_io_complete(io, SPDK_BDEV_IO_STATUS_FAILED);
	} else if (!channel->poller) {
		finish_read(io, preadv(file->fd, io->u.bdev.iovs, io->u.bdev.iovcnt, offset));
	} else if (channel->in_flight == RING_DEPTH) {
		spdk_bdev_io_complete(io, SPDK_BDEV_IO_STATUS_NOMEM);
	} else {
		struct io_uring_sqe *sqe = io_uring_get_sqe(&channel->ring);

		io_uring_prep_readv(sqe, file->fd, io->u.bdev.iovs, io->u.bdev.iovcnt, offset);
		io_uring_sqe_set_data(sqe, io);
		channel->in_flight++;
	}
}

static void
file_submit_request(struct spdk_io_channel *ch, struct spdk_bdev_io *io)
{
	if (io->type == SPDK_BDEV_IO_TYPE_READ) {
		spdk_bdev_io_get_buf(io, start_read, io->u.bdev.num_blocks * io->bdev->blocklen);
	} else {
		spdk_bdev_io_complete_nvme_status(io, 0, SPDK_NVME_SCT_GENERIC,
						  SPDK_NVME_SC_COMMAND_NAMESPACE_IS_PROTECTED);
	}
}

static bool
file_io_type_supported(void *ctx, enum spdk_bdev_io_type type)
{
	return type == SPDK_BDEV_IO_TYPE_READ;
}

static int
channel_create(void *io_device, void *ctx)
{
	const struct file_bdev *file = io_device;
	struct file_channel *channel = ctx;
	int rc = sode_uring_init(&channel->ring, RING_DEPTH);

	/* Containers often forbid io_uring, and the command must still work in them. */
	if (rc != 0) {
		SPDK_WARNLOG("%s: no io_uring (%s), so reads will block their reactor\n",
			     file->bdev.name, strerror(-rc));
		return 0;
	}
	channel->poller = SPDK_POLLER_REGISTER(channel_poll, channel, 0);
	if (!channel->poller) {
		io_uring_queue_exit(&channel->ring);
		return -ENOMEM;
	}
	return 0;
}

static void
channel_destroy(void *io_device, void *ctx)
{
	struct file_channel *channel = ctx;

	if (channel->poller) {
		spdk_poller_unregister(&channel->poller);
		io_uring_queue_exit(&channel->ring);
	}
}

static struct spdk_io_channel *
file_get_io_channel(void *ctx)
{
	return spdk_get_io_channel(ctx);
}

static void
file_free(void *ctx)
{
	struct file_bdev *file = ctx;

	if (file->fd >= 0) {
		close(file->fd);
	}
	free(file->filename);
	free(file->bdev.name);
	free(file);
}

static int
file_destruct(void *ctx)
{
	spdk_io_device_unregister(ctx, file_free);
	return 0;
}

static int
file_dump_info_json(void *ctx, struct spdk_json_write_ctx *w)
{
	const struct file_bdev *file = ctx;

	spdk_json_write_named_object_begin(w, "sode_file");
	spdk_json_write_named_string(w, "filename", file->filename);
	spdk_json_write_named_uint64(w, "length", file->length);
	spdk_json_write_named_bool(w, "direct", file->direct);
	if (file->diskseq != 0) {
		spdk_json_write_named_uint64(w, "device", file->device);
		spdk_json_write_named_uint64(w, "diskseq", file->diskseq);
	}
	return spdk_json_write_object_end(w);
}

static void
file_write_config_json(struct spdk_bdev *bdev, struct spdk_json_write_ctx *w)
{
	const struct file_bdev *file = bdev->ctxt;

	spdk_json_write_object_begin(w);
	spdk_json_write_named_string(w, "method", "bdev_sode_file_create");
	spdk_json_write_named_object_begin(w, "params");
	spdk_json_write_named_string(w, "name", bdev->name);
	spdk_json_write_named_string(w, "filename", file->filename);
	if (file->direct) {
		spdk_json_write_named_bool(w, "direct", true);
	}
	spdk_json_write_object_end(w);
	spdk_json_write_object_end(w);
}

static const struct spdk_bdev_fn_table g_file_fn_table = {
	.destruct = file_destruct,
	.submit_request = file_submit_request,
	.io_type_supported = file_io_type_supported,
	.get_io_channel = file_get_io_channel,
	.dump_info_json = file_dump_info_json,
	.write_config_json = file_write_config_json,
};

/* A file system writes past its block device's page cache, so only direct reads are never stale. */
static int
go_direct(struct file_bdev *file, const struct stat *st)
{
	int sector, rc;

	if (!S_ISBLK(st->st_mode)) {
		return sode_fail(-ENOTBLK, "%s: direct needs a block device", file->filename);
	}
	if (fcntl(file->fd, F_SETFL, O_DIRECT) != 0 || ioctl(file->fd, BLKSSZGET, &sector) != 0) {
		rc = -errno;
		return sode_fail(rc, "%s: cannot be read directly: %s", file->filename,
				 strerror(-rc));
	}
	if (file->length == 0) {
		return sode_fail(-ENOMEDIUM, "%s: the block device is empty", file->filename);
	}
	file->bdev.blocklen = sector;
	file->bdev.required_alignment = spdk_u32log2(sector);
	return 0;
}

static int
file_open(struct file_bdev *file)
{
	struct stat st;
	int rc;

	/* Opening a FIFO must not wait for a writer. */
	file->fd = open(file->filename, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (file->fd >= 0 && fstat(file->fd, &st) == 0) {
		if (!S_ISREG(st.st_mode) && !S_ISBLK(st.st_mode)) {
			return sode_fail(-EINVAL, "%s: not a regular file or a block device",
					 file->filename);
		}
		/* Under O_NONBLOCK, io_uring would fail a read that misses the page cache. */
		if (fcntl(file->fd, F_SETFL, 0) == 0 &&
		    (st.st_size = lseek(file->fd, 0, SEEK_END)) >= 0) {
			file->length = st.st_size;
			if (S_ISBLK(st.st_mode) &&
			    ioctl(file->fd, BLKGETDISKSEQ, &file->diskseq) == 0) {
				file->device = st.st_rdev;
			}
			return file->direct ? go_direct(file, &st) : 0;
		}
	}
	rc = -errno;
	return sode_fail(rc, "%s: %s", file->filename, strerror(-rc));
}

int
sode_file_bdev_create(const char *name, const char *filename, bool direct)
{
	struct file_bdev *file;
	int rc;

	if (spdk_bdev_get_by_name(name)) {
		return sode_fail(-EEXIST, "a bdev named %s already exists", name);
	}
	file = calloc(1, sizeof(*file));
	if (!file) {
		return sode_fail_nomem();
	}
	file->fd = -1;
	file->direct = direct;
	file->bdev.blocklen = BUFFERED_BLOCK_SIZE;
	file->bdev.name = strdup(name);
	file->filename = strdup(filename);
	rc = file->bdev.name && file->filename ? file_open(file) : sode_fail_nomem();
	if (rc != 0) {
		file_free(file);
		return rc;
	}

	file->bdev.product_name = "SODE read-only file";
	file->bdev.blockcnt = spdk_max(1, spdk_divide_round_up(file->length, file->bdev.blocklen));
	file->bdev.ctxt = file;
	file->bdev.fn_table = &g_file_fn_table;
	file->bdev.module = &g_file_module;

	spdk_io_device_register(file, channel_create, channel_destroy, sizeof(struct file_channel),
				name);
	rc = spdk_bdev_register(&file->bdev);
	if (rc != 0) {
		file_destruct(file);
		return sode_fail(rc, "cannot register a bdev named '%s': %s", name, strerror(-rc));
	}
	return 0;
}

int
sode_file_bdev_delete(const char *name, spdk_bdev_unregister_cb done, void *arg)
{
	int rc = spdk_bdev_unregister_by_name(name, &g_file_module, done, arg);

	return rc == 0 ? 0 : sode_fail(rc, "no file bdev is named %s", name);
}
