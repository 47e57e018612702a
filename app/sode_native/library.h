/* SPDX-License-Identifier: BSD-3-Clause */

/* A program that has been built natively, loaded into this process for good. */

#ifndef SODE_NATIVE_LIBRARY_H
#define SODE_NATIVE_LIBRARY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "sode/bpf.h"

struct native_span {
	uint8_t *start;
	size_t size;
};

struct native_library {
	/* The source, for messages. */
	const char *name;
	int (*entry)(struct bpf_sode *ctx);
	/* It includes sode/bpf_pull.h. */
	bool pulls;
	/* All of it, and the part that it can write. */
	struct native_span whole;
	struct native_span variables;
};

/* `entry` may be NULL, for the only global function. Returns the exit status. */
int native_library_load(const char *name, const char *path, const char *entry,
			struct native_library *library);

#endif
