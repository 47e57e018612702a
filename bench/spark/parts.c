/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/spark/parts.h"

#define ALL_QUERIES (SPARK_Q(SPARK_QUERIES + 1) - SPARK_Q(1))
#define LAMBDA_QUERIES                                                                             \
	(SPARK_HEADLINE | SPARK_Q(1) | SPARK_Q(3) | SPARK_Q(4) | SPARK_Q(7) | SPARK_Q(20))
/* clang-format off */
#define LAMBDA_WAYS {                                                                              \
	{"buffered", 1, NULL, true},                                                               \
	{"host", 1, "host", true},                                                                 \
	{"device", 1, "device", true},                                                             \
	{"periodic", 1, "periodic", true},                                                         \
}
/* clang-format on */

static const struct bench_column g_query_columns[] = {
	{"/query", "Query"},
	{"/csv/ms", "Spark's reader, ms"},
	{"/off/ms", "Pushdown off, ms"},
	{"/on/ms", "On, ms"},
	{"/on/gain", "Gain"},
	{"/off/moved_mb", "MB moved, off"},
	{"/on/moved_mb", "On"},
	{},
};

static const struct bench_column g_gain_columns[] = {
	{"/query", "Query"},
	{"/off/ms", "Pushdown off, ms"},
	{"/on/ms", "On, ms"},
	{"/on/gain", "Gain"},
	{"/on/gain_low", "From"},
	{"/on/gain_high", "To"},
	{},
};

static const struct bench_column g_placement_columns[] = {
	{"/query", "Query"},
	{"/off/ms", "Pushdown off, ms"},
	{"/host/gain", "host's gain"},
	{"/device/gain", "device's"},
	{"/auto/gain", "auto's"},
	{"/auto/moved_mb", "MB moved by auto"},
	{},
};

static const struct bench_column g_target_columns[] = {
	{"/query", "Query"}, {"/off_1/ms", "One target, off"},
	{"/on_1/ms", "On"},  {"/off_2/ms", "Two, off"},
	{"/on_2/ms", "On"},  {"/off_4/ms", "Four, off"},
	{"/on_4/ms", "On"},  {},
};

static const struct bench_column g_memory_columns[] = {
	{"/query", "Query"},
	{"/off_quarter/python_mib", "Python, off: a quarter of the data"},
	{"/off/python_mib", "All"},
	{"/on_quarter/python_mib", "Python, on: a quarter"},
	{"/on/python_mib", "All"},
	{"/on_quarter/jvm_mib", "JVM, on: a quarter"},
	{"/on/jvm_mib", "All"},
	{},
};

static const struct bench_column g_lambda_columns[] = {
	{"/query", "Query"},
	{"/buffered/ms", "B, ms"},
	{"/host/gain", "K's gain"},
	{"/device/gain", "D's"},
	{"/periodic/gain", "λ's"},
	{"/device/lag_percent", "D's lag, %"},
	{},
};

const struct spark_part spark_parts[] = {
	{
		{"memory", "An executor's peak memory, in MiB", BENCH_MEASURED, g_memory_columns},
		SPARK_Q(1),
		/* The last runs first. A worker may keep memory, so the small tables lead. */
		{.shared = true,
		 .ways = {{"off", 1},
			  {"on", 1, "device"},
			  {"off_quarter", 1, NULL, true},
			  {"on_quarter", 1, "device", true}}},
		.fresh = true,
	},
	{
		{"queries", "Every query, with Spark on the target's CPU too", BENCH_MEASURED,
		 g_query_columns},
		ALL_QUERIES,
		/* Spark's own reader runs first, and its answer checks the others. */
		{.shared = true, .ways = {{"off", 1}, {"on", 1, "device"}, {"csv"}}},
		"shared_cpu_gain",
		.rounds = 1,
	},
	{
		{"gain", "The I/O-bound queries, with a CPU for the target", BENCH_MEASURED,
		 g_gain_columns},
		SPARK_HEADLINE,
		{.ways = {{"off", 1}, {"on", 1, "device"}}},
		"pushdown_gain",
		.rounds = 3,
	},
	{
		{"placements", "Where the scan runs", BENCH_MEASURED, g_placement_columns},
		SPARK_Q(6),
		{.ways = {{"off", 1},
			  {"host", 1, "host"},
			  {"device", 1, "device"},
			  {"auto", 1, "auto"}}},
		.rounds = 3,
	},
	{
		{"targets", "Over several targets, in ms", BENCH_MEASURED, g_target_columns},
		SPARK_Q(6),
		{.ways = {{"off_1", 1},
			  {"on_1", 1, "device"},
			  {"off_2", 2},
			  {"on_2", 2, "device"},
			  {"off_4", 4},
			  {"on_4", 4, "device"}}},
		.rounds = 3,
	},
	{
		{"figure_10", "λ-IO's Figure 10: no warm-up", BENCH_EMULATED, g_lambda_columns},
		LAMBDA_QUERIES,
		{.storage = SPARK_COLD_FILE, .ways = LAMBDA_WAYS},
		.rounds = 2,
	},
	{
		{"figure_11", "λ-IO's Figure 11: with a warm-up", BENCH_EMULATED, g_lambda_columns},
		LAMBDA_QUERIES,
		{.storage = SPARK_WARM_FILE, .ways = LAMBDA_WAYS},
		.rounds = 2,
	},
	{},
};
