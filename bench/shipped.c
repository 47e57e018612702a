/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/shipped.h"

#include <stdio.h>
#include <unistd.h>

#include "bench/machine.h"

int
bench_shipped_program(struct sode_conn *conn, const char *name, uint64_t flags,
		      struct sode_program **program)
{
	const struct sode_program_opts opts = {.size = sizeof(opts), .flags = flags};
	char relative[NAME_MAX], path[PATH_MAX];

	snprintf(relative, sizeof(relative), "bpf/%s.o", name);
	bench_built_path(relative, path);
	return sode_program_load_file(conn, path, &opts, program);
}

static void
shipped_path(const char *name, char path[PATH_MAX])
{
	char relative[NAME_MAX];

	snprintf(relative, sizeof(relative), "share/profiles/%s.json", name);
	bench_built_path(relative, path);
}

int
bench_shipped_profile(const char *name, struct sode_profile *profile)
{
	char path[PATH_MAX];

	shipped_path(name, path);
	return sode_profile_load(path, profile);
}

int
bench_choose_profile(const char *name, struct sode_profile *profile)
{
	char path[PATH_MAX];

	shipped_path(name, path);
	return sode_profile_load(access(name, F_OK) != 0 && access(path, F_OK) == 0 ? path : name,
				 profile);
}
