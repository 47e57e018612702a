/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The warden is a small process between a parent and its target. It owns the target and the private
 * directory, so both go away even if the parent is killed. It ends the target on SIGTERM or when
 * the parent is gone, and exits once it has cleaned up, with status 0 if the target's was.
 */

#ifndef SODE_LAUNCH_WARDEN_H
#define SODE_LAUNCH_WARDEN_H

#include <sys/types.h>

struct sode_warden_opts {
	/* The directory to create, a file to create in it, and that file's text. */
	const char *dir;
	const char *config_path;
	const char *config;
	/* The target's command line, and where its output goes. */
	char *const *argv;
	int log_fd;
};

/* Returns once the target's process exists. */
int sode_warden_start(const struct sode_warden_opts *opts, pid_t *warden, pid_t *target);

/* Ends the target if it still runs, and waits for the clean-up. Returns 0 or -EIO. */
int sode_warden_stop(pid_t warden);

#endif
