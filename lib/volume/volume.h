/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Named, durable files and their extent maps, in a blobstore on a block device that is handed in.
 *
 * Every call blocks and is thread-safe. Flags, errors and meanings are those of the public call of
 * the same name in sode/sode.h, and each failure sets the thread's message.
 */

#ifndef SODE_VOLUME_VOLUME_H
#define SODE_VOLUME_VOLUME_H

#include <pthread.h>

#include "resubmit/extent_map.h"
#include "sode/sode.h"

struct spdk_thread;

struct sode_fs;
struct sode_inode;

/*
 * The device. Its calls block, are thread-safe, take any memory and any length in whole blocks,
 * and return 0 or a negative errno with the message set. Addresses are in bytes. They are made on
 * the thread that called into the volume, never from a message on `thread`.
 */
struct sode_disk {
	uint64_t capacity;
	/* A power of two from 512 to 4,096. */
	uint32_t block_size;
	bool can_flush;
	int (*read)(struct sode_disk *disk, void *buf, uint64_t len, uint64_t address);
	int (*write)(struct sode_disk *disk, const void *buf, uint64_t len, uint64_t address);
	int (*zero)(struct sode_disk *disk, uint64_t len, uint64_t address);
	int (*flush)(struct sode_disk *disk);

	/*
	 * If not NULL, a writable mount calls this once it has found the volume sound, and only
	 * reads until then. It must fail if anything else has written since the mount began.
	 */
	int (*claim)(struct sode_disk *disk);

	/* The SPDK thread that blobstore runs on. */
	struct spdk_thread *thread;
	/* Called over and over, by one caller at a time, while it waits for `thread`. */
	void (*drive)(struct sode_disk *disk);
	/*
	 * Takes a lock whose holder may be waiting for `thread`. It may be NULL, unless a caller
	 * that sleeps can keep `thread` from running.
	 */
	void (*lock)(pthread_mutex_t *lock);
};

/* Whether this release can mount what is on the disk. It only reads, and does not use `thread`. */
int sode_fs_probe(struct sode_disk *disk);

/* It only reads, and does not use `thread`. It fills every field of `result` but `size`. */
int sode_fs_check(struct sode_disk *disk, const struct sode_fsck_opts *opts,
		  struct sode_fsck_result *result);

/* Whether sode_fs_format() would accept these. It only reads, and does not use `thread`. */
int sode_fs_check_format(struct sode_disk *disk, const struct sode_format_opts *opts);

/* After that check, whether a volume has been made since. It reads only the disk's start. */
int sode_fs_recheck_format(struct sode_disk *disk, const struct sode_format_opts *opts);

/* Formats, whatever the disk holds. */
int sode_fs_format(struct sode_disk *disk, const struct sode_format_opts *opts);

/* The disk must outlive the mount. A read-only mount never writes to it, nor flushes it. */
int sode_fs_mount(struct sode_disk *disk, bool read_only, struct sode_fs **fs);
int sode_fs_unmount(struct sode_fs *fs);

/* Fills every field but `size`. */
void sode_fs_get_info(struct sode_fs *fs, struct sode_volume_info *info);
int sode_fs_grow(struct sode_fs *fs);
int sode_fs_list(struct sode_fs *fs, const char *prefix, sode_list_fn fn, void *arg);
int sode_fs_link(struct sode_fs *fs, const char *from, const char *to);
int sode_fs_rename(struct sode_fs *fs, const char *from, const char *to);
int sode_fs_rename_prefix(struct sode_fs *fs, const char *from, const char *to);
int sode_fs_delete(struct sode_fs *fs, const char *name);

/* Opening one file twice gives the same inode, with two references. */
int sode_fs_open(struct sode_fs *fs, const char *name, uint32_t flags, struct sode_inode **inode);
void sode_inode_close(struct sode_inode *inode);

/* Reading is left to the caller, through the extent maps that this supplies. */
struct sode_map_source *sode_inode_map_source(struct sode_inode *inode);
uint64_t sode_inode_size(struct sode_inode *inode);
int sode_inode_write(struct sode_inode *inode, const void *buf, uint64_t len, uint64_t offset);
int sode_inode_truncate(struct sode_inode *inode, uint64_t size);
int sode_inode_sync(struct sode_inode *inode);

#endif
