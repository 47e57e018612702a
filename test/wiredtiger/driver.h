/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * `driver SCENARIO OPTIONS [ARG]...` runs one scenario, and aborts if it fails.
 * The OPTIONS "stock" leave the extension out.
 */

#ifndef SODE_TEST_WIREDTIGER_DRIVER_H
#define SODE_TEST_WIREDTIGER_DRIVER_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sode/wiredtiger.h"

#define CHECK(condition) check(!(condition), false, #condition, __FILE__, __LINE__)
#define OK(call) check((call), true, #call, __FILE__, __LINE__)

#define TEXT_SIZE 4096
#define SMALL_PAGES "allocation_size=512,internal_page_max=512,leaf_page_max=512,"
#define STRINGS "key_format=S,value_format=S,"

static inline void
check(int rc, bool is_errno, const char *what, const char *file, int line)
{
	if (rc != 0) {
		fprintf(stderr, "%s:%d: %s %s\n", file, line, what,
			is_errno ? wiredtiger_strerror(rc) : "");
		abort();
	}
}

/* With the extension's `options`, or with NULL in a local directory. It has the compressor "test".
 */
int try_open(const char *options, const char *home, const char *config, WT_CONNECTION **connection);
WT_CONNECTION *open_home(const char *options, const char *home, const char *config);
WT_SESSION *new_session(WT_CONNECTION *connection);
WT_CURSOR *new_cursor(WT_SESSION *session, const char *uri, const char *config);
uint64_t count(WT_CONNECTION *connection, const char *counter);

/* Its arguments are a local directory, a URI, that object's options, and a key's padding. */
void agree(const char *options, char **args);
void stale(const char *options, char **args);
/* Its argument is the connection's configuration. */
void obey(const char *options, char **args);
void power_write(const char *options, char **args);
void power_check(const char *options, char **args);

#endif
