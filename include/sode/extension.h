/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * Extensions: shared libraries that add helpers and placement policies to a process.
 *
 * Build one with `cc -shared -fPIC`, and link it with nothing of SODE's. The process that loads it
 * provides sode_last_error() and the functions of helper.h and placement.h.
 */

#ifndef SODE_EXTENSION_H
#define SODE_EXTENSION_H

#include "helper.h"
#include "placement.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * SODE_EXTENSION(init); names the extension's `int init(void)`, which registers what it adds and
 * returns 0 or a negative errno. It runs once in each process, and maybe before SPDK has started.
 */
#ifdef __cplusplus
#define SODE_EXTENSION(init) extern "C" SODE_EXTENSION_(init)
#else
#define SODE_EXTENSION(init) SODE_EXTENSION_(init)
#endif
#define SODE_EXTENSION_(init)                                                                      \
	__attribute__((visibility("default"))) int (*const sode_extension_v1)(void) = (init)

/**
 * Load an extension for good, before connecting. Loading it again does nothing. If it fails, what
 * it had registered by then stays.
 *
 * \param path A file. It is not searched for.
 * \return 0; an error of open(2); -ENOEXEC if it is not an extension; -ENOSPC past 16 of them; or
 * what its `init` returned.
 */
int sode_extension_load(const char *path);

#ifdef __cplusplus
}
#endif

#endif
