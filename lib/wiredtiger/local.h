/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A database in an ordinary directory. Every write goes through the kernel, by a libsode handle,
 * which takes the file from the device until its pages are written out and it is mapped again.
 */

#ifndef SODE_WIREDTIGER_LOCAL_H
#define SODE_WIREDTIGER_LOCAL_H

#include "wiredtiger/plug_in.h"

/* local_file_system.c: sets all the methods but `terminate`, and `local`, which it allocates. */
int sode_wt_local_init(struct sode_wt_fs *fs, bool sync_log);
void sode_wt_local_free(struct sode_wt_local *local);

/* Reports errno, and returns it. */
int sode_wt_local_fail(struct sode_wt_fs *fs, WT_SESSION *session, const char *path,
		       const char *verb);

/* local_file.c: takes `fd`, also if it fails. */
int sode_wt_local_file_create(struct sode_wt_fs *fs, WT_SESSION *session, int fd, const char *path,
			      WT_FS_OPEN_FILE_TYPE type, WT_FILE_HANDLE **result);

/* fsync(2) of a file or a directory. */
int sode_wt_local_sync(struct sode_wt_fs *fs, WT_SESSION *session, int fd, const char *path,
		       bool is_directory);

/* notice.c: whether the device may read a tree now. If not, the application is told why. */
bool sode_wt_on_device(struct sode_wt_file *file, WT_SESSION *session);

/* Tells the application that `subject` is read plainly, unless it has heard this reason. */
void sode_wt_notice(struct sode_wt_fs *fs, WT_SESSION *session, const char *subject,
		    const char *reason);

#define SODE_WT_MAX_NOTICES 16

struct sode_wt_local {
	/* It has no target. The files that get no chains are on it, so they never wait for one. */
	struct sode_conn *host;
	bool sync_log;
	/* The locks that are held. WiredTiger keeps one for as long as the database is its own. */
	atomic_int locks;
	/* The kernel forgets the pages that it failed to write, so no later sync may succeed. */
	atomic_int sync_error;
	/* The reasons that were told, and then NULLs. */
	char *_Atomic notices[SODE_WT_MAX_NOTICES];
};

#endif
