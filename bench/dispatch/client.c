/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/dispatch/client.h"

#include "spdk/util.h"
#include "util/error.h"

struct client {
	struct bench_variant variant;
	struct sode_queue *queue;
	const struct bench_work *work;
	/* May be NULL. */
	struct bench_companion *companion;
	struct bench_job jobs[BENCH_MAX_IN_FLIGHT];
};

void
bench_job_init(struct bench_job *job, const struct bench_work *work, const char *placement)
{
	job->request = work->request;
	job->request.size = sizeof(job->request);
	job->request.input = job->scratch;
	job->request.result = job->scratch;
	job->request.placement = placement;
}

int
bench_job_check(const struct bench_job *job, const struct bench_work *work)
{
	return work->is_right(work, job)
		       ? 0
		       : sode_fail(-EBADMSG, "the %s program gave a wrong answer for key %" PRIu64,
				   work->name, job->key);
}

static struct client *
client_of(struct bench_variant *variant)
{
	return SPDK_CONTAINEROF(variant, struct client, variant);
}

static void
client_done(struct sode_request *request, int status, void *arg)
{
	struct client *client = arg;

	bench_complete(&client->variant,
		       SPDK_CONTAINEROF(request, struct bench_job, request) - client->jobs, status);
}

static int
client_prepare(struct bench_variant *variant)
{
	struct bench_companion *companion = client_of(variant)->companion;

	return companion != NULL ? companion->prepare(companion) : 0;
}

static int
client_start(struct bench_variant *variant, uint32_t slot)
{
	struct client *client = client_of(variant);

	client->work->draw(client->work, &client->jobs[slot]);
	return sode_submit(client->queue, &client->jobs[slot].request, client_done, client);
}

static int
client_poll(struct bench_variant *variant)
{
	struct client *client = client_of(variant);
	int rc = sode_poll(client->queue);

	return rc >= 0 && client->companion != NULL ? client->companion->poll(client->companion)
						    : rc;
}

static int
client_check(struct bench_variant *variant, uint32_t slot)
{
	return bench_job_check(&client_of(variant)->jobs[slot], client_of(variant)->work);
}

static void
client_get_traffic(struct bench_variant *variant, struct bench_traffic *traffic)
{
	bench_queue_traffic(client_of(variant)->queue, traffic);
}

static const struct bench_variant_ops g_ops = {
	.prepare = client_prepare,
	.start = client_start,
	.poll = client_poll,
	.check = client_check,
	.get_traffic = client_get_traffic,
};

int
bench_client_create(struct bench_rig *rig, struct bench_variant **variant)
{
	struct client *client = calloc(1, sizeof(*client));

	if (client == NULL) {
		return sode_fail_nomem();
	}
	client->variant.ops = &g_ops;
	*variant = &client->variant;
	return sode_queue_create(rig->conn, NULL, &client->queue);
}

void
bench_client_free(struct bench_variant *variant)
{
	if (variant != NULL) {
		sode_queue_destroy(client_of(variant)->queue);
		free(client_of(variant));
	}
}

void
bench_client_set(struct bench_variant *variant, const struct bench_work *work,
		 const char *placement)
{
	struct client *client = client_of(variant);

	client->work = work;
	for (uint32_t i = 0; i < BENCH_MAX_IN_FLIGHT; i++) {
		bench_job_init(&client->jobs[i], work, placement);
	}
}

void
bench_client_set_companion(struct bench_variant *variant, struct bench_companion *companion)
{
	client_of(variant)->companion = companion;
}
