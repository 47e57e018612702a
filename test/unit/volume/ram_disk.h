/* SPDX-License-Identifier: BSD-3-Clause */

/* A disk in memory that counts, logs and fails its calls, and aborts on one against the rules. */

#ifndef SODE_TEST_RAM_DISK_H
#define SODE_TEST_RAM_DISK_H

#include "spdk/stdinc.h"

#include "volume/volume.h"

#define KIB 1024UL
#define MIB (1024 * KIB)
#define PAGE (4 * KIB)

/* A write, or a flush if `len` is 0. */
struct disk_event {
	uint64_t address;
	uint64_t len;
	uint8_t *bytes;
};

struct ram_disk {
	struct sode_disk disk;
	uint8_t *bytes;
	atomic_ulong reads, writes, flushes;
	/* If positive, it counts down the calls until one fails. */
	long fail_in;
	/* If set, it runs before each write and after each flush. */
	void (*hook)(struct ram_disk *ram, bool is_flush);

	/* Since ram_disk_record(): the disk as it was, and what has happened to it. */
	uint8_t *before;
	struct disk_event *events;
	size_t event_count;

	/* If set, `reactor` runs the SPDK thread. Otherwise the waiting caller does. */
	atomic_bool has_reactor;
	pthread_t reactor;
};

/* A cmocka group's set-up, which starts SPDK. */
int start_spdk(void **state);

struct ram_disk *ram_disk_create(uint64_t capacity, uint32_t block_size, uint8_t fill);
/* It fails the test if anything is left on the SPDK thread. */
void ram_disk_free(struct ram_disk *ram);

void ram_disk_start_reactor(struct ram_disk *ram);
void ram_disk_record(struct ram_disk *ram);

/*
 * Makes `image` what a power cut after `count` of the recorded events could leave: of the writes
 * since the last flush, each 4 KiB piece is kept or dropped at random.
 */
void ram_disk_cut(const struct ram_disk *ram, size_t count, unsigned *seed, struct ram_disk *image);

#endif
