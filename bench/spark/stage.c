/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/spark/stage.h"

#include "bench/shipped.h"
#include "launch/rpc.h"
#include "spdk/util.h"
#include "util/error.h"

/* Each table's last cluster, in each layout. */
#define VOLUME_SLACK (32 * BENCH_MIB)
/* λ-IO's 32 GB of memory, over its 41.6 GB of tables. */
#define WARM_SHARE (32 / 41.6)

static int64_t
member(struct json_object *object, const char *pointer)
{
	struct json_object *value = NULL;

	json_pointer_get(object, pointer, &value);
	return json_object_get_int64(value);
}

static struct json_object *
put_array(struct json_object *object, const char *key)
{
	struct json_object *array = json_object_new_array();

	json_object_object_add(object, key, array);
	return array;
}

static struct json_object *
new_order(const struct spark_stage *stage, const struct spark_way *way)
{
	struct json_object *order = json_object_new_object();

	bench_put_number(order, "scale", way->quarter ? stage->scale / 4 : stage->scale, 6);
	return order;
}

static struct json_object *
with_queries(const struct spark_stage *stage, struct json_object *order)
{
	struct json_object *queries = put_array(order, "queries");

	for (int query = 1; query <= SPARK_QUERIES; query++) {
		if (stage->queries & SPARK_Q(query)) {
			json_object_array_add(queries, json_object_new_int(query));
		}
	}
	return order;
}

static struct json_object *
with_targets(const struct spark_stage *stage, uint32_t count, struct json_object *order)
{
	struct json_object *targets = put_array(order, "targets");

	for (uint32_t i = 0; i < count; i++) {
		json_object_array_add(targets, json_object_new_string(stage->addresses[i]));
	}
	return order;
}

/* Whether it is the first to need its copy of the tables. */
static bool
has_new_layout(const struct spark_stage *stage, const struct spark_way *way)
{
	for (const struct spark_way *other = stage->setting->ways; other < way; other++) {
		if (other->targets == way->targets && other->quarter == way->quarter) {
			return false;
		}
	}
	return way->targets > 0;
}

/* Adds up what each target will hold. */
static int
generate(struct spark_stage *stage, uint64_t bytes[SPARK_MAX_TARGETS])
{
	for (const struct spark_way *way = stage->setting->ways; way->key != NULL; way++) {
		int rc;

		if (!has_new_layout(stage, way)) {
			continue;
		}
		rc = spark_driver_ask(stage->driver, "generate",
				      with_queries(stage, new_order(stage, way)));
		if (rc != 0) {
			return rc;
		}
		for (uint32_t i = 0; i < way->targets; i++) {
			bytes[i] += member(stage->driver->reply, "/bytes") / way->targets;
		}
		stage->target_count = spdk_max(stage->target_count, way->targets);
	}
	return 0;
}

static int
start_volume(struct spark_stage *stage, uint32_t index, uint64_t bytes)
{
	const struct spark_driver *driver = stage->driver;
	struct bench_context context = *stage->context;
	struct bench_rig *rig = &stage->volumes[index];
	struct bench_rig_opts opts = {
		.transport = BENCH_TCP,
		.file_bytes = bytes + VOLUME_SLACK,
		.no_bare = true,
	};

	context.cpus.target = driver->cpus[driver->cpu_count - 1 - index % driver->target_cpus];
	return bench_rig_start(rig, &context, &opts)
		       ?: bench_rig_mount(rig) ?: bench_rig_hand_over(rig, &stage->addresses[index]);
}

static int
start_volumes(struct spark_stage *stage, const uint64_t bytes[SPARK_MAX_TARGETS])
{
	bool crowded = stage->setting->shared || stage->target_count > stage->driver->target_cpus;
	int rc = 0;

	/* Otherwise a target with no work would poll away another's time. */
	if (crowded) {
		setenv("SODE_REST_AFTER_US", "10", 1);
	}
	for (uint32_t i = 0; rc == 0 && i < stage->target_count; i++) {
		rc = start_volume(stage, i, bytes[i]);
	}
	if (crowded) {
		unsetenv("SODE_REST_AFTER_US");
	}
	for (const struct spark_way *way = stage->setting->ways; rc == 0 && way->key; way++) {
		if (has_new_layout(stage, way)) {
			struct json_object *order = with_queries(stage, new_order(stage, way));

			rc = spark_driver_ask(stage->driver, "put",
					      with_targets(stage, way->targets, order));
		}
	}
	return rc;
}

static int
start_file(struct spark_stage *stage, uint64_t bytes)
{
	struct bench_context context = *stage->context;
	struct sode_profile profile;
	struct json_object *order;
	int rc;

	/* A vfio-user endpoint serves one client, and Spark chooses how many workers it has. */
	context.options.tcp = true;
	rc = bench_choose_profile(context.options.profile ?: "lambda-io", &profile)
		     ?: bench_files_rig_start(&stage->files, &context, bytes)
				?: bench_rig_emulate(&stage->files.target, &profile);
	if (rc != 0) {
		return rc;
	}
	stage->addresses[0] = stage->files.spare_address;
	order = new_order(stage, stage->setting->ways);
	bench_put_text(order, "directory", stage->files.disk.dir);
	if ((rc = spark_driver_ask(stage->driver, "copy", order)) == 0) {
		snprintf(stage->file, sizeof(stage->file), "%s",
			 json_object_get_string(
				 json_object_object_get(stage->driver->reply, "path")));
	}
	return rc;
}

int
spark_stage_start(struct spark_stage *stage)
{
	uint64_t bytes[SPARK_MAX_TARGETS] = {};
	int rc = generate(stage, bytes);

	if (rc != 0) {
		return rc;
	}
	return stage->setting->storage == SPARK_VOLUMES ? start_volumes(stage, bytes)
							: start_file(stage, bytes[0]);
}

static int
set_page_cache(const struct spark_stage *stage)
{
	static char bytes[BENCH_MIB];
	int fd = open(stage->file, O_RDONLY | O_CLOEXEC);
	ssize_t got = stage->setting->storage == SPARK_WARM_FILE;
	int rc;

	if (fd < 0) {
		return sode_fail(-EIO, "%s: %m", stage->file);
	}
	fdatasync(fd);
	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	lseek(fd, (off_t)(lseek(fd, 0, SEEK_END) * (1 - WARM_SHARE)), SEEK_SET);
	while (got > 0) {
		got = read(fd, bytes, sizeof(bytes));
	}
	rc = got < 0 ? sode_fail(-EIO, "%s: %m", stage->file) : 0;
	close(fd);
	return rc;
}

/* Adds the targets' running totals, times `sign`. */
static int
count(const struct spark_stage *stage, int sign, struct spark_cost *cost)
{
	bool volumes = stage->setting->storage == SPARK_VOLUMES;
	int rc = 0;

	for (uint32_t i = 0; rc == 0 && i < stage->target_count; i++) {
		const struct bench_rig *rig = volumes ? &stage->volumes[i] : &stage->files.target;
		const char *socket = sode_child_rpc_socket(rig->child);
		struct json_object *stats = NULL;

		rc = sode_rpc_call(socket, "bdev_sode_get_stats", NULL, &stats);
		cost->scanned += sign * member(stats, "/0/bytes_read");
		cost->emulated_ns += sign * member(stats, "/0/emulated_ns");
		cost->lag_ns += sign * member(stats, "/0/lag_ns");
		cost->moved += sign * (member(stats, "/0/bytes_moved") +
				       member(stats, "/0/plain_read_bytes"));
		json_object_put(stats);
	}
	return rc;
}

static struct json_object *
with_cpus(const struct spark_stage *stage, struct json_object *order)
{
	const struct spark_driver *driver = stage->driver;
	struct json_object *cpus = put_array(order, "cpus");
	uint32_t cpu_count = driver->cpu_count - (stage->setting->shared ? 0 : driver->target_cpus);

	for (uint32_t i = 0; i < cpu_count; i++) {
		json_object_array_add(cpus, json_object_new_int(driver->cpus[i]));
	}
	return order;
}

static struct json_object *
new_run(const struct spark_stage *stage, uint32_t query, const struct spark_way *way)
{
	struct json_object *order = with_targets(stage, way->targets, new_order(stage, way));
	struct json_object *options = bench_put_object(order, "options");

	bench_put_count(order, "query", query);
	bench_put_text(options, "pushdown", way->placement != NULL ? "true" : "false");
	if (way->placement != NULL) {
		bench_put_text(options, "placement", way->placement);
	}
	if (stage->setting->storage != SPARK_VOLUMES) {
		bench_put_text(order, "directory", stage->files.disk.dir);
	}
	return order;
}

int
spark_stage_warm_up(struct spark_stage *stage, uint32_t query)
{
	int rc = 0;

	for (const struct spark_way *way = stage->setting->ways; rc == 0 && way->key; way++) {
		rc = spark_driver_ask(stage->driver, "warm_up", new_run(stage, query, way));
	}
	return rc;
}

int
spark_stage_run(struct spark_stage *stage, uint32_t query, const struct spark_way *way,
		struct spark_cost *cost)
{
	struct spark_driver *driver = stage->driver;
	int rc = stage->setting->storage != SPARK_VOLUMES ? set_page_cache(stage) : 0;

	*cost = (struct spark_cost){};
	if (rc != 0 || (rc = count(stage, -1, cost)) != 0 ||
	    (rc = spark_driver_ask(driver, "run", with_cpus(stage, new_run(stage, query, way)))) !=
		    0 ||
	    (rc = count(stage, 1, cost)) != 0) {
		return sode_fail(rc, "Q%u, %s: %s", query, way->key, sode_last_error());
	}
	/* Otherwise a figure would be the host's by mistake. */
	if (way->placement != NULL && strcmp(way->placement, "device") == 0 && cost->scanned == 0) {
		return sode_fail(-EXDEV, "Q%u, %s: nothing ran on the device", query, way->key);
	}
	cost->seconds = json_object_get_double(json_object_object_get(driver->reply, "seconds"));
	cost->jvm = member(driver->reply, "/jvm");
	cost->python = member(driver->reply, "/python");
	return 0;
}

int
spark_stage_stop(struct spark_stage *stage, int rc)
{
	for (uint32_t i = 0; i < SPARK_MAX_TARGETS; i++) {
		rc = bench_rig_stop(&stage->volumes[i], rc);
	}
	return bench_files_rig_stop(&stage->files, rc);
}
