/* SPDX-License-Identifier: BSD-3-Clause */

#include "store/mount.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

enum use {
	USE_VOLUME,
	USE_VOLUME_READ_ONLY,
	USE_FILES,
};

/* g_mutex guards all that changes. */
struct shared {
	struct sode_store store;
	enum use use;
	char absent[512];
	size_t users;
	pid_t owner;
	/* A tree of names. */
	void *locks;
	LIST_ENTRY(shared) link;
	char target[];
};

/* Held through an unmount too, so that the next mount does not meet the last one's lease. */
static pthread_mutex_t g_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, shared) g_stores;

static int
attach(struct shared *shared)
{
	struct sode_store *store = &shared->store;
	struct sode_mount_opts opts = {sizeof(opts), store->read_only ? SODE_MOUNT_READ_ONLY : 0};
	int rc = sode_connect(shared->target, NULL, &store->conn);

	if (shared->use != USE_FILES) {
		return rc != 0 ? rc : sode_mount(store->conn, &opts, &store->volume);
	}
	if (rc == 0) {
		return 0;
	}
	snprintf(shared->absent, sizeof(shared->absent), "%s", sode_last_error());
	store->absent = shared->absent;
	return sode_connect_none(&store->conn);
}

static int
create(const char *target, enum use use, struct shared **result, const char **cause)
{
	struct shared *shared = calloc(1, sizeof(*shared) + strlen(target) + 1);
	int rc;

	if (shared == NULL) {
		*cause = strerror(ENOMEM);
		return -ENOMEM;
	}
	shared->use = use;
	shared->store.read_only = use == USE_VOLUME_READ_ONLY;
	shared->owner = getpid();
	memcpy(shared->target, target, strlen(target) + 1);
	if ((rc = attach(shared)) != 0) {
		sode_disconnect(shared->store.conn);
		free(shared);
		*cause = sode_last_error();
		return rc;
	}
	LIST_INSERT_HEAD(&g_stores, shared, link);
	*result = shared;
	return 0;
}

static int
get(const char *target, enum use use, struct sode_store **store, const char **cause)
{
	struct shared *shared;
	int rc = 0;

	pthread_mutex_lock(&g_mutex);
	LIST_FOREACH(shared, &g_stores, link) {
		if (strcmp(shared->target, target) == 0 && shared->store.absent == NULL &&
		    (shared->use == USE_FILES) == (use == USE_FILES)) {
			break;
		}
	}
	if (shared == NULL) {
		rc = create(target, use, &shared, cause);
	} else if (shared->use != use) {
		*cause = "this process has it mounted in the other mode";
		rc = -EBUSY;
	}
	if (rc == 0) {
		shared->users++;
		*store = &shared->store;
	}
	pthread_mutex_unlock(&g_mutex);
	return rc;
}

int
sode_store_get(const char *target, bool read_only, struct sode_store **store, const char **cause)
{
	return get(target, read_only ? USE_VOLUME_READ_ONLY : USE_VOLUME, store, cause);
}

int
sode_store_get_files(const char *target, struct sode_store **store, const char **cause)
{
	return get(target, USE_FILES, store, cause);
}

bool
sode_store_on_device(const struct sode_store *store, struct sode_file *file,
		     struct sode_fd_info *info)
{
	*info = (struct sode_fd_info){.size = sizeof(*info)};
	if (store->absent != NULL || sode_fd_get_info(file, info) != 0) {
		snprintf(info->reason, sizeof(info->reason), "%s",
			 store->absent != NULL ? store->absent : sode_last_error());
	}
	return info->guard != SODE_FD_GUARD_NONE;
}

int
sode_store_put(struct sode_store *store)
{
	struct shared *shared = (struct shared *)store;
	int rc = 0;

	pthread_mutex_lock(&g_mutex);
	if (shared != NULL && --shared->users == 0) {
		rc = sode_unmount(store->volume);
		sode_disconnect(store->conn);
		LIST_REMOVE(shared, link);
		tdestroy(shared->locks, free);
		free(shared);
	}
	pthread_mutex_unlock(&g_mutex);
	return rc;
}

/*
 * `ldb backup`, for one, never frees its file system, and its lease would keep the next command
 * out. A volume that has a file open refuses, and is left as a kill would leave it.
 */
__attribute__((destructor)) static void
unmount_at_exit(void)
{
	struct shared *shared;

	/* After a fork, its holder may be gone. */
	if (pthread_mutex_trylock(&g_mutex) != 0) {
		return;
	}
	LIST_FOREACH(shared, &g_stores, link) {
		if (shared->owner == getpid() && sode_unmount(shared->store.volume) != -EBUSY) {
			shared->store.volume = NULL;
		}
	}
	pthread_mutex_unlock(&g_mutex);
}

static int
compare_names(const void *a, const void *b)
{
	return strcmp(a, b);
}

int
sode_store_lock(struct sode_store *store, const char *name)
{
	char *copy = strdup(name), **held = NULL;
	int rc;

	pthread_mutex_lock(&g_mutex);
	if (copy != NULL) {
		held = tsearch(copy, &((struct shared *)store)->locks, compare_names);
	}
	rc = held == NULL ? -ENOMEM : *held == copy ? 0 : -EBUSY;
	pthread_mutex_unlock(&g_mutex);
	if (rc != 0) {
		free(copy);
	}
	return rc; /* NOLINT(clang-analyzer-unix.Malloc): the tree has the copy. */
}

void
sode_store_unlock(struct sode_store *store, const char *name)
{
	void **locks = &((struct shared *)store)->locks;
	char **held;

	pthread_mutex_lock(&g_mutex);
	held = tfind(name, locks, compare_names);
	if (held != NULL) {
		char *copy = *held;

		tdelete(name, locks, compare_names);
		free(copy);
	}
	pthread_mutex_unlock(&g_mutex);
}
