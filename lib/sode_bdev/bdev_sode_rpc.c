/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/bdev_sode.h"
#include "sode_bdev/rpc_params.h"
#include "spdk/rpc.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

/* Every RPC's parameters are some of those of bdev_sode_create. */
#define PARAM(field, type, is_optional)                                                            \
	{#field, offsetof(struct sode_bdev_opts, field), spdk_json_decode_##type, is_optional}

#define PROFILE_PARAM {"profile", offsetof(struct sode_bdev_opts, profile), keep_json, true}

/* Null is kept too, to be refused: it must not lift a restriction. */
#define ALLOWED_PARAM(is_optional)                                                                 \
	{"allowed_programs", offsetof(struct sode_bdev_opts, allowed_programs), keep_any_json,     \
	 is_optional}

#define DECODE(params, decoders, opts)                                                             \
	(sode_bdev_opts_init(opts), sode_rpc_decode(params, decoders, SPDK_COUNTOF(decoders), opts))

static int
keep_json(const struct spdk_json_val *json, void *out)
{
	*(const struct spdk_json_val **)out = json->type != SPDK_JSON_VAL_NULL ? json : NULL;
	return 0;
}

static int
keep_any_json(const struct spdk_json_val *json, void *out)
{
	*(const struct spdk_json_val **)out = json;
	return 0;
}

static void
free_opts(struct sode_bdev_opts *opts)
{
	free(opts->name);
	free(opts->base_bdev_name);
	free(opts->cpumask);
	free(opts->placement);
	free(opts->protection_keys);
	free(opts->compiler);
}

struct create_request {
	struct spdk_jsonrpc_request *request;
	struct sode_bdev_opts opts;
};

static void
created(void *arg, int rc)
{
	struct create_request *create = arg;

	if (rc == 0) {
		struct spdk_json_write_ctx *w = spdk_jsonrpc_begin_result(create->request);

		spdk_json_write_string(w, create->opts.name);
		spdk_jsonrpc_end_result(create->request, w);
	} else {
		sode_rpc_respond(create->request, rc);
	}
	free_opts(&create->opts);
	free(create);
}

static void
rpc_bdev_sode_create(struct spdk_jsonrpc_request *request, const struct spdk_json_val *params)
{
	static const struct spdk_json_object_decoder decoders[] = {
		PARAM(name, string, false),	   PARAM(base_bdev_name, string, false),
		PARAM(uuid, uuid, true),	   PARAM(cpumask, string, true),
		PARAM(placement, string, true),	   PARAM(protection_keys, string, true),
		PARAM(lease_ms, uint32, true),	   PARAM(max_programs, uint32, true),
		PARAM(max_maps, uint32, true),	   PROFILE_PARAM,
		PARAM(reactor_fuel, uint32, true), ALLOWED_PARAM(true),
		PARAM(compiler, string, true),	   PARAM(reset_zones, bool, true),
		PARAM(pushdown, bool, true),
	};
	struct create_request *create = calloc(1, sizeof(*create));
	int rc;

	if (create == NULL) {
		sode_rpc_respond(request, sode_fail_nomem());
		return;
	}
	create->request = request;
	rc = DECODE(params, decoders, &create->opts);
	if (rc == 0) {
		sode_bdev_create(&create->opts, created, create);
	} else {
		created(create, rc);
	}
}
SPDK_RPC_REGISTER("bdev_sode_create", rpc_bdev_sode_create, SPDK_RPC_RUNTIME)

static void
deleted(void *request, int rc)
{
	sode_rpc_respond(request, rc == 0 ? 0 : sode_fail(rc, "%s", spdk_strerror(-rc)));
}

static void
rpc_bdev_sode_delete(struct spdk_jsonrpc_request *request, const struct spdk_json_val *params)
{
	static const struct spdk_json_object_decoder decoders[] = {PARAM(name, string, false)};
	struct sode_bdev_opts opts;
	int rc = DECODE(params, decoders, &opts);

	if (rc != 0 || (rc = sode_bdev_delete(opts.name, deleted, request)) != 0) {
		sode_rpc_respond(request, rc);
	}
	free_opts(&opts);
}
SPDK_RPC_REGISTER("bdev_sode_delete", rpc_bdev_sode_delete, SPDK_RPC_RUNTIME)

static void
rpc_bdev_sode_set_placement(struct spdk_jsonrpc_request *request,
			    const struct spdk_json_val *params)
{
	static const struct spdk_json_object_decoder decoders[] = {
		PARAM(name, string, false),
		PARAM(placement, string, false),
	};
	struct sode_bdev_opts opts;
	int rc = DECODE(params, decoders, &opts);

	sode_rpc_respond(request,
			 rc != 0 ? rc : sode_bdev_set_placement(opts.name, opts.placement));
	free_opts(&opts);
}
SPDK_RPC_REGISTER("bdev_sode_set_placement", rpc_bdev_sode_set_placement, SPDK_RPC_RUNTIME)

static void
rpc_bdev_sode_set_pushdown(struct spdk_jsonrpc_request *request, const struct spdk_json_val *params)
{
	static const struct spdk_json_object_decoder decoders[] = {
		PARAM(name, string, false),
		PARAM(pushdown, bool, false),
	};
	struct sode_bdev_opts opts;
	int rc = DECODE(params, decoders, &opts);

	sode_rpc_respond(request, rc != 0 ? rc : sode_bdev_set_pushdown(opts.name, opts.pushdown));
	free_opts(&opts);
}
SPDK_RPC_REGISTER("bdev_sode_set_pushdown", rpc_bdev_sode_set_pushdown, SPDK_RPC_RUNTIME)

static void
rpc_bdev_sode_set_profile(struct spdk_jsonrpc_request *request, const struct spdk_json_val *params)
{
	static const struct spdk_json_object_decoder decoders[] = {
		PARAM(name, string, false),
		PROFILE_PARAM,
	};
	struct sode_bdev_opts opts;
	int rc = DECODE(params, decoders, &opts);

	sode_rpc_respond(request, rc != 0 ? rc : sode_bdev_set_profile(opts.name, opts.profile));
	free_opts(&opts);
}
SPDK_RPC_REGISTER("bdev_sode_set_profile", rpc_bdev_sode_set_profile, SPDK_RPC_RUNTIME)

static void
rpc_bdev_sode_set_allowed_programs(struct spdk_jsonrpc_request *request,
				   const struct spdk_json_val *params)
{
	static const struct spdk_json_object_decoder decoders[] = {
		PARAM(name, string, false),
		ALLOWED_PARAM(false),
	};
	struct sode_bdev_opts opts;
	int rc = DECODE(params, decoders, &opts);

	sode_rpc_respond(
		request,
		rc != 0 ? rc : sode_bdev_set_allowed_programs(opts.name, opts.allowed_programs));
	free_opts(&opts);
}
SPDK_RPC_REGISTER("bdev_sode_set_allowed_programs", rpc_bdev_sode_set_allowed_programs,
		  SPDK_RPC_RUNTIME)

static void
rpc_bdev_sode_get_stats(struct spdk_jsonrpc_request *request, const struct spdk_json_val *params)
{
	static const struct spdk_json_object_decoder decoders[] = {PARAM(name, string, true)};
	struct sode_bdev_opts opts;
	int rc = DECODE(params, decoders, &opts);

	if (rc == 0 && opts.name != NULL) {
		rc = sode_bdev_check_name(opts.name);
	}
	if (rc == 0) {
		struct spdk_json_write_ctx *w = spdk_jsonrpc_begin_result(request);

		sode_bdev_write_stats(opts.name, w);
		spdk_jsonrpc_end_result(request, w);
	} else {
		sode_rpc_respond(request, rc);
	}
	free_opts(&opts);
}
SPDK_RPC_REGISTER("bdev_sode_get_stats", rpc_bdev_sode_get_stats, SPDK_RPC_RUNTIME)
