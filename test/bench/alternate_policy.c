/* SPDX-License-Identifier: BSD-3-Clause */

/* An extension with a policy. With SPOIL naming a file, the target's start changes that file. */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sode/extension.h"

static enum sode_side
alternate(const struct sode_hop_view *view, void *arg)
{
	return view->hop % 2 == 0 ? SODE_SIDE_DEVICE : SODE_SIDE_HOST;
}

static int
init(void)
{
	const char *path = getenv("SPOIL");
	FILE *file;

	if (path != NULL && strcmp(program_invocation_short_name, "sode_tgt") == 0 &&
	    (file = fopen(path, "r+")) != NULL) {
		fseek(file, -1, SEEK_END);
		fputc(1, file);
		fclose(file);
	}
	return sode_policy_register("alternate", alternate, NULL);
}

SODE_EXTENSION(init);
