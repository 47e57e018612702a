/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/sim/engine.h"

void
sim_core_init(struct sim_core *core)
{
	core->work.events = core->room;
	STAILQ_INIT(&core->outbox);
}

void
sim_post(struct sim_core *core, struct sim_client *client, uint64_t due, sim_step_fn *step)
{
	client->step = step;
	sode_timeline_add(&core->work, client, due);
}

void
sim_send(struct sim_core *from, struct sim_core *to, struct sim_client *client, sim_step_fn *step)
{
	if (!client->sim->setup.costs.batched) {
		sim_post(to, client, from->now + client->sim->crossing_ns, step);
		return;
	}
	/* The flush waits behind all the work that is ready, as at the end of a poll. */
	if (STAILQ_EMPTY(&from->outbox)) {
		sode_timeline_add(&from->work, NULL, from->now);
	}
	client->step = step;
	client->destination = to;
	STAILQ_INSERT_TAIL(&from->outbox, client, link);
}

/* Each peer has a socket of its own, and so costs a system call. */
static void
flush(struct sim *sim, struct sim_core *core)
{
	while (!STAILQ_EMPTY(&core->outbox)) {
		struct sim_core *to = STAILQ_FIRST(&core->outbox)->destination;
		struct sim_client *client, *next;

		core->now += sim->crossing_ns;
		STAILQ_FOREACH_SAFE(client, &core->outbox, link, next)
		{
			if (client->destination == to) {
				STAILQ_REMOVE(&core->outbox, client, sim_client, link);
				sim_post(to, client, core->now, client->step);
			}
		}
	}
}

static uint64_t
next_start(const struct sim_core *core)
{
	return spdk_max(core->now, sode_timeline_next(&core->work));
}

static struct sim_core *
earlier(struct sim_core *a, struct sim_core *b)
{
	return next_start(b) < next_start(a) ? b : a;
}

void
sim_advance(struct sim *sim)
{
	struct sim_core *core = &sim->hosts[0].core;
	struct sim_client *client;

	for (uint32_t i = 1; i < sim->setup.hosts; i++) {
		core = earlier(core, &sim->hosts[i].core);
	}
	for (uint32_t i = 0; i < sim->setup.reactors; i++) {
		core = earlier(core, &sim->reactors[i].core);
	}
	core->now = next_start(core);
	client = sode_timeline_take(&core->work);
	if (client == NULL) {
		flush(sim, core);
	} else {
		client->step(client);
	}
}
