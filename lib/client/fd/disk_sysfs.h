/* SPDX-License-Identifier: BSD-3-Clause */

/* What the kernel tells anyone about a block device. */

#ifndef SODE_CLIENT_FD_DISK_SYSFS_H
#define SODE_CLIENT_FD_DISK_SYSFS_H

#include <sys/types.h>

#include "spdk/uuid.h"

/* Where a block device lies. */
struct sode_block_place {
	/* The whole disk, which is the device itself unless that is a partition. */
	dev_t disk;
	uint64_t diskseq;
	/* In bytes. */
	uint64_t start;
	uint64_t size;
};

/* Returns 0, or a negative errno with the message set. */
int sode_block_locate(dev_t device, struct sode_block_place *place);

/* Whether a whole disk is an NVMe namespace with this UUID and number. */
bool sode_block_is_namespace(dev_t disk, const struct spdk_uuid *uuid, uint32_t nsid);

/* For messages: "/dev/sda1", or else the device's numbers. */
struct sode_block_name {
	char text[48];
} sode_block_name(dev_t device);

#endif
