/* SPDX-License-Identifier: BSD-3-Clause */

#include "app/sode/answer.h"
#include "doctor.h"
#include "launch/rpc.h"
#include "sode/sode.h"
#include "spdk/stdinc.h"

#define FULL_HEAP 0.9
#define MOST_MISSES 0.01

struct answers {
	struct json_object *stats, *bdevs, *subsystems, *config, *memory;
};

static struct json_object *
find(struct json_object *array, const char *key, const char *value)
{
	struct json_object *element;

	FOR_EACH_ELEMENT(element, array) {
		if (strcmp(text_of(element, key), value) == 0) {
			return element;
		}
	}
	return NULL;
}

static bool
is_local(struct json_object *listener)
{
	const char *address = text_of(listener, "traddr");

	return strcasecmp(text_of(listener, "trtype"), "VFIOUSER") == 0 ||
	       strncmp(address, "127.", 4) == 0 || strcmp(address, "::1") == 0;
}

static void
check_door(const char *name, struct json_object *subsystem)
{
	struct json_object *listener, *host;

	FOR_EACH_ELEMENT(listener, member(subsystem, "listen_addresses")) {
		bool is_open = number_of(subsystem, "allow_any_host") != 0;

		FOR_EACH_ELEMENT(host, member(subsystem, "hosts")) {
			is_open |= member(host, "dhchap_key") == NULL;
		}
		if (is_open && !is_local(listener)) {
			doctor_say(DOCTOR_WARN, "door",
				   "list the hosts, each with a dhchap_key, as in the example "
				   "secure.json",
				   "%s: a host needs no DH-HMAC-CHAP key to read and write all of "
				   "it at %s",
				   name, text_of(listener, "traddr"));
		}
	}
}

static void
check_export(const char *name, struct json_object *subsystems)
{
	struct json_object *subsystem;
	size_t listeners = 0;

	FOR_EACH_ELEMENT(subsystem, subsystems) {
		if (find(member(subsystem, "namespaces"), "bdev_name", name) != NULL) {
			listeners += length_of(member(subsystem, "listen_addresses"));
			check_door(name, subsystem);
		}
	}
	if (listeners > 0) {
		doctor_ok("export", "%s: listeners: %zu", name, listeners);
	} else {
		doctor_say(DOCTOR_FAIL, "export",
			   "call nvmf_subsystem_add_ns and nvmf_subsystem_add_listener",
			   "%s: no client can reach it", name);
	}
}

static void
check_switches(const char *name, struct json_object *stats, struct json_object *params)
{
	/* An earlier release has no switch. */
	if (member(stats, "pushdown") != NULL && number_of(stats, "pushdown") == 0) {
		doctor_say(DOCTOR_WARN, "pushdown", DOCTOR_FIX_PUSHDOWN, "%s: is off", name);
	} else if (strcmp(text_of(params, "allowed_programs"), "none") == 0) {
		doctor_say(DOCTOR_WARN, "pushdown",
			   "allow some with the RPC bdev_sode_set_allowed_programs",
			   "%s: allows no program", name);
	} else if (strcmp(text_of(stats, "placement"), "host") == 0) {
		doctor_say(DOCTOR_WARN, "pushdown",
			   "choose auto with the RPC bdev_sode_set_placement",
			   "%s: the default placement is host", name);
	} else {
		doctor_ok("pushdown", "%s: is on", name);
	}
	if (number_of(stats, "emulated") != 0) {
		doctor_say(DOCTOR_WARN, "profile", DOCTOR_FIX_PROFILE, "%s: is emulating a device",
			   name);
	}
	if (strcmp(text_of(params, "compiler"), "auto") != 0 &&
	    member(params, "compiler") != NULL) {
		doctor_say(DOCTOR_WARN, "compiler", "create it with the compiler auto",
			   "%s: hot programs are not optimised", name);
	}
	if (number_of(member(stats, "protection_keys"), "in_force") == 0) {
		doctor_say(DOCTOR_NOTE, "keys", NULL, "%s: no protection keys: %s", name,
			   text_of(member(stats, "protection_keys"), "reason"));
	}
}

/* A full cache is normal, since nothing leaves until it is. Many misses as well are not. */
static void
check_cache(const char *name, struct json_object *stats, struct json_object *params,
	    const char *item)
{
	char cached[32], most[32], misses[32], fix[64];

	snprintf(cached, sizeof(cached), "cached_%ss", item);
	snprintf(most, sizeof(most), "max_%ss", item);
	snprintf(misses, sizeof(misses), "%s_misses", item);
	snprintf(fix, sizeof(fix), "raise %s in its config", most);
	if (number_of(stats, cached) >= number_of(params, most) &&
	    number_of(stats, misses) > MOST_MISSES * number_of(stats, "chains")) {
		doctor_say(DOCTOR_WARN, "caches", fix,
			   "%s: the cache of %ss is full, and has missed %.0f times", name, item,
			   number_of(stats, misses));
	}
}

static void
check_history(const char *name, struct json_object *stats)
{
	if (number_of(stats, "turned_away") > 0) {
		doctor_say(
			DOCTOR_NOTE, "load", "if that grows, give the target more reactors with -m",
			"%s: has turned away %.0f commands", name, number_of(stats, "turned_away"));
	}
	if (number_of(stats, "old_greetings") > 0) {
		doctor_say(DOCTOR_NOTE, "wire", "upgrade them when it suits",
			   "%s: has served clients of an earlier release", name);
	}
}

static void
check_base(const char *name, struct json_object *base, struct json_object *config)
{
	struct json_object *nvme =
		member(find(config, "method", "bdev_nvme_set_options"), "params");

	if (strcmp(text_of(base, "product_name"), "Malloc disk") == 0) {
		doctor_say(DOCTOR_WARN, "base",
			   "to keep data, use a file or a drive, as in the example file.json",
			   "%s: is a RAM disk, which is lost when the target stops", name);
	}
	if (member(member(base, "driver_specific"), "nvme") != NULL &&
	    member(nvme, "enable_flush") != NULL && number_of(nvme, "enable_flush") == 0) {
		doctor_say(DOCTOR_WARN, "flush",
			   "set enable_flush in the config's bdev_nvme_set_options",
			   "%s: SPDK drops flushes, so a power cut loses what the drive has cached",
			   name);
	}
}

static void
check_bdev(const struct answers *answers, struct json_object *stats)
{
	const char *name = text_of(stats, "name");
	struct json_object *params =
		member(member(find(answers->bdevs, "name", name), "driver_specific"), "sode");
	struct json_object *base = find(answers->bdevs, "name", text_of(params, "base_bdev_name"));

	check_export(name, answers->subsystems);
	check_base(name, base, answers->config);
	check_switches(name, stats, params);
	check_cache(name, stats, params, "program");
	check_cache(name, stats, params, "map");
	check_history(name, stats);
}

static void
check_process(const char *socket_path, struct json_object *memory)
{
	double used = number_of(memory, "heap_used"), size = number_of(memory, "heap_size");
	struct stat status;

	if (stat(socket_path, &status) == 0 && (status.st_mode & S_IWOTH)) {
		doctor_say(DOCTOR_WARN, "RPC", "chmod o-w it, and start the target under umask 027",
			   "any user who can reach %s controls the target", socket_path);
	} else {
		doctor_ok("RPC", "the target answers");
	}
	if (used > FULL_HEAP * size) {
		doctor_say(DOCTOR_WARN, "heap", "start the target with a larger -s",
			   "%.0f%% of it is in use", 100 * used / size);
	}
}

void
doctor_check_settings(const char *socket_path)
{
	struct answers answers = {};
	struct json_object *stats;

	if (sode_rpc_call(socket_path, "bdev_sode_get_stats", NULL, &answers.stats) != 0 ||
	    sode_rpc_call(socket_path, "bdev_get_bdevs", NULL, &answers.bdevs) != 0 ||
	    sode_rpc_call(socket_path, "framework_get_config",
			  json_tokener_parse("{\"name\": \"bdev\"}"), &answers.config) != 0 ||
	    sode_rpc_call(socket_path, "nvmf_get_subsystems", NULL, &answers.subsystems) != 0) {
		doctor_say(DOCTOR_FAIL, "RPC",
			   "start sode_tgt, give the path of its -r, and run as a user who may "
			   "write to that",
			   "%s", sode_last_error());
	} else {
		/* Another SPDK application that has the bdev lacks this call. */
		sode_rpc_call(socket_path, "sode_get_memory", NULL, &answers.memory);
		check_process(socket_path, answers.memory);
		if (length_of(answers.stats) == 0) {
			doctor_say(DOCTOR_FAIL, "bdev",
				   "call bdev_sode_create, or start the target with -c",
				   "the target has no SODE bdev");
		}
		FOR_EACH_ELEMENT(stats, answers.stats) {
			check_bdev(&answers, stats);
		}
	}
	json_object_put(answers.stats);
	json_object_put(answers.bdevs);
	json_object_put(answers.subsystems);
	json_object_put(answers.config);
	json_object_put(answers.memory);
}
