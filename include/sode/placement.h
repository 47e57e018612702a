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

/** What is known about a hop. Later releases add fields; `size` says how many there are. */
struct sode_hop_view {
	size_t size;
	/** Who asks. The host does before a hop's read, and the device once it has the data. */
	enum sode_side side;
	/** How many hops of this chain have run. */
	uint32_t hop;
	/** The time of an empty round trip. */
	uint64_t round_trip_ns;
	/** Known on the device only: the measured time of one task of this program. */
	uint64_t task_ns;
	/** Known on the device only: the work that the least busy processor has yet to finish. */
	uint64_t backlog_ns;
	uint64_t backlog_tasks;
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
