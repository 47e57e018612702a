/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/neighbours/neighbour.h"

#include <spawn.h>

#include "spdk/stdinc.h"
#include "util/error.h"

int
neighbour_start(struct neighbour *neighbour, const char *program, const char *target,
		const char *abuse)
{
	const char *argv[] = {program, target, abuse, NULL};
	posix_spawn_file_actions_t actions;
	int pair[2], rc;

	*neighbour = (struct neighbour){};
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
		return sode_fail(-errno, "cannot make a socket pair: %m");
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, pair[1], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, pair[1], STDOUT_FILENO);
	rc = posix_spawn(&neighbour->pid, program, &actions, NULL, (char **)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(pair[1]);
	if (rc != 0 || (neighbour->link = fdopen(pair[0], "r")) == NULL) {
		close(pair[0]);
		return sode_fail(-ECHILD, "cannot start %s: %s", program, strerror(rc ?: errno));
	}
	return neighbour_answers(neighbour) < 0 ? -EPIPE : 0;
}

int64_t
neighbour_answers(struct neighbour *neighbour)
{
	int64_t answers;

	if (send(fileno(neighbour->link), "?", 1, MSG_NOSIGNAL) != 1 ||
	    fread(&answers, sizeof(answers), 1, neighbour->link) != 1) {
		return sode_fail(-EPIPE, "the neighbour has ended");
	}
	return answers;
}

void
neighbour_stop(struct neighbour *neighbour)
{
	if (neighbour->pid > 0) {
		kill(neighbour->pid, SIGKILL);
		waitpid(neighbour->pid, NULL, 0);
	}
	if (neighbour->link != NULL) {
		fclose(neighbour->link);
	}
	*neighbour = (struct neighbour){};
}
