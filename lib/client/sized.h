/* SPDX-License-Identifier: BSD-3-Clause */

/* Public structs start with their size, so that a caller may be older or newer than the library. */

#ifndef SODE_CLIENT_SIZED_H
#define SODE_CLIENT_SIZED_H

#include <stddef.h>
#include <stdint.h>

/* Fills `ours` from the caller's struct, or with zeros for NULL. Returns 0, -EINVAL or -E2BIG. */
int sode_sized_in(void *ours, size_t size, const void *theirs);

/* Fills the caller's struct from `ours`, and with zeros past that. Returns 0 or -EINVAL. */
int sode_sized_out(void *theirs, const void *ours, size_t size);

/* Returns 0, or -EINVAL if `flags` has a bit that `known` lacks. */
int sode_check_flags(uint64_t flags, uint64_t known);

#endif
