/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/fd/disk_sysfs.h"

#include <sys/sysmacros.h>

#include "spdk/file.h"
#include "util/error.h"

#define DEVICE_PATH "/sys/dev/block/%u:%u"
#define SECTOR 512

static int
read_text(dev_t device, const char *attribute, char **text)
{
	return spdk_read_sysfs_attribute(text, DEVICE_PATH "/%s", major(device), minor(device),
					 attribute);
}

/* An attribute is a number, or a device's two with a colon between them. */
static int
read_number(dev_t device, const char *attribute, uint64_t *number)
{
	char *text, *end;
	int rc = read_text(device, attribute, &text);

	if (rc == 0) {
		*number = strtoull(text, &end, 10);
		*number = *end == ':' ? makedev(*number, strtoul(end + 1, NULL, 10)) : *number;
		free(text);
	}
	return rc;
}

int
sode_block_locate(dev_t device, struct sode_block_place *place)
{
	uint64_t disk = device, start = 0, size;
	int rc = read_number(device, "start", &start);

	/* Only a partition has a start. Its directory lies in its disk's. */
	if (rc == 0) {
		rc = read_number(device, "../dev", &disk);
	} else if (rc == -ENOENT) {
		rc = 0;
	}
	if (rc != 0 || (rc = read_number(device, "size", &size)) != 0 ||
	    (rc = read_number(disk, "diskseq", &place->diskseq)) != 0) {
		return sode_fail(rc == -ENOENT ? -EXDEV : rc,
				 "cannot identify the file's disk in " DEVICE_PATH
				 ", which needs sysfs and Linux 5.15: %s",
				 major(device), minor(device), strerror(-rc));
	}
	place->disk = disk;
	place->start = start * SECTOR;
	place->size = size * SECTOR;
	return 0;
}

bool
sode_block_is_namespace(dev_t disk, const struct spdk_uuid *uuid, uint32_t nsid)
{
	struct spdk_uuid found;
	uint64_t number;
	char *text;
	bool same;

	if (read_number(disk, "nsid", &number) != 0 || number != nsid ||
	    read_text(disk, "uuid", &text) != 0) {
		return false;
	}
	same = spdk_uuid_parse(&found, text) == 0 && spdk_uuid_compare(&found, uuid) == 0;
	free(text);
	return same;
}

struct sode_block_name
sode_block_name(dev_t device)
{
	char path[64], target[PATH_MAX] = "";
	struct sode_block_name name;

	snprintf(path, sizeof(path), DEVICE_PATH, major(device), minor(device));
	if (readlink(path, target, sizeof(target) - 1) > 0) {
		snprintf(name.text, sizeof(name.text), "/dev/%.32s", basename(target));
	} else {
		snprintf(name.text, sizeof(name.text), "device %u:%u", major(device),
			 minor(device));
	}
	return name;
}
