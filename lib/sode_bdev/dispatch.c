/* SPDX-License-Identifier: BSD-3-Clause */

/* What the device knows when it places a hop, and what it tells the host. */

#include "sode_bdev/hop.h"
#include "spdk/util.h"

/* A long chain's share of the load is worked out again this often. */
#define REFRESH_HOPS 16
/* After this many hops of a program have gone to the host in a row, its time is in doubt. */
#define DOUBT_OFFLOADS 8

#define RELAXED(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define SET_RELAXED(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

static struct sode_device_shape
shape_of(const struct sode_channel *channel)
{
	const struct sode_profile *profile = &channel->pacer.profile;
	uint32_t threads = channel->device->processor_count;

	if (channel->pacer.generation == 0) {
		return (struct sode_device_shape){threads, threads, 1, channel->usage.hop_ns};
	}
	return (struct sode_device_shape){profile->processors.count,
					  spdk_min(threads, profile->processors.count),
					  profile->processors.slowdown, channel->usage.hop_ns};
}

static void
set_charge(struct sode_slot *slot, struct sode_load charge)
{
	struct sode_channel *channel = slot->channel;

	channel->reactor_load_ns += charge.reactor - slot->charge.reactor;
	if (charge.processors != slot->charge.processors) {
		channel->device->processor_load_ns += charge.processors - slot->charge.processors;
	}
	slot->charge = charge;
}

static void
set_work(struct sode_hop_view *view, const struct sode_slot *slot, uint32_t work_ns)
{
	struct sode_device_shape shape = shape_of(slot->channel);

	sode_view_set_work(view, &shape, work_ns, slot->chain.spec.job_count);
}

void
sode_dispatch_refresh(struct sode_slot *slot)
{
	slot->view.reactor_command_ns = slot->channel->usage.command_ns;
	set_work(&slot->view, slot, sode_meter_hop_ns(&slot->program->meter));
	slot->view.hops_left = sode_hops_left(RELAXED(slot->program->hops), slot->chain.hop);
	set_charge(slot, sode_view_load(&slot->view, SODE_SIDE_DEVICE));
}

/*
 * Optimised code makes a pull's hops many times quicker. If only the host had it, or the device
 * kept its old times, the device would never be given the hops that could show otherwise.
 */
static void
keep_up_with_host(struct sode_cached_program *program, const struct sode_pull_state *pull)
{
	if (pull->optimised_hops > 0) {
		sode_code_optimise(program->code);
	}
	if (!RELAXED(program->meter_is_renewed) && sode_code_is_optimised(program->code)) {
		SET_RELAXED(program->meter_is_renewed, true);
		SET_RELAXED(program->meter.samples, 0);
		SET_RELAXED(program->meter.hop_time, 0);
	}
}

void
sode_dispatch_begin(struct sode_slot *slot)
{
	struct sode_channel *channel = slot->channel;

	if (slot->chain.spec.pull) {
		keep_up_with_host(slot->program, &slot->chain.pull);
	}
	slot->view.size = sizeof(slot->view);
	slot->view.side = SODE_SIDE_DEVICE;
	sode_view_set_host(&slot->view, slot->io->cmd.report);
	slot->shed_ns = slot->client->shed_ns;
	slot->arrived_ticks = 0;
	if (channel->pacer.generation == 0 && channel->chains_until_sample-- == 0) {
		channel->chains_until_sample = SODE_STAY_PERIOD - 1;
		slot->arrived_ticks = spdk_get_ticks();
	}
	sode_dispatch_refresh(slot);
}

static void
see_load(struct sode_slot *slot)
{
	struct sode_channel *channel = slot->channel;
	struct sode_hop_view *view = &slot->view;

	view->read_ns = channel->read_ns;
	view->processor_load_ns =
		RELAXED(channel->device->processor_load_ns) - slot->charge.processors;
	view->reactor_load_ns = channel->reactor_load_ns - slot->charge.reactor;
}

static void
see_backlog(struct sode_slot *slot)
{
	struct sode_channel *channel = slot->channel;
	struct sode_hop_view *view = &slot->view;
	const struct sode_processor *processor = &channel->own_processor;

	if (sode_slot_is_modelled(slot)) {
		sode_view_set_backlog(view, sode_pacer_backlog(&channel->pacer, &slot->io->timing));
		return;
	}
	if (channel->device->processor_count > 0) {
		processor = sode_processors_pick(channel->device);
	}
	view->backlog_ns = processor->backlog_ns;
	view->backlog_tasks = processor->backlog_tasks;
}

enum sode_side
sode_dispatch_place(struct sode_slot *slot)
{
	struct sode_channel *channel = slot->channel;
	struct sode_cached_program *program = slot->program;
	struct sode_hop_view *view = &slot->view, doubted;
	uint32_t offloads = RELAXED(program->offloads);
	enum sode_side side;

	if (view->task_ns == 0 || slot->chain.hop % REFRESH_HOPS == REFRESH_HOPS - 1) {
		sode_dispatch_refresh(slot);
	}
	view->hop = slot->chain.hop;
	view->hops_left = sode_hops_left(RELAXED(program->hops), view->hop);
	/* The host's report is older than what has been handed to it since. */
	view->host_load_ns += slot->client->shed_ns - slot->shed_ns;
	slot->shed_ns = slot->client->shed_ns;
	see_load(slot);
	see_backlog(slot);

	slot->doubted = offloads % DOUBT_OFFLOADS == DOUBT_OFFLOADS - 1;
	if (slot->doubted) {
		doubted = *view;
		set_work(&doubted, slot, 0);
	}
	side = sode_policy_place(slot->policy, slot->doubted ? &doubted : view);
	if (side == SODE_SIDE_HOST) {
		slot->client->shed_ns += view->host_task_ns + view->command_ns;
		SET_RELAXED(program->offloads, offloads + 1);
		return side;
	}
	if (offloads != 0) {
		SET_RELAXED(program->offloads, 0);
	}
	if (channel->device->processor_count == 0) {
		channel->usage.tasks_ns += sode_meter_hop_ns(&program->meter);
	}
	return side;
}

struct sode_device_report
sode_dispatch_report(struct sode_slot *slot, enum sode_reply_kind kind)
{
	struct sode_cached_program *program = slot->program;
	struct sode_device_report report;

	if (kind == SODE_REPLY_DONE) {
		uint32_t old = RELAXED(program->hops), hops = sode_hops_learn(old, slot->chain.hop);

		if (hops != old) {
			SET_RELAXED(program->hops, hops);
		}
	}
	see_load(slot);
	report = sode_device_report(&slot->view);
	if (slot->arrived_ticks != 0) {
		uint64_t ns = sode_clock_since(&slot->channel->pacer.clock, slot->arrived_ticks);

		report.residence_ns = spdk_min(ns + 1, UINT32_MAX);
	}
	return report;
}

void
sode_dispatch_end(struct sode_slot *slot)
{
	set_charge(slot, (struct sode_load){});
}
