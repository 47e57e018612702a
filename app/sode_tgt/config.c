/* SPDX-License-Identifier: BSD-3-Clause */

#include "app/sode_tgt/config.h"

#include <json-c/json.h>

#include "app/sode_tgt/door.h"
#include "spdk/stdinc.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/json/parse.h"
#include "util/spdk/secret.h"
#include "util/text_file.h"

#define MAX_CONFIG (16U << 20)

struct sode_config {
	struct json_object *root;
	/* Arrays: every subsystem's calls, and the directories created. */
	struct json_object *calls;
	struct json_object *created;
};

static struct json_object *
get(struct json_object *object, const char *pointer)
{
	struct json_object *found = NULL;

	json_pointer_get(object, pointer, &found);
	return found;
}

static bool
is_text(struct json_object *value, const char *text)
{
	return json_object_is_type(value, json_type_string) &&
	       strcasecmp(json_object_get_string(value), text) == 0;
}

static int
read_and_parse(struct sode_config *config, const char *path)
{
	const char *secret;
	char *text = NULL;
	size_t len = 0;
	int rc = sode_text_file_read(path, MAX_CONFIG, &text, &len);

	/* SPDK would put it in its log, as a name or a path that it cannot find. */
	if (rc == 0 && (secret = sode_secret_find(text)) != NULL) {
		rc = sode_fail(-EINVAL,
			       "%s:%zu: a key is in the config: keep it in a file of its own, and "
			       "name that with keyring_file_add_key",
			       path, sode_text_line(text, secret - text));
	}
	if (rc == 0) {
		rc = sode_json_file_parse(path, text, len, &config->root);
	}
	free(text);
	return rc;
}

/* Whether it has a string `name`, and nothing else but a `body` of this type or null. */
static bool
has_shape(struct json_object *object, const char *name, const char *body, enum json_type type)
{
	struct json_object *value = NULL;
	bool has_body = json_object_object_get_ex(object, body, &value);

	return json_object_is_type(json_object_object_get(object, name), json_type_string) &&
	       (value == NULL || json_object_is_type(value, type)) &&
	       json_object_object_length(object) == 1 + has_body;
}

/* SPDK would start an empty target from a config that has no "subsystems". */
static int
collect_calls(struct sode_config *config, const char *path)
{
	struct json_object *subsystems = get(config->root, "/subsystems");

	if (!json_object_is_type(subsystems, json_type_array)) {
		return sode_fail(-EINVAL, "%s: a config is an object with a \"subsystems\" array",
				 path);
	}
	for (size_t i = 0; i < json_object_array_length(subsystems); i++) {
		struct json_object *calls =
			get(json_object_array_get_idx(subsystems, i), "/config");

		if (!has_shape(json_object_array_get_idx(subsystems, i), "subsystem", "config",
			       json_type_array)) {
			return sode_fail(-EINVAL,
					 "%s: subsystem %zu must have just a \"subsystem\" name "
					 "and a \"config\" array",
					 path, i + 1);
		}
		for (size_t j = 0; calls != NULL && j < json_object_array_length(calls); j++) {
			struct json_object *call = json_object_array_get_idx(calls, j);

			if (!has_shape(call, "method", "params", json_type_object)) {
				return sode_fail(-EINVAL,
						 "%s: call %zu of subsystem %zu must have just a "
						 "\"method\" name and a \"params\" object",
						 path, j + 1, i + 1);
			}
			json_object_array_add(config->calls, json_object_get(call));
		}
	}
	return 0;
}

int
sode_config_load(const char *path, struct sode_config **_config)
{
	struct sode_config *config = calloc(1, sizeof(*config));
	int rc;

	if (config == NULL || (config->calls = json_object_new_array()) == NULL ||
	    (config->created = json_object_new_array()) == NULL) {
		rc = sode_fail_nomem();
	} else if ((rc = read_and_parse(config, path)) == 0 &&
		   (rc = collect_calls(config, path)) == 0 &&
		   (rc = sode_door_check(config->calls)) != 0) {
		sode_set_error("%s: %s", path, sode_last_error());
	}
	if (rc != 0) {
		sode_config_free(config);
		return rc;
	}
	*_config = config;
	return 0;
}

void
sode_config_free(struct sode_config *config)
{
	if (config == NULL) {
		return;
	}
	for (size_t i = 0; config->created != NULL && i < json_object_array_length(config->created);
	     i++) {
		rmdir(json_object_get_string(json_object_array_get_idx(config->created, i)));
	}
	json_object_put(config->created);
	json_object_put(config->calls);
	json_object_put(config->root);
	free(config);
}

const char *
sode_config_text(struct sode_config *config)
{
	return json_object_to_json_string(config->root);
}

struct json_object *
sode_config_calls(const struct sode_config *config)
{
	return config->calls;
}

uint64_t
sode_config_ram_mib(const struct sode_config *config)
{
	double mib = 0;

	for (size_t i = 0; i < json_object_array_length(config->calls); i++) {
		struct json_object *call = json_object_array_get_idx(config->calls, i);

		/* Each is aligned to 2 MiB. */
		if (is_text(get(call, "/method"), "bdev_malloc_create")) {
			mib += json_object_get_double(get(call, "/params/num_blocks")) *
				       json_object_get_double(get(call, "/params/block_size")) /
				       (1 << 20) +
			       4;
		}
	}
	return (uint64_t)spdk_max(0, spdk_min(mib, UINT32_MAX));
}

static int
prepare_endpoint(struct sode_config *config, struct json_object *directory)
{
	const char *path = json_object_get_string(directory);
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct stat status;
	int fd, rc = 0;

	if ((size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s/cntrl", path) >=
	    sizeof(address.sun_path)) {
		return sode_fail(-EINVAL, "the endpoint %s is too long a path for a socket", path);
	}
	/* Whoever can open the socket can read the namespace, so it is private unless made first.
	 */
	if (mkdir(path, 0700) == 0) {
		json_object_array_add(config->created, json_object_get(directory));
	} else if (errno != EEXIST) {
		return sode_fail(-EINVAL, "cannot create the endpoint %s: %s", path,
				 spdk_strerror(errno));
	}
	if (lstat(address.sun_path, &status) != 0 || !S_ISSOCK(status.st_mode)) {
		return 0;
	}
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0) {
		return sode_fail(-EINVAL, "cannot create a socket: %s", spdk_strerror(errno));
	}
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 &&
	    errno == ECONNREFUSED) {
		unlink(address.sun_path);
	} else {
		rc = sode_fail(-EBUSY, "another target is serving the endpoint %s", path);
	}
	close(fd);
	return rc;
}

int
sode_config_prepare_endpoints(struct sode_config *config)
{
	int rc = 0;

	for (size_t i = 0; i < json_object_array_length(config->calls) && rc == 0; i++) {
		struct json_object *call = json_object_array_get_idx(config->calls, i);
		struct json_object *directory = get(call, "/params/listen_address/traddr");

		if (is_text(get(call, "/method"), "nvmf_subsystem_add_listener") &&
		    is_text(get(call, "/params/listen_address/trtype"), "vfiouser") &&
		    json_object_is_type(directory, json_type_string)) {
			rc = prepare_endpoint(config, directory);
		}
	}
	return rc;
}
