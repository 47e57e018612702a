/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A child sode_tgt with private endpoints: the command's embedded target, and the target of the
 * benchmarks and tests. It exits, leaving no files, when its parent does, however that happens.
 * It loads the extensions that its parent has.
 */

#ifndef SODE_LAUNCH_CHILD_H
#define SODE_LAUNCH_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A call for `bdevs`. With few clients, SPDK's default pool of I/Os only slows the start. */
#define SODE_CHILD_SMALL_POOL                                                                      \
	"{\"method\": \"bdev_set_options\", \"params\": {\"bdev_io_pool_size\": 4095}}"

struct sode_child;

struct sode_child_opts {
	/* The sode_tgt to run. The default is the one beside this executable. */
	const char *program;
	/* The bdev subsystem's "config" array, as JSON text. */
	const char *bdevs;
	/*
	 * A block device, which may be mounted. It is read directly, by the SODE bdev "Sode0" over
	 * "Disk0". Those are made after `bdevs`, which may then be NULL.
	 */
	const char *disk;
	/* The bdevs to serve, each as the one namespace of its own subsystem. Ends with NULL. */
	const char *const *exports;
	/* How many vfio-user endpoints each export has. An endpoint serves one client. */
	uint32_t endpoints;
	/* Also listen on a free loopback port. */
	bool tcp;
	/* The reactors, as for sode_tgt -m. The default is the last CPU that this thread may use.
	 */
	const char *cpumask;
	/* Let the target log to standard error. */
	bool verbose;
};

/* Returns once the target serves. On failure the message includes the target's own. */
int sode_child_start(const struct sode_child_opts *opts, struct sode_child **child);

/* Ends the target and frees the child. Returns 0 if the target shut down cleanly. */
int sode_child_stop(struct sode_child *child);

pid_t sode_child_pid(const struct sode_child *child);

/* Targets for sode_connect(), by index into `exports`. The child owns the strings. */
const char *sode_child_vfio(const struct sode_child *child, uint32_t index, uint32_t endpoint);
const char *sode_child_tcp(const struct sode_child *child, uint32_t index);

/* The path of the target's JSON-RPC socket. */
const char *sode_child_rpc_socket(const struct sode_child *child);

#endif
