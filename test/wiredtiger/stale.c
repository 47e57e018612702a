/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A leaf's block is written between the chain that fetches it and WiredTiger's read of it, as when
 * another thread reuses the block. To meet that moment, this sits between WiredTiger and the file.
 */

#include "test/wiredtiger/driver.h"

#define URI "file:t.wt"
#define KEYS 5000
#define PAGE 512

static WT_CONNECTION g_connection;
static WT_FILE_SYSTEM g_file_system;
static WT_FILE_HANDLE g_methods, *g_tree;

/* The tree's latest read, or while `g_pending`, what to write after its next. */
static wt_off_t g_offset;
static char g_page[PAGE];
static bool g_pending;

static int
read_tree(WT_FILE_HANDLE *file, WT_SESSION *session, wt_off_t offset, size_t len, void *buf)
{
	OK(g_methods.fh_read(file, session, offset, len, buf));
	if (g_pending) {
		CHECK(offset != g_offset);
		g_pending = false;
		return file->fh_write(file, session, g_offset, PAGE, g_page);
	}
	g_offset = offset;
	memcpy(g_page, buf, PAGE);
	return 0;
}

static int
open_file(WT_FILE_SYSTEM *fs, WT_SESSION *session, const char *name, WT_FS_OPEN_FILE_TYPE type,
	  uint32_t flags, WT_FILE_HANDLE **file)
{
	int rc = g_file_system.fs_open_file(fs, session, name, type, flags, file);

	if (rc == 0 && strcmp(name, "db/t.wt") == 0) {
		g_tree = *file;
		g_methods = **file;
		g_tree->fh_read = read_tree;
	}
	return rc;
}

static int
set_file_system(WT_CONNECTION *connection, WT_FILE_SYSTEM *fs, const char *config)
{
	g_file_system = *fs;
	fs->fs_open_file = open_file;
	return g_connection.set_file_system(connection, fs, config);
}

int stale_init(WT_CONNECTION *connection, WT_CONFIG_ARG *config);

int
stale_init(WT_CONNECTION *connection, WT_CONFIG_ARG *config)
{
	g_connection = *connection;
	connection->set_file_system = set_file_system;
	return sode_wiredtiger_init(connection, config);
}

static WT_SESSION *
open_watched(const char *options)
{
	WT_CONNECTION *connection;
	char config[TEXT_SIZE];

	snprintf(config, sizeof(config),
		 "create,extensions=[local={entry=stale_init,early_load=true,config=(%s)}]",
		 options);
	OK(wiredtiger_open("db", NULL, config, &connection));
	return new_session(connection);
}

static void
search(WT_CURSOR *cursor, uint64_t key)
{
	cursor->set_key(cursor, key);
	OK(cursor->search(cursor));
}

void
stale(const char *options, char **args)
{
	static const char other[PAGE] = "what the block held before";
	static const char value[50] = "value";
	WT_SESSION *session = open_watched(options);
	WT_CURSOR *cursor;
	char page[PAGE];
	wt_off_t leaf;

	OK(session->create(session, URI, SMALL_PAGES "key_format=Q,value_format=50s"));
	cursor = new_cursor(session, URI, NULL);
	for (uint64_t key = 0; key < KEYS; key++) {
		cursor->set_key(cursor, key);
		cursor->set_value(cursor, value);
		OK(cursor->insert(cursor));
	}
	OK(session->connection->close(session->connection, NULL));

	/* A search's last read is of its leaf. */
	session = open_watched(options);
	search(new_cursor(session, URI, NULL), 0);
	leaf = g_offset;
	memcpy(page, g_page, PAGE);
	OK(session->connection->close(session->connection, NULL));

	session = open_watched(options);
	OK(sode_wiredtiger_reconfigure(session->connection, "pushdown=on"));
	cursor = new_cursor(session, URI, NULL);
	/* A thread's first miss makes no chain. */
	search(cursor, KEYS - 1);
	OK(g_tree->fh_write(g_tree, session, leaf, PAGE, other));
	g_offset = leaf;
	memcpy(g_page, page, PAGE);
	g_pending = true;
	search(cursor, 0);
	CHECK(!g_pending && count(session->connection, "fallback.overwritten") > 0);
	OK(session->connection->close(session->connection, NULL));
}
