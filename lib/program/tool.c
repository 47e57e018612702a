/* SPDX-License-Identifier: BSD-3-Clause */

#include "program/tool.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/monotonic.h"

#define HEED_MS 100

/* Linux 6.3 added this, and can be set to require it. Earlier kernels refuse it. */
#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

#define IMAGE_FD 3
#define IMAGE_PATH "/proc/self/fd/3"

/* Returns a descriptor of the tool's executable, or a negative errno. */
static int
open_image(const struct sode_tool *tool)
{
	int fd = memfd_create(tool->name, MFD_CLOEXEC | MFD_EXEC), rc;

	if (fd < 0 && errno == EINVAL) {
		fd = memfd_create(tool->name, MFD_CLOEXEC);
	}
	if (fd < 0) {
		return -errno;
	}
	for (const char *next = tool->image; next != tool->image_end;) {
		ssize_t written = write(fd, next, (uintptr_t)tool->image_end - (uintptr_t)next);

		if (written < 0) {
			rc = -errno;
			close(fd);
			return rc;
		}
		next += written;
	}
	return fd;
}

static int
spawn(struct sode_tool *tool, int image, int socket)
{
	char *argv[] = {(char *)tool->name, NULL}, *envp[] = {(char *)tool->variable, NULL};
	posix_spawn_file_actions_t actions;
	int rc = posix_spawn_file_actions_init(&actions);

	if (rc != 0) {
		return -rc;
	}
	/* In this order, it also works in a process whose standard streams are closed. */
	if (posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO) != 0 ||
	    posix_spawn_file_actions_adddup2(&actions, image, IMAGE_FD) != 0 ||
	    posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO) != 0 ||
	    posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDERR_FILENO) != 0 ||
	    posix_spawn_file_actions_addclosefrom_np(&actions, IMAGE_FD + 1) != 0) {
		rc = ENOMEM;
	} else {
		rc = posix_spawn(&tool->pid, IMAGE_PATH, &actions, NULL, argv, envp);
	}
	posix_spawn_file_actions_destroy(&actions);
	return -rc;
}

int
sode_tool_start(struct sode_tool *tool)
{
	int pair[2], image, rc;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
		return -errno;
	}
	rc = image = open_image(tool);
	if (image >= 0) {
		rc = spawn(tool, image, pair[1]);
		close(image);
	}
	close(pair[1]);
	if (rc != 0) {
		close(pair[0]);
		return rc;
	}
	tool->socket = pair[0];
	tool->deadline_ns = sode_monotonic_ns() + SODE_TOOL_SECONDS * SODE_NS_PER_SECOND;
	return 0;
}

void
sode_tool_finish(struct sode_tool *tool)
{
	/* Otherwise it is ending by itself, and once it has, its pid may be another's. */
	if (tool->timed_out) {
		kill(tool->pid, SIGKILL);
	}
	shutdown(tool->socket, SHUT_RDWR);
	close(tool->socket);
	while (waitpid(tool->pid, NULL, 0) < 0 && errno == EINTR) {
	}
}

static bool
await(struct sode_tool *tool, short events)
{
	struct pollfd fd = {.fd = tool->socket, .events = events};

	while (sode_monotonic_ns() < tool->deadline_ns && (tool->stop == NULL || !*tool->stop)) {
		if (poll(&fd, 1, HEED_MS) > 0) {
			return true;
		}
	}
	tool->timed_out = true;
	return false;
}

bool
sode_tool_send(struct sode_tool *tool, const void *bytes, size_t len)
{
	size_t done = 0;

	while (done < len && await(tool, POLLOUT)) {
		ssize_t sent = send(tool->socket, (const char *)bytes + done, len - done,
				    MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent < 0 && errno != EAGAIN) {
			break;
		}
		done += sent > 0 ? sent : 0;
	}
	return done == len;
}

size_t
sode_tool_receive(struct sode_tool *tool, void *bytes, size_t size)
{
	while (await(tool, POLLIN)) {
		ssize_t got = recv(tool->socket, bytes, size, MSG_DONTWAIT);

		if (got >= 0 || errno != EAGAIN) {
			return got > 0 ? got : 0;
		}
	}
	return 0;
}
