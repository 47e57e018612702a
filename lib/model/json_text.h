/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_MODEL_JSON_TEXT_H
#define SODE_MODEL_JSON_TEXT_H

#include "spdk/json.h"

/* What `write` writes, which the caller frees, or NULL with the message set. */
char *sode_json_text(void (*write)(const void *arg, struct spdk_json_write_ctx *w),
		     const void *arg);

#endif
