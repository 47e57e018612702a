/* SPDX-License-Identifier: BSD-3-Clause */

/* Handing a chain's final 4 KiB scratch to the user. */

#ifndef SODE_APP_RESULT_H
#define SODE_APP_RESULT_H

/* Writes it to a local file, which may be "-". */
int cli_result_save(const unsigned char *scratch, const char *path);

/* Prints it in hexadecimal, leaving out the rows that are all zeros. */
void cli_result_show(const unsigned char *scratch);

#endif
