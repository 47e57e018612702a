/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An SPDK application with the SODE bdev. Linking adds the bdev and its RPCs, so all that is left
 * for the code is to give programs a helper of its own.
 */

#include <err.h>
#include <sode/sode.h>
#include <spdk/event.h>
#include <spdk/log.h>

#include "../checksum.h"

static void
started(void *unused)
{
	SPDK_NOTICELOG("my_tgt is ready\n");
}

int
main(int argc, char **argv)
{
	struct spdk_app_opts opts;
	int rc;

	spdk_app_opts_init(&opts, sizeof(opts));
	opts.name = "my_tgt";
	rc = spdk_app_parse_args(argc, argv, &opts, NULL, NULL, NULL, NULL);
	if (rc != SPDK_APP_PARSE_ARGS_SUCCESS) {
		return rc == SPDK_APP_PARSE_ARGS_HELP ? 0 : 2;
	}
	if (crc32_register() != 0) {
		errx(1, "%s", sode_last_error());
	}
	rc = spdk_app_start(&opts, started, NULL);
	spdk_app_fini();
	return rc != 0;
}
