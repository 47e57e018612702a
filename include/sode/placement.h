/* SPDX-License-Identifier: BSD-3-Clause */

/** \file
 * Placement policies: where each hop runs.
 */

#ifndef SODE_PLACEMENT_H
#define SODE_PLACEMENT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum sode_side {
	SODE_SIDE_DEVICE,
	SODE_SIDE_HOST,
};

/**
 * What is known about a hop. Later releases add fields; `size` says how many there are. A time
 * that is not known is 0.
 *
 * A share is the time that one hop of this chain takes from a resource. A load is the sum of the
 * shares of the other chains that use it, which is how long they take to make a hop each.
 */
struct sode_hop_view {
	size_t size;
	/** Who asks. The host does before a hop's read, and the device once it has the data. */
	enum sode_side side;
	/** How many hops of this chain have run. */
	uint32_t hop;
	/** What a round trip has lately added to the device's own time. */
	uint64_t round_trip_ns;
	/** The time that a hop of this program runs for on the device. */
	uint64_t task_ns;
	/** Known on the device only: the work that the least busy processor has yet to finish. */
	uint64_t backlog_ns;
	/** The same in tasks. It is 0 if, and only if, a processor is free. */
	uint64_t backlog_tasks;

	/** How many hops the chain is likely to run, with this one: from 1 to 1,024. */
	uint64_t hops_left;
	/** The time that the media takes for a hop. */
	uint64_t read_ns;
	/** The work that a command takes on the host, and on the device's reactor. */
	uint64_t command_ns;
	uint64_t reactor_command_ns;
	/** The time that a hop runs for on the host, with that of moving its data there. */
	uint64_t host_task_ns;
	/** The device's processors, taken together. */
	uint64_t processor_share_ns;
	uint64_t processor_load_ns;
	/** The device's reactor that serves this client. */
	uint64_t reactor_share_ns;
	uint64_t reactor_load_ns;
	/** The client's host poller. */
	uint64_t host_load_ns;

	/**
	 * Known on the host only: how long its kernel takes to read a hop's data, if the files are
	 * descriptors. Such a hop needs neither a round trip nor the reactor. Otherwise it is 0.
	 */
	uint64_t host_read_ns;
};

/** A policy is a pure function. It runs on the I/O path, on any thread. */
typedef enum sode_side (*sode_policy_fn)(const struct sode_hop_view *view, void *arg);

/**
 * Add a policy to this process. The target must have it. A client that does not sends each hop to
 * the device, to be placed there.
 *
 * \param name 1 to 31 bytes. It is copied.
 * \param arg Passed to each call of `place`.
 * \return 0, -EINVAL, -EEXIST, or -ENOSPC past 15 policies.
 */
int sode_policy_register(const char *name, sode_policy_fn place, void *arg);

#ifdef __cplusplus
}
#endif

#endif
