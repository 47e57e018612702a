/* SPDX-License-Identifier: BSD-3-Clause */

#include "file_bdev/bdev_file.h"
#include "sode_bdev/rpc_params.h"
#include "spdk/rpc.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

struct params {
	char *name;
	char *filename;
	bool direct;
};

/* bdev_sode_file_delete takes only the first. */
static const struct spdk_json_object_decoder g_decoders[] = {
	{"name", offsetof(struct params, name), spdk_json_decode_string, false},
	{"filename", offsetof(struct params, filename), spdk_json_decode_string, false},
	{"direct", offsetof(struct params, direct), spdk_json_decode_bool, true},
};

static void
rpc_create(struct spdk_jsonrpc_request *request, const struct spdk_json_val *json)
{
	struct params params = {};
	int rc = sode_rpc_decode(json, g_decoders, SPDK_COUNTOF(g_decoders), &params);

	if (rc != 0 ||
	    (rc = sode_file_bdev_create(params.name, params.filename, params.direct)) != 0) {
		sode_rpc_respond(request, rc);
	} else {
		struct spdk_json_write_ctx *w = spdk_jsonrpc_begin_result(request);

		spdk_json_write_string(w, params.name);
		spdk_jsonrpc_end_result(request, w);
	}
	free(params.name);
	free(params.filename);
}
SPDK_RPC_REGISTER("bdev_sode_file_create", rpc_create, SPDK_RPC_RUNTIME)

static void
deleted(void *request, int rc)
{
	sode_rpc_respond(request, rc == 0 ? 0 : sode_fail(rc, "%s", spdk_strerror(-rc)));
}

static void
rpc_delete(struct spdk_jsonrpc_request *request, const struct spdk_json_val *json)
{
	struct params params = {};
	int rc = sode_rpc_decode(json, g_decoders, 1, &params);

	if (rc != 0 || (rc = sode_file_bdev_delete(params.name, deleted, request)) != 0) {
		sode_rpc_respond(request, rc);
	}
	free(params.name);
}
SPDK_RPC_REGISTER("bdev_sode_file_delete", rpc_delete, SPDK_RPC_RUNTIME)
