/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How each side fills a struct sode_hop_view, and what it tells the other for that. Pure logic,
 * which the simulator also runs. docs/placement.md explains it.
 */

#ifndef SODE_RESUBMIT_ESTIMATE_H
#define SODE_RESUBMIT_ESTIMATE_H

#include "resubmit/meter.h"
#include "sode/placement.h"

/* In every command that runs a chain. Each is a time, as (8 + low 3 bits) << (high 5 bits) >> 3. */
struct sode_host_report {
	uint8_t round_trip;
	uint8_t task;
	uint8_t load;
	uint8_t command;
};

/* In every reply. Those that struct sode_hop_view also has mean the same. */
struct sode_device_report {
	uint32_t task_ns;
	uint32_t processor_share_ns;
	uint32_t reactor_share_ns;
	uint32_t reactor_command_ns;
	uint32_t read_ns;
	uint32_t processor_load_ns;
	uint32_t reactor_load_ns;
	/* How long the device had the chain, or 0 if that was not timed. */
	uint32_t residence_ns;
	/* Under a profile, by how much the reply is later than the model says. */
	uint32_t lag_ns;
};

/* The time that one hop of each of some chains takes from each resource. */
struct sode_load {
	uint64_t processors;
	uint64_t reactor;
	uint64_t host;
};

/*
 * `mean` is a program's hops for each chain, in sixteenths, or 0 before its first chain ends. The
 * result is a divisor, so it is not 0 for any `hop` that the wire may bring.
 */
static inline uint64_t
sode_hops_left(uint32_t mean, uint32_t hop)
{
	uint64_t hops = (mean + 8) / 16, left = hop < hops ? hops - hop : hop - hops + 1;

	return left < 1024 ? left : 1024;
}

static inline uint32_t
sode_hops_learn(uint32_t mean, uint32_t hops)
{
	return (uint32_t)sode_average(mean, (uint64_t)hops * 16, 2);
}

/* What the chain takes from each resource while it runs on a side. */
struct sode_load sode_view_load(const struct sode_hop_view *view, enum sode_side side);

/* ---- On the device ---- */

struct sode_device_shape {
	/* 0 if tasks simply run on the reactor that has the command. */
	uint32_t processors;
	/* The reactors that run the processors' tasks, or 0 for the one that has the command. */
	uint32_t threads;
	double slowdown;
	/* What a hop costs the reactor besides its tasks. */
	uint32_t overhead_ns;
};

/* Sets the view's `task_ns` and shares, for a hop whose tasks take `work_ns` on a reactor. */
void sode_view_set_work(struct sode_hop_view *view, const struct sode_device_shape *shape,
			uint32_t work_ns, uint32_t job_count);

/* Sets what only the host knows. */
void sode_view_set_host(struct sode_hop_view *view, struct sode_host_report report);

/* Sets the backlog from a modelled processor's, counting it in tasks like this one. */
void sode_view_set_backlog(struct sode_hop_view *view, uint64_t ns);

/* A report with neither residence nor lag. */
struct sode_device_report sode_device_report(const struct sode_hop_view *view);

/* ---- On the host ---- */

#define SODE_ESTIMATED_PROGRAMS 16

/* For one program with one job count. */
struct sode_program_estimate {
	uint64_t key;
	uint32_t hops;
	uint32_t task_ns;
	uint32_t processor_share_ns;
	uint32_t reactor_share_ns;
	/* By enum sode_side: the chains started since that side was last heard from or tried. */
	uint32_t silence[2];
	/* Whether what is known of that side is old. */
	bool stale[2];
	struct sode_meter meter;
};

/* What a host poller knows. All zeros knows nothing. */
struct sode_estimates {
	/* Its owner keeps these current: an idle link's costs. */
	uint32_t least_round_trip_ns;
	uint32_t command_ns;
	uint32_t byte_ps;

	uint32_t round_trip_ns;
	/* What a command costs this poller when it is busy, or 0 if it has never been. */
	uint32_t busy_command_ns;
	uint32_t reactor_command_ns;
	uint32_t read_ns;
	/* How long the host's kernel takes over a hop's reads that the page cache lacks. */
	uint32_t kernel_read_ns;
	/* Of its own chains, and of other clients'. */
	struct sode_load own;
	struct sode_load foreign;

	uint32_t next_victim;
	struct sode_program_estimate programs[SODE_ESTIMATED_PROGRAMS];
};

/* `key` is random, and not 0. A new one replaces the oldest. */
struct sode_program_estimate *sode_estimates_find(struct sode_estimates *estimates, uint64_t key);

/* Describes a hop that reads `data_len` bytes. Its chain must have no charge. */
void sode_estimates_view(struct sode_estimates *estimates, struct sode_program_estimate *program,
			 uint32_t hop, uint32_t data_len, struct sode_hop_view *view);

/* Amends that view for files that the host reads through its kernel, and times such reads. */
void sode_estimates_view_kernel(const struct sode_estimates *estimates,
				const struct sode_program_estimate *program, uint32_t data_len,
				struct sode_hop_view *view);
void sode_estimates_hear_kernel(struct sode_estimates *estimates, uint64_t ns);

struct sode_host_report sode_host_report(const struct sode_hop_view *view);

/* Counts a chain as load on the side where its hop was placed, until it is discharged. */
void sode_estimates_charge(struct sode_estimates *estimates, const struct sode_hop_view *view,
			   enum sode_side side, struct sode_load *charge);
void sode_estimates_discharge(struct sode_estimates *estimates, struct sode_load *charge);

/*
 * Takes the report of a reply, once its chain has been discharged. `latency_ns` is the time since
 * the command, or 0 if that was not measured.
 */
void sode_estimates_hear(struct sode_estimates *estimates, struct sode_program_estimate *program,
			 const struct sode_device_report *report, uint64_t latency_ns);

/* Takes the time of a poll, which completed `commands` and ran tasks for `tasks_ns` of it. */
void sode_estimates_poll(struct sode_estimates *estimates, uint64_t ns, uint64_t tasks_ns,
			 uint32_t commands);

/* Whether to time a hop that is about to run on the host. */
bool sode_estimates_wants_sample(struct sode_program_estimate *program, uint32_t *countdown);

/* Takes that time, and returns it as sode_meter_task() does. */
uint32_t sode_estimates_sample(struct sode_program_estimate *program, uint64_t ns, uint32_t fuel);

#endif
