/* SPDX-License-Identifier: BSD-3-Clause */

/* A workload's requests as chains, through the public API. */

#include "bench/workload/stage.h"
#include "spdk/util.h"
#include "util/error.h"

struct slot {
	struct sode_request request;
	const struct bench_request *source;
};

struct client {
	struct bench_variant variant;
	struct bench_stage *stage;
	const char *placement;
	struct sode_queue *queue;
	struct sode_slab results;
	struct slot slots[BENCH_MAX_IN_FLIGHT];
};

static struct client *
client_of(struct bench_variant *variant)
{
	return SPDK_CONTAINEROF(variant, struct client, variant);
}

static int
check(struct bench_variant *variant, uint32_t index)
{
	struct client *client = client_of(variant);
	const struct slot *slot = &client->slots[index];

	return bench_workload_check(client->stage->workload, slot->source, slot->request.result,
				    client->placement);
}

static void chain_done(struct sode_request *request, int status, void *arg);

static int
submit(struct client *client, uint32_t index, const struct bench_request *source)
{
	struct slot *slot = &client->slots[index];

	slot->source = source;
	slot->request = (struct sode_request){
		.size = sizeof(slot->request),
		.program = client->stage->program,
		.files = &client->stage->file,
		.offset = source->offset,
		.length = source->length,
		.input = source->input,
		.input_len = source->input_len,
		.result = sode_slab_area(&client->results, index),
		.result_len = source->result_len,
		.job_count = source->job_count,
		.placement = client->placement,
	};
	return sode_submit(client->queue, &slot->request, chain_done, client);
}

static void
chain_done(struct sode_request *request, int status, void *arg)
{
	struct client *client = arg;
	uint32_t index = SPDK_CONTAINEROF(request, struct slot, request) - client->slots;
	const struct bench_request *sequel =
		bench_workload_sequel(client->stage->workload, client->slots[index].source);

	if (status != 0 || sequel == NULL || (status = check(&client->variant, index)) != 0 ||
	    (status = submit(client, index, sequel)) != 0) {
		bench_complete(&client->variant, index, status);
	}
}

static int
start(struct bench_variant *variant, uint32_t index)
{
	struct bench_stage *stage = client_of(variant)->stage;

	return submit(client_of(variant), index,
		      bench_workload_draw(stage->workload, &stage->position));
}

static int
poll_queue(struct bench_variant *variant)
{
	return sode_poll(client_of(variant)->queue);
}

static void
get_traffic(struct bench_variant *variant, struct bench_traffic *traffic)
{
	bench_queue_traffic(client_of(variant)->queue, traffic);
}

int
bench_chain_client_create(struct bench_stage *stage, const struct sode_policy *policy,
			  struct bench_variant **variant)
{
	static const struct bench_variant_ops ops = {
		.start = start, .poll = poll_queue, .check = check, .get_traffic = get_traffic};
	struct client *client = calloc(1, sizeof(*client));

	if (client == NULL) {
		return sode_fail_nomem();
	}
	*variant = &client->variant;
	client->variant.ops = &ops;
	client->stage = stage;
	client->placement = policy->name;
	if (sode_slab_init(&client->results, BENCH_MAX_IN_FLIGHT, SODE_MAX_SCRATCH) != 0) {
		return sode_fail_nomem();
	}
	return sode_queue_create(stage->rig.conn, NULL, &client->queue);
}

void
bench_chain_client_free(struct bench_variant *variant)
{
	if (variant != NULL) {
		struct client *client = client_of(variant);

		sode_queue_destroy(client->queue);
		sode_slab_fini(&client->results);
		free(client);
	}
}

struct sode_queue *
bench_chain_client_queue(struct bench_variant *variant)
{
	return client_of(variant)->queue;
}
