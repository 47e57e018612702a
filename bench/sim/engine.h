/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The simulator's parts:
 *
 *   engine.c   cores, their queues of work, and the link between them
 *   host.c     a request's way through libsode, or through the plain client
 *   device.c   a command's way through the target
 *   sim.c      the load, and the tally
 *
 * Times are simulated nanoseconds.
 */

#ifndef SODE_BENCH_SIM_ENGINE_H
#define SODE_BENCH_SIM_ENGINE_H

#include "bench/sim/sim.h"
#include "sode_bdev/hop.h"

struct sim_client;
STAILQ_HEAD(sim_client_list, sim_client);

/* Runs on a core, and adds the time that it takes to the core's. */
typedef void sim_step_fn(struct sim_client *client);

/* It does one thing at a time, in the order in which they are due. */
struct sim_core {
	/* When it has finished what it has started. */
	uint64_t now;
	/* Each item is a client, or NULL to send the outbox. */
	struct sode_timeline work;
	struct sode_event room[BENCH_SIM_MAX_CLIENTS + 1];
	/* On a batched link: what waits to be sent. */
	struct sim_client_list outbox;
};

struct sim_reactor {
	struct sim_core core;
	struct sode_channel channel;
	/* All the room that the pacer's timelines need. */
	struct sode_event turn;
	uint32_t slots_used;
	struct sim_client_list waiting;
};

struct sim_host {
	struct sim_core core;
	struct sim_reactor *reactor;
	struct sode_estimates estimates;
	uint32_t hops_until_sample;
	/* Of an open loop. */
	double next_arrival;
	double rate;
};

/* It has one request in flight, which is at one step at a time. */
struct sim_client {
	struct sim *sim;
	struct sim_host *host;

	sim_step_fn *step;
	struct sim_core *destination;
	STAILQ_ENTRY(sim_client) link;

	uint64_t started;
	const struct bench_request *request;
	/* The next hop to run, or NULL after the last, and how many have run. */
	const struct bench_hop *hop;
	uint32_t hops;

	/* As in struct sode_op. */
	struct sode_load charge;
	uint64_t sent_at;
	/* The commands under way, the bytes that they carry, and the step that takes the reply. */
	uint32_t commands;
	uint32_t bytes_in;
	sim_step_fn *reply;
	struct sode_device_report report;

	/* The target's own structs, for its placement code. */
	struct sode_io io;
	struct sode_slot slot;
};

struct sim {
	struct sode_device device;
	struct sode_cached_program program;

	struct bench_sim_setup setup;
	/* From a task's time in the reference run to its time on a host and on a reactor. */
	double host_scale;
	double reactor_scale;
	/* Each way, the part of the round trip that is not the work for a command. */
	uint32_t crossing_ns;

	struct sim_host hosts[BENCH_SIM_MAX_CORES];
	struct sim_reactor reactors[BENCH_SIM_MAX_CORES];
	struct sim_client clients[BENCH_SIM_MAX_CLIENTS];

	uint32_t position;
	unsigned short seed[3];
	/* Completions so far. The first `lead_in` are not timed. */
	uint32_t completed;
	uint32_t lead_in;
	uint64_t timed_start;
	uint64_t timed_end;
	uint64_t *latencies;
	struct bench_result *result;
};

void sim_core_init(struct sim_core *core);

/* Queues a step on a core. `due` may be in the core's past. */
void sim_post(struct sim_core *core, struct sim_client *client, uint64_t due, sim_step_fn *step);

/* Queues a step on the core at the other end of the link. */
void sim_send(struct sim_core *from, struct sim_core *to, struct sim_client *client,
	      sim_step_fn *step);

/* Does the work that can start first. */
void sim_advance(struct sim *sim);

void sim_host_init(struct sim *sim, struct sim_host *host);

/* Starts `client->request`, and calls sim_complete() once it and its sequels have ended. */
sim_step_fn sim_host_start;
sim_step_fn sim_complete;

void sim_device_init(struct sim *sim);

/* Each takes commands that have arrived, and ends by sending `client->reply` to the host. */
sim_step_fn sim_device_read;
sim_step_fn sim_device_run;

#endif
