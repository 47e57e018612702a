/* SPDX-License-Identifier: BSD-3-Clause */

#include "launch/config.h"

#include <json-c/json.h>
#include <stdio.h>
#include <string.h>

#include "util/error.h"

static json_object *
add(json_object *parent, const char *key, json_object *value)
{
	json_object_object_add(parent, key, value);
	return value;
}

static void
add_string(json_object *parent, const char *key, const char *value)
{
	add(parent, key, json_object_new_string(value));
}

/* Appends a call to a subsystem's config, and returns its parameters. */
static json_object *
add_call(json_object *config, const char *method)
{
	json_object *call = json_object_new_object();

	json_object_array_add(config, call);
	add_string(call, "method", method);
	return add(call, "params", json_object_new_object());
}

/* Returns the listener's address. */
static json_object *
add_listener(json_object *config, const char *nqn, const char *trtype, const char *traddr)
{
	json_object *params = add_call(config, "nvmf_subsystem_add_listener");
	json_object *address = add(params, "listen_address", json_object_new_object());

	add_string(params, "nqn", nqn);
	add_string(address, "trtype", trtype);
	add_string(address, "traddr", traddr);
	return address;
}

static void
add_export(json_object *config, const struct sode_child_opts *opts,
	   const struct sode_export *export, uint16_t port)
{
	json_object *params = add_call(config, "nvmf_create_subsystem");

	add_string(params, "nqn", export->nqn);
	add(params, "allow_any_host", json_object_new_boolean(true));

	params = add_call(config, "nvmf_subsystem_add_ns");
	add_string(params, "nqn", export->nqn);
	add_string(add(params, "namespace", json_object_new_object()), "bdev_name", export->bdev);

	for (uint32_t i = 0; i < opts->endpoints; i++) {
		add_listener(config, export->nqn, "VFIOUSER", export->vfio[i]);
	}
	if (opts->tcp) {
		json_object *address = add_listener(config, export->nqn, "TCP", "127.0.0.1");
		char service[sizeof("65535")];

		snprintf(service, sizeof(service), "%u", port);
		add_string(address, "adrfam", "IPv4");
		add_string(address, "trsvcid", service);
	}
}

static json_object *
add_subsystem(json_object *subsystems, const char *name, json_object *config)
{
	json_object *subsystem = json_object_new_object();

	json_object_array_add(subsystems, subsystem);
	add_string(subsystem, "subsystem", name);
	return add(subsystem, "config", config);
}

static void
add_disk(json_object *config, const char *disk)
{
	json_object *params = add_call(config, "bdev_sode_file_create");

	add_string(params, "name", "Disk0");
	add_string(params, "filename", disk);
	add(params, "direct", json_object_new_boolean(true));

	params = add_call(config, "bdev_sode_create");
	add_string(params, "name", "Sode0");
	add_string(params, "base_bdev_name", "Disk0");
}

int
sode_child_config(const struct sode_child_opts *opts, const struct sode_export *exports,
		  uint32_t export_count, uint16_t port, char **text)
{
	json_object *bdevs = json_tokener_parse(opts->bdevs ?: "[]"), *root, *subsystems, *nvmf;

	if (!json_object_is_type(bdevs, json_type_array)) {
		json_object_put(bdevs);
		return sode_fail(-EINVAL, "the target's bdevs are not a JSON array");
	}
	if (opts->disk != NULL) {
		add_disk(bdevs, opts->disk);
	}
	root = json_object_new_object();
	subsystems = add(root, "subsystems", json_object_new_array());
	add_subsystem(subsystems, "bdev", bdevs);

	nvmf = add_subsystem(subsystems, "nvmf", json_object_new_array());
	if (opts->endpoints > 0) {
		add_string(add_call(nvmf, "nvmf_create_transport"), "trtype", "VFIOUSER");
	}
	if (opts->tcp) {
		add_string(add_call(nvmf, "nvmf_create_transport"), "trtype", "TCP");
	}
	for (uint32_t i = 0; i < export_count; i++) {
		add_export(nvmf, opts, &exports[i], port);
	}

	*text = strdup(json_object_to_json_string(root));
	json_object_put(root);
	return *text ? 0 : sode_fail_nomem();
}
