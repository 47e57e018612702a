/* SPDX-License-Identifier: BSD-3-Clause */

/* Showing bytes that came from a program or a file, without letting them steer the terminal. */

#ifndef SODE_APP_TEXT_H
#define SODE_APP_TEXT_H

#include <stdio.h>

/* Writes newlines, tabs and the locale's visible characters as they are, and the rest as \xNN. */
void cli_put_text(FILE *stream, const char *text, size_t len);

/* Writes each byte as a space and two hexadecimal digits. */
void cli_put_hex(FILE *stream, const unsigned char *bytes, size_t len);

/* Ends a line of those with the bytes as ASCII, between bars. */
void cli_put_ascii(FILE *stream, const unsigned char *bytes, size_t len);

#endif
