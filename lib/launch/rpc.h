/* SPDX-License-Identifier: BSD-3-Clause */

/* Blocking calls to a target's JSON-RPC socket. */

#ifndef SODE_LAUNCH_RPC_H
#define SODE_LAUNCH_RPC_H

#include <json-c/json.h>

/*
 * Takes over `params`, which may be NULL. The caller puts `*result`, if it asks for it. A refusal
 * is -EINVAL, with the target's message.
 */
int sode_rpc_call(const char *socket_path, const char *method, struct json_object *params,
		  struct json_object **result);

/* bdev_sode_set_profile, with the profile as JSON text, or NULL for none. */
int sode_rpc_set_profile(const char *socket_path, const char *bdev, const char *profile);

#endif
