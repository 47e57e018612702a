/* SPDX-License-Identifier: BSD-3-Clause */

/* libsode's failures, as WiredTiger takes them from a volume or a directory. */

#include <errno.h>
#include <string.h>

#include "wiredtiger/plug_in.h"

int
sode_wt_check(struct sode_wt_fs *fs, WT_SESSION *session, int64_t rc)
{
	if (rc >= 0) {
		return 0;
	}
	fs->api->err_printf(fs->api, session, "%s: %s", sode_last_error(), strerror(-rc));
	return rc == -EROFS ? EACCES : (int)-rc;
}
