/* SPDX-License-Identifier: BSD-3-Clause */

#include "native.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "process.h"

int
cli_find_beside(const char *relative, char path[PATH_MAX])
{
	char self[PATH_MAX];

	if (realpath("/proc/self/exe", self) == NULL) {
		return cli_fail_errno("/proc/self/exe");
	}
	if (snprintf(path, PATH_MAX, "%s/%s", dirname(self), relative) >= PATH_MAX) {
		return cli_fail("the path of %s is too long", relative);
	}
	return 0;
}

int
cli_become_native(char *const *argv)
{
	char path[PATH_MAX];
	int status = cli_find_beside("sode_native", path);

	if (status != 0) {
		return status;
	}
	execv(path, argv);
	return cli_fail_errno(path);
}
