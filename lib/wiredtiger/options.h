/* SPDX-License-Identifier: BSD-3-Clause */

/* The extension's configuration string. */

#ifndef SODE_WIREDTIGER_OPTIONS_H
#define SODE_WIREDTIGER_OPTIONS_H

#include <limits.h>

#include "wiredtiger/plug_in.h"

/* What can be given only at the start. */
struct sode_wt_start {
	char target[PATH_MAX];
	bool files;
	bool sync_log;
	bool read_only;
	bool report;
};

/*
 * Changes what the string names, and closes the parser. `start` is NULL after the start. Returns
 * 0, or reports the cause and returns an errno with `settings` unchanged.
 */
int sode_wt_parse(WT_EXTENSION_API *api, WT_CONFIG_PARSER *parser,
		  struct sode_wt_settings *settings, struct sode_wt_start *start);

/* Returns NULL, or what is wrong with them as a whole. */
const char *sode_wt_check_start(const struct sode_wt_start *start);

#endif
