/* SPDX-License-Identifier: BSD-3-Clause */

/* The module, and the life of each device. */

#include "sode_bdev/hop.h"
#include "sode_bdev/tracepoints.h"
#include "spdk/string.h"
#include "spdk/util.h"
#include "util/error.h"

/* The namespace in which a device's UUID is derived from its base's. */
#define UUID_NAMESPACE "0d9e5c4a-6b1f-4c57-9a53-50de50de50de"

#define MAX_PROGRAM_BYTES (8U << 20)
#define MAX_MAP_BYTES (64U << 20)

/* Each client has one proof at a time, and this many clients can have one at once. */
#define COMPILER_THREADS 4

/* The slowest code known spends its part of this in well under a millisecond. */
#define DEFAULT_REACTOR_FUEL (1U << 17)

static const char *const g_compilers[] = {
	[SODE_COMPILER_LLVM] = "auto",
	[SODE_COMPILER_JIT] = "jit",
	[SODE_COMPILER_NONE] = "interpreter",
};

static TAILQ_HEAD(, sode_device) g_devices = TAILQ_HEAD_INITIALIZER(g_devices);

static int
module_init(void)
{
	return spdk_iobuf_register_module(SODE_IOBUF_MODULE);
}

static void
module_fini(void)
{
	spdk_iobuf_unregister_module(SODE_IOBUF_MODULE);
}

static int
io_size(void)
{
	return sizeof(struct sode_io);
}

static struct spdk_bdev_module g_module = {
	.name = "sode",
	.module_init = module_init,
	.module_fini = module_fini,
	.get_ctx_size = io_size,
};

SPDK_BDEV_MODULE_REGISTER(sode, &g_module)

static void
free_device(struct sode_device *device)
{
	sode_processors_stop(device);
	sode_wall_fini(&device->wall);
	sode_worker_destroy(device->compiler);
	sode_runner_stop(device);
	sode_allowed_fini(&device->allowed);
	sode_cache_fini(&device->programs);
	sode_cache_fini(&device->maps);
	sode_stats_fini(&device->stats);
	spdk_trace_unregister_owner(device->tpoint_owner);
	sode_lease_fini(&device->lease);
	sode_base_close(&device->base);
	free(device->bdev.name);
	free(device);
}

static void
channels_gone(void *arg)
{
	struct sode_device *device = arg;

	if (device->registered) {
		spdk_bdev_destruct_done(&device->bdev, 0);
	}
	free_device(device);
}

static void
tear_down(void *arg)
{
	struct sode_device *device = arg;

	TAILQ_REMOVE(&g_devices, device, link);
	spdk_io_device_unregister(device, channels_gone);
}

static int
destruct(void *device)
{
	spdk_thread_send_msg(spdk_thread_get_app_thread(), tear_down, device);
	return 1;
}

static bool
io_type_supported(void *ctx, enum spdk_bdev_io_type type)
{
	struct sode_device *device = ctx;

	switch (type) {
	case SPDK_BDEV_IO_TYPE_NVME_IO:
	case SPDK_BDEV_IO_TYPE_NVME_IOV_MD:
		return true;
	case SPDK_BDEV_IO_TYPE_FLUSH:
		return sode_base_can_flush(&device->base);
	case SPDK_BDEV_IO_TYPE_GET_ZONE_INFO:
	case SPDK_BDEV_IO_TYPE_ZONE_MANAGEMENT:
	case SPDK_BDEV_IO_TYPE_ZONE_APPEND:
		return device->bdev.zoned;
	case SPDK_BDEV_IO_TYPE_WRITE_ZEROES:
	case SPDK_BDEV_IO_TYPE_UNMAP:
		return !device->bdev.zoned && spdk_bdev_io_type_supported(device->base.bdev, type);
	case SPDK_BDEV_IO_TYPE_READ:
	case SPDK_BDEV_IO_TYPE_WRITE:
	case SPDK_BDEV_IO_TYPE_RESET:
		return spdk_bdev_io_type_supported(device->base.bdev, type);
	default:
		return false;
	}
}

static const char *
placement_of(const struct sode_device *device)
{
	return sode_policy_at(device->default_policy)->name;
}

/* The parameters of bdev_sode_create that would make this device as it is now. */
static void
write_params(struct sode_device *device, const char *key, struct spdk_json_write_ctx *w)
{
	spdk_json_write_named_object_begin(w, key);
	spdk_json_write_named_string(w, "name", device->bdev.name);
	spdk_json_write_named_string(w, "base_bdev_name", spdk_bdev_get_name(device->base.bdev));
	spdk_json_write_named_uuid(w, "uuid", &device->bdev.uuid);
	if (device->processor_count > 0) {
		spdk_json_write_named_string_fmt(w, "cpumask", "0x%s",
						 spdk_cpuset_fmt(&device->cpumask));
	}
	spdk_json_write_named_string(w, "placement", placement_of(device));
	spdk_json_write_named_bool(w, "pushdown", device->pushdown);
	spdk_json_write_named_string(w, "protection_keys", device->wall.mode);
	spdk_json_write_named_uint32(w, "lease_ms", device->lease.duration_ms);
	spdk_json_write_named_uint32(w, "max_programs", device->programs.max_count);
	spdk_json_write_named_uint32(w, "max_maps", device->maps.max_count);
	spdk_json_write_named_uint32(w, "reactor_fuel", device->reactor_fuel);
	spdk_json_write_named_string(w, "compiler", g_compilers[device->best_compiler]);
	sode_allowed_write(&device->allowed, w);
	if (device->emulator.generation != 0) {
		spdk_json_write_name(w, "profile");
		sode_profile_write(&device->emulator.model.profile, w);
	}
	spdk_json_write_object_end(w);
}

static int
dump_info_json(void *device, struct spdk_json_write_ctx *w)
{
	write_params(device, "sode", w);
	return 0;
}

static void
write_config_json(struct spdk_bdev *bdev, struct spdk_json_write_ctx *w)
{
	spdk_json_write_object_begin(w);
	spdk_json_write_named_string(w, "method", "bdev_sode_create");
	write_params(bdev->ctxt, "params", w);
	spdk_json_write_object_end(w);
}

static const struct spdk_bdev_fn_table g_fn_table = {
	.destruct = destruct,
	.submit_request = sode_io_submit,
	.io_type_supported = io_type_supported,
	.get_io_channel = spdk_get_io_channel,
	.dump_info_json = dump_info_json,
	.write_config_json = write_config_json,
};

/* Chains end at their next hop, and nothing is held back any longer. */
static void
begin_removal(struct sode_device *device)
{
	device->removing = true;
	sode_emulator_set(&device->emulator, NULL);
}

static void
on_base_event(enum spdk_bdev_event_type type, struct spdk_bdev *base, void *arg)
{
	struct sode_device *device = arg;

	if (type != SPDK_BDEV_EVENT_REMOVE || device->removing) {
		return;
	}
	begin_removal(device);
	if (device->registered) {
		spdk_bdev_unregister(&device->bdev, NULL, NULL);
	}
}

static const char *
policy_name_at(const void *unused, uint32_t index)
{
	return sode_policy_at(index)->name;
}

static int
set_policy(struct sode_device *device, const char *name)
{
	int index = sode_policy_find(name);

	if (index < 0) {
		return sode_policy_fail_unknown(name, sode_policy_count(), policy_name_at, NULL);
	}
	device->default_policy = (uint32_t)index;
	return 0;
}

static int
set_profile(struct sode_device *device, const struct spdk_json_val *json)
{
	struct sode_profile profile;
	int rc = json != NULL ? sode_profile_decode(json, &profile) : 0;

	if (rc == 0) {
		sode_emulator_set(&device->emulator, json != NULL ? &profile : NULL);
	}
	return rc;
}

static int
check_range(const char *name, uint32_t value, uint32_t least, uint32_t most)
{
	if (value < least || value > most) {
		return sode_fail(-EINVAL, "%s is %u, but must be from %u to %u", name, value, least,
				 most);
	}
	return 0;
}

static int
set_compiler(struct sode_device *device, const char *name)
{
	for (size_t i = 0; i < SPDK_COUNTOF(g_compilers); i++) {
		if (strcmp(name, g_compilers[i]) == 0) {
			device->best_compiler = (enum sode_compiler)i;
			return 0;
		}
	}
	return sode_fail(-EINVAL, "unknown compiler '%s': use auto, jit or interpreter", name);
}

static int
check_opts(const struct sode_bdev_opts *opts)
{
	int rc;

	if (opts->name[0] == '\0') {
		return sode_fail(-EINVAL, "name is empty");
	}
	if (spdk_interrupt_mode_is_enabled()) {
		return sode_fail(-ENOTSUP,
				 "a SODE bdev needs polling reactors, not interrupt mode");
	}
	if ((rc = check_range("lease_ms", opts->lease_ms, 100, 3600000)) != 0 ||
	    (rc = check_range("reactor_fuel", opts->reactor_fuel, 1024, SODE_MAX_FUEL)) != 0 ||
	    (rc = check_range("max_programs", opts->max_programs, 1, 1024)) != 0) {
		return rc;
	}
	return check_range("max_maps", opts->max_maps, SODE_MAX_FILES, 1U << 18);
}

static void
describe_bdev(struct sode_device *device, const struct spdk_uuid *uuid)
{
	const struct spdk_bdev *base = device->base.bdev;
	struct spdk_bdev *bdev = &device->bdev;
	struct spdk_uuid space;

	bdev->product_name = "SODE computational disk";
	bdev->ctxt = device;
	bdev->module = &g_module;
	bdev->fn_table = &g_fn_table;
	bdev->blocklen = base->blocklen;
	bdev->phys_blocklen = base->phys_blocklen;
	bdev->blockcnt = base->blockcnt;
	bdev->required_alignment = base->required_alignment;
	bdev->optimal_io_boundary = base->optimal_io_boundary;
	bdev->write_cache = base->write_cache || device->base.fd >= 0;
	bdev->numa = base->numa;
	bdev->zoned = base->zoned;
	bdev->zone_size = base->zone_size;
	bdev->max_open_zones = base->max_open_zones;
	bdev->max_active_zones = base->max_active_zones;
	bdev->optimal_open_zones = base->optimal_open_zones;
	bdev->uuid = *uuid;
	if (spdk_uuid_is_null(uuid)) {
		spdk_uuid_parse(&space, UUID_NAMESPACE);
		spdk_uuid_generate_sha1(&bdev->uuid, &space, (const char *)&base->uuid,
					sizeof(base->uuid));
	}
}

static void
register_device(struct sode_base *base)
{
	struct sode_device *device = SPDK_CONTAINEROF(base, struct sode_device, base);
	int rc = -ENODEV;

	spdk_io_device_register(device, sode_channel_create, sode_channel_destroy,
				sizeof(struct sode_channel), device->bdev.name);
	TAILQ_INSERT_TAIL(&g_devices, device, link);
	if (!device->removing) {
		rc = spdk_bdev_register(&device->bdev);
	}
	device->registered = rc == 0;
	if (rc != 0) {
		sode_set_error("cannot register the bdev %s: %s", device->bdev.name,
			       rc == -EEXIST ? "its name or UUID exists" : spdk_strerror(-rc));
	}
	device->created(device->created_arg, rc);
	if (rc != 0) {
		tear_down(device);
	}
}

static void
zones_loaded(struct sode_base *base, int rc)
{
	struct sode_device *device = SPDK_CONTAINEROF(base, struct sode_device, base);

	if (rc == 0) {
		register_device(base);
	} else {
		device->created(device->created_arg, rc);
		free_device(device);
	}
}

static int
set_up(struct sode_device *device, const struct sode_bdev_opts *opts)
{
	int rc;

	device->base.fd = -1;
	sode_emulator_init(&device->emulator);
	sode_stats_init(&device->stats);
	device->tpoint_owner = spdk_trace_register_owner(SODE_TPOINT_OWNER, opts->name);
	sode_cache_init(&device->programs, opts->max_programs, MAX_PROGRAM_BYTES);
	sode_cache_init(&device->maps, opts->max_maps, MAX_MAP_BYTES);
	sode_allowed_init(&device->allowed);
	device->reactor_fuel = opts->reactor_fuel;
	device->pushdown = opts->pushdown;
	device->bdev.name = strdup(opts->name);
	if (sode_lease_init(&device->lease, opts->lease_ms) != 0 || device->bdev.name == NULL) {
		return sode_fail_nomem();
	}
	if ((rc = check_opts(opts)) != 0 ||
	    (rc = set_policy(device, opts->placement ? opts->placement : "auto")) != 0 ||
	    (rc = set_compiler(device, opts->compiler ? opts->compiler : "auto")) != 0 ||
	    (rc = set_profile(device, opts->profile)) != 0 ||
	    (rc = sode_load_allow(device, opts->allowed_programs)) != 0 ||
	    (rc = sode_wall_init(&device->wall, opts->protection_keys)) != 0 ||
	    (opts->cpumask != NULL && (rc = sode_processors_start(device, opts->cpumask)) != 0) ||
	    (rc = sode_runner_start(device)) != 0 ||
	    (rc = sode_worker_create_shared("sode_compiler", COMPILER_THREADS, 1,
					    &device->compiler)) != 0) {
		return rc;
	}
	rc = sode_base_open(&device->base, opts->base_bdev_name, &g_module, on_base_event, device);
	if (rc == 0 && opts->reset_zones && !spdk_bdev_is_zoned(device->base.bdev)) {
		return sode_fail(-EINVAL, "reset_zones is set, but the base bdev %s is not zoned",
				 opts->base_bdev_name);
	}
	/* Nothing may be erased for a bdev that will be refused. */
	if (rc == 0 && opts->reset_zones && spdk_bdev_get_by_name(opts->name) != NULL) {
		return sode_fail(-EEXIST, "cannot register the bdev %s: its name exists",
				 opts->name);
	}
	return rc;
}

void
sode_bdev_opts_init(struct sode_bdev_opts *opts)
{
	*opts = (struct sode_bdev_opts){.lease_ms = 5000,
					.max_programs = 64,
					.max_maps = 4096,
					.reactor_fuel = DEFAULT_REACTOR_FUEL,
					.pushdown = true};
}

static void
create_now(const struct sode_bdev_opts *opts, sode_bdev_create_cb done, void *arg)
{
	struct sode_device *device = calloc(1, sizeof(*device));
	int rc;

	if (device == NULL) {
		done(arg, sode_fail_nomem());
		return;
	}
	rc = set_up(device, opts);
	if (rc != 0) {
		free_device(device);
		done(arg, rc);
		return;
	}
	describe_bdev(device, &opts->uuid);
	sode_disk_init(&device->disk, &device->base);
	device->created = done;
	device->created_arg = arg;
	if (device->bdev.zoned) {
		sode_zones_load(&device->base, opts->reset_zones, zones_loaded);
	} else {
		sode_base_find_memory(&device->base, register_device);
	}
}

/* lvol closes a disk some messages after it says that it has examined it. */
#define MESSAGES_AFTER_EXAMINE 16

struct deferred_create {
	const struct sode_bdev_opts *opts;
	sode_bdev_create_cb done;
	void *arg;
	int messages;
};

static void
examined(void *arg)
{
	struct deferred_create *create = arg;

	if (create->messages++ < MESSAGES_AFTER_EXAMINE) {
		spdk_thread_send_msg(spdk_get_thread(), examined, create);
		return;
	}
	create_now(create->opts, create->done, create->arg);
	free(create);
}

/*
 * SPDK's modules examine each new disk. Until they have read it, they hold it open, and its logical
 * volumes and partitions do not exist.
 */
static void
first_try_ended(void *arg, int rc)
{
	struct deferred_create *create = arg;

	if ((rc != -EPERM && rc != -ENODEV) || spdk_bdev_wait_for_examine(examined, create) != 0) {
		create->done(create->arg, rc);
		free(create);
	}
}

void
sode_bdev_create(const struct sode_bdev_opts *opts, sode_bdev_create_cb done, void *arg)
{
	struct deferred_create *create = malloc(sizeof(*create));

	if (create == NULL) {
		done(arg, sode_fail_nomem());
		return;
	}
	*create = (struct deferred_create){.opts = opts, .done = done, .arg = arg};
	create_now(opts, first_try_ended, create);
}

static struct sode_device *
find_device(const char *name)
{
	struct sode_device *device;

	TAILQ_FOREACH(device, &g_devices, link) {
		if (!device->removing && strcmp(device->bdev.name, name) == 0) {
			return device;
		}
	}
	sode_set_error("no SODE bdev is called %s", name);
	return NULL;
}

int
sode_bdev_check_name(const char *name)
{
	return find_device(name) != NULL ? 0 : -ENODEV;
}

int
sode_bdev_delete(const char *name, spdk_bdev_unregister_cb done, void *arg)
{
	struct sode_device *device = find_device(name);
	int rc;

	if (device == NULL) {
		return -ENODEV;
	}
	rc = spdk_bdev_unregister_by_name(name, &g_module, done, arg);
	if (rc != 0) {
		return sode_fail(rc, "cannot delete %s: %s", name, spdk_strerror(-rc));
	}
	begin_removal(device);
	return 0;
}

int
sode_bdev_set_placement(const char *name, const char *placement)
{
	struct sode_device *device = find_device(name);

	return device != NULL ? set_policy(device, placement) : -ENODEV;
}

int
sode_bdev_set_pushdown(const char *name, bool pushdown)
{
	struct sode_device *device = find_device(name);

	if (device == NULL) {
		return -ENODEV;
	}
	device->pushdown = pushdown;
	return 0;
}

int
sode_bdev_set_profile(const char *name, const struct spdk_json_val *profile)
{
	struct sode_device *device = find_device(name);

	return device != NULL ? set_profile(device, profile) : -ENODEV;
}

int
sode_bdev_set_allowed_programs(const char *name, const struct spdk_json_val *allowed)
{
	struct sode_device *device = find_device(name);

	return device != NULL ? sode_load_allow(device, allowed) : -ENODEV;
}

void
sode_bdev_drop_profiles(void)
{
	struct sode_device *device;

	TAILQ_FOREACH(device, &g_devices, link) {
		sode_emulator_set(&device->emulator, NULL);
	}
}

void
sode_bdev_write_stats(const char *name, struct spdk_json_write_ctx *w)
{
	struct sode_device *device;

	spdk_json_write_array_begin(w);
	TAILQ_FOREACH(device, &g_devices, link) {
		if (device->removing || (name != NULL && strcmp(device->bdev.name, name) != 0)) {
			continue;
		}
		spdk_json_write_object_begin(w);
		spdk_json_write_named_string(w, "name", device->bdev.name);
		spdk_json_write_named_string(w, "placement", placement_of(device));
		spdk_json_write_named_bool(w, "pushdown", device->pushdown);
		spdk_json_write_named_uint32(w, "wire_version", sode_wire_versions().newest);
		spdk_json_write_named_bool(w, "emulated", device->emulator.generation != 0);
		sode_stats_write(&device->stats, w);
		sode_wall_write_stats(&device->wall, w);
		spdk_json_write_named_uint32(w, "cached_programs", device->programs.count);
		spdk_json_write_named_uint32(w, "cached_maps", device->maps.count);
		sode_stats_write_ledger(&device->stats.ledger, w);
		spdk_json_write_object_end(w);
	}
	spdk_json_write_array_end(w);
}
