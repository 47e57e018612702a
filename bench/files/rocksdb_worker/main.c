/* SPDX-License-Identifier: BSD-3-Clause */

#include <err.h>

#include "bench/files/rocksdb_worker/protocol.h"
#include "bench/stores/db.h"
#include "sode/sode.h"
#include "spdk/stdinc.h"
#include "util/monotonic.h"

/* Lookups between two looks at the clock. */
#define BATCH 16

static uint64_t
count(const struct bench_db *db, const char *name)
{
	return db->ops->count(db->store, name);
}

static void
add_counters(const struct bench_db *db, struct bench_worker_reply *reply, int sign)
{
	reply->chains += sign * count(db, "chains");
	reply->reads += sign * (count(db, "served-reads") + count(db, "plain-reads"));
	reply->off_device += sign * count(db, "fallback.not-on-device");
}

static int
look_up(struct bench_db *db, const struct bench_worker_order *order,
	struct bench_worker_reply *reply)
{
	static struct bench_ycsb ycsb;
	uint64_t start;
	int rc = 0;

	if (ycsb.loaded == 0 || ycsb.skew != order->skew) {
		bench_ycsb_init(&ycsb, 'C', order->skew, db->count, bench_random(&db->seed));
	}
	add_counters(db, reply, -1);
	start = sode_monotonic_ns();
	while (rc == 0 && (reply->lookups < order->lookups || reply->seconds < order->seconds)) {
		for (int i = 0; rc == 0 && i < BATCH; i++) {
			struct bench_ycsb_op op = bench_ycsb_next(&ycsb, db->count);
			struct bench_db_time time;

			rc = bench_db_run(db, 0, &op, &time);
		}
		reply->lookups += BATCH;
		reply->seconds = (sode_monotonic_ns() - start) / 1e9;
	}
	add_counters(db, reply, 1);
	return rc;
}

static int
obey(struct bench_db *db, const struct bench_worker_order *order, struct bench_worker_reply *reply)
{
	if (order->read_all) {
		return db->ops->fill_cache(db->store, order->cache_mib)
			       ?: look_up(db, order, reply);
	}
	if (order->cache_mib > 0) {
		db->ops->resize_cache(db->store, order->cache_mib);
	}
	return look_up(db, order, reply);
}

/* So that no turn waits for the program's proof. */
static int
prove(struct bench_db *db)
{
	static const struct bench_mode on = {.pushdown = "on"}, automatic = {.pushdown = "auto"};
	struct bench_worker_order order = {.lookups = 100};
	struct bench_worker_reply reply = {};

	return db->ops->set_mode(db->store, &on)
		       ?: look_up(db, &order, &reply) ?: db->ops->set_mode(db->store, &automatic);
}

static bool
answer(struct bench_worker_reply *reply)
{
	snprintf(reply->error, sizeof(reply->error), "%s", reply->rc != 0 ? sode_last_error() : "");
	return send(STDIN_FILENO, reply, sizeof(*reply), MSG_NOSIGNAL) > 0 && reply->rc == 0;
}

int
main(int argc, char **argv)
{
	struct bench_layout layout = {.ops = &bench_rocksdb};
	struct bench_worker_reply reply = {};
	struct bench_worker_order order;
	/* Lookups need no order of the keys, whose memory would count. */
	struct bench_records records = {};
	struct bench_db db;

	if (argc != 4 && argc != 5) {
		errx(2, "this is a part of `sode_bench files`");
	}
	layout.name = argv[1];
	layout.options = argv[2];
	records.loaded = records.capacity = strtoul(argv[3], NULL, 10);
	reply.rc = bench_db_open(&db, &layout, &records, argv[4]);
	if (reply.rc == 0 && argv[4] != NULL) {
		reply.rc = prove(&db);
	}
	while (answer(&reply) && recv(STDIN_FILENO, &order, sizeof(order), 0) == sizeof(order)) {
		reply = (struct bench_worker_reply){};
		reply.rc = obey(&db, &order, &reply);
	}
	return bench_db_close(&db, reply.rc) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
