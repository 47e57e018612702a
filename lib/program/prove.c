/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Runs the prover in a process of its own, which limits its own CPU time and memory.
 *
 * The verdict comes over a socket and not as an exit status, since the application may reap or
 * ignore its children. Anything but the word "proved" is a refusal.
 */

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "program/confine.h"
#include "util/error.h"

#define WALL_SECONDS 60

/* The first and last are the prover's own, in prover/src/main.rs. */
#define LIMITS "20 s of CPU, 60 s in all and 256 MiB"
#define HEED_MS 100

/* Linux 6.3 added this, and can be set to require it. Earlier kernels refuse it. */
#ifndef MFD_EXEC
#define MFD_EXEC 0x10U
#endif

#define IMAGE_FD 3
#define IMAGE_PATH "/proc/self/fd/3"

/*
 * PREVAIL compares empty strings all the time, and Rust points those at no memory. The masked load
 * in glibc's memcmp() for AVX-512 is so slow on such an address that it doubles a proof's time.
 */
#define TUNABLES "GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512VL"

extern const char sode_prover_start[], sode_prover_end[];

struct prover {
	pid_t pid;
	int socket;
	time_t deadline;
	bool timed_out;
};

static __thread const _Atomic bool *t_stop;

void
sode_prover_heed(const _Atomic bool *stop)
{
	t_stop = stop;
}

/* Returns a descriptor of the prover's executable, or a negative errno. */
static int
open_image(void)
{
	int fd = memfd_create("sode_prover", MFD_CLOEXEC | MFD_EXEC), rc;

	if (fd < 0 && errno == EINVAL) {
		fd = memfd_create("sode_prover", MFD_CLOEXEC);
	}
	if (fd < 0) {
		return -errno;
	}
	for (const char *next = sode_prover_start; next != sode_prover_end;) {
		ssize_t written = write(fd, next, (uintptr_t)sode_prover_end - (uintptr_t)next);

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
spawn(int image, int socket, pid_t *pid)
{
	char *argv[] = {"sode_prover", NULL}, *envp[] = {TUNABLES, NULL};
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
		rc = posix_spawn(pid, IMAGE_PATH, &actions, NULL, argv, envp);
	}
	posix_spawn_file_actions_destroy(&actions);
	return -rc;
}

static time_t
now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec;
}

static int
start(struct prover *prover)
{
	int pair[2], image, rc;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
		return -errno;
	}
	rc = image = open_image();
	if (image >= 0) {
		rc = spawn(image, pair[1], &prover->pid);
		close(image);
	}
	close(pair[1]);
	if (rc != 0) {
		close(pair[0]);
		return rc;
	}
	prover->socket = pair[0];
	prover->deadline = now() + WALL_SECONDS;
	return 0;
}

static void
finish(struct prover *prover)
{
	/* Otherwise it is ending by itself, and once it has, its pid may be another's. */
	if (prover->timed_out) {
		kill(prover->pid, SIGKILL);
	}
	shutdown(prover->socket, SHUT_RDWR);
	close(prover->socket);
	while (waitpid(prover->pid, NULL, 0) < 0 && errno == EINTR) {
	}
}

static bool
await(struct prover *prover, short events)
{
	struct pollfd fd = {.fd = prover->socket, .events = events};

	while (now() < prover->deadline && (t_stop == NULL || !*t_stop)) {
		if (poll(&fd, 1, HEED_MS) > 0) {
			return true;
		}
	}
	prover->timed_out = true;
	return false;
}

static bool
send_all(struct prover *prover, const void *bytes, size_t len)
{
	size_t done = 0;

	while (done < len && await(prover, POLLOUT)) {
		ssize_t sent = send(prover->socket, (const char *)bytes + done, len - done,
				    MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent < 0 && errno != EAGAIN) {
			break;
		}
		done += sent > 0 ? sent : 0;
	}
	return done == len;
}

/* Reads into a zeroed `line` until a line that is not empty has ended, or the prover has. */
static void
receive_line(struct prover *prover, char *line, size_t size)
{
	size_t len = 0;

	while (len < size - 1 && (len == 0 || line[len - 1] != '\n') && await(prover, POLLIN)) {
		ssize_t got = recv(prover->socket, line + len, size - 1 - len, MSG_DONTWAIT);

		if (got == 0 || (got < 0 && errno != EAGAIN)) {
			break;
		}
		len += got > 0 ? got : 0;
	}
}

static int
judge(const struct sode_confined *confined, char *verdict, uint32_t *insn)
{
	static const char refused[] = "refused ";
	unsigned long at;
	char *reason;

	if (strcmp(verdict, "proved\n") == 0) {
		return 0;
	}
	verdict += strspn(verdict, "\n");
	verdict[strcspn(verdict, "\n")] = '\0';
	/* The second is what Rust says as it aborts. */
	if (verdict[0] == '\0' || strstr(verdict, "memory allocation") == verdict) {
		return sode_fail(-E2BIG, "the prover was killed, or passed its limits of " LIMITS
					 ": make the program shorter");
	}
	if (strncmp(verdict, refused, strlen(refused)) != 0) {
		return sode_fail(-ENOEXEC, "the prover failed: %s", verdict);
	}
	at = strtoul(verdict + strlen(refused), &reason, 10);
	*insn = at < confined->count ? confined->origins[at] : SODE_NO_INSN;
	return sode_fail(-ENOEXEC, "could not be proved safe:%s", reason);
}

int
sode_prove(const struct sode_confined *confined, uint32_t *insn)
{
	uint32_t header[] = {confined->count, confined->prefix_size};
	struct prover prover = {0};
	char verdict[512] = "";
	int rc = start(&prover);

	if (rc != 0) {
		return sode_fail(-ENOMEM, "cannot start the prover: %s", strerrordesc_np(-rc));
	}
	if (send_all(&prover, header, sizeof(header)) &&
	    send_all(&prover, confined->insns, confined->count * sizeof(confined->insns[0]))) {
		send_all(&prover, confined->cuts, confined->count);
	}
	receive_line(&prover, verdict, sizeof(verdict));
	finish(&prover);
	return judge(confined, verdict, insn);
}
