/* SPDX-License-Identifier: BSD-3-Clause */

/* The local files that a chain or a scan starts from. */

#ifndef SODE_APP_LOCAL_H
#define SODE_APP_LOCAL_H

#include <stdint.h>

/* Opens a regular file or a block device for reading, and measures it. */
int cli_open_local(const char *path, int *fd, uint64_t *length);

/* Reads all of a file, which may be "-". If it is over `size`, the message names `what`. */
int cli_read_small(const char *path, const char *what, void *buf, uint32_t size, uint32_t *len);

/* Reads up to 4 KiB of --scratch's file, which may be "-". */
int cli_read_scratch(const char *path, void *scratch, uint32_t *len);

/* Refuses an output, which may be "-", that is the local file that it is made from. */
int cli_check_out_is_not_file(const char *out, const char *file);

#endif
