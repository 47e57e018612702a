/* SPDX-License-Identifier: BSD-3-Clause */

/* WiredTiger's WT_FILE_HANDLE. It offers no mapping, so WiredTiger reads. */

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "wiredtiger/descent.h"

/* WiredTiger's own tables, its indexes and its Bloom filters have other keys than a cursor's. */
#define OTHER_KEYS "@(WiredTiger*|*.wti|*.bf)"

static _Atomic uint64_t g_last_tree_id;

static int
lock_file(WT_FILE_HANDLE *iface, WT_SESSION *session, bool lock)
{
	struct sode_wt_file *file = (struct sode_wt_file *)iface;
	int rc = 0;

	if (lock && !file->locked) {
		rc = sode_store_lock(file->fs->store, file->name);
	} else if (!lock && file->locked) {
		sode_store_unlock(file->fs->store, file->name);
	}
	file->locked = lock && rc == 0;
	return -rc;
}

static int
close_file(WT_FILE_HANDLE *iface, WT_SESSION *session)
{
	struct sode_wt_file *file = (struct sode_wt_file *)iface;

	iface->fh_lock(iface, session, false);
	sode_close(file->handle);
	if (file->fd >= 0) {
		close(file->fd);
	}
	free(file->name);
	free(iface->name);
	free(file);
	return 0;
}

static int
read_file(WT_FILE_HANDLE *iface, WT_SESSION *session, wt_off_t offset, size_t len, void *buf)
{
	struct sode_wt_file *file = (struct sode_wt_file *)iface;
	ssize_t got = sode_wt_read(file, session, offset, len, buf);

	/* Recovery counts on preallocation: it reads past a header that has no record yet. */
	if (got == 0 && offset > 0 && file->is_log) {
		memset(buf, 0, len);
		return 0;
	}
	if (got >= 0 && (size_t)got < len) {
		file->fs->api->err_printf(file->fs->api, session,
					  "%s: the file ends within the %zu bytes at %" PRId64,
					  iface->name, len, (int64_t)offset);
		return WT_ERROR;
	}
	if (offset == 0 && file->allocation_size == 0) {
		file->allocation_size = len;
	}
	return sode_wt_check(file->fs, session, got);
}

static int
get_size(WT_FILE_HANDLE *iface, WT_SESSION *session, wt_off_t *size)
{
	*size = sode_file_size(((struct sode_wt_file *)iface)->handle);
	return 0;
}

static int
sync_file(WT_FILE_HANDLE *iface, WT_SESSION *session)
{
	struct sode_wt_file *file = (struct sode_wt_file *)iface;

	return file->handle != NULL ? sode_wt_check(file->fs, session, sode_sync(file->handle)) : 0;
}

static int
truncate_file(WT_FILE_HANDLE *iface, WT_SESSION *session, wt_off_t size)
{
	struct sode_wt_file *file = (struct sode_wt_file *)iface;
	int rc;

	/* WiredTiger does this to each tree that it opens, which would take it from the device. */
	if (file->fd >= 0 && sode_file_size(file->handle) == (uint64_t)size) {
		return 0;
	}
	rc = sode_truncate(file->handle, size);
	sode_wt_changes_note(&file->changes, size, INT64_MAX);
	return sode_wt_check(file->fs, session, rc);
}

static int
write_file(WT_FILE_HANDLE *iface, WT_SESSION *session, wt_off_t offset, size_t len, const void *buf)
{
	struct sode_wt_file *file = (struct sode_wt_file *)iface;
	ssize_t rc = sode_pwrite(file->handle, buf, len, offset);

	sode_wt_changes_note(&file->changes, offset, len);
	/* With `method=dsync` WiredTiger expects that of its log, but does not tell an extension.
	 */
	return rc >= 0 && file->syncs_writes ? iface->fh_sync(iface, session)
					     : sode_wt_check(file->fs, session, rc);
}

int
sode_wt_file_create(struct sode_wt_fs *fs, struct sode_file *handle, const char *path,
		    const char *name, WT_FS_OPEN_FILE_TYPE type, WT_FILE_HANDLE **result)
{
	struct sode_wt_file *file = calloc(1, sizeof(*file));

	if (file == NULL) {
		return ENOMEM;
	}
	file->iface = (WT_FILE_HANDLE){
		.file_system = &fs->iface,
		.name = strdup(path),
		.close = close_file,
		.fh_lock = lock_file,
		.fh_read = read_file,
		.fh_size = get_size,
		.fh_sync = sync_file,
		.fh_truncate = truncate_file,
		.fh_write = write_file,
	};
	file->fd = -1;
	file->name = strdup(name);
	if (file->name == NULL || file->iface.name == NULL) {
		close_file(&file->iface, NULL);
		return ENOMEM;
	}
	file->fs = fs;
	file->handle = handle;
	file->syncs_writes = file->is_log = type == WT_FS_OPEN_FILE_TYPE_LOG;
	if ((type == WT_FS_OPEN_FILE_TYPE_DATA || type == WT_FS_OPEN_FILE_TYPE_CHECKPOINT) &&
	    fnmatch(OTHER_KEYS, basename(name), FNM_EXTMATCH) != 0) {
		file->tree_id = ++g_last_tree_id;
	}
	*result = &file->iface;
	return 0;
}
