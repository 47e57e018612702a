/* SPDX-License-Identifier: BSD-3-Clause */

/* WiredTiger's WT_FILE_SYSTEM on an ordinary directory. Its own is hidden from extensions. */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wiredtiger/listing.h"
#include "wiredtiger/local.h"

/* Later releases have no direct I/O. */
#ifndef WT_FS_OPEN_DIRECTIO
#define WT_FS_OPEN_DIRECTIO 0
#endif

int
sode_wt_local_fail(struct sode_wt_fs *fs, WT_SESSION *session, const char *path, const char *verb)
{
	int rc = errno;

	fs->api->err_printf(fs->api, session, "%s: cannot %s it: %s", path, verb, strerror(rc));
	return rc == EROFS ? EACCES : rc;
}

static int
list(struct sode_wt_fs *fs, WT_SESSION *session, const char *directory, const char *prefix,
     struct sode_wt_listing *listing)
{
	struct dirent **entries;
	int count = scandir(directory, &entries, NULL, NULL), rc = 0;

	if (count < 0) {
		return sode_wt_local_fail(fs, session, directory, "list");
	}
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (rc == 0 && strncmp(name, prefix, strlen(prefix)) == 0 &&
		    strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
			rc = sode_wt_listing_add(listing, name, strlen(name));
		}
		free(entries[i]);
	}
	free(entries);
	return rc;
}

static int
get_size(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *path, wt_off_t *size)
{
	struct stat st;

	if (stat(path, &st) != 0) {
		return sode_wt_local_fail((struct sode_wt_fs *)iface, session, path, "inspect");
	}
	*size = st.st_size;
	return 0;
}

static int
exists(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *path, bool *found)
{
	struct stat st;

	*found = stat(path, &st) == 0;
	return *found || errno == ENOENT
		       ? 0
		       : sode_wt_local_fail((struct sode_wt_fs *)iface, session, path, "inspect");
}

/* Makes the presence or absence of a name durable. */
static int
sync_name(struct sode_wt_fs *fs, WT_SESSION *session, const char *path)
{
	char copy[PATH_MAX];
	const char *parent;
	int fd, rc;

	snprintf(copy, sizeof(copy), "%s", path);
	parent = dirname(copy);
	if ((fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0) {
		return sode_wt_local_fail(fs, session, parent, "open");
	}
	rc = sode_wt_local_sync(fs, session, fd, parent, true);
	close(fd);
	return rc;
}

static int
open_mode(WT_FS_OPEN_FILE_TYPE type, uint32_t flags)
{
	int mode = flags & WT_FS_OPEN_READONLY ? O_RDONLY : O_RDWR;

	if (type == WT_FS_OPEN_FILE_TYPE_DIRECTORY) {
		return O_RDONLY | O_DIRECTORY;
	}
	if (flags & WT_FS_OPEN_CREATE) {
		mode |= O_CREAT | (flags & WT_FS_OPEN_EXCLUSIVE ? O_EXCL : 0);
	}
	return mode | (flags & WT_FS_OPEN_DIRECTIO ? O_DIRECT : 0);
}

static int
open_file(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *path, WT_FS_OPEN_FILE_TYPE type,
	  uint32_t flags, WT_FILE_HANDLE **result)
{
	struct sode_wt_fs *fs = (struct sode_wt_fs *)iface;
	int fd = TEMP_FAILURE_RETRY(open(path, open_mode(type, flags) | O_CLOEXEC, DEFFILEMODE));
	int rc;

	if (fd < 0) {
		return sode_wt_local_fail(fs, session, path, "open");
	}
	if (flags & WT_FS_OPEN_DURABLE && (rc = sync_name(fs, session, path)) != 0) {
		close(fd);
		return rc;
	}
	if (flags & (WT_FS_OPEN_ACCESS_RAND | WT_FS_OPEN_ACCESS_SEQ)) {
		posix_fadvise(fd, 0, 0,
			      flags & WT_FS_OPEN_ACCESS_SEQ ? POSIX_FADV_SEQUENTIAL
							    : POSIX_FADV_RANDOM);
	}
	return sode_wt_local_file_create(fs, session, fd, path, type, result);
}

static int
remove_file(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *path, uint32_t flags)
{
	struct sode_wt_fs *fs = (struct sode_wt_fs *)iface;

	if (unlink(path) != 0) {
		return sode_wt_local_fail(fs, session, path, "remove");
	}
	return flags & WT_FS_DURABLE ? sync_name(fs, session, path) : 0;
}

static int
rename_file(WT_FILE_SYSTEM *iface, WT_SESSION *session, const char *from, const char *to,
	    uint32_t flags)
{
	struct sode_wt_fs *fs = (struct sode_wt_fs *)iface;

	if (rename(from, to) != 0) {
		return sode_wt_local_fail(fs, session, from, "rename");
	}
	return flags & WT_FS_DURABLE ? sync_name(fs, session, to) ?: sync_name(fs, session, from)
				     : 0;
}

int
sode_wt_local_init(struct sode_wt_fs *fs, bool sync_log)
{
	fs->list = list;
	sode_wt_listing_init(&fs->iface);
	fs->iface.fs_exist = exists;
	fs->iface.fs_open_file = open_file;
	fs->iface.fs_remove = remove_file;
	fs->iface.fs_rename = rename_file;
	fs->iface.fs_size = get_size;
	if ((fs->local = calloc(1, sizeof(*fs->local))) == NULL) {
		return ENOMEM;
	}
	fs->local->sync_log = sync_log;
	return sode_wt_check(fs, NULL, sode_connect_none(&fs->local->host));
}

void
sode_wt_local_free(struct sode_wt_local *local)
{
	if (local == NULL) {
		return;
	}
	for (int i = 0; i < SODE_WT_MAX_NOTICES; i++) {
		free(local->notices[i]);
	}
	sode_disconnect(local->host);
	free(local);
}
