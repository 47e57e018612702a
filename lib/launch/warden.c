/* SPDX-License-Identifier: BSD-3-Clause */

#include "launch/warden.h"

#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spdk/init.h"
#include "util/error.h"

/* How long a target may take to shut down before it is killed. */
#define SHUTDOWN_SECONDS 30

/* The warden's exit status for a target that a signal ended is this plus the signal's number. */
#define STATUS_SIGNAL 128

#define PARENT_DEATH_SIGNAL SIGUSR1

/* ---- In the warden, which has every signal blocked ---- */

static int
write_config(const struct sode_warden_opts *opts)
{
	int fd = open(opts->config_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	int rc;

	if (fd < 0) {
		return -errno;
	}
	rc = dprintf(fd, "%s\n", opts->config) < 0 ? -errno : 0;
	close(fd);
	return rc;
}

static _Noreturn void
exec_target(const struct sode_warden_opts *opts, pid_t warden)
{
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != warden) {
		_exit(1);
	}
	dup2(opts->log_fd, STDOUT_FILENO);
	dup2(opts->log_fd, STDERR_FILENO);
	close_range(STDERR_FILENO + 1, ~0U, 0);
	signal(SIGTERM, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);

	execv(opts->argv[0], opts->argv);
	dprintf(STDERR_FILENO, "%s: %s\n", opts->argv[0], strerror(errno));
	_exit(1);
}

/* Returns the target's wait status. */
static int
watch(pid_t parent, pid_t target)
{
	bool stopping = false;
	sigset_t signals;
	int status, signo = 0;

	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGALRM);
	sigaddset(&signals, PARENT_DEATH_SIGNAL);
	prctl(PR_SET_PDEATHSIG, PARENT_DEATH_SIGNAL);

	while (waitpid(target, &status, WNOHANG) == 0) {
		/* The death signal also comes when only the thread that forked has ended. */
		if (!stopping && (signo == SIGTERM || getppid() != parent)) {
			stopping = true;
			kill(target, SIGTERM);
			kill(target, SIGCONT);
			alarm(SHUTDOWN_SECONDS);
		} else if (stopping && signo == SIGALRM) {
			kill(target, SIGKILL);
		}
		signo = sigwaitinfo(&signals, NULL);
	}
	return status;
}

static int
remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	remove(path);
	return 0;
}

/* SPDK loads a config through a socket in a fixed place, and leaves it if it stops meanwhile. */
static void
remove_config_sockets(pid_t target)
{
	char pattern[sizeof(SPDK_DEFAULT_RPC_ADDR) + 32];
	glob_t found;

	snprintf(pattern, sizeof(pattern), "%s.%d_*_config*", SPDK_DEFAULT_RPC_ADDR, target);
	if (glob(pattern, GLOB_NOSORT, NULL, &found) == 0) {
		for (size_t i = 0; i < found.gl_pathc; i++) {
			unlink(found.gl_pathv[i]);
		}
		globfree(&found);
	}
}

/* Writes the target's pid, or a negative errno, to `report_fd`. */
static _Noreturn void
keep(const struct sode_warden_opts *opts, pid_t parent, int report_fd)
{
	pid_t self = getpid(), target;
	int status = 0;
	bool made_dir;

	/* Signals for the parent's process group, SIGKILL included, must not reach us. */
	setsid();
	prctl(PR_SET_NAME, "sode_warden");
	signal(SIGCHLD, SIG_DFL);

	made_dir = mkdir(opts->dir, 0700) == 0;
	target = made_dir ? write_config(opts) : -errno;
	if (target == 0) {
		target = fork();
		if (target == 0) {
			exec_target(opts, self);
		}
		target = target < 0 ? -errno : target;
	}
	/* If this fails the parent is gone, which watch() finds out. */
	(void)!write(report_fd, &target, sizeof(target));
	/* The parent's connections must close when the parent closes them. */
	close_range(STDERR_FILENO + 1, ~0U, 0);

	if (target > 0) {
		status = watch(parent, target);
		remove_config_sockets(target);
	}
	if (made_dir) {
		nftw(opts->dir, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	}
	_exit(WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status));
}

/* ---- In the parent ---- */

int
sode_warden_start(const struct sode_warden_opts *opts, pid_t *warden, pid_t *target)
{
	pid_t parent = getpid(), report = -ECHILD;
	sigset_t all, saved;
	int fds[2];

	if (pipe2(fds, O_CLOEXEC) != 0) {
		report = -errno;
		return sode_fail(report, "cannot start a target: %s", strerror(-report));
	}
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	*warden = fork();
	if (*warden == 0) {
		keep(opts, parent, fds[1]);
	}
	if (*warden < 0) {
		report = -errno;
	}
	close(fds[1]);
	/* At the end of the pipe, `report` keeps its error. */
	(void)!read(fds[0], &report, sizeof(report));
	close(fds[0]);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);

	if (report < 0) {
		if (*warden > 0) {
			sode_warden_stop(*warden);
		}
		return sode_fail(report, "cannot start a target in %s: %s", opts->dir,
				 strerror(-report));
	}
	*target = report;
	return 0;
}

int
sode_warden_stop(pid_t warden)
{
	int status;

	kill(warden, SIGTERM);
	if (TEMP_FAILURE_RETRY(waitpid(warden, &status, 0)) < 0 || !WIFEXITED(status)) {
		return sode_fail(-EIO, "the target's warden process was lost");
	}
	status = WEXITSTATUS(status);
	if (status > STATUS_SIGNAL && status < STATUS_SIGNAL + NSIG) {
		return sode_fail(-EIO, "the target died: %s", strsignal(status - STATUS_SIGNAL));
	}
	return status == 0 ? 0 : sode_fail(-EIO, "the target exited with status %d", status);
}
