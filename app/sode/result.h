/* SPDX-License-Identifier: BSD-3-Clause */

/* Handing a chain's final 4 KiB scratch, or a pull's output, to the user. */

#ifndef SODE_APP_RESULT_H
#define SODE_APP_RESULT_H

#include <stddef.h>

/* Writes it to a local file, which may be "-". */
int cli_result_save(const void *bytes, size_t len, const char *path);

/* Prints a scratch in hexadecimal, leaving out the rows that are all zeros. */
void cli_result_show(const unsigned char *scratch);

#endif
