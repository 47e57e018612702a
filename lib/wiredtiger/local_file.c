/* SPDX-License-Identifier: BSD-3-Clause */

/* What a file in an ordinary directory does by its descriptor. file.c reads and writes it. */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wiredtiger/local.h"

/* It conflicts with stock WiredTiger's record lock, but no close(2) of another descriptor ends it.
 */
static int
lock_file(WT_FILE_HANDLE *iface, WT_SESSION *session, bool lock)
{
	struct sode_wt_file *file = (struct sode_wt_file *)iface;
	struct flock range = {.l_type = lock ? F_WRLCK : F_UNLCK, .l_whence = SEEK_SET, .l_len = 1};

	if (lock == file->locked) {
		return 0;
	}
	if (fcntl(file->fd, F_OFD_SETLK, &range) != 0) {
		errno = errno == EAGAIN ? EBUSY : errno;
		return sode_wt_local_fail(file->fs, session, file->name, "lock");
	}
	file->locked = lock;
	file->fs->local->locks += lock ? 1 : -1;
	return 0;
}

int
sode_wt_local_sync(struct sode_wt_fs *fs, WT_SESSION *session, int fd, const char *path,
		   bool is_directory)
{
	if ((is_directory ? fsync : fdatasync)(fd) != 0) {
		fs->local->sync_error = sode_wt_local_fail(fs, session, path, "sync");
	} else if (fs->local->sync_error != 0) {
		fs->api->err_printf(fs->api, session,
				    "%s: an earlier sync failed: open the database again", path);
	}
	return fs->local->sync_error;
}

static int
sync_file(WT_FILE_HANDLE *iface, WT_SESSION *session)
{
	struct sode_wt_file *file = (struct sode_wt_file *)iface;

	return sode_wt_local_sync(file->fs, session, file->fd, file->name, file->handle == NULL);
}

static int
start_sync(WT_FILE_HANDLE *iface, WT_SESSION *session)
{
	struct sode_wt_file *file = (struct sode_wt_file *)iface;

	return sync_file_range(file->fd, 0, 0, SYNC_FILE_RANGE_WRITE) == 0
		       ? 0
		       : sode_wt_local_fail(file->fs, session, file->name, "write out");
}

static int
advise(WT_FILE_HANDLE *iface, WT_SESSION *session, wt_off_t offset, wt_off_t len, int advice)
{
	return posix_fadvise(((struct sode_wt_file *)iface)->fd, offset, len,
			     advice == WT_FILE_HANDLE_WILLNEED ? POSIX_FADV_WILLNEED
							       : POSIX_FADV_DONTNEED);
}

/* Stock WiredTiger could not recover from a log that ends with its header. */
static int
extend_log(WT_FILE_HANDLE *iface, WT_SESSION *session, wt_off_t size)
{
	struct sode_wt_file *file = (struct sode_wt_file *)iface;

	errno = posix_fallocate(file->fd, 0, size);
	return errno == 0 ? 0 : sode_wt_local_fail(file->fs, session, file->name, "extend");
}

/*
 * The database's lock keeps every other WiredTiger out, and this one opens a name only once. With
 * no lock, as for a reader who may not write the directory, libsode must find a guard of its own.
 */
static int
open_handle(struct sode_wt_file *file, WT_SESSION *session)
{
	struct sode_wt_fs *fs = file->fs;
	struct sode_fd_opts opts = {.size = sizeof(opts), .name = file->name};
	struct sode_conn *conn = fs->local->host;
	struct stat st;
	int rc;

	if (fstat(file->fd, &st) != 0) {
		return sode_wt_local_fail(fs, session, file->name, "inspect");
	}
	if (st.st_nlink > 1) {
		file->obstacle = "it has a hard link, by which another database could write it";
	} else if (file->tree_id != 0) {
		conn = fs->store->conn;
		opts.flags = fs->local->locks > 0 ? SODE_FD_VOUCHED : 0;
	}
	rc = sode_wt_check(fs, session, sode_open_fd(conn, file->fd, &opts, &file->handle));
	if (rc == 0 && file->tree_id != 0 && st.st_size > 0) {
		sode_wt_on_device(file, session);
	}
	return rc;
}

int
sode_wt_local_file_create(struct sode_wt_fs *fs, WT_SESSION *session, int fd, const char *path,
			  WT_FS_OPEN_FILE_TYPE type, WT_FILE_HANDLE **result)
{
	WT_FILE_HANDLE *iface;
	struct sode_wt_file *file;
	int rc = sode_wt_file_create(fs, NULL, path, path, type, &iface);

	if (rc != 0) {
		close(fd);
		return rc;
	}
	file = (struct sode_wt_file *)iface;
	file->fd = fd;
	file->syncs_writes = file->is_log && fs->local->sync_log;
	file->is_cached = !(fcntl(fd, F_GETFL) & O_DIRECT);
	iface->fh_lock = lock_file;
	iface->fh_sync = sync_file;
	iface->fh_sync_nowait = start_sync;
	iface->fh_advise = file->is_cached ? advise : NULL;
	iface->fh_extend = file->is_log ? extend_log : NULL;
	if (type != WT_FS_OPEN_FILE_TYPE_DIRECTORY && (rc = open_handle(file, session)) != 0) {
		iface->close(iface, session);
		return rc;
	}
	*result = iface;
	return 0;
}
