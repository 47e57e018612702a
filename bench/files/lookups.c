/* SPDX-License-Identifier: BSD-3-Clause */

/* Gets on a BPF-KV file of depth 5: pread against each placement, and what each guard costs. */

#include "bench/files/parts.h"
#include "bench/files/rig.h"
#include "bench/kv/chain.h"
#include "spdk/util.h"
#include "util/error.h"

#define TREE "tree"
#define DEPTH 5
/* The tree then takes 216 MiB, which no CPU's cache holds. */
#define ROOT_CHILDREN 3
#define PAGE 4096

enum way {
	WAY_PREAD,
	WAY_AUTO,
	WAY_DEVICE,
	WAY_HOST,
	WAYS,
};

static const char *const g_ways[WAYS] = {"pread", "auto", "device", "host"};

static const char *const g_guards[] = {
	[SODE_FD_GUARD_NONE] = "none",
	[SODE_FD_GUARD_LEASE] = "lease",
	[SODE_FD_GUARD_IMMUTABLE] = "immutable",
	[SODE_FD_GUARD_VOUCHED] = "vouched",
};

static const struct bench_table g_lookups = {
	"lookups",
	"A get at depth 5 with O_DIRECT, one in flight",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/way", "Way"},
		{"/result/median_us", "Median, µs"},
		{"/result/p99_us", "p99, µs"},
		{"/gain", "pread's median over it"},
		{"/device_hops_percent", "Hops on the device, %"},
		{"/host_hops_percent", "On the host, %"},
		{},
	},
};

static const struct bench_table g_validation = {
	"validation",
	"Checking that the file is stable, in a get on the device",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/guard", "Guard"},
		{"/result/median_us", "A get, µs"},
		{"/checks", "Checks in a get"},
		{"/check_ns", "A check, ns"},
		{"/share", "Share of a get"},
		{"/over_vouched", "A get's time over a vouched one's"},
		{},
	},
};

/* The baseline. It is a variant of one slot. */
struct reader {
	struct bench_variant variant;
	const struct sode_kv_tree *tree;
	int fd;
	/* The least that O_DIRECT can read. */
	uint32_t block;
	struct bench_kv_query query;
	const struct sode_kv_value *value;
	uint64_t reads;
	_Alignas(PAGE) uint8_t buffer[PAGE];
};

struct stage {
	const struct bench_context *context;
	struct bench_files_rig rig;
	struct sode_kv_tree tree;
	/* The baseline, and then three that run chains. */
	struct bench_variant *variants[WAYS];
	struct bench_result results[WAYS];
	/* By guard. */
	struct sode_file *files[SPDK_COUNTOF(g_guards)];
	struct reader reader;
};

static struct reader *
reader_of(struct bench_variant *variant)
{
	return SPDK_CONTAINEROF(variant, struct reader, variant);
}

static int
reader_start(struct bench_variant *variant, uint32_t slot)
{
	struct reader *reader = reader_of(variant);

	reader->query = bench_kv_draw(reader->tree, BENCH_KV_GET);
	return 0;
}

static int
reader_poll(struct bench_variant *variant)
{
	struct reader *reader = reader_of(variant);
	uint32_t len = SODE_KV_NODE_SIZE;
	uint64_t offset = 0;

	reader->value = NULL;
	while (len != 0 && reader->value == NULL) {
		uint64_t skip = offset & (reader->block - 1);
		const void *bytes = reader->buffer + skip;

		errno = ENODATA;
		if (pread(reader->fd, reader->buffer, reader->block, (off_t)(offset - skip)) <
		    (ssize_t)(skip + len)) {
			return sode_fail(-EIO, "the baseline cannot read the tree: %m");
		}
		reader->reads++;
		if (len == SODE_KV_VALUE_SIZE) {
			reader->value = bytes;
		} else {
			len = sode_kv_step(bytes, reader->query.from, &offset);
		}
	}
	bench_complete(variant, 0, 0);
	return 0;
}

static int
reader_check(struct bench_variant *variant, uint32_t slot)
{
	const struct reader *reader = reader_of(variant);

	return bench_kv_verdict(reader->value != NULL &&
					bench_kv_is_value(reader->query.from, reader->value),
				"pread", &reader->query);
}

static void
reader_get_traffic(struct bench_variant *variant, struct bench_traffic *traffic)
{
	traffic->host_hops = reader_of(variant)->reads;
}

static int
reader_open(struct stage *stage)
{
	static const struct bench_variant_ops ops = {
		.start = reader_start,
		.poll = reader_poll,
		.check = reader_check,
		.get_traffic = reader_get_traffic,
	};
	struct reader *reader = &stage->reader;

	reader->variant.ops = &ops;
	reader->tree = &stage->tree;
	reader->fd = bench_files_open(&stage->rig, TREE, O_RDONLY | O_DIRECT);
	if (reader->fd < 0) {
		return reader->fd;
	}
	reader->block = pread(reader->fd, reader->buffer, SODE_KV_NODE_SIZE, 0) > 0
				? SODE_KV_NODE_SIZE
				: PAGE;
	stage->variants[WAY_PREAD] = &reader->variant;
	return 0;
}

static void
fill_tree(void *tree, void *bytes, size_t len, uint64_t offset)
{
	sode_kv_tree_fill(tree, bytes, len, offset);
}

static void
aim(struct stage *stage, uint32_t variant, enum sode_fd_guard guard, const char *placement)
{
	bench_kv_chain_set(stage->variants[variant], &(struct bench_kv_chain_opts){
							     .tree = &stage->tree,
							     .file = stage->files[guard],
							     .placement = placement,
						     });
}

static int
measure(struct stage *stage, uint32_t first, uint32_t count, double seconds)
{
	const struct bench_context *context = stage->context;
	struct bench_load load = {
		.in_flight = 1,
		.seconds = context->options.seconds ?: seconds / (context->quick ? 3 : 1),
	};

	return bench_measure(stage->variants + first, count, &load, stage->results + first);
}

static void
report_way(struct stage *stage, enum way way, const char *name)
{
	struct bench_report *report = stage->context->report;
	const struct bench_result *result = &stage->results[way];
	struct json_object *row = bench_report_row(report, &g_lookups);
	struct bench_estimate gain =
		bench_ratio_median(&stage->results[WAY_PREAD].latency_us, &result->latency_us);
	double on_device = 100.0 * result->traffic.device_hops /
			   (result->traffic.device_hops + result->traffic.host_hops);

	bench_put_text(row, "way", name);
	bench_put_result(row, "result", result);
	bench_put_estimate(row, "gain", gain, 2);
	bench_put_number(row, "device_hops_percent", on_device, 1);
	bench_put_number(row, "host_hops_percent", 100 - on_device, 1);
	if (way == WAY_AUTO && stage->rig.target.child != NULL) {
		bench_report_keep_least(report, "pread_gain", gain.median);
		bench_report_keep_least(report, "pread_gain_device_share", on_device / 100);
	}
}

static int
compare_ways(struct stage *stage)
{
	int rc = 0;

	for (enum way way = WAY_AUTO; rc == 0 && way < WAYS; way++) {
		if ((rc = bench_kv_chain_create(&stage->rig.target, &stage->variants[way])) == 0) {
			aim(stage, way, SODE_FD_GUARD_LEASE, g_ways[way]);
		}
	}
	rc = rc ?: measure(stage, 0, WAYS, 9);
	for (enum way way = 0; rc == 0 && way < WAYS; way++) {
		report_way(stage, way, g_ways[way]);
	}
	return rc;
}

static struct sode_fd_info
info_of(struct sode_file *file)
{
	struct sode_fd_info info = {.size = sizeof(info)};

	sode_fd_get_info(file, &info);
	return info;
}

static int
report_guard(struct stage *stage, enum sode_fd_guard guard, const struct sode_fd_info *before,
	     uint64_t gets)
{
	const struct bench_result *result = &stage->results[guard];
	struct sode_fd_info after = info_of(stage->files[guard]);
	double checks = after.checks - before->checks, ns = after.check_ns - before->check_ns;
	double share = ns / gets / 1e3 / bench_quantile(&result->latency_us, 0.5);
	struct json_object *row;

	if (after.guard != guard || result->traffic.host_hops > 0) {
		return sode_fail(-ESTALE, "the guard '%s' did not keep the tree on the device. %s",
				 g_guards[guard], after.reason);
	}
	row = bench_report_row(stage->context->report, &g_validation);
	bench_put_text(row, "guard", g_guards[guard]);
	bench_put_result(row, "result", result);
	bench_put_number(row, "checks", checks / gets, 2);
	bench_put_number(row, "check_ns", ns / checks, 0);
	bench_put_number(row, "share", share, 4);
	bench_put_estimate(row, "over_vouched",
			   bench_ratio_median(&result->latency_us,
					      &stage->results[SODE_FD_GUARD_VOUCHED].latency_us),
			   3);
	bench_report_keep_most(stage->context->report, "validation_cost", share);
	return 0;
}

/* Only what the device has read is checked, so the placement "device" is the worst case. */
static int
compare_guards(struct stage *stage)
{
	struct sode_fd_info before[SPDK_COUNTOF(g_guards)];
	uint64_t chains[SPDK_COUNTOF(g_guards)];
	int rc;

	for (enum sode_fd_guard guard = 1; guard < SPDK_COUNTOF(g_guards); guard++) {
		aim(stage, guard, guard, "device");
		before[guard] = info_of(stage->files[guard]);
		chains[guard] = bench_kv_chain_count(stage->variants[guard]);
	}
	rc = measure(stage, 1, SPDK_COUNTOF(g_guards) - 1, 4.5);
	for (enum sode_fd_guard guard = 1; rc == 0 && guard < SPDK_COUNTOF(g_guards); guard++) {
		rc = report_guard(stage, guard, &before[guard],
				  bench_kv_chain_count(stage->variants[guard]) - chains[guard]);
	}
	return rc;
}

static int
open_tree(struct stage *stage, enum sode_fd_guard guard)
{
	return bench_files_open_guarded(&stage->rig, TREE, O_RDONLY | O_DIRECT,
					guard == SODE_FD_GUARD_VOUCHED ? SODE_FD_VOUCHED : 0,
					&stage->files[guard]);
}

/* All three handles are of one file. Each keeps the guard that it got when it was opened. */
static int
open_other_guards(struct stage *stage)
{
	if (bench_disk_set_immutable(stage->reader.fd, true) != 0) {
		return sode_fail(-EPERM, "cannot make the tree immutable: %m. Run as root");
	}
	return open_tree(stage, SODE_FD_GUARD_IMMUTABLE) ?: open_tree(stage, SODE_FD_GUARD_VOUCHED);
}

static void
close_chains(struct stage *stage)
{
	for (enum way way = WAY_AUTO; way < WAYS; way++) {
		bench_kv_chain_free(stage->variants[way]);
		stage->variants[way] = NULL;
	}
	for (size_t i = 0; i < SPDK_COUNTOF(stage->files); i++) {
		sode_close(stage->files[i]);
		stage->files[i] = NULL;
	}
}

/* The other core is then idle, which changes what it costs a reader to sleep. */
static int
compare_without_target(struct stage *stage)
{
	struct bench_rig *target = &stage->rig.target;
	int rc;

	close_chains(stage);
	rc = bench_rig_stop(target, 0);
	*target = (struct bench_rig){};
	if (rc != 0 || (rc = sode_connect_none(&target->conn)) != 0 ||
	    (rc = sode_open_fd(target->conn, stage->reader.fd, NULL,
			       &stage->files[SODE_FD_GUARD_NONE])) != 0 ||
	    (rc = bench_kv_chain_create(target, &stage->variants[WAY_AUTO])) != 0) {
		return rc;
	}
	aim(stage, WAY_AUTO, SODE_FD_GUARD_NONE, g_ways[WAY_AUTO]);
	if ((rc = measure(stage, 0, WAY_AUTO + 1, 3)) == 0) {
		report_way(stage, WAY_PREAD, "pread, no target");
		report_way(stage, WAY_AUTO, "auto, no target");
	}
	return rc;
}

int
bench_files_lookups(const struct bench_context *context)
{
	struct stage stage = {.context = context, .reader.fd = -1};
	int rc;

	sode_kv_tree_init(&stage.tree, DEPTH, context->quick ? 1 : ROOT_CHILDREN);
	rc = bench_files_rig_start(&stage.rig, context, stage.tree.size);
	rc = rc ?: bench_files_create(&stage.rig, TREE, stage.tree.size, fill_tree, &stage.tree);
	rc = rc ?: reader_open(&stage) ?: open_tree(&stage, SODE_FD_GUARD_LEASE);
	rc = rc ?: compare_ways(&stage) ?: open_other_guards(&stage) ?: compare_guards(&stage);
	rc = rc ?: compare_without_target(&stage);
	close_chains(&stage);
	close(stage.reader.fd);
	return bench_files_rig_stop(&stage.rig, rc);
}
