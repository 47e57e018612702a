/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/estimate.h"

#include "spdk/util.h"

/* What a reactor spends on lending a task to another. */
#define MESSAGE_NS 200

#define BUSY_COMMANDS 4

/*
 * After some chains with no word from a side, one hop is placed as if that side were free. The
 * period is such that probes cost about one part in PROBE_BUDGET, within these bounds.
 */
#define PROBE_BUDGET 1024
#define LEAST_PROBE_PERIOD 32
#define MOST_PROBE_PERIOD 512

static uint32_t
saturate(uint64_t ns)
{
	return (uint32_t)spdk_min(ns, UINT32_MAX);
}

static uint8_t
pack_time(uint64_t ns)
{
	uint64_t scaled = spdk_min(ns, UINT32_MAX / 2) * 8;
	int shift = scaled > 0 ? 60 - __builtin_clzll(scaled) : 0;

	/* Rounding up to 16 carries into the exponent. */
	return scaled > 0 ? (uint8_t)(shift * 8 + ((scaled * 2 >> shift) + 1) / 2 - 8) : 0;
}

static uint64_t
unpack_time(uint8_t packed)
{
	return packed > 0 ? (UINT64_C(8) + packed % 8) << packed / 8 >> 3 : 0;
}

void
sode_view_set_work(struct sode_hop_view *view, const struct sode_device_shape *shape,
		   uint32_t work_ns, uint32_t job_count)
{
	uint64_t tasks = work_ns > 0 ? job_count + 1 : 0;
	uint64_t slow_ns = (uint64_t)(work_ns * shape->slowdown);
	uint32_t width = spdk_min(job_count, shape->processors);

	view->task_ns = width > 1 ? slow_ns / width : slow_ns;
	view->processor_share_ns = shape->processors > 0 ? slow_ns / shape->processors : 0;
	view->reactor_share_ns = work_ns > 0 ? shape->overhead_ns : 0;
	if (shape->threads == 0) {
		view->reactor_share_ns += work_ns;
		return;
	}
	view->task_ns += tasks * MESSAGE_NS;
	view->reactor_share_ns += tasks * MESSAGE_NS;
	view->processor_share_ns = spdk_max(view->processor_share_ns, work_ns / shape->threads);
}

void
sode_view_set_host(struct sode_hop_view *view, struct sode_host_report report)
{
	view->round_trip_ns = unpack_time(report.round_trip);
	view->host_task_ns = unpack_time(report.task);
	view->host_load_ns = unpack_time(report.load);
	view->command_ns = unpack_time(report.command);
}

void
sode_view_set_backlog(struct sode_hop_view *view, uint64_t ns)
{
	view->backlog_ns = ns;
	view->backlog_tasks = ns > 0 ? 1 + (ns - 1) / spdk_max(view->task_ns, 1) : 0;
}

struct sode_load
sode_view_load(const struct sode_hop_view *view, enum sode_side side)
{
	uint32_t hops = (uint32_t)view->hops_left;

	if (side == SODE_SIDE_HOST) {
		return (struct sode_load){
			.reactor = view->host_read_ns == 0 ? view->reactor_command_ns : 0,
			.host = view->command_ns + view->host_task_ns};
	}
	return (struct sode_load){
		.processors = view->processor_share_ns,
		.reactor = view->reactor_share_ns + (uint32_t)view->reactor_command_ns / hops,
		.host = (uint32_t)view->command_ns / hops,
	};
}

struct sode_host_report
sode_host_report(const struct sode_hop_view *view)
{
	return (struct sode_host_report){
		.round_trip = pack_time(view->round_trip_ns),
		.task = pack_time(view->host_task_ns),
		.load = pack_time(view->host_load_ns),
		.command = pack_time(view->command_ns),
	};
}

struct sode_device_report
sode_device_report(const struct sode_hop_view *view)
{
	return (struct sode_device_report){
		.task_ns = saturate(view->task_ns),
		.processor_share_ns = saturate(view->processor_share_ns),
		.reactor_share_ns = saturate(view->reactor_share_ns),
		.reactor_command_ns = saturate(view->reactor_command_ns),
		.read_ns = saturate(view->read_ns),
		.processor_load_ns = saturate(view->processor_load_ns),
		.reactor_load_ns = saturate(view->reactor_load_ns),
	};
}

struct sode_program_estimate *
sode_estimates_find(struct sode_estimates *estimates, uint64_t key)
{
	struct sode_program_estimate *program;

	for (size_t i = 0; i < SODE_ESTIMATED_PROGRAMS; i++) {
		if (estimates->programs[i].key == key) {
			return &estimates->programs[i];
		}
	}
	program = &estimates->programs[estimates->next_victim++ % SODE_ESTIMATED_PROGRAMS];
	*program = (struct sode_program_estimate){.key = key};
	return program;
}

static bool
probe_is_cheap(const struct sode_program_estimate *program, const struct sode_hop_view *view,
	       uint32_t chains)
{
	uint64_t device = program->task_ns;
	uint64_t host =
		view->round_trip_ns + view->host_task_ns + sode_meter_hop_ns(&program->meter);
	uint64_t least = spdk_min(device, host), cost = spdk_max(device, host) - least;

	return chains * view->hops_left * (view->read_ns + least) >= cost * PROBE_BUDGET;
}

static bool
needs_probe(struct sode_program_estimate *program, const struct sode_hop_view *view,
	    enum sode_side side)
{
	uint32_t chains = ++program->silence[side];

	if (chains % LEAST_PROBE_PERIOD != 0 ||
	    (chains < MOST_PROBE_PERIOD && !probe_is_cheap(program, view, chains))) {
		return false;
	}
	program->silence[side] = 0;
	program->stale[side] = true;
	return true;
}

/* The idle link's figure is that of its slower end, which may be the device. */
static uint32_t
host_command_ns(const struct sode_estimates *estimates)
{
	return estimates->busy_command_ns > 0 ? estimates->busy_command_ns : estimates->command_ns;
}

void
sode_estimates_view(struct sode_estimates *estimates, struct sode_program_estimate *program,
		    uint32_t hop, uint32_t data_len, struct sode_hop_view *view)
{
	*view = (struct sode_hop_view){
		.size = sizeof(*view),
		.side = SODE_SIDE_HOST,
		.hop = hop,
		.hops_left = sode_hops_left(program->hops, hop),
		.round_trip_ns = spdk_max(estimates->round_trip_ns, estimates->least_round_trip_ns),
		.command_ns = host_command_ns(estimates),
		.reactor_command_ns =
			spdk_max(estimates->reactor_command_ns, estimates->command_ns),
		.read_ns = estimates->read_ns,
		.host_task_ns = (uint64_t)data_len * estimates->byte_ps / 1000,
		.host_load_ns = estimates->own.host,
		.processor_load_ns = estimates->own.processors,
		.reactor_load_ns = estimates->own.reactor,
	};
	if (hop > 0 || !needs_probe(program, view, SODE_SIDE_DEVICE)) {
		view->task_ns = program->task_ns;
		view->processor_share_ns = program->processor_share_ns;
		view->reactor_share_ns = program->reactor_share_ns;
		view->processor_load_ns += estimates->foreign.processors;
		view->reactor_load_ns += estimates->foreign.reactor;
	} else {
		/* One probe at a time. */
		program->silence[SODE_SIDE_HOST] = 0;
	}
	if (hop > 0 || !needs_probe(program, view, SODE_SIDE_HOST)) {
		view->host_task_ns += sode_meter_hop_ns(&program->meter);
	}
}

void
sode_estimates_view_kernel(const struct sode_estimates *estimates,
			   const struct sode_program_estimate *program, uint32_t data_len,
			   struct sode_hop_view *view)
{
	view->host_task_ns -= (uint64_t)data_len * estimates->byte_ps / 1000;
	view->host_read_ns = spdk_max(estimates->kernel_read_ns, 1);
	/* Here the reads differ between the sides, so a probe must take them as free too. */
	if (view->hop == 0 && program->stale[SODE_SIDE_DEVICE] &&
	    program->silence[SODE_SIDE_DEVICE] == 0) {
		view->read_ns = view->round_trip_ns = 0;
	} else if (view->hop == 0 && program->stale[SODE_SIDE_HOST]) {
		view->host_read_ns = 1;
	}
}

void
sode_estimates_hear_kernel(struct sode_estimates *estimates, uint64_t ns)
{
	uint64_t mean = estimates->kernel_read_ns;

	estimates->kernel_read_ns =
		saturate(sode_average(mean, mean > 0 ? spdk_min(ns, mean * 2 + 8) : ns, 3));
}

void
sode_estimates_charge(struct sode_estimates *estimates, const struct sode_hop_view *view,
		      enum sode_side side, struct sode_load *charge)
{
	*charge = sode_view_load(view, side);
	estimates->own.processors += charge->processors;
	estimates->own.reactor += charge->reactor;
	estimates->own.host += charge->host;
}

void
sode_estimates_discharge(struct sode_estimates *estimates, struct sode_load *charge)
{
	estimates->own.processors -= charge->processors;
	estimates->own.reactor -= charge->reactor;
	estimates->own.host -= charge->host;
	*charge = (struct sode_load){};
}

static void
learn_foreign(uint64_t *foreign, uint64_t reported, uint64_t own, bool stale)
{
	uint64_t sample = reported > own ? reported - own : 0;

	*foreign = stale ? sample : (*foreign * 3 + sample) / 4;
}

void
sode_estimates_hear(struct sode_estimates *estimates, struct sode_program_estimate *program,
		    const struct sode_device_report *report, uint64_t latency_ns)
{
	bool stale = program->stale[SODE_SIDE_DEVICE];

	program->silence[SODE_SIDE_DEVICE] = 0;
	program->stale[SODE_SIDE_DEVICE] = false;
	program->task_ns = report->task_ns;
	program->processor_share_ns = report->processor_share_ns;
	program->reactor_share_ns = report->reactor_share_ns;
	estimates->reactor_command_ns = report->reactor_command_ns;
	estimates->read_ns = report->read_ns;
	learn_foreign(&estimates->foreign.processors, report->processor_load_ns,
		      estimates->own.processors, stale);
	learn_foreign(&estimates->foreign.reactor, report->reactor_load_ns, estimates->own.reactor,
		      stale);

	if (latency_ns > report->residence_ns) {
		uint64_t mean = spdk_max(estimates->round_trip_ns, estimates->least_round_trip_ns);
		uint64_t sample = latency_ns - report->residence_ns;

		/* A preempted thread must not carry the mean off. */
		estimates->round_trip_ns =
			saturate(sode_average(mean, spdk_min(sample, mean * 2 + 8), stale ? 1 : 3));
	}
}

void
sode_estimates_poll(struct sode_estimates *estimates, uint64_t ns, uint64_t tasks_ns,
		    uint32_t commands)
{
	uint64_t mean = host_command_ns(estimates);

	/* Fewer are no sign of a busy poller, and do not share the cost of the poll. */
	if (commands >= BUSY_COMMANDS) {
		uint64_t sample = (ns - spdk_min(tasks_ns, ns)) / commands + 1;

		estimates->busy_command_ns =
			saturate(sode_average(mean, spdk_min(sample, mean * 2 + 8), 3));
	}
}

bool
sode_estimates_wants_sample(struct sode_program_estimate *program, uint32_t *countdown)
{
	program->silence[SODE_SIDE_HOST] = 0;
	return sode_meter_wants_sample(&program->meter, countdown) ||
	       program->stale[SODE_SIDE_HOST];
}

uint32_t
sode_estimates_sample(struct sode_program_estimate *program, uint64_t ns, uint32_t fuel)
{
	uint32_t task_ns = sode_meter_task(&program->meter, ns, fuel);

	sode_meter_hop(&program->meter, task_ns, program->stale[SODE_SIDE_HOST]);
	program->stale[SODE_SIDE_HOST] = false;
	return task_ns;
}
