/* SPDX-License-Identifier: BSD-3-Clause */

#include "wiredtiger/cursor.h"

#include <stdatomic.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef void any_fn(void);
typedef int plain_fn(WT_CURSOR *);
typedef int near_fn(WT_CURSOR *, int *);
typedef int modify_fn(WT_CURSOR *, WT_MODIFY *, int);

/* One of ours, and once it is in use, the method of WiredTiger's that it stands for. */
struct stand_in {
	any_fn *const ours;
	any_fn *_Atomic *const original;
};

__thread struct sode_wt_lookup sode_wt_lookup;

static bool
starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

/* It is copied, since a search can replace the cursor's key with another. */
static bool
note_key(WT_CURSOR *cursor, struct sode_wt_search *search)
{
	WT_ITEM key = cursor->key;

	/* A table with indexes or column groups keeps its key in the cursors under it. */
	if (cursor->internal_uri[0] == 't') {
		bool was_raw = cursor->flags & WT_CURSTD_RAW;
		int rc;

		cursor->flags |= WT_CURSTD_RAW;
		rc = cursor->get_key(cursor, &key);
		if (!was_raw) {
			cursor->flags &= ~(uint64_t)WT_CURSTD_RAW;
		}
		if (rc != 0) {
			return false;
		}
	} else if (!(cursor->flags & WT_CURSTD_KEY_SET)) {
		return false;
	}
	/* The start of a long key nearly always leads to the same page. */
	search->key_len = key.size < SODE_WT_MAX_KEY ? key.size : SODE_WT_MAX_KEY;
	mempcpy(search->key, key.data ?: "", search->key_len);
	return true;
}

/* Returns NULL inside another call, as from a collator, which leaves the outer one in charge. */
static struct sode_wt_lookup *
begin(WT_CURSOR *cursor)
{
	struct sode_wt_lookup *lookup = &sode_wt_lookup;

	if (lookup->session != NULL) {
		return NULL;
	}
	lookup->missed = lookup->has_key = false;
	if (lookup->keys_wanted > 0) {
		lookup->keys_wanted--;
		lookup->has_key = note_key(cursor, &lookup->search);
	}
	lookup->session = cursor->session;
	return lookup;
}

static int
end(struct sode_wt_lookup *lookup, int rc)
{
	if (lookup != NULL) {
		lookup->session = NULL;
	}
	return rc;
}

/*
 * A cursor has no room for an extension's data, and its methods vary with its kind and its options.
 * So each method that WiredTiger has gets a function of its own here.
 */
#define DEFINE(kind, number, parameters, ...)                                                      \
	static any_fn *_Atomic g_##kind##_##number;                                                \
	static int kind##_##number parameters                                                      \
	{                                                                                          \
		struct sode_wt_lookup *lookup = begin(cursor);                                     \
		return end(lookup, ((kind##_fn *)g_##kind##_##number)(__VA_ARGS__));               \
	}
#define DEFINE_PLAIN(kind, number) DEFINE(kind, number, (WT_CURSOR * cursor), cursor)
#define DEFINE_NEAR(kind, number)                                                                  \
	DEFINE(kind, number, (WT_CURSOR * cursor, int *exact), cursor, exact)
#define DEFINE_MODIFY(kind, number)                                                                \
	DEFINE(kind, number, (WT_CURSOR * cursor, WT_MODIFY * edits, int count), cursor, edits,    \
	       count)
#define ENTRY(kind, number) {(any_fn *)kind##_##number, &g_##kind##_##number},

/* clang-format off */
#define EIGHT(each, kind, row) \
	each(kind, row##0) each(kind, row##1) each(kind, row##2) each(kind, row##3) \
	each(kind, row##4) each(kind, row##5) each(kind, row##6) each(kind, row##7)
#define ALL_PLAIN(each) EIGHT(each, plain, 0) EIGHT(each, plain, 1) EIGHT(each, plain, 2)

ALL_PLAIN(DEFINE_PLAIN)
EIGHT(DEFINE_NEAR, near, 0)
EIGHT(DEFINE_MODIFY, modify, 0)

static const struct stand_in g_plain[] = {ALL_PLAIN(ENTRY)};
static const struct stand_in g_near[] = {EIGHT(ENTRY, near, 0)};
static const struct stand_in g_modify[] = {EIGHT(ENTRY, modify, 0)};
/* clang-format on */

/* Returns `method` if it is ours already, as in a cached cursor, or if none is left. */
static any_fn *
stand_in_for(any_fn *method, const struct stand_in *stand_ins, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		any_fn *original = *stand_ins[i].original;

		if (method == stand_ins[i].ours ||
		    (original == NULL &&
		     atomic_compare_exchange_strong(stand_ins[i].original, &original, method)) ||
		    original == method) {
			return stand_ins[i].ours;
		}
	}
	return method;
}

#define REPLACE(method, stand_ins)                                                                 \
	((method) = (__typeof__(method))stand_in_for((any_fn *)(method), (stand_ins),              \
						     COUNT_OF(stand_ins)))

static bool
is_keyed_tree(const WT_CURSOR *cursor)
{
	const char *uri = cursor->internal_uri ?: "";

	return (starts_with(uri, "file:") || starts_with(uri, "table:") ||
		starts_with(uri, "lsm:")) &&
	       strcmp(cursor->key_format, "r") != 0 &&
	       !(cursor->flags & (WT_CURSTD_DUMP_HEX | WT_CURSTD_DUMP_JSON | WT_CURSTD_DUMP_PRINT));
}

static any_fn *_Atomic g_open_cursor, *_Atomic g_open_session;

static int
open_cursor(WT_SESSION *session, const char *uri, WT_CURSOR *model, const char *config,
	    WT_CURSOR **result)
{
	int rc = ((__typeof__(session->open_cursor))g_open_cursor)(session, uri, model, config,
								   result);

	if (rc == 0 && is_keyed_tree(*result)) {
		WT_CURSOR *cursor = *result;

		REPLACE(cursor->search, g_plain);
		REPLACE(cursor->insert, g_plain);
		REPLACE(cursor->update, g_plain);
		REPLACE(cursor->remove, g_plain);
		REPLACE(cursor->reserve, g_plain);
		REPLACE(cursor->search_near, g_near);
		REPLACE(cursor->modify, g_modify);
	}
	return rc;
}

static int
open_session(WT_CONNECTION *connection, WT_EVENT_HANDLER *handler, const char *config,
	     WT_SESSION **result)
{
	static const struct stand_in ours[] = {{(any_fn *)open_cursor, &g_open_cursor}};
	int rc = ((__typeof__(connection->open_session))g_open_session)(connection, handler, config,
									result);

	if (rc == 0) {
		REPLACE((*result)->open_cursor, ours);
	}
	return rc;
}

void
sode_wt_watch(WT_CONNECTION *connection)
{
	static const struct stand_in ours[] = {{(any_fn *)open_session, &g_open_session}};

	REPLACE(connection->open_session, ours);
}
