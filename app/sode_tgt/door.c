/* SPDX-License-Identifier: BSD-3-Clause */

#include "app/sode_tgt/door.h"

#include "spdk/rpc.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/spdk/secret.h"

#define ADD_HOST "nvmf_subsystem_add_host"
#define ADD_LISTENER "nvmf_subsystem_add_listener"

/* SPDK ignores other parameters of these, so a misspelt key would simply not be asked for. */
static const struct {
	const char *method;
	const char *parameters[7];
} g_lax[] = {
	{ADD_HOST, {"nqn", "host", "dhchap_key", "dhchap_ctrlr_key", "psk", "tgt_name"}},
	{ADD_LISTENER,
	 {"nqn", "listen_address", "secure_channel", "ana_state", "sock_impl", "tgt_name"}},
	{"nvmf_subsystem_add_ns", {"nqn", "namespace", "tgt_name"}},
};

static const char *
text_of(struct json_object *object, const char *name)
{
	const char *text = json_object_get_string(json_object_object_get(object, name));

	return text != NULL ? text : "";
}

/* The call's parameters, if it is of this method and has some. */
static struct json_object *
params_of(struct json_object *call, const char *method)
{
	struct json_object *params = json_object_object_get(call, "params");
	bool matches = strcmp(text_of(call, "method"), method) == 0;

	return matches && json_object_is_type(params, json_type_object) ? params : NULL;
}

static int
check_names(struct json_object *params, const char *method, const char *const *known)
{
	struct json_object_iter member;

	json_object_object_foreachC(params, member)
	{
		const char *const *name = known;

		while (*name != NULL && strcmp(*name, member.key) != 0) {
			name++;
		}
		if (*name == NULL) {
			sode_set_error("%s has no parameter '%.40s'; there are:", method,
				       member.key);
			for (name = known; *name != NULL; name++) {
				sode_set_error("%s %s", sode_last_error(), *name);
			}
			return -EINVAL;
		}
	}
	return 0;
}

/* SPDK would not look at a DH-HMAC-CHAP key until a host came, and would then blame the host. */
static int
check_key(struct json_object *paths, struct json_object *host, const char *parameter,
	  enum sode_secret_kind kind)
{
	const char *path = text_of(paths, text_of(host, parameter));
	struct sode_secret secret;
	int rc = 0;

	if (path[0] != '\0' && (rc = sode_secret_read(path, kind, &secret)) != 0) {
		sode_set_error("%s of %s: %s", parameter, text_of(host, "host"), sode_last_error());
	}
	explicit_bzero(&secret, sizeof(secret));
	return rc;
}

/* SPDK skips an unknown method under a subsystem that it lacks, which could leave a guard out. */
static int
check_method(const char *method)
{
	uint32_t states;

	if ((strcasestr(method, "sode") != NULL || strcasestr(method, "nvmf") != NULL) &&
	    spdk_rpc_get_method_state_mask(method, &states) != 0) {
		return sode_fail(-EINVAL, "there is no method '%.80s'", method);
	}
	return 0;
}

/* Keeps in `closed` the subsystems that admit only listed hosts. */
static void
note_policy(struct json_object *closed, struct json_object *params)
{
	if (json_object_get_boolean(json_object_object_get(params, "allow_any_host"))) {
		json_object_object_del(closed, text_of(params, "nqn"));
	} else if (params != NULL) {
		json_object_object_add(closed, text_of(params, "nqn"), NULL);
	}
}

/* A vfio-user client has no name. SPDK would refuse it, and crash in doing so. */
static int
drop_closed_endpoints(struct json_object *calls)
{
	struct json_object *closed = json_object_new_object();

	if (closed == NULL) {
		return sode_fail_nomem();
	}
	for (size_t i = 0; i < json_object_array_length(calls); i++) {
		struct json_object *call = json_object_array_get_idx(calls, i);

		note_policy(closed, params_of(call, "nvmf_create_subsystem"));
		note_policy(closed, params_of(call, "nvmf_subsystem_allow_any_host"));
	}
	for (size_t i = 0; i < json_object_array_length(calls); i++) {
		struct json_object *call = json_object_array_get_idx(calls, i);
		struct json_object *listener = params_of(call, ADD_LISTENER);
		struct json_object *address = json_object_object_get(listener, "listen_address");

		if (strcasecmp(text_of(address, "trtype"), "vfiouser") == 0 &&
		    json_object_object_get_ex(closed, text_of(listener, "nqn"), NULL)) {
			fprintf(stderr,
				"sode_tgt: warning: not serving the endpoint %s: %s admits only "
				"listed hosts, and a vfio-user client has no name\n",
				text_of(address, "traddr"), text_of(listener, "nqn"));
			/* A call that changes nothing takes its place. */
			json_object_object_del(call, "params");
			json_object_object_add(call, "method",
					       json_object_new_string("nvmf_get_transports"));
		}
	}
	json_object_put(closed);
	return 0;
}

static int
check_call(struct json_object *paths, struct json_object *call)
{
	struct json_object *host = params_of(call, ADD_HOST);
	int rc;

	for (size_t i = 0; i < SPDK_COUNTOF(g_lax); i++) {
		struct json_object *params = params_of(call, g_lax[i].method);

		if (params != NULL &&
		    (rc = check_names(params, g_lax[i].method, g_lax[i].parameters)) != 0) {
			return rc;
		}
	}
	if ((rc = check_method(text_of(call, "method"))) != 0 ||
	    (rc = check_key(paths, host, "dhchap_key", SODE_SECRET_DHCHAP)) != 0 ||
	    (rc = check_key(paths, host, "dhchap_ctrlr_key", SODE_SECRET_DHCHAP)) != 0) {
		return rc;
	}
	return check_key(paths, host, "psk", SODE_SECRET_TLS);
}

int
sode_door_check(struct json_object *calls)
{
	/* Of the keys' files, by the keys' names. */
	struct json_object *paths = json_object_new_object();
	int rc = paths != NULL ? 0 : sode_fail_nomem();

	for (size_t i = 0; i < json_object_array_length(calls) && rc == 0; i++) {
		struct json_object *key =
			params_of(json_object_array_get_idx(calls, i), "keyring_file_add_key");
		const char *name = text_of(key, "name");

		if (name[0] != '\0') {
			json_object_object_add(
				paths, name, json_object_get(json_object_object_get(key, "path")));
		}
	}
	for (size_t i = 0; i < json_object_array_length(calls) && rc == 0; i++) {
		rc = check_call(paths, json_object_array_get_idx(calls, i));
	}
	json_object_put(paths);
	return rc != 0 ? rc : drop_closed_endpoints(calls);
}
