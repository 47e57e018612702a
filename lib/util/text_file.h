/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_UTIL_TEXT_FILE_H
#define SODE_UTIL_TEXT_FILE_H

#include <stddef.h>

#define SODE_BYTE_ORDER_MARK "\xef\xbb\xbf"

/*
 * Reads a file of at most `limit` bytes, without its UTF-8 byte order mark, and terminates it. It
 * holds no other NUL. The caller frees `*text`. A failure's message starts with the path.
 */
int sode_text_file_read(const char *path, size_t limit, char **text, size_t *len);

/* The number, from 1, of the line that holds `text[at]`. */
size_t sode_text_line(const char *text, size_t at);

#endif
