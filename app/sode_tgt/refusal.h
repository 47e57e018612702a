/* SPDX-License-Identifier: BSD-3-Clause */

/* Finds the call of a config that SPDK refused. Its own log says only "Invalid parameters". */

#ifndef SODE_TGT_REFUSAL_H
#define SODE_TGT_REFUSAL_H

#include <json-c/json.h>

/* `calls` are those of the config that SPDK is about to apply, and must outlive that. */
void sode_refusal_watch(struct json_object *calls);

/* Sets the thread's message for a start that failed with `rc`, and returns that. */
int sode_refusal_explain(int rc, const char *path);

#endif
