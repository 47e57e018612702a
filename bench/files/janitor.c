/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/files/janitor.h"

#include <sys/prctl.h>

#include "spdk/stdinc.h"
#include "util/error.h"

#define PARENT_DEATH_SIGNAL SIGUSR1

/* Every signal is blocked. */
static void
wait_for_the_end(pid_t parent)
{
	sigset_t signals;

	/* Signals for the parent's process group, SIGKILL included, must not reach us. */
	setsid();
	close_range(STDERR_FILENO + 1, ~0U, 0);
	prctl(PR_SET_NAME, "sode_janitor");
	prctl(PR_SET_PDEATHSIG, PARENT_DEATH_SIGNAL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, PARENT_DEATH_SIGNAL);
	while (getppid() == parent && sigwaitinfo(&signals, NULL) != SIGTERM) {
	}
}

int
bench_janitor_start(struct bench_janitor *janitor, int (*undo)(const char *path), const char *path)
{
	pid_t parent = getpid();
	sigset_t all, saved;
	int rc = 0;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	janitor->pid = fork();
	if (janitor->pid == 0) {
		wait_for_the_end(parent);
		_exit(undo(path) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	if (janitor->pid < 0) {
		janitor->pid = 0;
		rc = sode_fail(-EAGAIN, "cannot start a process to remove %s: %m", path);
		undo(path);
	}
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return rc;
}

int
bench_janitor_finish(struct bench_janitor *janitor)
{
	int status = 0;

	if (janitor->pid != 0) {
		kill(janitor->pid, SIGTERM);
		TEMP_FAILURE_RETRY(waitpid(janitor->pid, &status, 0));
		janitor->pid = 0;
	}
	return status == 0 ? 0 : -1;
}
