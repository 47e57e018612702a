/* SPDX-License-Identifier: BSD-3-Clause */

/* Telling the application why a database in a directory gets no chains. */

#include <stdlib.h>
#include <string.h>

#include "wiredtiger/local.h"

static bool
is_news(struct sode_wt_local *local, const char *reason)
{
	for (int i = 0; i < SODE_WT_MAX_NOTICES; i++) {
		char *told = local->notices[i];

		if (told == NULL) {
			char *copy = strdup(reason);

			if (atomic_compare_exchange_strong(&local->notices[i], &told, copy)) {
				return copy != NULL;
			}
			free(copy);
		}
		if (strcmp(told, reason) == 0) {
			return false;
		}
	}
	return false;
}

/* WiredTiger would print a mere message on standard output, among a tool's results. */
void
sode_wt_notice(struct sode_wt_fs *fs, WT_SESSION *session, const char *subject, const char *reason)
{
	if (fs->settings.mode != SODE_PUSHDOWN_OFF && is_news(fs->local, reason)) {
		fs->api->err_printf(fs->api, session, "sode: %s is read without the device: %s",
				    subject, reason);
	}
}

bool
sode_wt_on_device(struct sode_wt_file *file, WT_SESSION *session)
{
	struct sode_fd_info info;

	if (file->obstacle != NULL) {
		sode_wt_notice(file->fs, session, file->name, file->obstacle);
		return false;
	}
	if (sode_store_on_device(file->fs->store, file->handle, &info)) {
		return true;
	}
	if (!info.settling) {
		sode_wt_notice(file->fs, session, file->name, info.reason);
	}
	return false;
}
