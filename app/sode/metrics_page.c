/* SPDX-License-Identifier: BSD-3-Clause */

#include "metrics_page.h"

#include "answer.h"
#include "spdk/util.h"
#include "stats/exposition.h"

#define PREFIX "sode_target_"

struct metric {
	const char *name;
	/* A JSON pointer. One that ends in _ns is shown in seconds, and an object is a histogram.
	 */
	const char *path;
	const char *help;
};

#define LEVEL(key, help) {#key, "/" #key, help}
#define COUNT(key, help) {#key "_total", "/" #key, help}

static const struct metric g_bdev_metrics[] = {
	LEVEL(pushdown, "Whether pushdown is on."),
	LEVEL(wire_version, "The newest wire version that the target speaks."),
	LEVEL(emulated, "Whether it has a device profile."),
	{"protection_keys", "/protection_keys/in_force", "Whether protection keys are in force."},
	LEVEL(busy_slots, "Request slots in use."),
	LEVEL(cached_programs, "Programs in the cache."),
	LEVEL(cached_maps, "Extent maps in the cache."),
	COUNT(old_greetings, "Greetings from clients of an earlier wire version."),
	COUNT(yields, "Chains handed back after their longest stay."),
	COUNT(returns, "Chains that came back from the host."),
	COUNT(reply_overflows, "Replies that were longer than predicted."),
	COUNT(long_hops, "Hops that ran away from the reactors."),
	COUNT(restarts, "Chains sent back to start again for a long hop."),
	COUNT(turned_away, "Commands whose clients were told to try again."),
	COUNT(expired_messages, "Requests whose parts did not all arrive."),
	COUNT(scan_chunks, "Chunks of scans that were answered."),
	COUNT(scan_preemptions, "Slices that ended before their chunk did."),
	COUNT(flushes, "Flushes of the base."),
	COUNT(plain_read_bytes, "What clients read from volumes and zones with no program."),
	{"emulated_seconds_total", "/emulated_ns", "The time that the profile called for."},
	{"lag_seconds_total", "/lag_ns", "The time by which commands were later than that."},
};

/* Those of the bdev and of each program. */
static const struct metric g_shared_metrics[] = {
	COUNT(chains, "Chains that started on the device."),
	COUNT(failed_chains, "Chains that failed on the device."),
	COUNT(client_chains, "Chains that completed, as clients report."),
	COUNT(client_failed_chains, "Chains that failed, as clients report."),
	COUNT(device_hops, "Hops and chunks that the device ran."),
	COUNT(host_hops, "Hops and chunks that clients ran, as they report."),
	COUNT(reverse_offloads, "Hops handed to the host."),
	COUNT(retries, "Fresh starts because a file had changed, as clients report."),
	COUNT(program_misses, "Runs that waited for a program."),
	COUNT(map_misses, "Runs that waited for an extent map."),
	{"read_bytes_total", "/bytes_read", "What programs read on the device."},
	{"moved_bytes_total", "/bytes_moved", "Their requests and replies."},
	{"latency_seconds", "/latency", "From submission to completion, as clients report."},
	{"device_latency_seconds", "/device_latency", "Stays on the device."},
};

static bool
is_histogram(const struct metric *metric)
{
	return strstr(metric->path, "latency") != NULL;
}

/* An earlier release lacks some figures, and those have no sample. */
static void
put(const struct sode_family *family, const struct metric *metric, struct json_object *bdev,
    struct json_object *program)
{
	const struct sode_labels labels = {{
		{"bdev", text_of(bdev, "name")},
		{"program", program != NULL ? text_of(program, "name") : NULL},
		{"id", program != NULL ? text_of(program, "id") : NULL},
	}};
	struct json_object *value;

	if (json_pointer_get(program ?: bdev, metric->path, &value) != 0) {
		return;
	}
	if (is_histogram(metric)) {
		struct cli_buckets buckets = cli_buckets_of(program ?: bdev, metric->path + 1);

		sode_family_put_histogram(family, &labels, buckets.counts);
	} else {
		sode_family_put(family, &labels,
				json_object_get_double(value) /
					(strstr(metric->path, "_ns") ? 1e9 : 1));
	}
}

static void
write_family(FILE *out, struct json_object *bdevs, const struct metric *metric, bool of_programs)
{
	const struct sode_family family = {out, of_programs ? PREFIX "program_" : PREFIX,
					   metric->name};
	struct json_object *bdev, *program;

	(is_histogram(metric) ? sode_family_begin_histogram : sode_family_begin)(&family,
										 metric->help);
	FOR_EACH_ELEMENT(bdev, bdevs) {
		if (!of_programs) {
			put(&family, metric, bdev, NULL);
			continue;
		}
		FOR_EACH_ELEMENT(program, member(bdev, "programs")) {
			put(&family, metric, bdev, program);
		}
	}
}

void
cli_metrics_page(FILE *out, struct json_object *bdevs)
{
	const struct sode_family up = {out, PREFIX, "up"};

	sode_family_begin(&up, "Whether the target answered.");
	sode_family_put(&up, &(struct sode_labels){}, bdevs != NULL);
	for (size_t i = 0; i < SPDK_COUNTOF(g_bdev_metrics); i++) {
		write_family(out, bdevs, &g_bdev_metrics[i], false);
	}
	for (size_t i = 0; i < SPDK_COUNTOF(g_shared_metrics); i++) {
		write_family(out, bdevs, &g_shared_metrics[i], false);
		write_family(out, bdevs, &g_shared_metrics[i], true);
	}
}
