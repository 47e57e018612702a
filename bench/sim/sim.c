/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/sim/engine.h"
#include "util/error.h"

/* The clients start at random in this long, since starting together would keep them in step. */
#define STAGGER_NS 20000
/* The lead-in fills the queues and teaches the estimates: so many requests for each client. */
#define LEAD_IN_TURNS 4

/* A client of an open loop takes its host's next arrival, which may have been waiting. */
static void
issue(struct sim_client *client)
{
	struct sim *sim = client->sim;
	struct sim_host *host = client->host;

	client->request = bench_workload_draw(sim->setup.workload, &sim->position);
	client->started = host->core.now;
	if (sim->setup.rate > 0) {
		host->next_arrival -= log(1 - erand48(sim->seed)) * 1e9 / host->rate;
		client->started = (uint64_t)host->next_arrival;
	}
	if (client->started > host->core.now) {
		sim_post(&host->core, client, client->started, sim_host_start);
	} else {
		sim_host_start(client);
	}
}

void
sim_complete(struct sim_client *client)
{
	struct sim *sim = client->sim;
	uint64_t now = client->host->core.now;

	if (sim->completed >= sim->lead_in) {
		sim->latencies[sim->completed - sim->lead_in] = now - client->started;
		sim->timed_end = spdk_max(sim->timed_end, now);
	}
	if (++sim->completed == sim->lead_in) {
		sim->timed_start = now;
		*sim->result = (struct bench_result){};
	}
	issue(client);
}

static void
build(struct sim *sim)
{
	struct bench_sim_setup *setup = &sim->setup;
	const struct bench_costs *costs = &setup->costs;
	double task_ns = bench_workload_task_ns(setup->workload);
	uint32_t ends_ns = costs->host_command_ns + costs->reactor_command_ns;

	setup->hosts = spdk_min(setup->hosts, setup->clients);
	setup->reactors = spdk_min(setup->reactors, setup->hosts);
	sim->host_scale = costs->host_task_ns > 0 ? costs->host_task_ns / task_ns : 1;
	sim->reactor_scale = costs->reactor_task_ns > 0 ? costs->reactor_task_ns / task_ns : 1;
	sim->crossing_ns = (costs->round_trip_ns - spdk_min(ends_ns, costs->round_trip_ns)) / 2;
	sim->lead_in = spdk_max(setup->requests / 5, setup->clients * LEAD_IN_TURNS);

	sim_device_init(sim);
	for (uint32_t i = 0; i < setup->hosts; i++) {
		struct sim_host *host = &sim->hosts[i];

		sim_host_init(sim, host);
		host->reactor = &sim->reactors[i % setup->reactors];
		for (uint32_t j = i; j < setup->clients; j += setup->hosts) {
			sim->clients[j].sim = sim;
			sim->clients[j].host = host;
			sim_post(&host->core, &sim->clients[j], erand48(sim->seed) * STAGGER_NS,
				 issue);
			host->rate += setup->rate / setup->clients;
		}
	}
}

static int
compare_times(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

static double
quantile_us(const struct sim *sim, double q)
{
	return sim->latencies[(size_t)(q * (sim->setup.requests - 1))] / 1e3;
}

static void
tally(struct sim *sim)
{
	struct bench_result *result = sim->result;
	uint32_t count = sim->setup.requests;
	uint64_t ns = spdk_max(sim->timed_end - spdk_min(sim->timed_start, sim->timed_end), 1);

	qsort(sim->latencies, count, sizeof(*sim->latencies), compare_times);
	for (uint32_t i = 0; i < count; i++) {
		result->mean_us += sim->latencies[i] / 1e3 / count;
	}
	result->p99_us = quantile_us(sim, 0.99);
	result->p999_us = quantile_us(sim, 0.999);
	result->latency_us = (struct bench_series){1, {quantile_us(sim, 0.5)}};
	result->tail_us = (struct bench_series){1, {result->p99_us}};
	result->rate = (struct bench_series){1, {count * 1e9 / ns}};
	result->checked = count;
}

int
bench_simulate(const struct bench_sim_setup *setup, struct bench_result *result)
{
	uint64_t *latencies = calloc(setup->requests, sizeof(*latencies));
	struct sode_slab slab;
	struct sim *sim;

	if (latencies == NULL || sode_slab_init(&slab, 1, sizeof(*sim)) != 0) {
		free(latencies);
		return sode_fail_nomem();
	}
	sim = (struct sim *)sode_slab_area(&slab, 0);
	sim->setup = *setup;
	sim->seed[2] = 0x50de;
	sim->latencies = latencies;
	sim->result = result;
	*result = (struct bench_result){};
	build(sim);
	while (sim->completed < sim->lead_in + setup->requests) {
		sim_advance(sim);
	}
	tally(sim);
	free(latencies);
	sode_slab_fini(&slab);
	return 0;
}
