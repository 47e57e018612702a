/* SPDX-License-Identifier: BSD-3-Clause */

/* What SODE's RPCs share: errors that name their cause. */

#ifndef SODE_BDEV_RPC_PARAMS_H
#define SODE_BDEV_RPC_PARAMS_H

#include "spdk/jsonrpc.h"

/*
 * spdk_json_decode_object(), but a failure returns -EINVAL with a message that names the key.
 * NULL stands for an empty object.
 */
int sode_rpc_decode(const struct spdk_json_val *params,
		    const struct spdk_json_object_decoder *decoders, size_t count, void *out);

/* Answers `true`, or with a non-zero `rc` the thread's error message. */
void sode_rpc_respond(void *request, int rc);

#endif
