/* SPDX-License-Identifier: BSD-3-Clause */

#include "launch/rpc.h"

#include "spdk/stdinc.h"
#include "spdk/string.h"
#include "util/error.h"

#define PATIENCE_SECONDS 30

/* A read with a timeout is not restarted after a signal, nor even after Ctrl-Z and fg. */
static struct json_object *
receive(int fd)
{
	struct json_tokener *tokener = json_tokener_new();
	time_t deadline = time(NULL) + PATIENCE_SECONDS;
	struct json_object *reply = NULL;
	bool more = tokener != NULL;
	char text[4096];

	while (more) {
		ssize_t len = read(fd, text, sizeof(text));

		if (len > 0) {
			reply = json_tokener_parse_ex(tokener, text, (int)len);
			more = json_tokener_get_error(tokener) == json_tokener_continue;
		} else {
			more = len < 0 && errno == EINTR && time(NULL) < deadline;
		}
	}
	if (tokener != NULL) {
		json_tokener_free(tokener);
	}
	return reply;
}

static int
exchange(int fd, const char *path, const char *request, struct json_object **reply)
{
	const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	size_t len = strlen(request);

	if ((size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s", path) >=
	    sizeof(address.sun_path)) {
		return sode_fail(-EINVAL, "%s is too long a path for a socket", path);
	}
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
	    send(fd, request, len, MSG_NOSIGNAL) != (ssize_t)len) {
		return sode_fail(-ECONNREFUSED, "%s: cannot reach a target's RPC socket there: %s",
				 path, spdk_strerror(errno));
	}
	*reply = receive(fd);
	return *reply != NULL ? 0 : sode_fail(-EPROTO, "%s: no JSON-RPC answer came", path);
}

int
sode_rpc_call(const char *socket_path, const char *method, struct json_object *params,
	      struct json_object **result)
{
	struct json_object *request = json_tokener_parse("{\"jsonrpc\": \"2.0\", \"id\": 1}");
	struct json_object *reply = NULL, *message;
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), rc;

	json_object_object_add(request, "method", json_object_new_string(method));
	if (params != NULL) {
		json_object_object_add(request, "params", params);
	}
	if (fd < 0) {
		rc = sode_fail(-EMFILE, "cannot create a socket: %s", spdk_strerror(errno));
	} else {
		rc = exchange(fd, socket_path, json_object_to_json_string(request), &reply);
		close(fd);
	}
	if (rc == 0 && json_pointer_get(reply, "/error/message", &message) == 0) {
		rc = sode_fail(-EINVAL, "%s: %s", method, json_object_get_string(message));
	}
	if (rc == 0 && result != NULL) {
		*result = json_object_get(json_object_object_get(reply, "result"));
	}
	json_object_put(reply);
	json_object_put(request);
	return rc;
}

int
sode_rpc_set_profile(const char *socket_path, const char *bdev, const char *profile)
{
	struct json_object *parsed = profile != NULL ? json_tokener_parse(profile) : NULL, *params;

	if (profile != NULL && parsed == NULL) {
		return sode_fail(-EINVAL, "the profile is not JSON");
	}
	params = json_object_new_object();
	json_object_object_add(params, "name", json_object_new_string(bdev));
	json_object_object_add(params, "profile", parsed);
	return sode_rpc_call(socket_path, "bdev_sode_set_profile", params, NULL);
}
