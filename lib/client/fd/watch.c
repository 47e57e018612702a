/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/fd/watch.h"

#include "client/conn.h"
#include "client/fd/guard.h"
#include "client/reactor.h"
#include "util/thread.h"

/* A file is quiet once it has not changed for a round. */
#define ROUND_MS 100
#define ROUNDS_AFTER_FAILURE 5

static struct {
	pthread_mutex_t lock;
	/* The first file has come, the watcher has started, or `settling` has been let go. */
	pthread_cond_t changed;
	TAILQ_HEAD(, sode_fd) files;
	/* The settler works on it without the lock, so it must stay in the list. */
	struct sode_fd *settling;
	bool has_settler;
	bool has_watcher;
	pid_t watcher;
} g_watch = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.changed = PTHREAD_COND_INITIALIZER,
	.files = TAILQ_HEAD_INITIALIZER(g_watch.files),
};

/* Signals merge, so each stands for any number of leases. */
static void *
watcher_main(void *arg)
{
	struct sode_fd *fd;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SODE_WATCH_SIGNAL);
	pthread_mutex_lock(&g_watch.lock);
	g_watch.watcher = gettid();
	pthread_cond_broadcast(&g_watch.changed);
	for (;;) {
		pthread_mutex_unlock(&g_watch.lock);
		sigwaitinfo(&signals, NULL);
		pthread_mutex_lock(&g_watch.lock);
		TAILQ_FOREACH(fd, &g_watch.files, link) {
			sode_guard_yield(fd);
		}
	}
	return NULL;
}

/* Ours count in `changes`, and those of others move ctime. */
static bool
is_quiet(struct sode_fd *fd)
{
	uint64_t before = fd->last_seen;
	struct stat status = {};

	fstat(fd->number, &status);
	fd->last_seen = fd->changes + ((uint64_t)status.st_ctim.tv_sec << 32) +
			(uint64_t)status.st_ctim.tv_nsec;
	return fd->last_seen == before;
}

static void
visit(struct sode_fd *fd)
{
	if (fd->rounds_to_wait > 0) {
		fd->rounds_to_wait--;
	} else if (is_quiet(fd) && !sode_fd_try_settle(fd)) {
		fd->rounds_to_wait = ROUNDS_AFTER_FAILURE;
	}
}

static void *
settler_main(void *arg)
{
	struct sode_fd *fd;

	for (;;) {
		usleep(ROUND_MS * 1000);
		pthread_mutex_lock(&g_watch.lock);
		while (TAILQ_EMPTY(&g_watch.files)) {
			pthread_cond_wait(&g_watch.changed, &g_watch.lock);
		}
		TAILQ_FOREACH(fd, &g_watch.files, link) {
			if (!fd->wanted || fd->hopeless || fd->file->conn->lost) {
				continue;
			}
			g_watch.settling = fd;
			pthread_mutex_unlock(&g_watch.lock);
			visit(fd);
			pthread_mutex_lock(&g_watch.lock);
			g_watch.settling = NULL;
			pthread_cond_broadcast(&g_watch.changed);
		}
		pthread_mutex_unlock(&g_watch.lock);
	}
	return NULL;
}

/* With the lock held. Neither thread ever ends. */
static int
start_once(bool *started, const char *name, void *(*fn)(void *))
{
	pthread_t thread;
	int rc = *started ? 0 : sode_thread_start(&thread, name, NULL, fn, NULL);

	*started = rc == 0;
	return rc;
}

static void
before_fork(void)
{
	pthread_mutex_lock(&g_watch.lock);
}

static void
after_fork_in_parent(void)
{
	pthread_mutex_unlock(&g_watch.lock);
}

/* The child has neither thread, so a lease that outlived the parent in it would stall writers. */
static void
after_fork_in_child(void)
{
	struct sode_fd *fd;

	TAILQ_FOREACH(fd, &g_watch.files, link) {
		fd->watched = false;
		if (fd->lease_number >= 0) {
			close(atomic_exchange(&fd->lease_number, -1));
		}
	}
	TAILQ_INIT(&g_watch.files);
	g_watch.settling = NULL;
	g_watch.has_settler = g_watch.has_watcher = false;
	g_watch.watcher = 0;
	pthread_cond_init(&g_watch.changed, NULL);
	pthread_mutex_unlock(&g_watch.lock);
}

static void
watch_forks(void)
{
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

int
sode_watch_add(struct sode_fd *fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int rc;

	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&g_watch.lock);
	rc = start_once(&g_watch.has_settler, "sode_settler", settler_main);
	if (rc == 0) {
		TAILQ_INSERT_TAIL(&g_watch.files, fd, link);
		fd->watched = true;
		pthread_cond_broadcast(&g_watch.changed);
	}
	pthread_mutex_unlock(&g_watch.lock);
	return rc;
}

void
sode_watch_remove(struct sode_fd *fd)
{
	if (!fd->watched) {
		return;
	}
	pthread_mutex_lock(&g_watch.lock);
	while (g_watch.settling == fd) {
		sode_reactor_wait(&g_watch.changed, &g_watch.lock);
	}
	TAILQ_REMOVE(&g_watch.files, fd, link);
	pthread_mutex_unlock(&g_watch.lock);
}

int
sode_watch_get_thread(pid_t *id)
{
	int rc;

	pthread_mutex_lock(&g_watch.lock);
	rc = start_once(&g_watch.has_watcher, "sode_watcher", watcher_main);
	while (rc == 0 && g_watch.watcher == 0) {
		pthread_cond_wait(&g_watch.changed, &g_watch.lock);
	}
	*id = g_watch.watcher;
	pthread_mutex_unlock(&g_watch.lock);
	return rc;
}
