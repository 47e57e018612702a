/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks of a caller's fields. Each returns 0, or fails with a message that names the field. */

#ifndef SODE_UTIL_CHECK_H
#define SODE_UTIL_CHECK_H

#include <inttypes.h>
#include <stddef.h>

#include "util/error.h"

static inline int
sode_check_limit(const char *name, uint64_t value, uint64_t limit)
{
	if (value > limit) {
		return sode_fail(-E2BIG, "%s is %" PRIu64 ", but the limit is %" PRIu64, name,
				 value, limit);
	}
	return 0;
}

/* Only an empty buffer may be NULL. */
static inline int
sode_check_buffer(const char *name, const void *buffer, const char *len_name, uint64_t len)
{
	if (buffer == NULL && len > 0) {
		return sode_fail(-EINVAL, "%s is NULL, but %s is %" PRIu64, name, len_name, len);
	}
	return 0;
}

/* The same, of a struct's members. */
#define SODE_CHECK_LIMIT(owner, field, limit) sode_check_limit(#field, (owner)->field, limit)
#define SODE_CHECK_BUFFER(owner, buffer, len)                                                      \
	sode_check_buffer(#buffer, (owner)->buffer, #len, (owner)->len)

#endif
