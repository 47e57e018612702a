/* SPDX-License-Identifier: BSD-3-Clause */

#include "rig.h"

#include "launch/rpc.h"

struct rig g_rig;
const char *const g_placements[] = {"device", "host", "idle", "auto", NULL};
const char *const g_sides[] = {"device", "host"};

void
rig_check(int64_t rc, int error, const char *text, const char *call, const char *file, int line)
{
	if (rc == error && (text == NULL || strstr(sode_last_error(), text) != NULL)) {
		return;
	}
	print_error("%s gave %" PRId64 " \"%s\", not %d \"%s\"\n", call, rc,
		    rc < 0 ? sode_last_error() : "", error, text ?: "");
	_fail(file, line);
}

int
rig_run_group(const char *name, const struct CMUnitTest *tests, size_t count,
	      CMFixtureFunction setup, CMFixtureFunction teardown)
{
	int failed = 0;

	for (int tcp = 0; tcp <= 1; tcp++) {
		g_rig.tcp = tcp;
		print_message("%s, over %s\n", name, tcp ? "TCP" : "vfio-user");
		failed += _cmocka_run_group_tests(name, tests, count, setup, teardown);
	}
	return failed;
}

/* The calls that make the bdev "Base". */
static char *
base_config(const struct rig_opts *opts)
{
	uint32_t block_size = opts->block_size ?: 512, size = (opts->mib ?: 32) << 20;
	char *config;

	if (opts->base == RIG_URING) {
		/* It has no name, so a test that crashes leaves nothing behind. */
		g_rig.image = open("/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
		assert_return_code(ftruncate(g_rig.image, size), errno);
		return spdk_sprintf_alloc(
			"{\"method\": \"bdev_uring_create\", \"params\": {\"name\": \"Base\", "
			"\"filename\": \"/proc/%d/fd/%d\", \"block_size\": %u}}",
			getpid(), g_rig.image, block_size);
	}
	config = spdk_sprintf_alloc(
		"{\"method\": \"bdev_malloc_create\", \"params\": {\"name\": \"%s\", "
		"\"num_blocks\": %u, \"block_size\": %u}}",
		opts->base == RIG_DELAY ? "Ram" : "Base", size / block_size, block_size);
	if (opts->base == RIG_DELAY) {
		config = spdk_sprintf_append_realloc(
			config,
			", {\"method\": \"bdev_delay_create\", \"params\": {\"name\": \"Base\", "
			"\"base_bdev_name\": \"Ram\", \"avg_read_latency\": %u, "
			"\"p99_read_latency\": %u, \"avg_write_latency\": 0, "
			"\"p99_write_latency\": 0}}",
			opts->read_delay_us, opts->read_delay_us);
	}
	return config;
}

static char *
bdevs_config(const struct rig_opts *opts)
{
	char *base = base_config(opts),
	     *config = spdk_sprintf_alloc("[" SODE_CHILD_SMALL_POOL ", %s", base);

	free(base);
	if (opts->base == RIG_PLAIN) {
		return spdk_sprintf_append_realloc(config, "]");
	}
	if (opts->zone_capacity != 0) {
		config = spdk_sprintf_append_realloc(
			config,
			", {\"method\": \"bdev_zone_block_create\", \"params\": {\"name\": "
			"\"Zoned\", \"base_bdev\": \"Base\", \"zone_capacity\": %u, "
			"\"optimal_open_zones\": 1}}",
			opts->zone_capacity / (opts->block_size ?: 512));
	}
	config = spdk_sprintf_append_realloc(config,
					     ", {\"method\": \"bdev_sode_create\", \"params\": "
					     "{\"name\": \"Sode0\", \"base_bdev_name\": \"%s\"",
					     opts->zone_capacity != 0 ? "Zoned" : "Base");
	if (opts->params != NULL) {
		config = spdk_sprintf_append_realloc(config, ", %s", opts->params);
	}
	if (opts->processors) {
		config = spdk_sprintf_append_realloc(config, ", \"cpumask\": \"[%d]\"",
						     rig_last_cpu());
	}
	return spdk_sprintf_append_realloc(config, "}}]");
}

void
rig_start(const struct rig_opts *opts)
{
	char *bdevs = bdevs_config(opts), cpumask[32];
	const char *exports[] = {opts->base == RIG_PLAIN ? "Base" : "Sode0", NULL};
	struct sode_connect_opts connect_opts = {.size = sizeof(connect_opts),
						 .reconnect_ms = opts->reconnect_ms};
	struct sode_child_opts child_opts = {
		.program = beside_executable(opts->program ?: "../../bin/sode_tgt"),
		.bdevs = bdevs,
		.exports = exports,
		.endpoints = g_rig.tcp ? 0 : RIG_ENDPOINTS,
		.tcp = g_rig.tcp,
		.cpumask = cpumask,
	};

	snprintf(cpumask, sizeof(cpumask), "[%d,%d]",
		 opts->two_reactors ? rig_first_cpu() : rig_last_cpu(), rig_last_cpu());
	assert_ok(sode_child_start(&child_opts, &g_rig.child));
	free(bdevs);
	if (opts->base == RIG_PLAIN) {
		return;
	}
	assert_ok(sode_connect(rig_target(0), &connect_opts, &g_rig.conn));
	if (!opts->blank && opts->zone_capacity == 0) {
		rig_format();
	}
}

int
rig_setup(void **state)
{
	rig_start(&(struct rig_opts){0});
	return 0;
}

int
rig_teardown(void **state)
{
	/* After a test that failed with files open, only the target can be released. */
	int unmounted = g_rig.volume ? sode_unmount(g_rig.volume) : 0, stopped = 0;

	if (unmounted != -EBUSY) {
		sode_disconnect(g_rig.conn);
	}
	if (g_rig.child != NULL) {
		stopped = sode_child_stop(g_rig.child);
	}
	if (g_rig.image > 0) {
		close(g_rig.image);
	}
	g_rig = (struct rig){.tcp = g_rig.tcp};
	assert_ok(stopped);
	assert_ok(unmounted);
	return 0;
}

const char *
rig_target(uint32_t endpoint)
{
	return g_rig.tcp ? sode_child_tcp(g_rig.child, 0)
			 : sode_child_vfio(g_rig.child, 0, endpoint);
}

void
rig_unmount(void)
{
	int rc = g_rig.volume ? sode_unmount(g_rig.volume) : 0;

	if (rc != -EBUSY) {
		g_rig.volume = NULL;
	}
	assert_ok(rc);
}

void
rig_format(void)
{
	struct sode_format_opts opts = {sizeof(opts), RIG_CLUSTER, SODE_FORMAT_FORCE};

	rig_unmount();
	assert_ok(sode_format(g_rig.conn, &opts));
	assert_ok(sode_mount(g_rig.conn, NULL, &g_rig.volume));
}

struct sode_program *
rig_load_with(const char *name, const char *entry, uint64_t flags)
{
	struct sode_program_opts opts = {.size = sizeof(opts), .entry = entry, .flags = flags};
	struct sode_program *program = NULL;
	char path[64];

	snprintf(path, sizeof(path), "programs/%s.o", name);
	assert_ok(sode_program_load_file(g_rig.conn, beside_executable(path), &opts, &program));
	return program;
}

struct sode_program *
rig_load(const char *name, const char *entry)
{
	return rig_load_with(name, entry, 0);
}

struct sode_program *
rig_load_scan(const char *name)
{
	return rig_load_with(name, NULL, SODE_PROGRAM_SCAN);
}

void
rig_write(struct sode_file *file, const void *bytes, size_t len, uint64_t offset)
{
	ssize_t written = sode_pwrite(file, bytes, len, offset);

	assert_ok(spdk_min(written, 0));
	assert_int_equal(written, len);
}

struct sode_file *
rig_create(const char *name, const void *bytes, size_t len)
{
	struct sode_file *file = NULL;

	assert_ok(sode_open(g_rig.volume, name, SODE_OPEN_CREATE | SODE_OPEN_TRUNCATE, &file));
	rig_write(file, bytes, len, 0);
	return file;
}

void
assert_file_holds(struct sode_file *file, const void *bytes, size_t len)
{
	uint8_t *got = must_alloc(len + 1);
	ssize_t got_len = sode_pread(file, got, len + 1, 0);

	assert_ok(spdk_min(got_len, 0));
	assert_int_equal(got_len, len);
	assert_int_equal(sode_file_size(file), len);
	assert_true(memcmp(got, bytes, len) == 0);
	free(got);
}

struct json_object *
rig_rpc(const char *method, const char *params)
{
	struct json_object *result = NULL;

	assert_ok(sode_rpc_call(sode_child_rpc_socket(g_rig.child), method,
				params != NULL ? json_tokener_parse(params) : NULL, &result));
	return result;
}

void
rig_command(const char *method, const char *params)
{
	json_object_put(rig_rpc(method, params));
}

uint64_t
rig_reads(const char *bdev)
{
	struct json_object *stats, *count;
	char params[64];
	uint64_t reads;

	snprintf(params, sizeof(params), "{\"name\": \"%s\"}", bdev);
	stats = rig_rpc("bdev_get_iostat", params);
	assert_int_equal(json_pointer_get(stats, "/bdevs/0/num_read_ops", &count), 0);
	reads = json_object_get_uint64(count);
	json_object_put(stats);
	return reads;
}

void
rig_delay_reads(uint32_t us)
{
	static const char *const types[] = {"avg_read", "p99_read"};
	char params[128];

	FOR_EACH(type, types) {
		snprintf(params, sizeof(params),
			 "{\"delay_bdev_name\": \"Base\", \"latency_type\": \"%s\", "
			 "\"latency_us\": %u}",
			 *type, us);
		rig_command("bdev_delay_update_latency", params);
	}
}

int
rig_set_profile(const char *profile)
{
	return sode_rpc_set_profile(sode_child_rpc_socket(g_rig.child), "Sode0", profile);
}

uint64_t
rig_stat(const char *name)
{
	struct json_object *bdevs, *counter;
	uint64_t value;

	bdevs = rig_rpc("bdev_sode_get_stats", NULL);
	assert_true(json_object_object_get_ex(json_object_array_get_idx(bdevs, 0), name, &counter));
	value = json_object_get_uint64(counter);
	json_object_put(bdevs);
	return value;
}

static cpu_set_t g_cpus;

/* Before an SPDK application pins its thread. */
__attribute__((constructor)) static void
note_cpus(void)
{
	assert_return_code(sched_getaffinity(0, sizeof(g_cpus), &g_cpus), errno);
}

static int
find_cpu(int cpu, int step)
{
	while (!CPU_ISSET(cpu, &g_cpus)) {
		cpu += step;
	}
	return cpu;
}

int
rig_first_cpu(void)
{
	return find_cpu(0, 1);
}

int
rig_last_cpu(void)
{
	return find_cpu(CPU_SETSIZE - 1, -1);
}

void
assert_patience(time_t start)
{
	assert_true(time(NULL) - start < RIG_PATIENCE);
}
