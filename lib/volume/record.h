/* SPDX-License-Identifier: BSD-3-Clause */

/* What a blob says about its file, and how that is kept in the blob's extended attributes. */

#ifndef SODE_VOLUME_RECORD_H
#define SODE_VOLUME_RECORD_H

#include "spdk/blob.h"

#include "sode/sode.h"

struct sode_record {
	/* NULL once the file is deleted or replaced. */
	const char *name;
	/* Of blobs with one name, the highest generation has it. */
	uint64_t generation;
	uint64_t size;
	uint64_t clusters;
};

/* A record's attributes, as stored. */
struct sode_xattrs {
	uint64_t size;
	struct {
		uint64_t generation;
		/* The terminator is not stored. */
		char text[SODE_MAX_NAME + 1];
	} name;
};

/* Makes `opts` create a named record's attributes, which `xattrs` holds until then. */
void sode_record_prepare(const struct sode_record *record, struct sode_xattrs *xattrs,
			 struct spdk_blob_xattr_opts *opts);

/* Sets an open blob's attributes, in memory. */
int sode_record_set(const struct sode_record *record, struct spdk_blob *blob);

/* Returns whether the blob has a well-formed record. Its name then points into `xattrs`. */
bool sode_record_get(struct sode_record *record, struct sode_xattrs *xattrs,
		     struct spdk_blob *blob);

#endif
