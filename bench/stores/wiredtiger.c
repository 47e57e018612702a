/* SPDX-License-Identifier: BSD-3-Clause */

/* WiredTiger, through the plug-in's public interface. A session here is a cursor. */

#include "sode/wiredtiger.h"

#include "bench/stores/store.h"
#include "spdk/stdinc.h"
#include "util/error.h"

#define TABLE "table:usertable"

static int
check(int error)
{
	return error == 0 ? 0 : sode_fail(-EIO, "WiredTiger: %s", wiredtiger_strerror(error));
}

static const char *
version(void)
{
	static char text[48];
	int major, minor, patch;

	wiredtiger_version(&major, &minor, &patch);
	snprintf(text, sizeof(text), "%d.%d.%d", major, minor, patch);
	return text;
}

static void
set_key(WT_CURSOR *cursor, const struct bench_record *record)
{
	cursor->set_key(cursor, &(WT_ITEM){.data = record->key, .size = sizeof(record->key)});
}

static void
set_record(WT_CURSOR *cursor, const struct bench_record *record)
{
	set_key(cursor, record);
	cursor->set_value(cursor, &(WT_ITEM){.data = record->value, .size = sizeof(record->value)});
}

static int
take(WT_CURSOR *cursor, int (*get)(WT_CURSOR *cursor, ...), char *to, size_t size)
{
	WT_ITEM item;
	int rc = check(get(cursor, &item));

	if (rc != 0) {
		return rc;
	}
	if (item.size != size) {
		return sode_fail(-EBADMSG, "WiredTiger gave %zu bytes for %zu", item.size, size);
	}
	memcpy(to, item.data, size);
	return 0;
}

/* A cursor that keeps its place pins a page. */
static int
release(WT_CURSOR *cursor, int rc)
{
	int error = cursor->reset(cursor);

	return rc < 0 || error == 0 ? rc : check(error);
}

static int
load(WT_CONNECTION *conn, const struct bench_layout *layout, const struct bench_records *records)
{
	struct bench_record record;
	WT_SESSION *session;
	WT_CURSOR *cursor;
	int error;

	if ((error = conn->open_session(conn, NULL, NULL, &session)) != 0 ||
	    (error = session->create(session, TABLE, layout->options)) != 0 ||
	    (error = session->open_cursor(session, TABLE, NULL, "bulk", &cursor)) != 0) {
		return error;
	}
	for (uint32_t place = 0; error == 0 && place < records->capacity; place++) {
		if (records->order[place] < records->loaded) {
			bench_record_make(records->order[place], 0, &record);
			set_record(cursor, &record);
			error = cursor->insert(cursor);
		}
	}
	return error;
}

static int
build(const struct bench_layout *layout, const struct bench_records *records, const char *dir)
{
	WT_CONNECTION *conn;
	int closing, error = wiredtiger_open(dir, NULL, "create,checkpoint_sync=false", &conn);

	if (error != 0) {
		return check(error);
	}
	error = load(conn, layout, records);
	closing = conn->close(conn, NULL);
	return check(error != 0 ? error : closing);
}

static int
open_store(const struct bench_layout *layout, const char *target, struct bench_store **store)
{
	char config[PATH_MAX + 256], cache[64] = "";
	WT_CONNECTION *conn = NULL;
	int error;

	/* In a small cache, more eviction threads fight each other and halve the baseline's rate.
	 */
	if (layout->cache_mib > 0) {
		snprintf(cache, sizeof(cache), "cache_size=%uMB,eviction=(threads_max=1),",
			 layout->cache_mib);
	}
	snprintf(config, sizeof(config),
		 "%sextensions=[local={entry=sode_wiredtiger_init,early_load=true,"
		 "config=(target=\"%s\")}]",
		 cache, target);
	error = wiredtiger_open(layout->name, NULL, config, &conn);
	*store = (struct bench_store *)conn;
	return check(error);
}

static int
close_store(struct bench_store *store)
{
	WT_CONNECTION *conn = (WT_CONNECTION *)store;

	return check(conn->close(conn, NULL));
}

static int
set_mode(struct bench_store *store, const struct bench_mode *mode)
{
	char config[128];
	int len = snprintf(config, sizeof(config), "pushdown=%s", mode->pushdown);

	if (mode->placement != NULL) {
		snprintf(config + len, sizeof(config) - len, ",placement=%s,jobs=%u",
			 mode->placement, mode->jobs);
	}
	return check(sode_wiredtiger_reconfigure((WT_CONNECTION *)store, config));
}

static uint64_t
count(struct bench_store *store, const char *name)
{
	uint64_t value;

	return sode_wiredtiger_get_counter((WT_CONNECTION *)store, name, &value) == 0 ? value : 0;
}

static int
open_cursor(WT_CONNECTION *conn, WT_CURSOR **cursor)
{
	WT_SESSION *session;
	int error = conn->open_session(conn, NULL, NULL, &session);

	return error != 0 ? error : session->open_cursor(session, TABLE, NULL, NULL, cursor);
}

static int
open_session(struct bench_store *store, struct bench_session **session)
{
	WT_CURSOR *cursor = NULL;
	int error = open_cursor((WT_CONNECTION *)store, &cursor);

	*session = (struct bench_session *)cursor;
	return check(error);
}

static int
fill_cache(struct bench_store *store, uint32_t cache_mib)
{
	WT_CONNECTION *conn = (WT_CONNECTION *)store;
	WT_CURSOR *cursor;
	char config[32];
	int error;

	snprintf(config, sizeof(config), "cache_size=%uMB", cache_mib);
	if ((error = conn->reconfigure(conn, config)) != 0 ||
	    (error = open_cursor(conn, &cursor)) != 0) {
		return check(error);
	}
	do {
		error = cursor->next(cursor);
	} while (error == 0);
	return check(error == WT_NOTFOUND ? cursor->session->close(cursor->session, NULL) : error);
}

static int
checkpoint(struct bench_session *session)
{
	WT_CURSOR *cursor = (WT_CURSOR *)session;

	return check(cursor->session->checkpoint(cursor->session, NULL));
}

static int
read_record(struct bench_session *session, struct bench_record *record)
{
	WT_CURSOR *cursor = (WT_CURSOR *)session;
	int rc;

	set_key(cursor, record);
	if ((rc = check(cursor->search(cursor))) == 0) {
		rc = take(cursor, cursor->get_value, record->value, sizeof(record->value));
	}
	return release(cursor, rc);
}

static int
update(struct bench_session *session, const struct bench_record *record)
{
	WT_CURSOR *cursor = (WT_CURSOR *)session;

	set_record(cursor, record);
	return release(cursor, check(cursor->update(cursor)));
}

static int
insert(struct bench_session *session, const struct bench_record *record)
{
	WT_CURSOR *cursor = (WT_CURSOR *)session;

	set_record(cursor, record);
	return release(cursor, check(cursor->insert(cursor)));
}

static int
scan(struct bench_session *session, struct bench_record *records, uint32_t wanted)
{
	WT_CURSOR *cursor = (WT_CURSOR *)session;
	int error, exact, rc;
	uint32_t found = 0;

	set_key(cursor, &records[0]);
	error = cursor->search_near(cursor, &exact);
	if (error == 0 && exact < 0) {
		error = cursor->next(cursor);
	}
	for (; error == 0; error = cursor->next(cursor)) {
		struct bench_record *to = &records[found];

		if ((rc = take(cursor, cursor->get_key, to->key, sizeof(to->key))) != 0 ||
		    (rc = take(cursor, cursor->get_value, to->value, sizeof(to->value))) != 0) {
			return release(cursor, rc);
		}
		if (++found == wanted) {
			break;
		}
	}
	return release(cursor, error == 0 || error == WT_NOTFOUND ? (int)found : check(error));
}

const struct bench_store_ops bench_wiredtiger = {
	.name = "wiredtiger",
	.version = version,
	.build = build,
	.open = open_store,
	.close = close_store,
	.set_mode = set_mode,
	.fill_cache = fill_cache,
	.checkpoint = checkpoint,
	.count = count,
	.open_session = open_session,
	.read = read_record,
	.update = update,
	.insert = insert,
	.scan = scan,
};
