/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The steps of the target's hop.c, task.c and completion.c under a profile, around its own
 * dispatch.c and emulator.c. As there, a command has a modelled time, which moves as it books the
 * device's parts, and the reactor does the real work meanwhile, or lags.
 */

#include "bench/sim/engine.h"

static void read_hop(struct sim_client *client);

/* dispatch.c asks for a real processor only when there is no profile. */
struct sode_processor *
sode_processors_pick(const struct sode_device *device)
{
	abort();
}

void
sim_device_init(struct sim *sim)
{
	const struct bench_sim_setup *setup = &sim->setup;

	sode_emulator_init(&sim->device.emulator);
	sode_emulator_set(&sim->device.emulator, setup->profile);
	sim->device.processor_count =
		setup->reactors_run_tasks ? 0 : setup->profile->processors.count;
	for (uint32_t i = 0; i < setup->reactors; i++) {
		struct sim_reactor *reactor = &sim->reactors[i];

		sim_core_init(&reactor->core);
		STAILQ_INIT(&reactor->waiting);
		reactor->channel.device = &sim->device;
		reactor->channel.pacer.emulator = &sim->device.emulator;
		reactor->channel.pacer.steps.events = &reactor->turn;
		reactor->channel.pacer.releases.events = &reactor->turn;
		reactor->channel.usage.hop_ns = setup->costs.usage_hop_ns ?: setup->costs.hop_ns;
		reactor->channel.usage.command_ns =
			setup->costs.usage_command_ns ?: setup->costs.reactor_command_ns;
		sode_pacer_adopt(&reactor->channel.pacer);
	}
}

static struct sim_core *
core_of(struct sim_client *client)
{
	return &client->host->reactor->core;
}

static struct sode_pacer *
pacer_of(struct sim_client *client)
{
	return &client->host->reactor->channel.pacer;
}

static void
take_turn(struct sode_timing *timing)
{
	struct sim_client *client = SPDK_CONTAINEROF(timing, struct sim_client, io.timing);

	sim_post(core_of(client), client, 0, client->step);
}

/* The emulator says when the turn is due, and the core's own queue then stands in for its. */
static void
wait_for(struct sim_client *client, enum sode_turn turn, sim_step_fn *step)
{
	struct sode_pacer *pacer = pacer_of(client);
	struct sode_timeline *timeline =
		turn == SODE_TURN_RELEASE ? &pacer->releases : &pacer->steps;

	/* Only a turn at time 0 is then taken on the spot, ahead of the core's queue. */
	pacer->now = 0;
	client->step = step;
	sode_pacer_wait(pacer, &client->io.timing, turn, take_turn);
	if (timeline->count > 0) {
		sim_post(core_of(client), client, sode_timeline_next(timeline), step);
		sode_timeline_take(timeline);
	}
}

/* Goes on to a hop's reads, or to the chain's end. */
static void
advance(struct sim_client *client)
{
	if (client->hop != NULL) {
		pacer_of(client)->now = core_of(client)->now;
		sode_pacer_catch_up(pacer_of(client), &client->io.timing);
	}
	wait_for(client, SODE_TURN_MEDIA_OR_LINK, read_hop);
}

/* Half of a command's work is in taking it, and half in completing it. */
static void
work_on_commands(struct sim_client *client)
{
	core_of(client)->now +=
		(uint64_t)client->commands * client->sim->setup.costs.reactor_command_ns / 2;
}

static void
arrive(struct sim_client *client, uint32_t bytes)
{
	struct sode_timing *timing = &client->io.timing;
	uint64_t now = core_of(client)->now;

	*timing = (struct sode_timing){
		.generation = pacer_of(client)->generation,
		.start = now,
		.time = now,
		.limit = UINT64_MAX,
	};
	timing->time = sode_pacer_link(pacer_of(client), timing, SODE_TO_DEVICE, bytes);
}

static void
release(struct sim_client *client)
{
	const struct sode_timing *timing = &client->io.timing;
	struct bench_result *result = client->sim->result;
	struct sim_core *core = core_of(client);
	uint64_t stay_ns = core->now - timing->start,
		 lag_ns = timing->lag_ns + core->now - timing->time;
	uint64_t link_ns = 2 * (uint64_t)client->sim->setup.profile->link.latency_ns;

	result->emulated_ns += stay_ns;
	result->lag_ns += lag_ns;
	client->report.residence_ns = spdk_min(stay_ns - link_ns, UINT32_MAX);
	client->report.lag_ns = spdk_min(lag_ns, UINT32_MAX);
	work_on_commands(client);
	sim_send(core, &client->host->core, client, client->reply);
}

static void
cross_link(struct sim_client *client)
{
	struct sode_io *io = &client->io;

	io->timing.time =
		sode_pacer_link(pacer_of(client), &io->timing, SODE_TO_HOST, io->bytes_out);
	wait_for(client, SODE_TURN_RELEASE, release);
}

static void
reply_with(struct sim_client *client, uint64_t bytes)
{
	client->io.bytes_out = bytes;
	if (client->sim->setup.profile->link.mb_per_s > 0) {
		wait_for(client, SODE_TURN_MEDIA_OR_LINK, cross_link);
	} else {
		cross_link(client);
	}
}

/* Returns how long the hop's reads take, which go to the media together. */
static uint64_t
book_reads(struct sim_client *client)
{
	struct sode_timing *timing = &client->io.timing;
	uint64_t start = timing->time, end = start;

	for (uint32_t i = 0; i < client->hop->read_count; i++) {
		const struct bench_read *read = &client->hop->reads[i];
		uint64_t done = sode_pacer_media(pacer_of(client), timing, false, read->address,
						 read->span);

		end = spdk_max(end, done);
	}
	timing->time = end;
	return end - start;
}

static void
read_for_host(struct sim_client *client)
{
	book_reads(client);
	reply_with(client, client->hop->span);
}

void
sim_device_read(struct sim_client *client)
{
	work_on_commands(client);
	arrive(client, 0);
	wait_for(client, SODE_TURN_MEDIA_OR_LINK, read_for_host);
}

static void
begin_chain(struct sim_client *client)
{
	struct sode_slot *slot = &client->slot;

	client->host->reactor->slots_used++;
	client->io.slot = slot;
	client->io.channel = slot->channel = &client->host->reactor->channel;
	/* The hosts are the threads of one process, and so one client. */
	slot->client = &slot->channel->clients.table[0];
	slot->io = &client->io;
	slot->program = &client->sim->program;
	slot->policy = client->sim->setup.policy;
	slot->chain.spec.job_count = client->request->job_count;
	slot->chain.hop = slot->first_hop = client->hops;
	if (client->hops > 0) {
		core_of(client)->now += client->sim->setup.costs.handover_ns;
	}
	sode_dispatch_begin(slot);
	advance(client);
}

static void
end_chain(struct sim_client *client, enum sode_reply_kind kind, uint32_t body_len)
{
	struct sim_reactor *reactor = client->host->reactor;
	struct sim_client *next = STAILQ_FIRST(&reactor->waiting);

	client->report = sode_dispatch_report(&client->slot, kind);
	sode_dispatch_end(&client->slot);
	reply_with(client, sizeof(struct sode_wire_reply) + body_len);
	reactor->slots_used--;
	if (next != NULL) {
		STAILQ_REMOVE_HEAD(&reactor->waiting, link);
		next->io.timing.time = spdk_max(next->io.timing.time, reactor->core.now);
		begin_chain(next);
	}
}

/* Books tasks that start together, and moves the chain's time to the end of the last. */
static void
run_tasks(struct sim_client *client, uint32_t first, uint32_t count)
{
	struct sim *sim = client->sim;
	struct sode_timing *timing = &client->io.timing;
	uint64_t end = timing->time;

	for (uint32_t i = first; i < first + count; i++) {
		const struct bench_task *task = &client->hop->tasks[i];
		uint32_t ns = sode_meter_task(&sim->program.meter, task->ns * sim->reactor_scale,
					      task->fuel);
		struct sode_booking booking = sode_pacer_task(pacer_of(client), timing, ns);

		end = spdk_max(end, booking.end);
		client->slot.hop_ns += ns;
		core_of(client)->now += sim->setup.reactors_run_tasks ? ns : 0;
	}
	timing->time = end;
}

static void
run_leader(struct sim_client *client)
{
	struct sode_slot *slot = &client->slot;

	run_tasks(client, client->request->job_count, 1);
	sode_meter_hop(&slot->program->meter, slot->hop_ns, slot->doubted);
	client->sim->result->traffic.device_hops++;
	slot->chain.hop = ++client->hops;
	client->hop = client->hop->next;
	advance(client);
}

static void
place_hop(struct sim_client *client)
{
	uint32_t jobs = client->request->job_count;

	client->slot.hop_ns = 0;
	core_of(client)->now += client->sim->setup.costs.hop_ns;
	if (sode_dispatch_place(&client->slot) == SODE_SIDE_HOST) {
		core_of(client)->now += client->sim->setup.costs.handover_ns;
		end_chain(client, SODE_REPLY_OFFLOAD, client->hop->filled_state_len);
	} else if (jobs > 0) {
		run_tasks(client, 0, jobs);
		wait_for(client, SODE_TURN_PROCESSOR, run_leader);
	} else {
		run_leader(client);
	}
}

static void
read_hop(struct sim_client *client)
{
	struct sode_channel *channel = client->slot.channel;
	uint64_t read_ns;

	if (client->hop == NULL) {
		end_chain(client, SODE_REPLY_DONE, client->request->result_len);
		return;
	}
	read_ns = book_reads(client);
	channel->read_ns = read_ns > 0 ? sode_average(channel->read_ns, read_ns, 4) : 0;
	wait_for(client, SODE_TURN_PROCESSOR, place_hop);
}

void
sim_device_run(struct sim_client *client)
{
	struct sim_reactor *reactor = client->host->reactor;

	work_on_commands(client);
	arrive(client, client->bytes_in);
	if (reactor->slots_used < SODE_SLOTS) {
		begin_chain(client);
	} else {
		STAILQ_INSERT_TAIL(&reactor->waiting, client, link);
	}
}
