/* SPDX-License-Identifier: BSD-3-Clause */

/* What the client's tests run on: a child target, a connection to it and a mounted volume. */

#ifndef SODE_TEST_RIG_H
#define SODE_TEST_RIG_H

#include "spdk/stdinc.h"
#include "spdk/string.h"
#include "spdk/util.h"

#include "launch/child.h"
#include "model.h"

/* cmocka.h needs this first. */
#include <setjmp.h>

#include <cmocka.h>
#include <json-c/json.h>

#define RIG_CLUSTER 4096U
#define RIG_ENDPOINTS 4

/* Seconds. It only turns a hang into a failure, so it is generous. */
#define RIG_PATIENCE 60

enum rig_base {
	RIG_RAM,
	RIG_URING,
	/* RAM that takes `read_delay_us` to answer a read. */
	RIG_DELAY,
	/* RAM, served with no sode bdev over it. */
	RIG_PLAIN,
};

struct rig_opts {
	enum rig_base base;
	/* The defaults are 512 and 32. */
	uint32_t block_size;
	uint32_t mib;
	uint32_t read_delay_us;
	/* If set, the base is under a bdev_zone_block, whose zones can hold this many bytes. */
	uint32_t zone_capacity;
	/* More members for bdev_sode_create's parameters, as JSON text. */
	const char *params;
	/* Give the bdev a core mask, which names the target's one reactor. */
	bool processors;
	/* Give the target a second reactor, on the first CPU. */
	bool two_reactors;
	/* A target beside the test's executable, in place of sode_tgt. */
	const char *program;
	/* For sode_connect(). */
	uint32_t reconnect_ms;
	/* Connect, but neither format nor mount. */
	bool blank;
};

struct rig {
	bool tcp;
	struct sode_child *child;
	/* RIG_URING's file. */
	int image;
	struct sode_conn *conn;
	struct sode_volume *volume;
};

extern struct rig g_rig;

/* Every placement, and NULL for the bdev's. */
extern const char *const g_placements[5];
/* "device" and "host". */
extern const char *const g_sides[2];

#define FOR_EACH(item, array)                                                                      \
	for (const typeof((array)[0]) *(item) = (array); (item) < (array) + SPDK_COUNTOF(array);   \
	     (item)++)

/* Assert that a call of libsode succeeds, or that it fails and that its message holds `text`. */
#define assert_ok(call) rig_check((call), 0, NULL, #call, __FILE__, __LINE__)
#define assert_fails(call, error, text)                                                            \
	rig_check((call), (error), (text), #call, __FILE__, __LINE__)
void rig_check(int64_t rc, int error, const char *text, const char *call, const char *file,
	       int line);

/* Runs a group of tests over each transport, and returns how many failed. */
#define rig_run(name, tests, setup, teardown)                                                      \
	rig_run_group((name), (tests), SPDK_COUNTOF(tests), (setup), (teardown))
int rig_run_group(const char *name, const struct CMUnitTest *tests, size_t count,
		  CMFixtureFunction setup, CMFixtureFunction teardown);

void rig_start(const struct rig_opts *opts);
/* A cmocka fixture: rig_start() with the defaults. */
int rig_setup(void **state);
/* A cmocka fixture: releases what is left in g_rig, and expects the target to end cleanly. */
int rig_teardown(void **state);

/* The target, for sode_connect(). g_rig.conn has endpoint 0. */
const char *rig_target(uint32_t endpoint);
/* Unmounts if need be, formats with RIG_CLUSTER, and mounts. */
void rig_format(void);
void rig_unmount(void);

/* Loads programs/NAME.bpf.c. */
struct sode_program *rig_load(const char *name, const char *entry);
struct sode_program *rig_load_with(const char *name, const char *entry, uint64_t flags);
struct sode_program *rig_load_scan(const char *name);
/* Creates or empties a file, and writes `bytes` to it. */
struct sode_file *rig_create(const char *name, const void *bytes, size_t len);
void rig_write(struct sode_file *file, const void *bytes, size_t len, uint64_t offset);
void assert_file_holds(struct sode_file *file, const void *bytes, size_t len);

/* Makes a JSON-RPC call, with JSON text or NULL for parameters. The caller puts the result. */
struct json_object *rig_rpc(const char *method, const char *params);

/* The same, for a call whose result is of no use. */
void rig_command(const char *method, const char *params);

/* How many reads a bdev of the target has finished. */
uint64_t rig_reads(const char *bdev);

/* Changes RIG_DELAY's `read_delay_us`. */
void rig_delay_reads(uint32_t us);
/* JSON text, or NULL for none. */
int rig_set_profile(const char *profile);
/* A counter of bdev_sode_get_stats. */
uint64_t rig_stat(const char *name);

/* The lowest and the highest CPU that this process started with. The target has the highest. */
int rig_first_cpu(void);
int rig_last_cpu(void);

/* Fails the test once RIG_PATIENCE has passed since `start`, which is from time(). */
void assert_patience(time_t start);

#endif
