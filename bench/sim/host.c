/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The steps of lib/client/op.c, with the calls that lib/client/dispatch.c makes. That file reads
 * the real clock and runs the real program, so it cannot be called itself.
 */

#include "bench/sim/engine.h"

static void place_hop(struct sim_client *client);

void
sim_host_init(struct sim *sim, struct sim_host *host)
{
	const struct bench_costs *costs = &sim->setup.costs;
	const struct sode_profile *profile = sim->setup.profile;
	struct sode_estimates *estimates = &host->estimates;

	sim_core_init(&host->core);
	estimates->least_round_trip_ns =
		(costs->gauge_round_trip_ns ?: costs->round_trip_ns) + 2 * profile->link.latency_ns;
	estimates->command_ns =
		costs->gauge_command_ns
			?: spdk_max(costs->host_command_ns, costs->reactor_command_ns);
	estimates->busy_command_ns = costs->host_command_ns;
	estimates->byte_ps = costs->gauge_byte_ps + sode_profile_byte_ps(profile);
}

static struct sode_program_estimate *
estimate_of(struct sim_client *client)
{
	return sode_estimates_find(&client->host->estimates, client->request->job_count + 1);
}

/* Half of a command's work is in submitting it, and half in taking its completion. */
static void
work_on_commands(struct sim_client *client)
{
	const struct bench_sim_setup *setup = &client->sim->setup;
	uint64_t ns = setup->policy != NULL ? setup->costs.host_command_ns
					    : setup->costs.plain_command_ns;

	client->host->core.now += client->commands * ns / 2;
}

static void
submit(struct sim_client *client, uint32_t commands, sim_step_fn *arrive, sim_step_fn *reply)
{
	client->commands = commands;
	client->reply = reply;
	client->sim->result->traffic.commands += commands;
	work_on_commands(client);
	sim_send(&client->host->core, &client->host->reactor->core, client, arrive);
}

static void
finish(struct sim_client *client)
{
	struct sode_program_estimate *estimate = estimate_of(client);

	sode_estimates_discharge(&client->host->estimates, &client->charge);
	estimate->hops = sode_hops_learn(estimate->hops, client->hops);

	client->request = bench_workload_sequel(client->sim->setup.workload, client->request);
	if (client->request != NULL) {
		sim_host_start(client);
	} else {
		sim_complete(client);
	}
}

static void
run_hop(struct sim_client *client)
{
	struct sim_host *host = client->host;
	struct sode_program_estimate *estimate = estimate_of(client);
	uint64_t ns = 0, fuel = 0;

	for (uint32_t i = 0; i <= client->request->job_count; i++) {
		ns += client->hop->tasks[i].ns * client->sim->host_scale;
		fuel += client->hop->tasks[i].fuel;
	}
	if (sode_estimates_wants_sample(estimate, &host->hops_until_sample)) {
		sode_estimates_sample(estimate, ns, fuel);
	}
	host->core.now += ns;
	client->sim->result->traffic.host_hops += client->sim->setup.policy != NULL;
	client->hops++;
	client->hop = client->hop->next;
	if (client->hop != NULL) {
		place_hop(client);
	} else {
		finish(client);
	}
}

static void
take_data(struct sim_client *client)
{
	work_on_commands(client);
	run_hop(client);
}

static void
take_reply(struct sim_client *client)
{
	struct sim_host *host = client->host;

	work_on_commands(client);
	sode_estimates_discharge(&host->estimates, &client->charge);
	sode_estimates_hear(&host->estimates, estimate_of(client), &client->report,
			    client->report.residence_ns != 0 ? host->core.now - client->sent_at
							     : 0);
	if (client->hop != NULL) {
		host->core.now += client->sim->setup.costs.handover_ns;
		run_hop(client);
	} else {
		finish(client);
	}
}

/* As docs/wire.md says, only a short start fits in the command. Other state takes a second one. */
static bool
fits_inline(const struct sim_client *client)
{
	const struct bench_request *request = client->request;
	const uint8_t *input = request->input;
	uint32_t len = request->input_len;

	while (len > sizeof(uint64_t) && input[len - 1] == 0) {
		len--;
	}
	return client->hops == 0 && request->job_count == 0 && len <= sizeof(uint64_t) &&
	       spdk_max(request->length, request->result_len) <= SODE_PAGE_SIZE;
}

static void
run_remotely(struct sim_client *client, const struct sode_hop_view *view)
{
	bool is_inline = fits_inline(client);

	client->io.cmd.report = sode_host_report(view);
	client->bytes_in = is_inline ? 0 : sizeof(struct sode_wire_run) + client->hop->state_len;
	client->sent_at = client->host->core.now;
	if (client->hops > 0) {
		client->host->core.now += client->sim->setup.costs.handover_ns;
	}
	submit(client, is_inline ? 1 : 2, sim_device_run, take_reply);
}

static void
place_hop(struct sim_client *client)
{
	const struct sode_policy *policy = client->sim->setup.policy;
	struct sode_estimates *estimates = &client->host->estimates;
	enum sode_side side = SODE_SIDE_HOST;
	struct sode_hop_view view;

	if (policy != NULL) {
		sode_estimates_discharge(estimates, &client->charge);
		sode_estimates_view(estimates, estimate_of(client), client->hops,
				    client->hop->data_len, &view);
		side = sode_policy_place(policy, &view);
		sode_estimates_charge(estimates, &view, side, &client->charge);
	}
	if (side == SODE_SIDE_HOST) {
		submit(client, client->hop->read_count, sim_device_read, take_data);
	} else {
		run_remotely(client, &view);
	}
}

void
sim_host_start(struct sim_client *client)
{
	const struct bench_sim_setup *setup = &client->sim->setup;

	client->hop = client->request->hops;
	client->hops = 0;
	client->host->core.now += setup->policy != NULL ? setup->costs.request_ns : 0;
	place_hop(client);
}
