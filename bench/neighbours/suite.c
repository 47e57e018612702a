/* SPDX-License-Identifier: BSD-3-Clause */

/* A client's latency beside a bad neighbour, and the target's costs as its clients multiply. */

#include "bench/clock.h"
#include "bench/neighbours/neighbour.h"
#include "bench/rig.h"
#include "launch/child.h"
#include "launch/rpc.h"
#include "spdk/histogram_data.h"
#include "spdk/util.h"
#include "util/error.h"

/* The index of the rig's SODE bdev among its exports. */
#define EXPORT 1
#define NODES 256
/* A node leads to the one so many before it, so a list has from 5 to 8 in the upper half. */
#define STRIDE 32
#define MAX_LINKS 64
#define MAX_DEPTH 64
#define DRAIN_SECONDS 60

static const struct bench_table g_latency_table = {
	"neighbours",
	"One chain at a time on the device, beside a bad neighbour, in µs",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/transport", "Link"},
		{"/neighbour", "Neighbour"},
		{"/median_us", "Median"},
		{"/p99_us", "p99"},
		{"/p99_ratio", "p99 / idle"},
		{"/answers_checked", "Chains"},
		{"/neighbour_answers", "Neighbour's"},
		{},
	},
};

static const struct bench_table g_scale_table = {
	"scale",
	"The target's costs over TCP",
	BENCH_MEASURED,
	(const struct bench_column[]){
		{"/clients", "Clients"},
		{"/in_flight", "In flight"},
		{"/busy_us", "Reactor's µs a chain"},
		{"/added_mib", "Added MiB"},
		{},
	},
};

struct node {
	uint64_t next;
	uint64_t value;
};

/* A connection, or for a client with several another queue on it. */
struct link {
	struct sode_conn *conn;
	struct sode_program *program;
	struct sode_file *file;
	struct sode_queue *queue;
	struct sum {
		struct sode_request request;
		uint64_t result;
		uint64_t expected;
		bool pending;
	} sums[MAX_DEPTH];
};

static uint64_t g_checked;
static int g_failure;

static uint64_t
value_of(uint64_t node)
{
	return node * node + 1;
}

static int
start_rig(struct bench_rig *rig, const struct bench_context *context,
	  enum bench_transport transport)
{
	struct node *nodes = spdk_dma_zmalloc((size_t)NODES * BENCH_BLOCK_SIZE, 4096, NULL);
	int rc = bench_rig_start(rig, context,
				 &(struct bench_rig_opts){.transport = transport, .no_bare = true});

	if (rc == 0 && nodes == NULL) {
		rc = sode_fail_nomem();
	}
	for (uint64_t i = 0; rc == 0 && i < NODES; i++) {
		nodes[i * BENCH_BLOCK_SIZE / sizeof(*nodes)] = (struct node){
			i > STRIDE ? (i - STRIDE) * BENCH_BLOCK_SIZE : 0, value_of(i)};
	}
	if (rc == 0) {
		rc = bench_plain_write(&rig->through, nodes, NODES * BENCH_BLOCK_SIZE, 0);
	}
	bench_plain_close(&rig->through);
	spdk_dma_free(nodes);
	return rc;
}

static int
open_link(struct link *link, struct sode_conn *conn, uint32_t depth)
{
	struct sode_queue_opts opts = {.size = sizeof(opts), .depth = depth};
	char path[PATH_MAX];
	int rc;

	bench_built_path("examples/list_sum.o", path);
	if ((rc = sode_program_load_file(conn, path, NULL, &link->program)) != 0 ||
	    (rc = sode_open_raw(conn, 0, (uint64_t)NODES * BENCH_BLOCK_SIZE, &link->file)) != 0) {
		return rc;
	}
	return sode_queue_create(conn, &opts, &link->queue);
}

static void
close_link(struct link *link)
{
	sode_queue_destroy(link->queue);
	sode_close(link->file);
	sode_program_free(link->program);
}

static void
check_sum(struct sode_request *request, int status, void *arg)
{
	struct sum *sum = arg;

	sum->pending = false;
	g_checked++;
	if (status == 0 && sum->result != sum->expected) {
		status = sode_fail(-EBADMSG, "a list's sum is %lu, not %lu", sum->result,
				   sum->expected);
	}
	g_failure = g_failure ?: status;
}

static void
submit_sum(struct link *link, struct sum *sum)
{
	int64_t first = NODES / 2 + 1 + lrand48() % (NODES / 2 - 1);
	int rc;

	*sum = (struct sum){.request = {.size = sizeof(sum->request),
					.program = link->program,
					.files = &link->file,
					.offset = first * BENCH_BLOCK_SIZE,
					.result = &sum->result,
					.result_len = sizeof(sum->result),
					.placement = "device"}};
	for (int64_t node = first; node > 0; node -= STRIDE) {
		sum->expected += value_of(node);
	}
	rc = sode_submit(link->queue, &sum->request, check_sum, sum);
	sum->pending = rc == 0;
	g_failure = g_failure ?: rc;
}

static void
drain(struct link *link, uint32_t depth)
{
	for (uint32_t i = 0; i < depth; i++) {
		while (link->sums[i].pending) {
			sode_poll(link->queue);
		}
	}
}

static uint64_t
end_of_run(const struct bench_context *context)
{
	return spdk_get_ticks() + spdk_get_ticks_hz() * (context->quick ? 1 : 4) / 10;
}

/* With no abuse, it sets `*idle_us`. */
static int
measure_latency(const struct bench_context *context, struct bench_rig *rig, struct link *link,
		const char *abuse, double *idle_us)
{
	struct spdk_histogram_data *histogram = bench_histogram_create();
	struct neighbour neighbour = {};
	int64_t answers = 0;
	struct json_object *row;
	char hog[PATH_MAX];
	double p99_us;

	bench_built_path("bench/sode_hog", hog);
	g_checked = 0;
	g_failure = abuse != NULL
			    ? neighbour_start(&neighbour, hog,
					      bench_target_address(rig->child, EXPORT, 0), abuse)
			    : 0;
	for (uint64_t end = end_of_run(context), start;
	     g_failure == 0 && (start = spdk_get_ticks()) < end;) {
		submit_sum(link, link->sums);
		drain(link, 1);
		spdk_histogram_data_tally(histogram, spdk_get_ticks() - start);
	}
	if (g_failure == 0 && abuse != NULL && (answers = neighbour_answers(&neighbour)) < 0) {
		g_failure = (int)answers;
	}
	neighbour_stop(&neighbour);
	p99_us = bench_histogram_us(histogram, 0.99);
	*idle_us = abuse != NULL ? *idle_us : p99_us;
	row = bench_report_row(context->report, &g_latency_table);
	bench_put_text(row, "transport", bench_transport_names[rig->transport]);
	bench_put_text(row, "neighbour", abuse ?: "idle");
	bench_put_number(row, "median_us", bench_histogram_us(histogram, 0.5), 1);
	bench_put_number(row, "p99_us", p99_us, 1);
	bench_put_number(row, "p99_ratio", p99_us / *idle_us, 1);
	bench_put_count(row, "answers_checked", g_checked);
	bench_put_count(row, "neighbour_answers", answers);
	spdk_histogram_data_free(histogram);
	return g_failure;
}

/* A member of the answer to an RPC, or 0. */
static uint64_t
ask(const struct bench_rig *rig, const char *method, const char *pointer)
{
	struct json_object *result = NULL, *member = NULL;
	uint64_t value;

	if (sode_rpc_call(sode_child_rpc_socket(rig->child), method, NULL, &result) == 0) {
		json_pointer_get(result, pointer, &member);
	}
	value = json_object_get_uint64(member);
	json_object_put(result);
	return value;
}

/* What the last neighbour left half finished takes a while to expire. */
static int
await_drain(const struct bench_rig *rig)
{
	double deadline = bench_seconds() + DRAIN_SECONDS;
	uint64_t busy;

	while ((busy = ask(rig, "bdev_sode_get_stats", "/0/busy_slots")) > 1) {
		if (bench_seconds() > deadline) {
			return sode_fail(-ETIMEDOUT,
					 "the target still has %" PRIu64
					 " busy slots, %d seconds after a neighbour left",
					 busy, DRAIN_SECONDS);
		}
		usleep(20000);
	}
	return 0;
}

static int
measure_neighbours(const struct bench_context *context, enum bench_transport transport)
{
	static const char *const abuses[] = {NULL, NEIGHBOUR_ABUSES};
	static struct link link;
	struct bench_rig rig;
	double idle_us = 0;
	int rc = start_rig(&rig, context, transport);

	link = (struct link){};
	if (rc == 0 && (rc = bench_rig_connect(&rig)) == 0) {
		rc = open_link(&link, rig.conn, 1);
	}
	for (size_t i = 0; rc == 0 && i < SPDK_COUNTOF(abuses); i++) {
		rc = await_drain(&rig)
			     ?: measure_latency(context, &rig, &link, abuses[i], &idle_us);
	}
	close_link(&link);
	return bench_rig_stop(&rig, rc);
}

static int
keep_busy(const struct bench_context *context, struct link *links, uint32_t count, uint32_t depth)
{
	g_checked = 0;
	g_failure = 0;
	for (uint64_t end = end_of_run(context); g_failure == 0 && spdk_get_ticks() < end;) {
		for (struct link *link = links; link < links + count; link++) {
			for (struct sum *sum = link->sums; sum < link->sums + depth; sum++) {
				if (!sum->pending) {
					submit_sum(link, sum);
				}
			}
			sode_poll(link->queue);
		}
	}
	for (uint32_t i = 0; i < count; i++) {
		drain(&links[i], depth);
	}
	return g_failure;
}

static double
busy_us(const struct bench_rig *rig)
{
	return 1e6 * (double)ask(rig, "framework_get_reactors", "/reactors/0/busy") /
	       (double)ask(rig, "framework_get_reactors", "/tick_rate");
}

/* Either each link is a client, or they are one client's queues. */
static int
measure_scale(const struct bench_context *context, uint32_t clients, uint32_t count, uint32_t depth)
{
	static struct link links[MAX_LINKS];
	uint64_t before = 0, after = 0;
	struct json_object *row;
	struct bench_rig rig;
	double start_us = 0;
	int rc = start_rig(&rig, context, BENCH_TCP);

	memset(links, 0, sizeof(links));
	rc = rc ?: bench_peak_memory(sode_child_pid(rig.child), &before);
	for (uint32_t i = 0; rc == 0 && i < count; i++) {
		rc = i < clients ? sode_connect(bench_target_address(rig.child, EXPORT, 0), NULL,
						&links[i].conn)
				 : 0;
		rc = rc ?: open_link(&links[i], links[i % clients].conn, depth);
	}
	if (rc == 0) {
		start_us = busy_us(&rig);
		rc = keep_busy(context, links, count, depth);
	}
	if (rc == 0 && (rc = bench_peak_memory(sode_child_pid(rig.child), &after)) == 0) {
		row = bench_report_row(context->report, &g_scale_table);
		bench_put_count(row, "clients", clients);
		bench_put_count(row, "in_flight", (uint64_t)count * depth);
		bench_put_number(row, "busy_us", (busy_us(&rig) - start_us) / (double)g_checked, 2);
		bench_put_number(row, "added_mib", (double)(after - before) / BENCH_MIB, 1);
		bench_put_count(row, "answers_checked", g_checked);
	}
	for (uint32_t i = count; i-- > 0;) {
		close_link(&links[i]);
		sode_disconnect(links[i].conn);
	}
	return bench_rig_stop(&rig, rc);
}

int
bench_neighbours(const struct bench_context *context)
{
	int rc = measure_neighbours(context, BENCH_VFIO);

	rc = rc ?: measure_neighbours(context, BENCH_TCP);
	rc = rc ?: measure_scale(context, 6, 6, 1);
	rc = rc ?: measure_scale(context, MAX_LINKS, MAX_LINKS, 1);
	rc = rc ?: measure_scale(context, 1, 1, MAX_DEPTH);
	return rc ?: measure_scale(context, 1, 10, MAX_DEPTH);
}
