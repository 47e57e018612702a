/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Running one task natively. This stands in for lib/program under the real hop logic: it provides
 * sode_code_layout() and sode_code_run_printing(). The process has one program, and runs one
 * thread at a time.
 */

#ifndef SODE_NATIVE_TASK_H
#define SODE_NATIVE_TASK_H

#include "app/sode/watch.h"
#include "library.h"
#include "pen.h"
#include "program/program.h"

enum native_part {
	NATIVE_CONTEXT,
	NATIVE_SCRATCH,
	NATIVE_DATA,
	NATIVE_PARTS,
};

struct sode_code {
	struct native_library library;
	/* Whether the data has at least 4 KiB, as in a real arena, or only the bytes read. */
	bool padded;
	/* Its callback gets each print at once, so that a crash or a breakpoint holds none back. */
	const struct sode_request *request;
	struct cli_watch *watch;

	/* The rest is set by native_code_prepare(). */
	struct sode_code_layout layout;
	struct native_pen pens[NATIVE_PARTS];

	/* The task that is running, if `stack_top` is not NULL. */
	uint8_t *stack_top;
	uint32_t hop;
	uint32_t job;
	struct sode_console console;
};

/* `code` must last as long as the process. Returns the exit status. */
int native_code_prepare(struct sode_code *code);

#endif
