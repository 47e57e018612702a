/* SPDX-License-Identifier: BSD-3-Clause */

#include <lz4.h>

#include "test/wiredtiger/driver.h"

/* WiredTiger pads what it stores, so the length goes first. */
static int
compress(WT_COMPRESSOR *self, WT_SESSION *session, uint8_t *from, size_t from_len, uint8_t *to,
	 size_t to_len, size_t *result_len, int *failed)
{
	int len = LZ4_compress_default((char *)from, (char *)to + sizeof(len), from_len,
				       to_len - sizeof(len));

	memcpy(to, &len, sizeof(len));
	*result_len = sizeof(len) + len;
	*failed = len == 0;
	return 0;
}

static int
decompress(WT_COMPRESSOR *self, WT_SESSION *session, uint8_t *from, size_t from_len, uint8_t *to,
	   size_t to_len, size_t *result_len)
{
	int len;

	memcpy(&len, from, sizeof(len));
	len = LZ4_decompress_safe((char *)from + sizeof(len), (char *)to, len, to_len);
	*result_len = len;
	return len < 0 ? WT_ERROR : 0;
}

int
try_open(const char *options, const char *home, const char *config, WT_CONNECTION **connection)
{
	static WT_COMPRESSOR compressor = {.compress = compress, .decompress = decompress};
	char text[TEXT_SIZE];
	int rc;

	snprintf(text, sizeof(text),
		 "%s,extensions=[local={entry=sode_wiredtiger_init,early_load=true,config=(%s)}]",
		 config, options ?: "");
	rc = wiredtiger_open(home, NULL, options != NULL ? text : config, connection);
	return rc != 0 ? rc : (*connection)->add_compressor(*connection, "test", &compressor, NULL);
}

WT_CONNECTION *
open_home(const char *options, const char *home, const char *config)
{
	WT_CONNECTION *connection;

	OK(try_open(options, home, config, &connection));
	return connection;
}

WT_SESSION *
new_session(WT_CONNECTION *connection)
{
	WT_SESSION *session;

	OK(connection->open_session(connection, NULL, "isolation=snapshot", &session));
	return session;
}

WT_CURSOR *
new_cursor(WT_SESSION *session, const char *uri, const char *config)
{
	WT_CURSOR *cursor;

	OK(session->open_cursor(session, uri, NULL, config, &cursor));
	return cursor;
}

uint64_t
count(WT_CONNECTION *connection, const char *counter)
{
	uint64_t value = 0;

	OK(sode_wiredtiger_get_counter(connection, counter, &value));
	return value;
}
