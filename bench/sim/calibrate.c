/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The host's costs are timed directly. The others cannot be, so each is the value at which the
 * simulator gives the figure of one real run that depends on it.
 */

#include "bench/sim/calibrate.h"

#include "client/conn.h"
#include "client/queue.h"
#include "spdk/util.h"
#include "util/error.h"

/* The hops that a trial simulates, within this count of requests. */
#define TRIAL_HOPS 3000
#define LEAST_REQUESTS 100
#define MAX_COST (1U << 26)
#define SATURATED BENCH_MAX_IN_FLIGHT

enum way {
	DRY,
	PLAIN,
	HOST,
	DEVICE,
	WAYS
};

/* A client whose polls are timed when they have work. */
struct timed_client {
	struct bench_variant_ops ops;
	const struct bench_variant_ops *inner;
	uint64_t first_commands;
	uint64_t commands;
	uint64_t busy_ticks;
};

struct calibration {
	struct bench_stage *stage;
	struct bench_costs *costs;
	double seconds;
	struct bench_variant *variants[WAYS];
	struct bench_result idle_link[WAYS];
	struct bench_result saturated[WAYS];
	/* The client's time for each command, with all that it does between them. */
	double busy_ns[WAYS];
};

/* Nothing in it waits, since one processor at full speed keeps up with one reactor. */
static const struct sode_profile g_free_device = {.processors = {1, 1}};
/* Its processor is nearly always busy, so `idle` hands nearly every hop over. */
static const struct sode_profile g_busy_device = {.processors = {1, 100}};

int
bench_sim_stage(const struct bench_stage *stage, const struct bench_costs *costs,
		const struct sode_policy *policy, const struct bench_load *load, uint32_t hops,
		struct bench_result *result)
{
	const struct bench_workload_totals *totals = &stage->workload->totals;

	return bench_simulate(
		&(struct bench_sim_setup){
			.workload = stage->workload,
			.profile = stage->profile,
			.costs = *costs,
			.hosts = 1,
			.reactors = 1,
			.reactors_run_tasks = true,
			.policy = policy,
			.clients = load->in_flight,
			.rate = load->rate,
			.requests =
				spdk_max(hops * totals->requests / totals->hops, LEAST_REQUESTS),
		},
		result);
}

/* In a closed loop every completion leads to a command, so a poll with none had no work. */
static int
timed_poll(struct bench_variant *variant)
{
	struct timed_client *client = SPDK_CONTAINEROF(variant->ops, struct timed_client, ops);
	uint64_t start = spdk_get_ticks();
	int rc = client->inner->poll(variant);
	uint64_t ticks = spdk_get_ticks() - start;
	struct bench_traffic traffic;

	client->inner->get_traffic(variant, &traffic);
	client->busy_ticks += traffic.commands != client->commands ? ticks : 0;
	client->commands = traffic.commands;
	return rc;
}

static int
time_client(struct calibration *calibration, enum way way)
{
	struct bench_load load = {.in_flight = SATURATED, .seconds = calibration->seconds / 16};
	struct bench_variant *variant = calibration->variants[way];
	struct timed_client client = {.ops = *variant->ops, .inner = variant->ops};
	struct bench_traffic traffic;
	struct bench_result result;
	int rc;

	client.inner->get_traffic(variant, &traffic);
	client.first_commands = client.commands = traffic.commands;
	client.ops.poll = timed_poll;
	variant->ops = &client.ops;
	rc = bench_measure(&variant, 1, &load, &result);
	variant->ops = client.inner;
	calibration->busy_ns[way] = 1e9 * client.busy_ticks / spdk_get_ticks_hz() /
				    spdk_max(client.commands - client.first_commands, 1);
	return rc;
}

static int
measure(struct calibration *calibration)
{
	struct bench_stage *stage = calibration->stage;
	struct bench_variant **variants = calibration->variants;
	struct bench_load one = {
		.in_flight = 1, .seconds = calibration->seconds / 4, .emulator = stage->rig.conn};
	struct bench_load many = {.in_flight = SATURATED, .seconds = calibration->seconds / 4};
	int rc;

	if ((rc = bench_stage_set_profile(stage, &g_free_device)) != 0 ||
	    (rc = bench_stage_variant(stage, NULL, &variants[PLAIN])) != 0 ||
	    (rc = bench_stage_variant(stage, sode_policy_at(SODE_POLICY_HOST), &variants[HOST])) !=
		    0 ||
	    (rc = bench_stage_variant(stage, sode_policy_at(SODE_POLICY_DEVICE),
				      &variants[DEVICE])) != 0 ||
	    (rc = bench_measure(variants, WAYS, &many, calibration->saturated)) != 0 ||
	    (rc = bench_measure(variants + HOST, 2, &one, calibration->idle_link + HOST)) != 0) {
		return rc;
	}
	for (enum way way = 0; rc == 0 && way < WAYS; way++) {
		rc = time_client(calibration, way);
	}
	return rc;
}

static double
commands_a_request(const struct bench_result *result)
{
	return (double)result->traffic.commands / result->checked;
}

static uint32_t
as_cost(double ns)
{
	return spdk_min(spdk_max(ns + 0.5, 0), MAX_COST);
}

/* Both placements pay for a request once, and differ in their commands, which parts the two. */
static void
set_host_costs(const struct calibration *calibration)
{
	const struct bench_workload_totals *totals = &calibration->stage->workload->totals;
	double tasks_ns = (double)totals->task_ns / totals->reads;
	double reads = commands_a_request(&calibration->saturated[HOST]);
	double runs = commands_a_request(&calibration->saturated[DEVICE]);
	double host_ns = (calibration->busy_ns[HOST] - tasks_ns) * reads;
	double device_ns = calibration->busy_ns[DEVICE] * runs;
	double command_ns = reads >= runs + 1 ? (host_ns - device_ns) / (reads - runs) : INFINITY;
	struct bench_costs *costs = calibration->costs;

	/* What the reads' bytes cost is no part of a run's command. */
	command_ns = spdk_min(spdk_max(command_ns, host_ns / reads / 2), host_ns / reads);
	costs->host_command_ns = as_cost(command_ns);
	costs->request_ns = as_cost(spdk_min(host_ns - command_ns * reads, device_ns));
	costs->plain_command_ns = as_cost(calibration->busy_ns[PLAIN] - tasks_ns);
}

/* With no media time and one processor, the modelled time is that of the tasks. */
static void
set_task_costs(const struct calibration *calibration)
{
	const struct bench_result *device = &calibration->idle_link[DEVICE];
	struct bench_costs *costs = calibration->costs;

	costs->host_task_ns = as_cost(bench_workload_task_ns(calibration->stage->workload));
	costs->reactor_task_ns = as_cost((double)(device->emulated_ns - device->lag_ns) /
					 device->traffic.device_hops);
}

static void
set_gauge_costs(const struct calibration *calibration)
{
	struct sode_estimates estimates = {};
	struct bench_costs *costs = calibration->costs;

	sode_gauge_read(&calibration->stage->rig.conn->gauge, &estimates);
	costs->gauge_round_trip_ns = estimates.least_round_trip_ns;
	costs->gauge_command_ns = estimates.command_ns;
	costs->gauge_byte_ps = estimates.byte_ps;
}

/* From the last reply under `device`. With no slowdown, a hop's share is its tasks and the rest. */
static void
set_usage_costs(const struct calibration *calibration)
{
	const struct sode_estimates *estimates =
		&bench_chain_client_queue(calibration->variants[DEVICE])->estimates;
	const struct sode_program_estimate *program =
		&estimates->programs[(estimates->next_victim - 1) % SODE_ESTIMATED_PROGRAMS];
	struct bench_costs *costs = calibration->costs;

	costs->usage_hop_ns = as_cost((double)program->reactor_share_ns - program->task_ns);
	costs->usage_command_ns = as_cost(estimates->reactor_command_ns);
}

static double
slowness(const struct bench_result *result, uint32_t in_flight)
{
	return in_flight == 1 ? bench_quantile(&result->latency_us, 0.5)
			      : 1 / bench_quantile(&result->rate, 0.5);
}

/* Bisects for the greatest `*cost`, one of `costs`, that is no slower than the real run. */
static int
solve(const struct calibration *calibration, struct bench_costs *costs, uint32_t *cost,
      const struct sode_policy *policy, uint32_t in_flight, const struct bench_result *real)
{
	uint32_t low = 0, high = as_cost(1e9 / bench_quantile(&real->rate, 0.5)) + 1;
	struct bench_result result;

	while (high - low > 1 + low / 256) {
		int rc;

		*cost = low + (high - low) / 2;
		rc = bench_sim_stage(calibration->stage, costs, policy,
				     &(struct bench_load){.in_flight = in_flight}, TRIAL_HOPS,
				     &result);
		if (rc != 0) {
			return rc;
		}
		*(slowness(&result, in_flight) <= slowness(real, in_flight) ? &low : &high) = *cost;
	}
	*cost = low;
	return 0;
}

static int
solve_reactor_command(const struct calibration *calibration)
{
	struct bench_costs *costs = calibration->costs, dry = *costs;
	int rc;

	dry.host_task_ns = 1;
	dry.plain_command_ns = as_cost(calibration->busy_ns[DRY]);
	rc = solve(calibration, &dry, &dry.reactor_command_ns, NULL, SATURATED,
		   &calibration->saturated[DRY]);
	costs->reactor_command_ns = dry.reactor_command_ns;
	costs->round_trip_ns =
		spdk_max(costs->round_trip_ns, costs->host_command_ns + costs->reactor_command_ns);
	return rc;
}

static int
solve_handover(const struct calibration *calibration)
{
	const struct bench_ways idle = {1, {sode_policy_at(SODE_POLICY_IDLE)}};
	struct bench_load load = {.in_flight = SATURATED, .seconds = calibration->seconds / 4};
	struct bench_costs *costs = calibration->costs;
	struct bench_result result;
	int rc;

	if ((rc = bench_stage_set_profile(calibration->stage, &g_busy_device)) != 0 ||
	    (rc = bench_stage_measure(calibration->stage, &idle, load, &result)) != 0) {
		return rc;
	}
	return solve(calibration, costs, &costs->handover_ns, idle.policies[0], SATURATED, &result);
}

static int
work_out_costs(const struct calibration *calibration)
{
	struct bench_costs *costs = calibration->costs;
	int rc;

	*costs = (struct bench_costs){.batched = calibration->stage->rig.transport == BENCH_TCP};
	set_host_costs(calibration);
	set_task_costs(calibration);
	set_gauge_costs(calibration);
	set_usage_costs(calibration);
	if ((rc = solve(calibration, costs, &costs->round_trip_ns, sode_policy_at(SODE_POLICY_HOST),
			1, &calibration->idle_link[HOST])) != 0 ||
	    (rc = solve_reactor_command(calibration)) != 0 ||
	    (rc = solve(calibration, costs, &costs->hop_ns, sode_policy_at(SODE_POLICY_DEVICE),
			SATURATED, &calibration->saturated[DEVICE])) != 0) {
		return rc;
	}
	return solve_handover(calibration);
}

int
bench_sim_calibrate(struct bench_stage *stage, double seconds, struct bench_costs *costs)
{
	struct calibration calibration = {.stage = stage, .costs = costs, .seconds = seconds};
	int rc;

	if ((rc = bench_plain_client_create(stage, true, &calibration.variants[DRY])) == 0 &&
	    (rc = measure(&calibration)) == 0) {
		rc = work_out_costs(&calibration);
	}
	bench_plain_client_free(calibration.variants[DRY]);
	return rc;
}
