/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/files/disk.h"

#include <ftw.h>
#include <linux/fs.h>
#include <linux/loop.h>
#include <spawn.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include "bench/machine.h"
#include "spdk/stdinc.h"
#include "spdk/util.h"
#include "util/error.h"

#define MKFS "/sbin/mkfs.ext4"
/* Room for ext4's journal and tables: this, and an eighth of the files. */
#define SLACK (96 * BENCH_MIB)
#define PRIVILEGES                                                                                 \
	"Run as root, or name a directory and the block device that holds it with --dir and "      \
	"--device"

int
bench_disk_set_immutable(int fd, bool immutable)
{
	int flags;

	if (ioctl(fd, FS_IOC_GETFLAGS, &flags) != 0) {
		return -1;
	}
	flags = immutable ? flags | FS_IMMUTABLE_FL : flags & ~FS_IMMUTABLE_FL;
	return ioctl(fd, FS_IOC_SETFLAGS, &flags);
}

static int
remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	int fd = type == FTW_F ? open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;

	if (fd >= 0) {
		bench_disk_set_immutable(fd, false);
		close(fd);
	}
	return remove(path);
}

static int
remove_tree(const char *dir)
{
	return nftw(dir, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static int
remove_mount(const char *dir)
{
	umount2(dir, MNT_DETACH);
	return rmdir(dir);
}

static int
make_dir(struct bench_disk *disk, const char *parent, int (*undo)(const char *dir))
{
	if (snprintf(disk->dir, sizeof(disk->dir), "%s/sode_bench.XXXXXX", parent) >=
	    (int)sizeof(disk->dir)) {
		return sode_fail(-ENAMETOOLONG, "%.40s...: the path is too long", parent);
	}
	if (mkdtemp(disk->dir) == NULL) {
		return sode_fail(-EIO, "cannot make a directory in %s: %m", parent);
	}
	return bench_janitor_start(&disk->janitor, undo, disk->dir);
}

/* Returns a descriptor. The device goes away once nothing has it open or mounted. */
static int
attach_loop(struct bench_disk *disk, int control, int image)
{
	struct loop_config config = {.fd = image, .info.lo_flags = LO_FLAGS_AUTOCLEAR};
	int error = EBUSY;

	/* Another process may take the free one first. */
	for (int tries = 0; error == EBUSY && tries < 100; tries++) {
		int number = ioctl(control, LOOP_CTL_GET_FREE), loop = -1;

		snprintf(disk->loop_path, sizeof(disk->loop_path), "/dev/loop%d", number);
		if (number >= 0 && (loop = open(disk->loop_path, O_RDWR | O_CLOEXEC)) >= 0 &&
		    ioctl(loop, LOOP_CONFIGURE, &config) == 0) {
			return loop;
		}
		error = errno;
		close(loop);
	}
	return sode_fail(-error, "cannot set up a loop device: %s. " PRIVILEGES, strerror(error));
}

static int
open_loop(struct bench_disk *disk, uint64_t bytes)
{
	int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC), image, rc;

	if (control < 0) {
		return sode_fail(-EPERM, "cannot open /dev/loop-control: %m. " PRIVILEGES);
	}
	/* All of it is allocated now, so that no timed write pays for that. */
	image = memfd_create("sode_bench", MFD_CLOEXEC);
	rc = image >= 0 && fallocate(image, 0, 0, (off_t)bytes) == 0
		     ? attach_loop(disk, control, image)
		     : sode_fail(-ENOMEM, "cannot make a disk of %llu MiB in memory: %m",
				 bytes / BENCH_MIB);
	close(image);
	close(control);
	return rc;
}

static int
format(char *device)
{
	/* Nothing is left for the kernel to initialise during the measurements. */
	char *const argv[] = {
		MKFS,	"-qFm0", "-b4096", "-E", "nodiscard,lazy_itable_init=0,lazy_journal_init=0",
		device, NULL};
	int status = 0;
	pid_t pid;

	if (posix_spawn(&pid, MKFS, NULL, NULL, argv, environ) != 0 ||
	    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid || status != 0) {
		return sode_fail(-EIO, "%s, from e2fsprogs, is missing or failed on %s", MKFS,
				 device);
	}
	return 0;
}

static int
make_loop(struct bench_disk *disk, uint64_t bytes)
{
	uint64_t size = SPDK_ALIGN_CEIL(bytes + bytes / 8 + SLACK, BENCH_MIB);
	/* The page cache may hold a second copy. */
	int loop = bench_require_memory(2 * size) ?: open_loop(disk, size), rc;

	if (loop < 0) {
		return loop;
	}
	disk->device = disk->loop_path;
	rc = format(disk->loop_path) ?: make_dir(disk, getenv("TMPDIR") ?: "/tmp", remove_mount);
	if (rc == 0 && mount(disk->device, disk->dir, "ext4", MS_NOATIME, NULL) != 0) {
		rc = sode_fail(-EPERM, "cannot mount %s: %m. " PRIVILEGES, disk->device);
	}
	close(loop);
	return rc;
}

static int
borrow(struct bench_disk *disk, const struct bench_options *options, uint64_t bytes)
{
	struct statvfs space;
	struct stat st;

	if (options->dir == NULL || options->device == NULL) {
		return sode_fail(-EINVAL, "give both --dir and --device, or neither");
	}
	if (access(options->device, R_OK) != 0 || stat(options->device, &st) != 0) {
		return sode_fail(-EACCES, "the target cannot read %s: %m", options->device);
	}
	if (!S_ISBLK(st.st_mode)) {
		return sode_fail(-ENOTBLK, "%s is not a block device", options->device);
	}
	if (statvfs(options->dir, &space) != 0) {
		return sode_fail(-ENOENT, "%s: %m", options->dir);
	}
	if (space.f_bavail * space.f_frsize < bytes) {
		return sode_fail(-ENOSPC, "this run needs %llu MiB in %s, but %llu are free",
				 bytes / BENCH_MIB, options->dir,
				 space.f_bavail * space.f_frsize / BENCH_MIB);
	}
	disk->device = options->device;
	return make_dir(disk, options->dir, remove_tree);
}

int
bench_disk_make(struct bench_disk *disk, const struct bench_options *options, uint64_t bytes)
{
	*disk = (struct bench_disk){};
	return options->dir != NULL || options->device != NULL ? borrow(disk, options, bytes)
							       : make_loop(disk, bytes);
}

int
bench_disk_remove(struct bench_disk *disk, int rc)
{
	if (bench_janitor_finish(&disk->janitor) != 0 && rc == 0) {
		return sode_fail(-EIO, "cannot remove %s", disk->dir);
	}
	return rc;
}
