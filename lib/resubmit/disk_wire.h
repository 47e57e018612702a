/* SPDX-License-Identifier: BSD-3-Clause */

/* What a target tells of the disk behind a namespace. docs/wire.md describes it. */

#ifndef SODE_RESUBMIT_DISK_WIRE_H
#define SODE_RESUBMIT_DISK_WIRE_H

#include <stdint.h>

/* The action of a SODE_OP_DISK that also counts NVMe's reads that start at `offset`. */
#define SODE_DISK_WATCH 1

/* The base is a block device of the target's kernel, which it reads with O_DIRECT. */
#define SODE_DISK_DIRECT (1U << 0)

#define SODE_BOOT_ID_PATH "/proc/sys/kernel/random/boot_id"
#define SODE_BOOT_ID_LEN 36

/* The reply to SODE_OP_DISK. */
struct sode_wire_disk {
	/* Never 0. It outlasts the bdev only if the kernel can tell that the base is the same. */
	uint64_t id;
	uint32_t flags;
	/* With SODE_DISK_WATCH. Only the difference between two replies has a meaning. */
	uint32_t reads;
	/* The rest is zeros unless the base is a block device of the target's kernel. */
	char boot_id[40];
	uint32_t major;
	uint32_t minor;
	/* The number that the kernel gave the disk in that device, and gives no other. */
	uint64_t diskseq;
	uint64_t reserved;
};

#endif
