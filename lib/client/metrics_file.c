/* SPDX-License-Identifier: BSD-3-Clause */

/* A file of metrics for node_exporter's textfile collector, which suits any stock program. */

#include <fnmatch.h>

#include "client/metrics.h"
#include "spdk/stdinc.h"
#include "util/error.h"
#include "util/thread.h"

#define VARIABLE "SODE_METRICS_DIR"
#define PERIOD_SECONDS 1
#define STALE_SECONDS 60
#define ANY_NAME "sode-+([0-9])-+([0-9a-f]).@(prom|draft)"

/* Guards the rest, and is held while the file is written. */
static pthread_mutex_t g_lock = PTHREAD_MUTEX_INITIALIZER;
static int g_dir = -1;
/* Set once the thread runs. A child of fork() has neither the thread nor the file. */
static _Atomic pid_t g_owner;
static bool g_exiting;
/* With a random part, since processes in different containers can have the same id. */
static char g_process[24];
static char g_name[40];
static char g_draft[40];

/* Returns false with errno set. */
static bool
write_file(void)
{
	int fd = openat(g_dir, g_draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
	FILE *out = fd >= 0 ? fdopen(fd, "w") : NULL;
	bool written = out != NULL && sode_metrics_write(out, g_process) == 0 && !ferror(out);
	int cause;

	if (fd < 0) {
		return false;
	}
	written &= (out != NULL ? fclose(out) : close(fd)) == 0;
	if (written && renameat(g_dir, g_draft, g_dir, g_name) == 0) {
		return true;
	}
	cause = errno;
	unlinkat(g_dir, g_draft, 0);
	errno = cause;
	return false;
}

/* A failure leaves the last file, whose age the collector reports. */
static void *
keep_file(void *unused)
{
	for (bool exiting = false; !exiting;) {
		sleep(PERIOD_SECONDS);
		pthread_mutex_lock(&g_lock);
		if (!(exiting = g_exiting)) {
			write_file();
		}
		pthread_mutex_unlock(&g_lock);
	}
	return NULL;
}

/* Those of processes that were killed. One that was only stopped writes its file again. */
static void
remove_stale_files(const char *path)
{
	DIR *dir = opendir(path);
	const struct dirent *entry;
	struct stat status;

	if (dir == NULL) {
		return;
	}
	while ((entry = readdir(dir)) != NULL) {
		if (fnmatch(ANY_NAME, entry->d_name, FNM_EXTMATCH) == 0 &&
		    fstatat(g_dir, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
		    status.st_mtime < time(NULL) - STALE_SECONDS) {
			unlinkat(g_dir, entry->d_name, 0);
		}
	}
	closedir(dir);
}

static int
start(const char *path)
{
	pthread_t thread;
	int rc;

	snprintf(g_process, sizeof(g_process), "%d-%08x", getpid(), arc4random());
	snprintf(g_name, sizeof(g_name), "sode-%s.prom", g_process);
	snprintf(g_draft, sizeof(g_draft), "sode-%s.draft", g_process);
	g_dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (g_dir < 0 || !write_file()) {
		rc = sode_fail(-EINVAL, "cannot write to %s, which " VARIABLE " names: %m", path);
	} else if ((rc = sode_thread_start(&thread, "sode_metrics", NULL, keep_file, NULL)) == 0) {
		pthread_detach(thread);
		remove_stale_files(path);
		g_owner = getpid();
		return 0;
	}
	if (g_dir >= 0) {
		unlinkat(g_dir, g_name, 0);
		close(g_dir);
	}
	return rc;
}

int
sode_metrics_file_start(void)
{
	const char *path = secure_getenv(VARIABLE);
	int rc;

	if (path == NULL || path[0] == '\0' || g_owner != 0) {
		return 0;
	}
	pthread_mutex_lock(&g_lock);
	rc = g_owner == 0 ? start(path) : 0;
	pthread_mutex_unlock(&g_lock);
	return rc;
}

__attribute__((destructor)) static void
remove_at_exit(void)
{
	if (g_owner == getpid()) {
		pthread_mutex_lock(&g_lock);
		g_exiting = true;
		unlinkat(g_dir, g_name, 0);
		pthread_mutex_unlock(&g_lock);
	}
}
