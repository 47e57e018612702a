/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A target on its own core with one transport and two identical RAM disks: one bare, for the
 * baseline, and one under a SODE bdev, which claims it.
 */

#ifndef SODE_BENCH_RIG_H
#define SODE_BENCH_RIG_H

#include "bench/plain.h"
#include "bench/target.h"
#include "model/profile.h"
#include "sode/sode.h"

struct bench_rig_opts {
	enum bench_transport transport;
	/* What the volume's files take, each rounded up to a MiB. */
	uint64_t file_bytes;
	/* Put a passthru bdev under the SODE bdev, so that it cannot read the RAM disk in place. */
	bool passthru;
	/* Do without `bare`, and without the memory for its disk. */
	bool no_bare;
	/* If not 0, the size of the bare disk, in whole MiB. */
	uint64_t bare_bytes;
	/* Keep programs in uBPF's JIT on both sides, so that a task's cost stays as it was set. */
	bool no_optimiser;
};

struct bench_rig {
	enum bench_transport transport;
	/* The size of each RAM disk. */
	uint64_t disk_bytes;
	bool no_optimiser;
	struct sode_child *child;
	struct bench_plain bare;
	/* The SODE bdev as an ordinary disk, until bench_rig_mount(). */
	struct bench_plain through;
	struct sode_conn *conn;
	/* After bench_rig_mount(), which also connects. */
	struct sode_volume *volume;
};

/* Starts the target and touches all of both disks. Stop the rig even if this fails. */
int bench_rig_start(struct bench_rig *rig, const struct bench_context *context,
		    const struct bench_rig_opts *opts);

/* Sets `conn`, unless it is set. */
int bench_rig_connect(struct bench_rig *rig);

/* Makes the SODE bdev emulate a profile, given as JSON text, or with NULL none. */
int bench_rig_set_profile(struct bench_rig *rig, const char *profile);

/* The same with a decoded profile. */
int bench_rig_emulate(struct bench_rig *rig, const struct sode_profile *profile);

/* Formats the SODE bdev and mounts it. */
int bench_rig_mount(struct bench_rig *rig);

/* Unmounts and disconnects, for a plug-in to do both itself. The rig owns `target`. */
int bench_rig_hand_over(struct bench_rig *rig, const char **target);

/* Loads one of the shipped programs, such as "kv_get". */
int bench_rig_load_program(struct bench_rig *rig, const char *name, struct sode_program **program);

/* Adds a row to the report's "memory" table. `label` says what the target was serving. */
int bench_rig_report_memory(struct bench_rig *rig, struct bench_report *report, const char *label);

/* Returns `rc`, with its message, if that is a failure. Else it says whether the end was clean. */
int bench_rig_stop(struct bench_rig *rig, int rc);

#endif
