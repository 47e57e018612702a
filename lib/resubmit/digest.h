/* SPDX-License-Identifier: BSD-3-Clause */

/* A program's hash as people see it. */

#ifndef SODE_RESUBMIT_DIGEST_H
#define SODE_RESUBMIT_DIGEST_H

#include <stdio.h>

#include "resubmit/wire.h"

#define SODE_DIGEST_TEXT_SIZE (2 * SODE_DIGEST_SIZE + 1)

/* Returns `text`. */
static inline char *
sode_digest_text(const uint8_t *digest, char text[SODE_DIGEST_TEXT_SIZE])
{
	for (size_t i = 0; i < SODE_DIGEST_SIZE; i++) {
		snprintf(text + 2 * i, 3, "%02x", digest[i]);
	}
	return text;
}

#endif
