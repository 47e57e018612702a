/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/plots.h"

#include <spawn.h>

#include "bench/machine.h"
#include "spdk/stdinc.h"
#include "util/error.h"

/* Debian's, which has its python3-matplotlib. */
#define DEFAULT_PYTHON "/usr/bin/python3"

static int
run_python(const char *first, const char *second)
{
	const char *python = getenv("PYTHON") ?: DEFAULT_PYTHON;
	char *const argv[] = {(char *)python, (char *)first, (char *)second, NULL};
	int status = 0;
	pid_t pid;

	if (posix_spawnp(&pid, python, NULL, NULL, argv, environ) != 0 ||
	    waitpid(pid, &status, 0) != pid || status != 0) {
		return sode_fail(-ENOEXEC,
				 "%s cannot draw the plots: install python3-matplotlib, or set "
				 "PYTHON to a Python that has it",
				 python);
	}
	return 0;
}

int
bench_prepare_plots(const char *dir)
{
	char inside[PATH_MAX];

	snprintf(inside, sizeof(inside), "%s/.", dir);
	if ((mkdir(dir, 0777) != 0 && errno != EEXIST) || access(inside, W_OK) != 0) {
		return sode_fail(-EINVAL, "%s: %m", dir);
	}
	return run_python("-c", "import matplotlib");
}

int
bench_plot(struct bench_report *report, const char *dir, const char *suite, const char *script)
{
	char relative[NAME_MAX], path[PATH_MAX], json[PATH_MAX];
	int rc;

	snprintf(relative, sizeof(relative), "share/bench/%s", script);
	bench_built_path(relative, path);
	snprintf(json, sizeof(json), "%s/%s.json", dir, suite);
	rc = bench_report_save(report, json);
	return rc != 0 ? rc : run_python(path, json);
}
