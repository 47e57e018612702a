/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * `sode native` is an executable of its own, sode_native, which has ASan's runtime and no SPDK. The
 * two take the same command line.
 */

#ifndef SODE_APP_NATIVE_H
#define SODE_APP_NATIVE_H

#include <limits.h>

#include "args.h"

#define CLI_NATIVE_SUMMARY "Run a chain or a pull with ASan; compiler flags follow --"
#define CLI_NATIVE_OPTIONS                                                                         \
	(OPT(ENTRY) | OPT(OFFSET) | OPT(LENGTH) | OPT(SCRATCH) | OPT(OUT) | OPT(JOBS) |            \
	 OPT(MAX_HOPS) | OPT(TRACE) | OPT(PADDED) | OPT(EXTENSION) | OPT(CAPACITY) | OPT(PARAMS) | \
	 OPT(MEMORY))

/* Replaces this process with sode_native, which a debugger follows. It returns only on failure. */
int cli_become_native(char *const *argv);

/* The path of what lies at `relative` from this executable's directory. */
int cli_find_beside(const char *relative, char path[PATH_MAX]);

#endif
