/* SPDX-License-Identifier: BSD-3-Clause */

/* The extensions that this process has loaded. Entries are only ever added. */

#ifndef SODE_UTIL_EXTENSION_H
#define SODE_UTIL_EXTENSION_H

#include "sode/extension.h"

#define SODE_MAX_EXTENSIONS 16

uint32_t sode_extension_count(void);

/* An absolute path. */
const char *sode_extension_path(uint32_t index);

#endif
