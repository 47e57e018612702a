/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/sim/costs.h"

#include "bench/options.h"
#include "bench/stats.h"
#include "spdk/stdinc.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/json/parse.h"
#include "util/text_file.h"

#define MAX_FILE (1U << 20)
#define MAX_COST 100000000

#define KEY(name) {#name, offsetof(struct bench_costs, name)}

static const struct {
	const char *name;
	size_t offset;
} g_keys[] = {
	KEY(round_trip_ns),
	KEY(batched),
	KEY(host_command_ns),
	KEY(plain_command_ns),
	KEY(reactor_command_ns),
	KEY(request_ns),
	KEY(hop_ns),
	KEY(handover_ns),
	KEY(host_task_ns),
	KEY(reactor_task_ns),
	KEY(gauge_round_trip_ns),
	KEY(gauge_command_ns),
	KEY(gauge_byte_ps),
	KEY(usage_hop_ns),
	KEY(usage_command_ns),
};

static const struct bench_table g_table = {
	"costs",
	"The simulator's costs, in ns",
	BENCH_SIMULATED,
	(const struct bench_column[]){
		{"/case", "Case"},
		{"/costs/round_trip_ns", "Round trip"},
		{"/costs/host_command_ns", "Command: libsode"},
		{"/costs/plain_command_ns", "Plain"},
		{"/costs/reactor_command_ns", "Reactor"},
		{"/costs/request_ns", "Request"},
		{"/costs/hop_ns", "Hop"},
		{"/costs/handover_ns", "Handover"},
		{"/costs/host_task_ns", "Task: host"},
		{"/costs/reactor_task_ns", "Reactor"},
		{},
	},
};

static uint32_t *
cost_at(const struct bench_costs *costs, size_t key)
{
	return (uint32_t *)((const uint8_t *)costs + g_keys[key].offset);
}

static int
decode_member(const char *key, struct json_object *value, struct bench_costs *costs)
{
	for (size_t i = 0; i < SPDK_COUNTOF(g_keys); i++) {
		if (strcmp(key, g_keys[i].name) == 0) {
			uint32_t *cost = cost_at(costs, i);
			char text[64];

			/* In JSON, 2000.0 and 2e3 are whole numbers too. */
			if (json_object_is_type(value, json_type_double)) {
				snprintf(text, sizeof(text), "%.15g",
					 json_object_get_double(value));
			} else {
				snprintf(text, sizeof(text), "%s",
					 json_object_to_json_string(value));
			}
			return bench_parse_count(key, text, 0,
						 cost == &costs->batched ? 1 : MAX_COST, cost);
		}
	}
	sode_set_error("unknown key '%.40s': use %s", key, g_keys[0].name);
	for (size_t i = 1; i < SPDK_COUNTOF(g_keys); i++) {
		sode_set_error("%s, %s", sode_last_error(), g_keys[i].name);
	}
	return -EINVAL;
}

static int
decode(struct json_object *object, struct bench_costs *costs)
{
	struct json_object_iter member;
	int rc;

	if (!json_object_is_type(object, json_type_object)) {
		return sode_fail(-EINVAL, "the costs must be a JSON object");
	}
	*costs = (struct bench_costs){};
	json_object_object_foreachC(object, member)
	{
		if ((rc = decode_member(member.key, member.val, costs)) != 0) {
			return rc;
		}
	}
	if (costs->round_trip_ns == 0) {
		return sode_fail(-EINVAL, "round_trip_ns is missing or 0");
	}
	if (costs->round_trip_ns < costs->host_command_ns + costs->reactor_command_ns) {
		return sode_fail(-EINVAL,
				 "round_trip_ns includes host_command_ns and "
				 "reactor_command_ns, so it cannot be less than their sum");
	}
	return 0;
}

static int
parse(const char *path, const char *text, size_t len, struct bench_costs *costs)
{
	struct json_object *object = NULL;
	int rc = sode_json_file_parse(path, text, len, &object);

	if (rc == 0 && (rc = decode(object, costs)) != 0) {
		sode_set_error("%s: %s", path, sode_last_error());
	}
	json_object_put(object);
	return rc;
}

int
bench_costs_load(const char *path, struct bench_costs *costs)
{
	char *json = NULL;
	size_t len = 0;
	int rc = sode_text_file_read(path, MAX_FILE, &json, &len);

	rc = rc != 0 ? rc : parse(path, json, len, costs);
	free(json);
	return rc;
}

struct bench_costs
bench_costs_median(const struct bench_costs *all, uint32_t count)
{
	struct bench_costs median = {};

	for (size_t key = 0; key < SPDK_COUNTOF(g_keys); key++) {
		struct bench_series series = {.count = count};

		for (uint32_t i = 0; i < count; i++) {
			series.values[i] = *cost_at(&all[i], key);
		}
		*cost_at(&median, key) = (uint32_t)bench_quantile(&series, 0.5);
	}
	median.round_trip_ns =
		spdk_max(median.round_trip_ns, median.host_command_ns + median.reactor_command_ns);
	return median;
}

void
bench_costs_report(const struct bench_costs *costs, struct bench_report *report, const char *label)
{
	struct json_object *row = bench_report_row(report, &g_table), *object;

	bench_put_text(row, "case", label);
	object = bench_put_object(row, "costs");
	for (size_t i = 0; i < SPDK_COUNTOF(g_keys); i++) {
		bench_put_count(object, g_keys[i].name, *cost_at(costs, i));
	}
}
