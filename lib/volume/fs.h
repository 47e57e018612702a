/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A mounted volume's state. Locks are taken in this order: an inode's `write_lock`, the volume's
 * `lock`, an inode's `map_lock`.
 */

#ifndef SODE_VOLUME_FS_H
#define SODE_VOLUME_FS_H

#include "spdk/queue.h"
#include "spdk/tree.h"

#include "util/error.h"
#include "volume/store.h"

/* A blob that is a file or a link. Each has one in memory, under the volume's lock. */
struct sode_entry {
	RB_ENTRY(sode_entry) node;
	/* NULL, and outside the index, for a file that only links lead to. */
	char *name;
	uint64_t generation;
	spdk_blob_id id;
	/* For a link: its file. The rest is for a file. */
	struct sode_entry *target;
	uint64_t links;
	/* Set while the file is open or parked, and then it has the size. */
	struct sode_inode *inode;
	uint64_t size;
	/* A crash left the file with clusters that its size does not reach. */
	bool has_surplus;
};

/* A file that is open, or parked: closed with a size that is not yet stored. */
struct sode_inode {
	struct sode_map_source source;
	struct sode_fs *fs;
	struct spdk_blob *blob;

	/* Under the volume's lock. `entry` is NULL once the file has lost all its names. */
	struct sode_entry *entry;
	uint64_t refs;
	TAILQ_ENTRY(sode_inode) parked_link;
	/* The size on the disk. It never passes `size`, nor covers a byte that is not flushed. */
	_Atomic uint64_t stored_size;
	/* For size.c, or NULL. A commit frees it. */
	struct sode_ends *ends;

	/* Never held across I/O. */
	pthread_mutex_t map_lock;
	/* Changed under `write_lock` and `map_lock`, and lowered under the volume's lock too. */
	_Atomic uint64_t size;
	/* All of the blob's clusters. Private, and changed under all three locks. */
	struct sode_extent_map *allocation;
	uint32_t allocation_room;
	/* The last snapshot, or NULL. */
	struct sode_extent_map *snapshot;

	/* Held throughout a write or truncation. */
	pthread_mutex_t write_lock;
	/* A copy of the last block of the last unaligned write, which the next append needs. */
	uint64_t tail_offset;
	uint8_t tail[];
};

#define SODE_NO_TAIL UINT64_MAX

struct sode_fs {
	struct sode_disk *disk;
	struct sode_store *store;
	uint32_t cluster_size;
	bool read_only;

	/* Guards what follows, and the store. */
	pthread_mutex_t lock;
	RB_HEAD(sode_entries, sode_entry) entries;
	uint64_t entry_count;
	/* The highest generation in use. */
	uint64_t generation;
	uint64_t open_count;
	uint64_t parked_count;
	TAILQ_HEAD(, sode_inode) parked;
};

/* Takes the volume's `lock` or an inode's `write_lock`: their holders may wait for the store. */
static inline void
sode_fs_lock(struct sode_fs *fs, pthread_mutex_t *lock)
{
	if (fs->disk->lock != NULL) {
		fs->disk->lock(lock);
	} else {
		pthread_mutex_lock(lock);
	}
}

/* 0 if the volume can be changed. It needs no lock. */
int sode_fs_check_writable(struct sode_fs *fs);

/* write.c. The last two need the inode's `write_lock` alone. */
/* 0 if the volume can be changed, and the file could reach that far. */
int sode_inode_check_change(struct sode_inode *inode, uint64_t len, uint64_t offset);
/* Gives the file clusters up to `end`. If it cannot, it keeps only those that its size needs. */
int sode_inode_make_room(struct sode_inode *inode, uint64_t end);
/* Writes at any alignment, in a file whose bytes are good up to `size`. NULL stands for zeros. */
int sode_inode_write_bytes(struct sode_inode *inode, const uint8_t *buf, uint64_t len,
			   uint64_t offset, uint64_t size);

/* The rest need the volume's lock. */

/* entry.c */
static inline struct sode_entry *
sode_entry_file(struct sode_entry *entry)
{
	return entry->target != NULL ? entry->target : entry;
}

struct sode_entry *sode_entry_find(struct sode_fs *fs, const char *name);
/* In byte order of name: the one after `entry`, or with NULL the first, that has the prefix. */
struct sode_entry *sode_entry_next(struct sode_fs *fs, const char *prefix,
				   struct sode_entry *entry);
/* Puts the entry in the index under a name that is free, and from malloc(). */
void sode_entry_name(struct sode_fs *fs, struct sode_entry *entry, char *name);
/* Takes it out again. */
void sode_entry_unname(struct sode_fs *fs, struct sode_entry *entry);
/* Does that, and frees what no name leads to any more. Such a file's inode loses its entry. */
void sode_entry_delete(struct sode_fs *fs, struct sode_entry *entry);

/* names.c */
int sode_check_name(const char *name);
/* Gives the entry a name from malloc(), which this takes. It replaces any that has that name. */
int sode_entry_rename(struct sode_fs *fs, struct sode_entry *entry, char *to);

/* move.c */
/* 0 if every name that starts with `from` could start with `to`. */
int sode_fs_check_move(struct sode_fs *fs, const char *from, const char *to);
/* Does the move that the blob `id` records, or on a read-only mount pretends to. */
int sode_fs_finish_move(struct sode_fs *fs, spdk_blob_id id, const char *from, const char *to);

/* scan.c */
/* Loads the store and the index. A writable mount also clears up after a crash. */
int sode_fs_load(struct sode_fs *fs, const struct sode_layout *layout);
/* Builds only the index, for sode_fs_check(). */
int sode_fs_inspect(struct sode_fs *fs, const struct sode_layout *layout,
		    const struct sode_fsck_opts *opts, struct sode_fsck_result *result);

/* inode.c */
int sode_inode_get(struct sode_fs *fs, struct sode_entry *entry, struct sode_inode **inode);
/* The last reference to a file without a name deletes it, which can fail. */
int sode_inode_put(struct sode_inode *inode);
/* The inode's name and clusters, with `size`. */
struct sode_record sode_inode_record(const struct sode_inode *inode, uint64_t size);
/* Stores the inode's name and clusters, and `size`, up to which its bytes are flushed. */
int sode_inode_commit(struct sode_inode *inode, uint64_t size);
/* Gives the file clusters for `size` bytes. It needs `write_lock` too. */
int sode_inode_reserve(struct sode_inode *inode, uint64_t size);
/* Gives up all that lies past `size`, which is not above the file's. It needs `write_lock` too. */
int sode_inode_cut(struct sode_inode *inode, uint64_t size);
/* Flushes the disk, then stores and frees the parked inodes. It frees them even if it fails. */
int sode_fs_write_back(struct sode_fs *fs);

/* size.c */
/* sode_inode_commit() of a larger size, in a time that does not grow with the file. */
int sode_inode_raise_size(struct sode_inode *inode, uint64_t size);

/* map.c */
int sode_inode_map_init(struct sode_inode *inode);
void sode_inode_map_fini(struct sode_inode *inode);
/* Adds the clusters that the blob has gained to `allocation`. */
int sode_inode_map_learn(struct sode_inode *inode);
/* Lowers the size, and `allocation` with it. No snapshot that holds covers the rest afterwards. */
void sode_inode_map_cut(struct sode_inode *inode, uint64_t size);
/* Raises the size over bytes that are written. It needs `write_lock` instead of the volume's. */
void sode_inode_map_extend(struct sode_inode *inode, uint64_t size);

#endif
