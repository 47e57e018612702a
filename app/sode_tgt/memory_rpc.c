/* SPDX-License-Identifier: BSD-3-Clause */

#include "spdk/rpc.h"
#include "util/dpdk/memory.h"

static void
rpc_sode_get_memory(struct spdk_jsonrpc_request *request, const struct spdk_json_val *params)
{
	struct spdk_json_write_ctx *w;
	struct sode_memory memory;

	if (params != NULL) {
		spdk_jsonrpc_send_error_response(request, SPDK_JSONRPC_ERROR_INVALID_PARAMS,
						 "sode_get_memory takes no parameters");
		return;
	}
	memory = sode_memory_now();
	w = spdk_jsonrpc_begin_result(request);
	spdk_json_write_object_begin(w);
	spdk_json_write_named_uint64(w, "heap_size", memory.heap_size);
	spdk_json_write_named_uint64(w, "heap_used", memory.heap_used);
	spdk_json_write_named_uint64(w, "malloc_used", memory.malloc_used);
	spdk_json_write_object_end(w);
	spdk_jsonrpc_end_result(request, w);
}
SPDK_RPC_REGISTER("sode_get_memory", rpc_sode_get_memory, SPDK_RPC_RUNTIME)
