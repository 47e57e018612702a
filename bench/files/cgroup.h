/* SPDX-License-Identifier: BSD-3-Clause */

/* A memory cgroup, which bounds the page cache together with its processes' own memory. */

#ifndef SODE_BENCH_FILES_CGROUP_H
#define SODE_BENCH_FILES_CGROUP_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "bench/files/janitor.h"

/* Zeros can be removed too. */
struct bench_cgroup {
	char dir[PATH_MAX];
	/* Where this process was. */
	char home[PATH_MAX / 2];
	bool unified;
	struct bench_janitor janitor;
};

/* Makes one with no limit. Remove it even if this fails. */
int bench_cgroup_make(struct bench_cgroup *cgroup);

/* Returns `rc` if that is a failure. No process may be inside. */
int bench_cgroup_remove(struct bench_cgroup *cgroup, int rc);

int bench_cgroup_limit(struct bench_cgroup *cgroup, uint64_t bytes);

/* They move the calling process. Memory and cached pages count where they were first touched. */
int bench_cgroup_enter(struct bench_cgroup *cgroup);
int bench_cgroup_leave(struct bench_cgroup *cgroup);

/* What counts against the limit now. */
int bench_cgroup_usage(struct bench_cgroup *cgroup, uint64_t *bytes);

#endif
