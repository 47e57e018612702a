/* SPDX-License-Identifier: BSD-3-Clause */

/* A child target's JSON config. */

#ifndef SODE_LAUNCH_CONFIG_H
#define SODE_LAUNCH_CONFIG_H

#include "launch/child.h"

/* One bdev's subsystem. */
struct sode_export {
	const char *bdev;
	char *nqn;
	/* The directory of each vfio-user endpoint. */
	char **vfio;
	/* The target for sode_connect(), or NULL. */
	char *tcp;
};

/* `port` is used if `opts->tcp` is set. The caller frees `*text`. */
int sode_child_config(const struct sode_child_opts *opts, const struct sode_export *exports,
		      uint32_t export_count, uint16_t port, char **text);

#endif
