/* SPDX-License-Identifier: BSD-3-Clause */

#include "store/mount.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

/* g_mutex guards all that changes. */
struct shared {
	struct sode_store store;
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
create(const char *target, bool read_only, struct shared **result, const char **cause)
{
	struct sode_mount_opts opts = {sizeof(opts), read_only ? SODE_MOUNT_READ_ONLY : 0};
	struct shared *shared = calloc(1, sizeof(*shared) + strlen(target) + 1);
	int rc;

	if (shared == NULL) {
		*cause = strerror(ENOMEM);
		return -ENOMEM;
	}
	if ((rc = sode_connect(target, NULL, &shared->store.conn)) != 0 ||
	    (rc = sode_mount(shared->store.conn, &opts, &shared->store.volume)) != 0) {
		sode_disconnect(shared->store.conn);
		free(shared);
		*cause = sode_last_error();
		return rc;
	}
	shared->store.read_only = read_only;
	shared->owner = getpid();
	memcpy(shared->target, target, strlen(target) + 1);
	LIST_INSERT_HEAD(&g_stores, shared, link);
	*result = shared;
	return 0;
}

int
sode_store_get(const char *target, bool read_only, struct sode_store **store, const char **cause)
{
	struct shared *shared;
	int rc = 0;

	pthread_mutex_lock(&g_mutex);
	LIST_FOREACH(shared, &g_stores, link) {
		if (strcmp(shared->target, target) == 0) {
			break;
		}
	}
	if (shared == NULL) {
		rc = create(target, read_only, &shared, cause);
	} else if (shared->store.read_only != read_only) {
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
