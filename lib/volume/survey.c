/* SPDX-License-Identifier: BSD-3-Clause */

#include "volume/survey.h"

#include <sys/param.h>

#include "spdk/util.h"

#include "util/error.h"
#include "volume/page.h"

#define BATCH_PAGES 32U

struct walk {
	struct sode_survey *survey;
	/* What the pages show to be in use, and what the seal says, which is NULL if unsealed. */
	uint8_t *used[SODE_BITMAPS];
	const uint8_t *sealed[SODE_BITMAPS];
	struct sode_page batch[BATCH_PAGES];
};

/* The blob that is being checked. */
struct blob {
	struct sode_record record;
	struct sode_xattrs xattrs;
	uint64_t address;
	/* What is wrong with it, or NULL. */
	const char *fault;
};

int
sode_survey_report(struct sode_survey *survey, const char *format, ...)
{
	const struct sode_fsck_opts *fsck = survey->fsck;
	char problem[SODE_ERROR_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(problem, sizeof(problem), format, args);
	va_end(args);
	survey->problems++;
	if (fsck == NULL) {
		return sode_fail_damaged("%s", problem);
	}
	if (fsck->report != NULL && fsck->report(problem, fsck->arg) != 0) {
		return sode_fail(-ECANCELED, "the check was stopped");
	}
	return 0;
}

static const char *
claim_runs(struct walk *walk, const struct sode_page_contents *contents, uint64_t *clusters)
{
	const struct sode_layout *layout = walk->survey->layout;
	uint8_t *used = walk->used[SODE_BITMAP_CLUSTERS];

	for (uint32_t i = 0; i < contents->run_count; i++) {
		uint64_t first = contents->runs[i].first, end = first + contents->runs[i].count;

		if (first < sode_layout_md_clusters(layout) || end == first ||
		    end > layout->bitmaps[SODE_BITMAP_CLUSTERS].bits) {
			return "has an extent outside the space for files";
		}
		for (uint64_t cluster = first; cluster < end; cluster++) {
			if (isset(used, cluster)) {
				return "shares a cluster with another file, or with itself";
			}
			setbit(used, cluster);
		}
		*clusters += end - first;
	}
	return NULL;
}

/* Claims the extents of the pages after `first`. Each has its own sequence, so none can recur. */
static int
follow_pages(struct walk *walk, const struct sode_page *first, struct blob *blob)
{
	const struct sode_layout *layout = walk->survey->layout;
	struct sode_disk *disk = walk->survey->disk;
	struct sode_page_contents contents;
	struct sode_page page;
	uint32_t next = first->next;

	for (uint32_t sequence = 1; next != SODE_NO_PAGE && blob->fault == NULL; sequence++) {
		bool found = next < layout->md_pages;
		int rc = found ? disk->read(disk, &page, sizeof(page),
					    sode_page_address(layout, next))
			       : 0;

		if (rc != 0) {
			return rc;
		}
		if (!found || !sode_page_is_intact(&page) || page.id != first->id ||
		    page.sequence != sequence || !sode_page_parse(&page, &contents)) {
			blob->fault = "has lost a page of its extents";
			break;
		}
		setbit(walk->used[SODE_BITMAP_PAGES], next);
		blob->fault = claim_runs(walk, &contents, &blob->record.clusters);
		next = page.next;
	}
	return 0;
}

static int
check_blob(struct walk *walk, struct sode_page *page, uint32_t number)
{
	struct sode_survey *survey = walk->survey;
	const uint8_t *sealed = walk->sealed[SODE_BITMAP_BLOBS];
	struct sode_page_contents contents;
	struct blob blob = {.address = sode_page_address(survey->layout, number)};
	struct sode_record *record = &blob.record;
	bool parsed = sode_page_parse(page, &contents);
	int rc;

	parsed &= sode_record_decode(record, &blob.xattrs, &contents.attributes);
	if (!sode_page_is_intact(page)) {
		blob.fault = "fails its checksum";
	} else if (page->id != SODE_FIRST_BLOB_ID + number || page->sequence != 0) {
		blob.fault = "belongs in another place";
	} else if (!parsed) {
		blob.fault = "is malformed";
	} else if (sealed != NULL && isclr(sealed, number)) {
		blob.fault = "is marked as free";
	} else {
		blob.fault = claim_runs(walk, &contents, &record->clusters);
	}
	if ((rc = follow_pages(walk, page, &blob)) != 0) {
		return rc;
	}
	if (blob.fault == NULL &&
	    (record->size > record->clusters * survey->layout->cluster_size ||
	     ((record->link != 0 || record->move_to != NULL) && record->clusters > 0))) {
		blob.fault = "is inconsistent: its clusters do not fit its size or its kind";
	}
	if (blob.fault != NULL) {
		return sode_survey_report(survey, "%s%sthe metadata at byte %" PRIu64 " %s",
					  record->name ?: "", record->name != NULL ? ": " : "",
					  blob.address, blob.fault);
	}
	setbit(walk->used[SODE_BITMAP_PAGES], number);
	setbit(walk->used[SODE_BITMAP_BLOBS], number);
	survey->blobs++;
	survey->clusters += record->clusters;
	return survey->visit(survey, page->id, record);
}

static bool
is_sealed_blob(const struct walk *walk, uint32_t number)
{
	const uint8_t *sealed = walk->sealed[SODE_BITMAP_BLOBS];

	return sealed != NULL && isset(sealed, number);
}

/* A mount of a sealed volume reads only what blobstore will. */
static bool
is_wanted(const struct walk *walk, uint32_t number)
{
	return walk->survey->fsck != NULL || walk->survey->bitmaps == NULL ||
	       is_sealed_blob(walk, number);
}

static int
check_page(struct walk *walk, struct sode_page *page, uint32_t number)
{
	struct sode_survey *survey = walk->survey;

	if (sode_is_blank(page, sizeof(*page))) {
		return is_sealed_blob(walk, number)
			       ? sode_survey_report(survey,
						    "the metadata of a file is missing, at byte "
						    "%" PRIu64,
						    sode_page_address(survey->layout, number))
			       : 0;
	}
	survey->blank_from = number + 1;
	/* A further page is checked with its blob. A crash can leave some that have none. */
	if (page->sequence != 0 && !is_sealed_blob(walk, number) && sode_page_is_intact(page)) {
		return 0;
	}
	return check_blob(walk, page, number);
}

static int
check_pages(struct walk *walk)
{
	const struct sode_layout *layout = walk->survey->layout;
	struct sode_disk *disk = walk->survey->disk;
	uint32_t start = 0, end = 0;
	int rc = 0;

	for (uint32_t number = 0; number < layout->md_pages && rc == 0; number++) {
		if (!is_wanted(walk, number)) {
			continue;
		}
		if (number >= end) {
			start = number;
			end = spdk_min(start + BATCH_PAGES, layout->md_pages);
			rc = disk->read(disk, walk->batch, (uint64_t)(end - start) * SODE_PAGE_SIZE,
					sode_page_address(layout, start));
		}
		if (rc == 0) {
			rc = check_page(walk, &walk->batch[number - start], number);
		}
	}
	return rc;
}

static int
check_seal(struct walk *walk, uint64_t blobs)
{
	struct sode_survey *survey = walk->survey;
	const struct sode_layout *layout = survey->layout;
	bool agrees = blobs == survey->blobs;

	for (uint64_t i = 0; i < sode_layout_md_clusters(layout); i++) {
		setbit(walk->used[SODE_BITMAP_CLUSTERS], i);
	}
	for (int i = 0; i < SODE_BITMAPS; i++) {
		uint32_t bits = layout->bitmaps[i].bits;

		agrees &= memcmp(walk->used[i], walk->sealed[i], bits / NBBY) == 0;
		for (uint32_t bit = bits - bits % NBBY; bit < bits; bit++) {
			agrees &= isclr(walk->used[i], bit) == isclr(walk->sealed[i], bit);
		}
	}
	return agrees ? 0
		      : sode_survey_report(survey, "the files do not add up to the space in use: "
						   "the metadata of one is missing or out of date");
}

int
sode_survey_run(struct sode_survey *survey)
{
	const struct sode_layout *layout = survey->layout;
	struct walk *walk = calloc(1, sizeof(*walk));
	uint64_t blobs = 0;
	int rc;

	if (walk == NULL) {
		return sode_fail_nomem();
	}
	walk->survey = survey;
	rc = sode_layout_check_seal(survey->disk, layout, &survey->bitmaps, &blobs);
	for (int i = 0; i < SODE_BITMAPS && rc == 0; i++) {
		walk->used[i] = calloc(layout->bitmaps[i].bits / NBBY + 1, 1);
		if (walk->used[i] == NULL) {
			rc = sode_fail_nomem();
		} else if (survey->bitmaps != NULL) {
			walk->sealed[i] = survey->bitmaps + layout->bitmaps[i].offset;
		}
	}
	if (rc == 0) {
		rc = check_pages(walk);
	}
	/* Any other damage upsets the totals too. */
	if (rc == 0 && survey->bitmaps != NULL && survey->problems == 0) {
		rc = check_seal(walk, blobs);
	}
	for (int i = 0; i < SODE_BITMAPS; i++) {
		free(walk->used[i]);
	}
	free(walk);
	return rc;
}
