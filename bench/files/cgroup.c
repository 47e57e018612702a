/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/files/cgroup.h"

#include "spdk/stdinc.h"
#include "util/error.h"

#define ROOT "/sys/fs/cgroup"
#define EMPTYING_SECONDS 10

/* The memory controller has a hierarchy of its own, or else is in the unified one. */
static int
find_home(struct bench_cgroup *cgroup)
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[1024], path[1024];

	if (file == NULL) {
		return sode_fail(-ENOENT, "/proc/self/cgroup: %m");
	}
	while (fgets(line, sizeof(line), file) != NULL) {
		if (sscanf(line, "%*[0-9]:memory:%1023[^\n]", path) == 1) {
			snprintf(cgroup->home, sizeof(cgroup->home), ROOT "/memory%s", path);
			cgroup->unified = false;
			break;
		}
		if (sscanf(line, "0::%1023[^\n]", path) == 1) {
			snprintf(cgroup->home, sizeof(cgroup->home), ROOT "%s", path);
			cgroup->unified = true;
		}
	}
	fclose(file);
	return cgroup->home[0] != '\0' ? 0
				       : sode_fail(-ENOENT, "this kernel has no memory cgroups");
}

/* The processes of a run that was killed take a moment to go. */
static int
remove_when_empty(const char *dir)
{
	for (int tries = 0; tries < 100 * EMPTYING_SECONDS; tries++) {
		if (rmdir(dir) == 0) {
			return 0;
		}
		usleep(10000);
	}
	return -1;
}

int
bench_cgroup_make(struct bench_cgroup *cgroup)
{
	bool beside;
	int rc;

	*cgroup = (struct bench_cgroup){};
	if ((rc = find_home(cgroup)) != 0) {
		return rc;
	}
	/* In the unified hierarchy only the root can have both processes and limited children. */
	beside = cgroup->unified && strcmp(cgroup->home, ROOT "/") != 0;
	snprintf(cgroup->dir, sizeof(cgroup->dir), "%s/%ssode_bench.XXXXXX", cgroup->home,
		 beside ? "../" : "");
	if (mkdtemp(cgroup->dir) == NULL) {
		return sode_fail(-EPERM,
				 "cannot make a memory cgroup at %s, to bound the page cache: %m. "
				 "Run as root, or leave this part out with --cells",
				 cgroup->home);
	}
	return bench_janitor_start(&cgroup->janitor, remove_when_empty, cgroup->dir);
}

int
bench_cgroup_remove(struct bench_cgroup *cgroup, int rc)
{
	if (bench_janitor_finish(&cgroup->janitor) != 0 && rc == 0) {
		return sode_fail(-EIO, "cannot remove %s", cgroup->dir);
	}
	return rc;
}

static FILE *
open_setting(const char *dir, const char *name, const char *mode)
{
	char path[PATH_MAX + NAME_MAX];

	snprintf(path, sizeof(path), "%s/%s", dir, name);
	return fopen(path, mode);
}

static int
set(const char *dir, const char *name, uint64_t value)
{
	FILE *file = open_setting(dir, name, "we");

	if (file != NULL) {
		fprintf(file, "%" PRIu64, value);
	}
	if (file == NULL || fclose(file) != 0) {
		return sode_fail(-EIO, "cannot write %" PRIu64 " to %s/%s: %m", value, dir, name);
	}
	return 0;
}

int
bench_cgroup_limit(struct bench_cgroup *cgroup, uint64_t bytes)
{
	return set(cgroup->dir, cgroup->unified ? "memory.max" : "memory.limit_in_bytes", bytes);
}

int
bench_cgroup_enter(struct bench_cgroup *cgroup)
{
	return set(cgroup->dir, "cgroup.procs", getpid());
}

int
bench_cgroup_leave(struct bench_cgroup *cgroup)
{
	return set(cgroup->home, "cgroup.procs", getpid());
}

int
bench_cgroup_usage(struct bench_cgroup *cgroup, uint64_t *bytes)
{
	const char *name = cgroup->unified ? "memory.current" : "memory.usage_in_bytes";
	FILE *file = open_setting(cgroup->dir, name, "re");
	char text[32] = "";
	int rc = file != NULL && fgets(text, sizeof(text), file) != NULL
			 ? 0
			 : sode_fail(-EIO, "cannot read %s/%s: %m", cgroup->dir, name);

	if (file != NULL) {
		fclose(file);
	}
	*bytes = strtoull(text, NULL, 10);
	return rc;
}
