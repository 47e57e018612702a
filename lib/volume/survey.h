/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reading and checking a volume's metadata without blobstore, which trusts whatever has a good
 * checksum, and which stops at the first fault or passes over it in silence.
 */

#ifndef SODE_VOLUME_SURVEY_H
#define SODE_VOLUME_SURVEY_H

#include "volume/layout.h"
#include "volume/record.h"

struct sode_survey {
	struct sode_disk *disk;
	const struct sode_layout *layout;
	/* For fsck, which also reads the free pages, and goes on after damage. NULL for a mount. */
	const struct sode_fsck_opts *fsck;
	/* Is given each sound blob. A non-zero return ends the survey. */
	int (*visit)(struct sode_survey *survey, spdk_blob_id id, const struct sode_record *record);

	/* The rest is what it found. */
	uint64_t problems;
	uint64_t blobs;
	uint64_t clusters;
	/* The sealed bitmaps, or NULL if they must be rebuilt. The caller frees them, always. */
	uint8_t *bitmaps;
	/* Without those: all metadata pages from this one on are blank. */
	uint32_t blank_from;
};

/* It only reads. For fsck, damage is counted in `problems` and is no failure. */
int sode_survey_run(struct sode_survey *survey);

/* Notes one piece of damage. Returns 0 if the survey is to go on. */
int sode_survey_report(struct sode_survey *survey, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif
