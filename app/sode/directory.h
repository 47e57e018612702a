/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Directories of a volume, as docs/volume.md describes them. A copy appears whole or not at all,
 * and never replaces one that holds anything.
 */

#ifndef SODE_APP_DIRECTORY_H
#define SODE_APP_DIRECTORY_H

#include <stdbool.h>

#include "copy.h"

/* As the stores do, it drops a leading "/" or "./", but not if a file has that very name. */
const char *cli_file_name(struct sode_volume *volume, const char *name);

/* Whether it is "/" or ".". */
bool cli_is_root(const char *name);
/* False if a file has that name, unless it ends in a slash. */
bool cli_is_directory(struct sode_volume *volume, const char *name);

/* cli_copy_to_volume(), to a name that the user gave. */
int cli_put_file(const struct cli_source *source, struct sode_volume *volume, const char *name,
		 bool replace);
int cli_put_directory(struct sode_volume *volume, const char *path, const char *name);
int cli_get_directory(struct sode_volume *volume, const char *name, const char *path);
int cli_remove_directory(struct sode_volume *volume, const char *name);

#endif
