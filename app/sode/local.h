/* SPDX-License-Identifier: BSD-3-Clause */

/* The local files that a chain or a scan starts from. */

#ifndef SODE_APP_LOCAL_H
#define SODE_APP_LOCAL_H

#include "args.h"

/* Opens a regular file or a block device for reading, and measures it. */
int cli_open_local(const char *path, int *fd, uint64_t *length);

/* Opens anything that can be read through once, or for "-" standard input, from where it is. */
int cli_open_input(const char *path, int *fd);

/* Reads all of a file, which may be "-". If it is over `size`, the message names `what`. */
int cli_read_small(const char *path, const char *what, void *buf, uint32_t size, uint32_t *len);

/* Reads up to 4 KiB of --scratch's file, which may be "-". */
int cli_read_scratch(const char *path, void *scratch, uint32_t *len);

/* Whether `out`, which may be "-", is the file `input`, by any name. */
bool cli_would_overwrite(const char *out, const char *input);

/* Refuses an output that is the program or a local FILE. `out` may be "-" or NULL. */
int cli_check_out(const struct cli_args *args, const char *out);

#endif
