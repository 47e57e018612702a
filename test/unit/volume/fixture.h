/* SPDX-License-Identifier: BSD-3-Clause */

/* A mounted volume on a RAM disk, with calls that fail the test unless they succeed. */

#ifndef SODE_TEST_VOLUME_FIXTURE_H
#define SODE_TEST_VOLUME_FIXTURE_H

#include "ram_disk.h"

#include <setjmp.h>

#include <cmocka.h>

#define assert_ok(call)                                                                            \
	do {                                                                                       \
		int rc_ = (call);                                                                  \
		if (rc_ != 0) {                                                                    \
			fail_msg("%s: %d: %s", #call, rc_, sode_last_error());                     \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

/* The call fails with `error`, and its message contains `text`. */
#define assert_fails(call, error, text)                                                            \
	do {                                                                                       \
		assert_int_equal((call), (error));                                                 \
		if (strstr(sode_last_error(), (text)) == NULL) {                                   \
			fail_msg("%s: \"%s\" lacks \"%s\"", #call, sode_last_error(), (text));     \
		}                                                                                  \
	} while (0)

/* What a disk holds before it is formatted. No file may ever show it. */
#define OLD_BYTE 0xff

struct volume {
	struct ram_disk *ram;
	struct sode_fs *fs;
};

/* Formats a disk full of OLD_BYTE, and mounts it. */
struct volume volume_create(uint64_t capacity, uint32_t block_size, uint32_t cluster_size);
void volume_free(struct volume *volume);
void volume_remount(struct volume *volume, bool read_only);
/* A second volume: the first as a killed writer would leave it, not mounted. */
struct volume volume_copy(const struct volume *volume);
struct sode_volume_info volume_info(const struct volume *volume);

struct sode_inode *open_file(const struct volume *volume, const char *name, uint32_t flags);
void append(struct sode_inode *inode, uint8_t byte, uint64_t len);
/* Leaves a closed file of `len` times `byte`. */
void put_file(const struct volume *volume, const char *name, uint8_t byte, uint64_t len);

/* The bytes that a snapshot covers, to be freed. Any thread may call it. */
uint8_t *read_map(const struct ram_disk *ram, const struct sode_extent_map *map);
struct sode_extent_map *snapshot(struct sode_inode *inode);
bool is_filled(const uint8_t *bytes, uint8_t byte, uint64_t len);

void assert_bytes(const struct volume *volume, struct sode_inode *inode, const uint8_t *expected,
		  uint64_t size);
void assert_filled(const struct volume *volume, struct sode_inode *inode, uint8_t byte,
		   uint64_t size);
void assert_file(const struct volume *volume, const char *name, uint8_t byte, uint64_t size);

#endif
