/* SPDX-License-Identifier: BSD-3-Clause */

/* No proof looks at a disk's contents, which a copy shares. */

#include "client/fd/disk.h"

#include <linux/fs.h>
#include <sys/sysmacros.h>

#include "client/conn.h"
#include "client/fd/disk_echo.h"
#include "client/fd/disk_sysfs.h"
#include "util/text_file.h"

#define NEEDED_FLAGS (SODE_HELLO_HOLES | SODE_HELLO_DISK)

/* Empty if it cannot be read. */
static char g_boot_id[SODE_BOOT_ID_LEN + 1];

static void
read_boot_id(void)
{
	char *text;
	size_t len;

	if (sode_text_file_read(SODE_BOOT_ID_PATH, 64, &text, &len) == 0) {
		snprintf(g_boot_id, sizeof(g_boot_id), "%s", text);
		free(text);
	}
}

/* The block device that the target has open, or 0 unless that is one of this kernel's. */
static dev_t
local_device(const struct sode_wire_disk *disk)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_boot_id);
	if (g_boot_id[0] == '\0' || memcmp(disk->boot_id, g_boot_id, sizeof(g_boot_id)) != 0) {
		return 0;
	}
	return makedev(disk->major, disk->minor);
}

/* XFS gives such a file's addresses on a second device, but names only the first. */
static bool
is_realtime(int fd)
{
	struct fsxattr attributes;

	return ioctl(fd, FS_IOC_FSGETXATTR, &attributes) == 0 &&
	       (attributes.fsx_xflags & FS_XFLAG_REALTIME);
}

static int
prove_local(const struct sode_conn *conn, const struct sode_wire_disk *disk)
{
	if (disk->flags & SODE_DISK_DIRECT) {
		return 0;
	}
	return sode_fail(-EXDEV,
			 "%s may read %s through its page cache, which misses what the file system "
			 "writes: serve it with bdev_sode_file_create and \"direct\": true",
			 conn->name, sode_block_name(local_device(disk)).text);
}

/* The kernel's writes pass through the same bdev as the device's reads, so any base will do. */
static int
prove_mounted(struct sode_conn *conn, uint64_t id, int fd, const struct sode_block_place *place)
{
	if (conn->tie.id == id && conn->tie.mounted_diskseq == place->diskseq) {
		return 0;
	}
	return sode_disk_echo(conn, id, fd, place->start);
}

static int
fail_other_disk(const struct sode_conn *conn, dev_t local, dev_t dev)
{
	struct sode_block_name name = sode_block_name(dev);

	if (local != 0) {
		return sode_fail(
			-EXDEV,
			"the file is on %s, but %s serves another disk, %s, and a copy will "
			"not do: start a target on %s",
			name.text, conn->name, sode_block_name(local).text, name.text);
	}
	return sode_fail(
		-EXDEV,
		"the file is on %s, which %s does not serve: start a target on that device, "
		"or mount the target's namespace over NVMe/TCP",
		name.text, conn->name);
}

int
sode_disk_prove(struct sode_conn *conn, int fd, dev_t dev, uint64_t *offset)
{
	struct sode_block_place place;
	struct sode_served served;
	bool is_local;
	dev_t local;
	int rc;

	if ((conn->hello.flags & NEEDED_FLAGS) != NEEDED_FLAGS) {
		return sode_fail(-EXDEV,
				 "%s is of a release that takes no ordinary files: upgrade it",
				 conn->name);
	}
	if (is_realtime(fd)) {
		return sode_fail(
			-EXDEV, "the file is on XFS's realtime device: copy it to the data device");
	}
	if ((rc = sode_block_locate(dev, &place)) != 0 ||
	    (rc = sode_disk_served(conn, &served)) != 0) {
		return rc;
	}
	local = local_device(&served.disk);
	is_local = (local == dev || local == place.disk) && served.disk.diskseq == place.diskseq;
	if (!is_local && !sode_block_is_namespace(place.disk, &served.uuid, conn->nsid)) {
		return fail_other_disk(conn, local, dev);
	}
	if (is_local && local == dev) {
		place.start = 0;
	}
	if (place.start + place.size > conn->capacity) {
		return sode_fail(
			-EXDEV,
			"%s has grown past the end of the namespace: restart %s, and connect anew",
			sode_block_name(dev).text, conn->name);
	}
	rc = is_local ? prove_local(conn, &served.disk)
		      : prove_mounted(conn, served.disk.id, fd, &place);
	if (rc != 0 || (rc = sode_disk_tie(conn, served.disk.id)) != 0) {
		return rc;
	}
	if (!is_local) {
		conn->tie.mounted_diskseq = place.diskseq;
	}
	*offset = place.start;
	return 0;
}
