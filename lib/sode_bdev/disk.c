/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/disk.h"

#include <json-c/json.h>
#include <linux/fs.h>
#include <openssl/sha.h>
#include <sys/sysmacros.h>

#include "sode_bdev/device.h"
#include "spdk/util.h"
#include "util/text_file.h"

/* What the kernel knows the base's bytes by. It has no padding, since it is hashed. */
struct origin {
	char boot_id[40];
	/* A block device, or else the one that holds a file. */
	uint64_t device;
	uint64_t diskseq;
	/* Inode numbers recur, but not with the time of their birth. */
	uint64_t inode;
	uint64_t born_ns;
};

/* 0 if the base is not a file bdev, or that has no such member. */
static uint64_t
file_bdev_member(struct json_object *info, const char *key)
{
	struct json_object *value;

	return json_pointer_getf(info, &value, "/sode_file/%s", key) == 0
		       ? json_object_get_uint64(value)
		       : 0;
}

static void
trace_backing_file(int fd, struct origin *origin)
{
	struct statx st;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_BTIME, &st) != 0) {
		return;
	}
	if (S_ISBLK(st.stx_mode) && ioctl(fd, BLKGETDISKSEQ, &origin->diskseq) == 0) {
		origin->device = makedev(st.stx_rdev_major, st.stx_rdev_minor);
	} else if (S_ISREG(st.stx_mode) && (st.stx_mask & STATX_BTIME)) {
		origin->device = makedev(st.stx_dev_major, st.stx_dev_minor);
		origin->inode = st.stx_ino;
		origin->born_ns = st.stx_btime.tv_sec * SPDK_SEC_TO_NSEC + st.stx_btime.tv_nsec;
	}
}

void
sode_disk_init(struct sode_disk *disk, const struct sode_base *base)
{
	struct sode_wire_disk *identity = &disk->identity;
	struct json_object *info = sode_base_describe(base);
	struct origin origin = {.device = file_bdev_member(info, "device"),
				.diskseq = file_bdev_member(info, "diskseq")};
	bool direct = file_bdev_member(info, "direct") != 0;
	uint8_t digest[SHA256_DIGEST_LENGTH];
	char *boot_id;
	size_t len;

	json_object_put(info);
	if (base->fd >= 0) {
		trace_backing_file(base->fd, &origin);
	}
	if (origin.device == 0 || sode_text_file_read(SODE_BOOT_ID_PATH, 64, &boot_id, &len) != 0) {
		arc4random_buf(&identity->id, sizeof(identity->id));
		identity->id |= 1;
		return;
	}
	memcpy(origin.boot_id, boot_id, spdk_min(len, SODE_BOOT_ID_LEN));
	free(boot_id);
	SHA256((const uint8_t *)&origin, sizeof(origin), digest);
	memcpy(&identity->id, digest, sizeof(identity->id));
	identity->id |= 1;
	if (origin.diskseq != 0) {
		identity->flags = direct ? SODE_DISK_DIRECT : 0;
		memcpy(identity->boot_id, origin.boot_id, sizeof(identity->boot_id));
		identity->major = major(origin.device);
		identity->minor = minor(origin.device);
		identity->diskseq = origin.diskseq;
	}
}

void
sode_disk_command(struct sode_io *io)
{
	struct sode_device *device = io->channel->device;
	struct sode_wire_disk reply = device->disk.identity;

	if (io->cmd.action > SODE_DISK_WATCH ||
	    !sode_base_holds(&device->base, io->cmd.offset, device->base.block_size)) {
		sode_io_finish(io, SODE_STATUS_MALFORMED, 0);
		return;
	}
	if (io->cmd.action == SODE_DISK_WATCH) {
		uint64_t block = io->cmd.offset / device->base.block_size;
		struct sode_disk_watch *watch = &device->disk.watches[block % SODE_DISK_WATCHES];

		watch->block = block + 1;
		reply.reads = watch->reads;
	}
	sode_io_reply(io, &reply, sizeof(reply));
}
