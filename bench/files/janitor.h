/* SPDX-License-Identifier: BSD-3-Clause */

/* A small process that undoes something once its parent is done, however the parent ends. */

#ifndef SODE_BENCH_FILES_JANITOR_H
#define SODE_BENCH_FILES_JANITOR_H

#include <sys/types.h>

/* Zeros mean not started. */
struct bench_janitor {
	pid_t pid;
};

/* `undo` runs in a copy of this process as it is now, and returns 0 or -1. */
int bench_janitor_start(struct bench_janitor *janitor, int (*undo)(const char *path),
			const char *path);

/* Has it run now, and waits. Returns 0 or -1, and leaves the error message alone. */
int bench_janitor_finish(struct bench_janitor *janitor);

#endif
