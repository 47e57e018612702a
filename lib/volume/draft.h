/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A write whose length is not known when it begins. Its bytes gather past the file's end, where no
 * reader looks, and show only once it is committed. It holds the inode's `write_lock` throughout.
 */

#ifndef SODE_VOLUME_DRAFT_H
#define SODE_VOLUME_DRAFT_H

#include "volume/volume.h"

/* Ignore `offset`, and write at the file's end. */
#define SODE_DRAFT_APPEND (1U << 0)
/* Nothing can fail once its bytes are known, so they may go straight over the file's own. */
#define SODE_DRAFT_IN_PLACE (1U << 1)

/* Belongs to one thread. */
struct sode_draft {
	struct sode_inode *inode;
	/* Where in the file its bytes belong, and where they are meanwhile. */
	uint64_t offset;
	uint64_t at;
	/* Its owner may lower this, to put some again. */
	uint64_t len;
	/* The file's size, raised over a gap before `offset` once that has been cleared. */
	uint64_t cleared;
};

/* Writes whole blocks to the disk. It returns 0, or anything else to stop. */
typedef int (*sode_store_fn)(void *arg, uint64_t len, uint64_t address);

/* If this succeeds, the draft must be committed or aborted. */
int sode_draft_open(struct sode_draft *draft, struct sode_inode *inode, uint64_t offset,
		    uint32_t flags);

/* Allocates for `len` more bytes, as each of the next two also does. */
int sode_draft_reserve(struct sode_draft *draft, uint64_t len);
int sode_draft_put(struct sode_draft *draft, const void *buf, uint64_t len);
/* Adds whole blocks, at a block's start. It returns what `store` did. */
int sode_draft_put_blocks(struct sode_draft *draft, uint64_t len, sode_store_fn store, void *arg);

/* How many bytes it takes to reach a block's start. */
uint32_t sode_draft_to_next_block(const struct sode_draft *draft);
int sode_draft_flush(struct sode_draft *draft);

/* Each ends it. A failure to commit is as one of sode_inode_write(). An abort keeps the message. */
int sode_draft_commit(struct sode_draft *draft);
void sode_draft_abort(struct sode_draft *draft);

#endif
