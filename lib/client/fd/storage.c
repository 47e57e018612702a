/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/fd/storage.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/text_file.h"

#define MAX_OPTIONS 4096
#define JOURNALLED "so its newest bytes may be in the journal alone"

static const struct {
	uint64_t attribute;
	const char *reason;
} g_obstacles[] = {
	{STATX_ATTR_ENCRYPTED, "it is encrypted, and only the kernel has the key"},
	{STATX_ATTR_VERITY, "it is under fs-verity, and only the kernel verifies what is read"},
	{STATX_ATTR_DAX, "it is mapped with DAX, past the block device"},
};

static int
fail_inspect(void)
{
	int rc = -errno;

	return sode_fail(rc, "it could not be inspected: %s", spdk_strerror(-rc));
}

/* Unlike the mount table, ext4's own list has the options that the superblock turns on. */
static int
check_ext4_mount(dev_t dev)
{
	char path[PATH_MAX], device[PATH_MAX], *options;
	size_t len;
	int rc;

	snprintf(path, sizeof(path), "/sys/dev/block/%u:%u", major(dev), minor(dev));
	if (realpath(path, device) == NULL) {
		return sode_fail(-ENODEV, "its disk is unknown: %s: %s", path,
				 spdk_strerror(errno));
	}
	snprintf(path, sizeof(path), "/proc/fs/ext4/%.255s/options", strrchr(device, '/') + 1);
	if ((rc = sode_text_file_read(path, MAX_OPTIONS, &options, &len)) != 0) {
		return sode_fail(rc, "its mount's options are unknown: %s", sode_last_error());
	}
	if (strstr(options, "\ndata=journal\n") != NULL) {
		rc = sode_fail(-EXDEV, "ext4 is mounted with data=journal, " JOURNALLED);
	}
	free(options);
	return rc;
}

static int
check_ext4(int fd, dev_t dev)
{
	int flags = 0;

	if (ioctl(fd, FS_IOC_GETFLAGS, &flags) != 0) {
		return fail_inspect();
	}
	if (flags & FS_INLINE_DATA_FL) {
		return sode_fail(-ENOTSUP, "its data is inline, in the inode, and has no blocks");
	}
	if (flags & FS_JOURNAL_DATA_FL) {
		return sode_fail(-ENOTSUP, "it has the attribute j, " JOURNALLED ": use chattr -j");
	}
	return check_ext4_mount(dev);
}

int
sode_storage_inspect(int fd, struct sode_storage *storage)
{
	struct statfs system;
	struct statx status;

	if (fstatfs(fd, &system) != 0 || statx(fd, "", AT_EMPTY_PATH, 0, &status) != 0) {
		return fail_inspect();
	}
	if (system.f_type != EXT4_SUPER_MAGIC && system.f_type != XFS_SUPER_MAGIC) {
		return sode_fail(-EXDEV, "its file system is neither ext4 nor XFS");
	}
	for (size_t i = 0; i < SPDK_COUNTOF(g_obstacles); i++) {
		if (status.stx_attributes & g_obstacles[i].attribute) {
			return sode_fail(-EXDEV, "%s", g_obstacles[i].reason);
		}
	}
	storage->may_dedupe = system.f_type == XFS_SUPER_MAGIC;
	return system.f_type == XFS_SUPER_MAGIC
		       ? 0
		       : check_ext4(fd, makedev(status.stx_dev_major, status.stx_dev_minor));
}
