/* SPDX-License-Identifier: BSD-3-Clause */

/* RocksDB with the plug-in, on ext4 and on a volume, against stock RocksDB with as much memory. */

#include <err.h>

#include "bench/files/parts.h"
#include "bench/files/rig.h"
#include "bench/files/rocksdb_process.h"
#include "bench/stores/stores.h"
#include "spdk/string.h"
#include "spdk/util.h"

/* What a process may have in all, unless the database is to fit. */
#define TIGHT_MIB 112
/* The block cache beside a page cache: RocksDB's default. */
#define SMALL_CACHE_MIB 8
/* A block cache takes somewhat more than its size, and past the limit its process is killed. */
#define CACHE_SHARE 0.98
#define SPARE_MIB 4
#define TURN_SECONDS 0.03
#define PAGE 4096

enum export {
	EXPORT_DISK,
	EXPORT_VOLUME,
	EXPORT_RAM,
};

enum memory {
	MEMORY_TIGHT,
	/* Each contender has room for the whole database. */
	MEMORY_AMPLE,
	/* No page cache, and a block cache of 1 MiB: as if the database dwarfed the memory. */
	MEMORY_NONE,
};

enum kind {
	STOCK,
	/* It is also given the memory that the target takes. */
	STOCK_AND_MORE,
	ON_FILES,
	ON_VOLUME,
	/* Its medium is quicker than the others', as SPDK's own driver would be, and more so. */
	ON_RAM_VOLUME,
};

/* The baselines come last, since the target's memory is known only after it has worked. */
static const struct contender {
	const char *name;
	enum kind kind;
	/* The block cache has the memory, and not the page cache. */
	bool direct;
} g_contenders[] = {
	{"plug-in, buffered", ON_FILES, false},
	{"plug-in, direct", ON_FILES, true},
	{"volume", ON_VOLUME, true},
	{"volume, RAM disk", ON_RAM_VOLUME, true},
	{"stock, buffered", STOCK, false},
	{"stock, direct", STOCK, true},
	{"stock, buffered, more", STOCK_AND_MORE, false},
	{"stock, direct, more", STOCK_AND_MORE, true},
};
#define CONTENDERS SPDK_COUNTOF(g_contenders)

static const struct bench_table g_table = {
	"rocksdb",
	"RocksDB's Gets, against stock RocksDB on ext4 with the same memory",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/setting", "Setting"},
		{"/keys", "Keys"},
		{"/contender", "Contender"},
		{"/limit_mib", "Limit, MiB"},
		{"/used_mib", "Used"},
		{"/opened_mib", "Once open"},
		{"/block_cache_mib", "Block cache"},
		{"/rate", "Gets/s"},
		{"/gain_alike", "Over stock, read alike"},
		{"/gain", "Over the best stock"},
		{"/gain_charged", "With the target charged"},
		{"/reads", "Reads a Get"},
		{"/chains", "Chains a Get"},
		{},
	},
};

struct entrant {
	const struct contender *contender;
	struct bench_worker worker;
	uint64_t opened_bytes;
	uint32_t limit_mib;
	uint32_t cache_mib;
	/* For the present distribution of keys. */
	struct bench_series rates;
	struct bench_worker_reply total;
};

struct run {
	const struct bench_context *context;
	struct bench_layout layout;
	enum memory memory;
	uint32_t count;
	uint32_t records;
	struct bench_image image;
	struct bench_files_rig rig;
	uint64_t target_bytes;
	struct entrant entrants[CONTENDERS];
};

/* Also the room for any other copy. */
static uint64_t
volume_bytes(const struct run *run)
{
	return SPDK_ALIGN_CEIL(run->image.bytes + run->image.bytes / 32, BENCH_MIB) +
	       48 * BENCH_MIB;
}

/* One volume is in a file of the same directory, read with O_DIRECT, so that it has their medium.
 */
static int
start_target(struct run *run)
{
	static const char *const exports[] = {"Sode", "Volume", "RamVolume", NULL};
	char *path = spdk_sprintf_alloc("%s/volume", run->rig.disk.dir);
	struct json_object *device = json_object_new_string(run->rig.disk.device);
	struct json_object *volume = json_object_new_string(path ?: "");
	char *bdevs = spdk_sprintf_alloc(
		"[" SODE_CHILD_SMALL_POOL ","
		" {\"method\": \"bdev_sode_file_create\","
		"  \"params\": {\"name\": \"Disk\", \"filename\": %s, \"direct\": true}},"
		" {\"method\": \"bdev_uring_create\","
		"  \"params\": {\"name\": \"File\", \"filename\": %s, \"block_size\": 512}},"
		" {\"method\": \"bdev_sode_create\","
		"  \"params\": {\"name\": \"Sode\", \"base_bdev_name\": \"Disk\"}},"
		" {\"method\": \"bdev_sode_create\","
		"  \"params\": {\"name\": \"Volume\", \"base_bdev_name\": \"File\"}},"
		" {\"method\": \"bdev_malloc_create\","
		"  \"params\": {\"name\": \"Ram\", \"block_size\": 512, \"num_blocks\": %lu}},"
		" {\"method\": \"bdev_sode_create\","
		"  \"params\": {\"name\": \"RamVolume\", \"base_bdev_name\": \"Ram\"}}]",
		json_object_to_json_string(device), json_object_to_json_string(volume),
		volume_bytes(run) / 512);

	json_object_put(device);
	json_object_put(volume);
	free(path);
	return bench_target_start(run->context, bench_chosen_transport(run->context), bdevs,
				  exports, &run->rig.target.child);
}

static int
load_volume(struct run *run, enum export export)
{
	struct sode_volume *volume = NULL;
	struct sode_conn *conn = NULL;
	int rc = sode_connect(bench_target_address(run->rig.target.child, export, 1), NULL, &conn)
			 ?: sode_format(conn, NULL) ?: sode_mount(conn, NULL, &volume);

	rc = rc ?: bench_image_copy(&run->image, volume);
	rc = sode_unmount(volume) ?: rc;
	sode_disconnect(conn);
	return rc;
}

static int
prepare(struct run *run)
{
	struct bench_records records;
	uint64_t bytes;
	int rc, fd;

	run->image.layout = &run->layout;
	rc = bench_records_init(&records, run->records, run->records)
		     ?: bench_images_build(&run->image, 1, &records, &run->context->cpus);
	bench_records_free(&records);
	bytes = volume_bytes(run);
	rc = rc ?: bench_disk_make(&run->rig.disk, &run->context->options, run->count * bytes);
	if ((fd = rc ?: bench_files_open(&run->rig, "volume", O_WRONLY | O_CREAT)) < 0) {
		return fd;
	}
	rc = fallocate(fd, 0, 0, (off_t)bytes) == 0
		     ? 0
		     : sode_fail(-EIO, "cannot make a volume in %s: %m", run->rig.disk.dir);
	close(fd);
	return rc ?: start_target(run) ?: load_volume(run, EXPORT_VOLUME) ?: load_volume(run, EXPORT_RAM);
}

/* Each has a copy, so that none finds another's pages in the cache. */
static int
start_entrant(struct run *run, uint32_t index)
{
	const struct contender *contender = run->entrants[index].contender;
	struct bench_worker *worker = &run->entrants[index].worker;
	char dir[PATH_MAX], options[512], target[PATH_MAX];

	snprintf(dir, sizeof(dir), "%s/%u", run->rig.disk.dir, index);
	snprintf(options, sizeof(options), "use_direct_reads=%s;%s",
		 contender->direct ? "true" : "false", run->layout.options);
	if (contender->kind >= ON_VOLUME) {
		enum export export = contender->kind == ON_VOLUME ? EXPORT_VOLUME : EXPORT_RAM;

		return bench_worker_start(worker, run->layout.name, options, run->records,
					  bench_target_address(run->rig.target.child, export, 0));
	}
	snprintf(target, sizeof(target), "%s?files",
		 bench_target_address(run->rig.target.child, EXPORT_DISK, index % 2));
	return bench_image_save(&run->image, dir)
		       ?: bench_worker_start(worker, dir, options, run->records,
					     contender->kind == ON_FILES ? target : NULL);
}

static uint32_t
cache_mib_of(const struct run *run, const struct contender *contender, uint64_t room)
{
	if (run->memory == MEMORY_NONE) {
		return 1;
	}
	return contender->direct ? (uint32_t)(CACHE_SHARE * room / BENCH_MIB) - SPARE_MIB
				 : SMALL_CACHE_MIB;
}

/* Sets the limit, gives the caches what the process leaves of it, and fills them. */
static int
warm_entrant(struct run *run, uint32_t index)
{
	const struct contender *contender = run->entrants[index].contender;
	struct entrant *entrant = &run->entrants[index];
	struct bench_worker_order order = {.read_all = run->memory == MEMORY_AMPLE};
	struct bench_worker_reply reply;
	uint64_t limit = TIGHT_MIB * BENCH_MIB +
			 (run->memory == MEMORY_AMPLE ? 2 * run->image.bytes : 0),
		 room;
	int rc = bench_cgroup_usage(&entrant->worker.cgroup, &entrant->opened_bytes);

	limit += contender->kind == STOCK_AND_MORE ? run->target_bytes : 0;
	if (rc == 0 && entrant->opened_bytes + 2 * SMALL_CACHE_MIB * BENCH_MIB > limit) {
		rc = sode_fail(-ENOMEM, "%s takes %llu MiB before it caches anything",
			       contender->name, entrant->opened_bytes / BENCH_MIB);
	}
	room = limit - entrant->opened_bytes;
	entrant->limit_mib = limit / BENCH_MIB;
	entrant->cache_mib = order.cache_mib = cache_mib_of(run, contender, room);
	/* Drawn at random, so many blocks hold about as many different ones as there is room for.
	 */
	order.lookups =
		run->memory == MEMORY_TIGHT && !run->context->smoke ? 3 * room / PAGE / 2 : 1000;
	return rc ?: bench_cgroup_limit(&entrant->worker.cgroup, limit)
		       ?: bench_worker_ask(&entrant->worker, &order, &reply);
}

static int
take_turn(struct run *run, uint32_t index, double skew)
{
	struct bench_worker_order order = {.skew = skew, .seconds = TURN_SECONDS};
	struct entrant *entrant = &run->entrants[index];
	struct bench_worker_reply reply;
	int rc = bench_worker_ask(&entrant->worker, &order, &reply);

	if (rc != 0) {
		return rc;
	}
	entrant->rates.values[entrant->rates.count++] = reply.lookups / reply.seconds;
	entrant->total.lookups += reply.lookups;
	entrant->total.seconds += reply.seconds;
	entrant->total.chains += reply.chains;
	entrant->total.reads += reply.reads;
	return reply.off_device == 0 ? 0
				     : sode_fail(-EXDEV, "the device cannot have the tables in %s",
						 run->rig.disk.dir);
}

/* Over the quickest baseline with no more memory than `kind` has, or with `alike` its own twin. */
static struct bench_estimate
gain_of(const struct run *run, const struct entrant *ours, enum kind kind, bool alike)
{
	const struct bench_series *best = NULL;

	for (const struct entrant *other = run->entrants; other < run->entrants + run->count;
	     other++) {
		if (other->contender->kind <= kind &&
		    (!alike || other->contender->direct == ours->contender->direct) &&
		    (best == NULL ||
		     bench_quantile(&other->rates, 0.5) > bench_quantile(best, 0.5))) {
			best = &other->rates;
		}
	}
	return bench_ratio_median(&ours->rates, best);
}

static int
put_row(struct run *run, uint32_t index, double skew)
{
	struct json_object *row = bench_report_row(run->context->report, &g_table);
	struct entrant *entrant = &run->entrants[index];
	double lookups = entrant->total.lookups;
	uint64_t used;
	int rc = bench_cgroup_usage(&entrant->worker.cgroup, &used);

	bench_put_text(row, "setting", run->layout.name);
	bench_put_text(row, "keys", skew > 0 ? "Zipfian" : "uniform");
	bench_put_text(row, "contender", run->entrants[index].contender->name);
	bench_put_count(row, "files_mib", run->image.bytes / BENCH_MIB);
	bench_put_count(row, "limit_mib", entrant->limit_mib);
	bench_put_count(row, "used_mib", used / BENCH_MIB);
	bench_put_count(row, "opened_mib", entrant->opened_bytes / BENCH_MIB);
	bench_put_count(row, "block_cache_mib", entrant->cache_mib);
	bench_put_count(row, "checked", entrant->total.lookups);
	bench_put_estimate(row, "rate", bench_median(&entrant->rates), 0);
	bench_put_number(row, "mean_rate", lookups / entrant->total.seconds, 0);
	if (run->entrants[index].contender->kind >= ON_FILES) {
		bench_put_estimate(row, "gain_alike", gain_of(run, entrant, STOCK, true), 2);
		bench_put_estimate(row, "gain", gain_of(run, entrant, STOCK, false), 2);
		if (run->memory == MEMORY_TIGHT) {
			bench_put_estimate(row, "gain_charged",
					   gain_of(run, entrant, STOCK_AND_MORE, false), 2);
		}
		bench_put_count(row, "target_mib", run->target_bytes / BENCH_MIB);
		bench_put_number(row, "reads", entrant->total.reads / lookups, 2);
		bench_put_number(row, "chains", entrant->total.chains / lookups, 2);
	}
	return rc;
}

static int
measure(struct run *run, double skew)
{
	const struct bench_context *context = run->context;
	double seconds = context->options.seconds ?: context->smoke ? 0 : context->quick ? 2 : 8;
	uint32_t rounds = spdk_min(2 + seconds / 2 / TURN_SECONDS / run->count, BENCH_MAX_ROUNDS);
	/* The caches are full, but of uniform keys. */
	struct bench_worker_order settle = {.skew = skew,
					    .lookups = skew > 0 && !context->smoke ? 20000 : 0};
	struct bench_worker_reply reply;
	int rc = 0;

	for (uint32_t i = 0; rc == 0 && i < run->count; i++) {
		run->entrants[i].rates.count = 0;
		run->entrants[i].total = (struct bench_worker_reply){};
		rc = bench_worker_ask(&run->entrants[i].worker, &settle, &reply);
	}
	for (uint32_t turn = 0; rc == 0 && turn < rounds * run->count; turn++) {
		rc = take_turn(run, (turn + turn / run->count) % run->count, skew);
	}
	for (uint32_t i = 0; rc == 0 && i < run->count; i++) {
		rc = put_row(run, i, skew);
	}
	return rc;
}

static int
run_setting(const struct bench_context *context, const char *name, const char *options,
	    enum memory memory)
{
	struct run *run = calloc(1, sizeof(*run));
	int rc;

	if (run == NULL) {
		return sode_fail_nomem();
	}
	run->context = context;
	run->layout = (struct bench_layout){name, &bench_rocksdb, options, 0};
	run->memory = memory;
	run->records = context->smoke ? 20000 : memory == MEMORY_TIGHT ? 2500000 : 1000000;
	run->records = context->options.records ?: run->records;
	for (const struct contender *one = g_contenders; one < g_contenders + CONTENDERS; one++) {
		if ((one->kind != STOCK_AND_MORE || memory == MEMORY_TIGHT) &&
		    (one->direct || memory != MEMORY_NONE)) {
			run->entrants[run->count++].contender = one;
		}
	}
	rc = prepare(run);
	for (uint32_t i = 0; rc == 0 && i < run->count; i++) {
		warnx("filling the caches of: %s", run->entrants[i].contender->name);
		rc = start_entrant(run, i) ?: warm_entrant(run, i);
		if (rc == 0 && run->entrants[i].contender->kind >= ON_FILES) {
			rc = bench_peak_memory(sode_child_pid(run->rig.target.child),
					       &run->target_bytes);
			/* The RAM disk, which is all resident, is a medium. */
			run->target_bytes -= volume_bytes(run);
		}
	}
	rc = rc ?: measure(run, 0) ?: measure(run, BENCH_YCSB_SKEW);
	for (uint32_t i = 0; i < run->count; i++) {
		rc = bench_worker_stop(&run->entrants[i].worker, rc);
	}
	rc = bench_files_rig_stop(&run->rig, rc);
	bench_image_free(&run->image);
	free(run);
	return rc;
}

int
bench_files_rocksdb_partitioned(const struct bench_context *context)
{
	return run_setting(context, "partitioned", BENCH_PARTITIONED, MEMORY_TIGHT);
}

int
bench_files_rocksdb_default(const struct bench_context *context)
{
	return run_setting(context, "default", "", MEMORY_TIGHT);
}

int
bench_files_rocksdb_cached(const struct bench_context *context)
{
	return run_setting(context, "cached", BENCH_PARTITIONED, MEMORY_AMPLE);
}

int
bench_files_rocksdb_uncached(const struct bench_context *context)
{
	return run_setting(context, "uncached", BENCH_PARTITIONED, MEMORY_NONE);
}
