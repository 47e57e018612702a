/* SPDX-License-Identifier: BSD-3-Clause */

/* The options that only some suites take. docs/simulator.md describes them. */

#ifndef SODE_BENCH_OPTIONS_H
#define SODE_BENCH_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#define BENCH_MAX_LIST 16
#define BENCH_SIM_MAX_CLIENTS 256
#define BENCH_SIM_MAX_CORES 64
/* Below this, a real open loop would take minutes to see enough requests. */
#define BENCH_LEAST_REAL_RATE 100

/* They are also getopt's codes. */
enum bench_option {
	BENCH_OPT_PROFILE = 1,
	BENCH_OPT_TRANSPORT,
	BENCH_OPT_CLIENTS,
	BENCH_OPT_RATE,
	BENCH_OPT_PLACEMENT,
	BENCH_OPT_ENTRY,
	BENCH_OPT_SECONDS,
	BENCH_OPT_HOSTS,
	BENCH_OPT_REACTORS,
	BENCH_OPT_COSTS,
	BENCH_OPT_OUT,
	BENCH_OPT_CELLS,
	BENCH_OPT_EXTENSION,
	BENCH_OPT_RECORDS,
	BENCH_OPT_PART,
	BENCH_OPT_CHUNKS,
	BENCH_OPT_DIR,
	BENCH_OPT_DEVICE,
	BENCH_OPT_SCALE,
	BENCH_OPT_ROUNDS,
};

struct bench_list {
	uint32_t count;
	uint32_t values[BENCH_MAX_LIST];
};

/* Zero stands for an option that was not given. */
struct bench_options {
	/* PROGRAM, FILE and REQUESTS: all three, or none. */
	const char *program;
	const char *file;
	const char *requests;

	const char *profile;
	bool tcp;
	struct bench_list clients;
	struct bench_list rates;
	/* Indexes into the table of policies. */
	struct bench_list policies;
	const char *entry;
	uint32_t seconds;
	uint32_t hosts;
	uint32_t reactors;
	const char *costs;
	const char *out;
	const char *cells;
	uint32_t records;
	uint32_t chunks;
	const char *dir;
	const char *device;
	double scale;
	uint32_t rounds;
	/* --part names the other. */
	bool without_kv;
	bool without_wiredtiger;
};

/* Takes an option's value, which it may change. Returns 0, or -EINVAL with the message set. */
int bench_options_set(struct bench_options *options, enum bench_option option, char *value);

/* A whole number, in decimal or after 0x in hex. The message of a failure starts with `what`. */
int bench_parse_number(const char *what, const char *text, uint64_t least, uint64_t most,
		       uint64_t *number);
int bench_parse_count(const char *what, const char *text, uint32_t least, uint32_t most,
		      uint32_t *count);

#endif
