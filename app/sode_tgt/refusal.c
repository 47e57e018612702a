/* SPDX-License-Identifier: BSD-3-Clause */

#include "app/sode_tgt/refusal.h"

#include "spdk/jsonrpc.h"
#include "util/error.h"

#define NO_CALL SIZE_MAX

/* The linker sends SPDK's calls to the second of each pair. */
int real_find(const char *method,
	      uint32_t *states) __asm__("__real_spdk_rpc_get_method_state_mask");
int note_call(const char *method,
	      uint32_t *states) __asm__("__wrap_spdk_rpc_get_method_state_mask");
struct spdk_jsonrpc_client_response *real_response(struct spdk_jsonrpc_client *client) __asm__(
	"__real_spdk_jsonrpc_client_get_response");
struct spdk_jsonrpc_client_response *note_response(struct spdk_jsonrpc_client *client) __asm__(
	"__wrap_spdk_jsonrpc_client_get_response");

/* These belong to the main thread. The others are indexes into the first. */
static struct json_object *g_calls;
static size_t g_next, g_current = NO_CALL, g_refused = NO_CALL;

void
sode_refusal_watch(struct json_object *calls)
{
	g_calls = json_object_array_length(calls) > 0 ? calls : NULL;
}

static const char *
method_at(size_t index)
{
	return json_object_get_string(
		json_object_object_get(json_object_array_get_idx(g_calls, index), "method"));
}

/* SPDK goes through all the calls twice, before and after it starts, and looks each one up. */
int
note_call(const char *method, uint32_t *states)
{
	g_current = NO_CALL;
	if (g_calls != NULL && strcmp(method_at(g_next), method) == 0) {
		g_current = g_next;
		g_next = (g_next + 1) % json_object_array_length(g_calls);
	}
	return real_find(method, states);
}

struct spdk_jsonrpc_client_response *
note_response(struct spdk_jsonrpc_client *client)
{
	struct spdk_jsonrpc_client_response *response = real_response(client);

	g_refused = response != NULL && response->error != NULL ? g_current : NO_CALL;
	return response;
}

/* It does not quote the parameters, since those of a disk's encryption are secret. */
int
sode_refusal_explain(int rc, const char *path)
{
	size_t number = 0;

	if (g_refused == NO_CALL) {
		return sode_fail(rc, "stopped after the error above");
	}
	for (size_t i = 0; i <= g_refused; i++) {
		number += strcmp(method_at(i), method_at(g_refused)) == 0;
	}
	return sode_fail(rc, "%s: stopped after the error above, which is from call %zu of %s",
			 path, number, method_at(g_refused));
}
