/* SPDX-License-Identifier: BSD-3-Clause */

#include "wiredtiger/descent.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/monotonic.h"
#include "wiredtiger/cursor.h"
#include "wiredtiger/local.h"

/* A thread notes keys for so many calls after one that read. */
#define KEYS_AFTER_A_MISS 256
#define SMALLEST_PAGE 512
/* A search spends some fuel on each byte of a page. */
#define FUEL (1U << 24)
#define TIME_FIELDS (WIREDTIGER_VERSION_MAJOR >= 10 ? 0x7e : 0x1f)

/* A thread's latest. */
struct descent {
	uint64_t tree_id;
	bool arrived;
	uint32_t reads;
	uint32_t size_class;
	struct sode_choice choice;
	/* The file's clock before the chain. */
	uint64_t time;
	uint32_t trail_len;
	char *trail;
};

static __thread struct descent t_descent;
static pthread_key_t g_trail_key;

static void
free_trail(void *trail)
{
	free(trail);
	t_descent = (struct descent){};
}

__attribute__((constructor)) static void
create_trail_key(void)
{
	pthread_key_create(&g_trail_key, free_trail);
}

static void
count_chain(struct sode_wt_fs *fs, const struct sode_request *request, uint32_t outcome)
{
	static const enum sode_wt_counter fallbacks[SODE_WT_OUTCOMES] = {
		[SODE_WT_OVERFLOW_KEY] = SODE_WT_OVERFLOW_KEYS,
		[SODE_WT_COMPRESSED] = SODE_WT_COMPRESSED_PAGES,
		[SODE_WT_NO_ROOM] = SODE_WT_LARGE_PAGES,
		[SODE_WT_UNKNOWN] = SODE_WT_UNKNOWN_FORMAT,
	};

	sode_wt_count(fs, SODE_WT_ROUND_TRIPS, request->round_trips);
	sode_wt_count(fs, SODE_WT_PREFETCHED_BLOCKS, request->hops);
	sode_wt_count(fs, SODE_WT_HOPS, request->hops);
	sode_wt_count(fs, SODE_WT_DEVICE_HOPS, request->device_hops);
	sode_wt_count(fs, SODE_WT_LAG_NS, request->lag_ns);
	if (outcome != SODE_WT_ARRIVED) {
		sode_wt_count(fs, fallbacks[MIN(outcome, SODE_WT_UNKNOWN)], 1);
	}
}

/*
 * The device fills no page cache. Without this, `auto` could prefer chains to cold reads for ever,
 * where plain reads would soon have been warm.
 */
static void
warm(const struct descent *descent, const struct sode_wt_file *file)
{
	for (uint32_t at = 0; at < descent->trail_len;) {
		const struct sode_trail_entry *entry = (const void *)(descent->trail + at);

		posix_fadvise(file->fd, entry->offset, entry->length, POSIX_FADV_WILLNEED);
		at += SODE_TRAIL_ENTRY_SIZE(entry->length);
	}
}

static void
run_chain(struct descent *descent, struct sode_wt_file *file, struct sode_wt_search *search,
	  uint64_t offset, size_t len)
{
	struct sode_wt_fs *fs = file->fs;
	struct sode_request request = {
		.size = sizeof(request),
		.program = sode_loader_peek(fs->loader),
		.files = &file->handle,
		.offset = offset,
		.length = len,
		.input = search,
		.input_len = offsetof(struct sode_wt_search, key) + search->key_len,
		.result = &search->outcome,
		.result_len = sizeof(search->outcome),
		.fuel = FUEL,
		.placement = fs->settings.placement,
		.job_count = fs->settings.jobs,
		.trail_size = SODE_MAX_TRAIL,
	};
	uint64_t start = sode_monotonic_ns();

	if (descent->trail == NULL) {
		descent->trail = malloc(SODE_MAX_TRAIL);
		pthread_setspecific(g_trail_key, descent->trail);
	}
	request.trail = descent->trail;
	search->room = SODE_MAX_TRAIL - SODE_TRAIL_ENTRY_SIZE(len);
	search->allocation_size = file->allocation_size;
	search->time_fields = TIME_FIELDS;
	descent->time = file->changes.clock;

	sode_wt_count(fs, SODE_WT_CHAINS, 1);
	if (descent->trail == NULL || sode_run(&request) != 0) {
		sode_wt_count(fs, SODE_WT_CHAIN_FAILED, 1);
		return;
	}
	descent->trail_len = request.trail_len;
	sode_wt_count(fs, SODE_WT_CHAIN_NS, sode_monotonic_ns() - start);
	count_chain(fs, &request, search->outcome);
	if (file->is_cached && request.device_hops > 0 && fs->settings.mode == SODE_PUSHDOWN_AUTO) {
		warm(descent, file);
	}
}

static void
begin(struct descent *descent, struct sode_wt_lookup *lookup, struct sode_wt_file *file,
      uint64_t offset, size_t len)
{
	struct sode_wt_fs *fs = file->fs;
	enum sode_pushdown mode = fs->settings.mode;

	*descent = (struct descent){.tree_id = file->tree_id, .trail = descent->trail};
	if (mode == SODE_PUSHDOWN_OFF) {
		return;
	}
	if (fs->local != NULL && !sode_wt_on_device(file, lookup->session)) {
		sode_wt_count(fs, SODE_WT_NOT_ON_DEVICE, 1);
		return;
	}
	lookup->keys_wanted = KEYS_AFTER_A_MISS;
	if (!lookup->has_key || len > SODE_MAX_TRAIL / 2) {
		sode_wt_count(fs, lookup->has_key ? SODE_WT_LARGE_PAGES : SODE_WT_NO_KEY, 1);
		return;
	}
	descent->size_class =
		MIN(63 - __builtin_clzl(len / SMALLEST_PAGE), SODE_WT_SIZE_CLASSES - 1);
	descent->choice =
		sode_governor_choose(&file->governors[descent->size_class], mode, fs->loader);
	if (descent->choice.verdict == SODE_VERDICT_CHAIN) {
		run_chain(descent, file, &lookup->search, offset, len);
	} else if (descent->choice.verdict == SODE_VERDICT_NO_GAIN) {
		sode_wt_count(fs, SODE_WT_NO_GAIN, 1);
	} else {
		sode_wt_count(fs, SODE_WT_NO_PROGRAM, 1);
	}
}

static bool
serve(const struct descent *descent, struct sode_wt_file *file, uint64_t offset, size_t len,
      void *buf)
{
	for (uint32_t at = 0; at < descent->trail_len;) {
		const struct sode_trail_entry *entry = (const void *)(descent->trail + at);

		at += SODE_TRAIL_ENTRY_SIZE(entry->length);
		if (entry->offset != offset || entry->length != len) {
			continue;
		}
		if (sode_wt_changed_since(&file->changes, descent->time, offset, len)) {
			sode_wt_count(file->fs, SODE_WT_OVERWRITTEN, 1);
			return false;
		}
		memcpy(buf, entry + 1, len);
		return true;
	}
	return false;
}

/* On the way down there are internal pages, and their long keys in blocks of their own. */
static void
advance(struct descent *descent, struct sode_wt_file *file, const struct sode_wt_page *page)
{
	descent->reads++;
	if (!descent->arrived && page->type != SODE_WT_ROW_INTERNAL &&
	    (page->type != SODE_WT_OVERFLOW || descent->reads == 1)) {
		descent->arrived = true;
		sode_governor_learn(&file->governors[descent->size_class], descent->choice,
				    file->fs->loader, 1, descent->reads);
	}
}

ssize_t
sode_wt_read(struct sode_wt_file *file, WT_SESSION *session, uint64_t offset, size_t len, void *buf)
{
	struct sode_wt_lookup *lookup = &sode_wt_lookup;
	struct descent *descent = &t_descent;
	ssize_t got = len;

	if (session == NULL || lookup->session != session || file->tree_id == 0 || offset == 0 ||
	    len < SMALLEST_PAGE) {
		return sode_pread(file->handle, buf, len, offset);
	}
	if (!lookup->missed || descent->tree_id != file->tree_id) {
		sode_wt_count(file->fs, SODE_WT_LOOKUPS, !lookup->missed);
		lookup->missed = true;
		begin(descent, lookup, file, offset, len);
	}
	if (serve(descent, file, offset, len, buf)) {
		sode_wt_count(file->fs, SODE_WT_SERVED_READS, 1);
	} else {
		sode_wt_count(file->fs, SODE_WT_PLAIN_READS, 1);
		got = sode_pread(file->handle, buf, len, offset);
	}
	if (got == (ssize_t)len) {
		advance(descent, file, buf);
	}
	return got;
}
