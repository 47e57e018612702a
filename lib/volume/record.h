/* SPDX-License-Identifier: BSD-3-Clause */

/* What a blob says about its file, and how that is kept in the blob's extended attributes. */

#ifndef SODE_VOLUME_RECORD_H
#define SODE_VOLUME_RECORD_H

#include <sys/uio.h>

#include "spdk/blob.h"

#include "sode/sode.h"

struct sode_record {
	/* NULL once the file is deleted or replaced. */
	const char *name;
	/* Of blobs with one name, the highest generation has it. */
	uint64_t generation;
	uint64_t size;
	uint64_t clusters;

	/* These two are fixed when the blob is created. */
	/* If not 0, the blob is only a further name for this one. */
	spdk_blob_id link;
	/* If not NULL, the blob is no file: names that start with `name` are being moved here. */
	const char *move_to;
};

/* A record's attributes, as stored. */
struct sode_xattrs {
	uint64_t size;
	struct {
		uint64_t generation;
		/* The terminator is not stored. */
		char text[SODE_MAX_NAME + 1];
	} name;
	spdk_blob_id link;
	char move_to[SODE_MAX_NAME + 1];
};

/* Makes `opts` create a named record's attributes, which `xattrs` holds until then. */
void sode_record_prepare(const struct sode_record *record, struct sode_xattrs *xattrs,
			 struct spdk_blob_xattr_opts *opts);

/* Sets an open blob's attributes, in memory. */
int sode_record_set(const struct sode_record *record, struct spdk_blob *blob);

/* Where a metadata page has each attribute's value. A missing one is NULL. */
struct sode_attributes {
	struct iovec size, name, link, move;
};

/* The member for a key, which is not terminated, or NULL for a key of a later release. */
struct iovec *sode_attributes_find(struct sode_attributes *attributes, const char *key, size_t len);

/* Returns whether they are well formed. The record has no clusters, and points into `xattrs`. */
bool sode_record_decode(struct sode_record *record, struct sode_xattrs *xattrs,
			const struct sode_attributes *attributes);

#endif
