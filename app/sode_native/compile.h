/* SPDX-License-Identifier: BSD-3-Clause */

/* Building a program's C as a shared library, with the sanitizers. */

#ifndef SODE_NATIVE_COMPILE_H
#define SODE_NATIVE_COMPILE_H

#define NATIVE_PATH_SIZE 48

/*
 * The library is a file in memory, so that no crash leaves it behind. `path` names it, also to a
 * debugger, for as long as this process lives. Returns the exit status.
 */
int native_compile(const char *source, char *const *flags, int flag_count,
		   char path[NATIVE_PATH_SIZE]);

#endif
