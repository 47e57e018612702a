/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Directories of a volume, as docs/volume.md describes them. A copy appears whole or not at all,
 * and never replaces one that holds anything.
 */

#ifndef SODE_APP_DIRECTORY_H
#define SODE_APP_DIRECTORY_H

#include <stdbool.h>

#include "sode/sode.h"

/* False if a file has that very name, unless it ends in a slash. */
bool cli_is_directory(struct sode_volume *volume, const char *name);

int cli_put_directory(struct sode_volume *volume, const char *path, const char *name);
int cli_get_directory(struct sode_volume *volume, const char *name, const char *path);
int cli_remove_directory(struct sode_volume *volume, const char *name);

#endif
