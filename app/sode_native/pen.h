/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A pen holds one part of the arena on its own, so that ASan sees any access outside that part. It
 * never moves, so a pointer that a program saves is still good at the next hop.
 */

#ifndef SODE_NATIVE_PEN_H
#define SODE_NATIVE_PEN_H

#include <stdbool.h>

#include "library.h"

struct native_pen {
	const char *name;
	/* What the program may touch now. */
	struct native_span span;
};

/* Returns the exit status. */
int native_pen_create(struct native_pen *pen, const char *name, size_t capacity);

/* Makes it hold just these bytes. */
void native_pen_fill(struct native_pen *pen, const void *bytes, size_t size);

/* Whether `address` is inside it, or in the poison around it. */
bool native_pen_is_near(const struct native_pen *pen, const void *address);

#endif
