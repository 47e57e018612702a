/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * WiredTiger on a SODE volume, or with `files=true` in an ordinary directory. libsode_wiredtiger.so
 * is an extension, so an application needs only this in the configuration of wiredtiger_open():
 *
 *     extensions=["libsode_wiredtiger.so"={early_load=true,config=(target="/var/tmp/sode0")}]
 *
 * One that links it can also call these functions. docs/wiredtiger.md has the options and the
 * counters. They return 0 or, as WiredTiger's own do, a positive errno.
 */

#ifndef SODE_WIREDTIGER_H
#define SODE_WIREDTIGER_H

#include <wiredtiger.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The extension's entry, for `extensions=[local={entry=sode_wiredtiger_init,...}]`. */
int sode_wiredtiger_init(WT_CONNECTION *connection, WT_CONFIG_ARG *config);

/**
 * Change `pushdown`, `jobs` or `placement`, as in "pushdown=on,jobs=4". Searches may be under way.
 *
 * \return 0, or EINVAL with nothing changed. The connection's event handler is told the cause.
 */
int sode_wiredtiger_reconfigure(WT_CONNECTION *connection, const char *config);

/**
 * Read a counter, such as "served-reads".
 *
 * \return 0; ENOENT if there is no such counter; or EINVAL if the connection lacks the extension.
 */
int sode_wiredtiger_get_counter(WT_CONNECTION *connection, const char *name, uint64_t *value);

#ifdef __cplusplus
}
#endif

#endif
