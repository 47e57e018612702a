/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/rpc_params.h"

#include "util/error.h"

static const char *
expected_type(spdk_json_decode_fn decode)
{
	if (decode == spdk_json_decode_string) {
		return "a string";
	}
	if (decode == spdk_json_decode_bool) {
		return "true or false";
	}
	return decode == spdk_json_decode_uuid ? "a UUID" : "a whole number from 0 to 4294967295";
}

int
sode_rpc_decode(const struct spdk_json_val *params, const struct spdk_json_object_decoder *decoders,
		size_t count, void *out)
{
	struct spdk_json_val *key = NULL;
	uint64_t seen = 0;
	size_t i;

	if (params != NULL && params->type != SPDK_JSON_VAL_OBJECT_BEGIN) {
		return sode_fail(-EINVAL, "the parameters must be an object");
	}
	if (params != NULL) {
		key = spdk_json_object_first((struct spdk_json_val *)params);
	}
	for (; key != NULL; key = spdk_json_next(key)) {
		for (i = 0; i < count && !spdk_json_strequal(key, decoders[i].name); i++) {
		}
		if (i == count) {
			return sode_fail(-EINVAL, "unknown parameter '%.*s'", (int)key->len,
					 (const char *)key->start);
		}
		if (seen & (UINT64_C(1) << i)) {
			return sode_fail(-EINVAL, "%s is given twice", decoders[i].name);
		}
		seen |= UINT64_C(1) << i;
		if (decoders[i].decode_func(key + 1, (uint8_t *)out + decoders[i].offset) != 0) {
			return sode_fail(-EINVAL, "%s must be %s", decoders[i].name,
					 expected_type(decoders[i].decode_func));
		}
	}
	for (i = 0; i < count; i++) {
		if (!decoders[i].optional && !(seen & (UINT64_C(1) << i))) {
			return sode_fail(-EINVAL, "%s is missing", decoders[i].name);
		}
	}
	return 0;
}

void
sode_rpc_respond(void *request, int rc)
{
	if (rc == 0) {
		spdk_jsonrpc_send_bool_response(request, true);
	} else {
		spdk_jsonrpc_send_error_response(
			request, rc == -EINVAL ? SPDK_JSONRPC_ERROR_INVALID_PARAMS : rc,
			sode_last_error());
	}
}
