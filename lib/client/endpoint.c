/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/endpoint.h"

#include <sys/file.h>

#include "spdk/stdinc.h"
#include "spdk/string.h"
#include "util/error.h"

static int
fail_busy(const char *directory, const char *why)
{
	return sode_fail(-EBUSY,
			 "%s: the endpoint is busy: %s. A vfio-user endpoint serves one client, so "
			 "use another endpoint, or TCP",
			 directory, why);
}

static int
fail_absent(const char *directory, int error)
{
	return sode_fail(error == EACCES ? -EACCES : -ECONNREFUSED,
			 "%s: cannot reach a target there: %s", directory, spdk_strerror(error));
}

/* A free endpoint accepts a connection that says nothing, and closes it. A busy one leaves it. */
static int
probe(struct sode_endpoint *endpoint, int fd, const char *directory, uint32_t timeout_ms)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	struct pollfd closed = {.fd = fd, .events = POLLIN};
	socklen_t len = sizeof(endpoint->peer);

	if ((size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s/cntrl", directory) >=
	    sizeof(address.sun_path)) {
		return sode_fail(-EINVAL, "%s: the path is too long for a socket", directory);
	}
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0) {
		return errno == EAGAIN ? fail_busy(directory, "others are waiting for it")
				       : fail_absent(directory, errno);
	}
	getpeername(fd, (struct sockaddr *)&endpoint->peer, &len);
	shutdown(fd, SHUT_WR);
	if (TEMP_FAILURE_RETRY(poll(&closed, 1, (int)timeout_ms)) != 1) {
		return fail_busy(directory, "the target did not accept the connection in time");
	}
	return 0;
}

int
sode_endpoint_reserve(struct sode_endpoint *endpoint, const char *directory, uint32_t timeout_ms)
{
	int fd, rc;

	endpoint->lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (endpoint->lock < 0) {
		return fail_absent(directory, errno);
	}
	if (flock(endpoint->lock, LOCK_EX | LOCK_NB) != 0) {
		return fail_busy(directory, "another client is connected");
	}
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd < 0) {
		return fail_absent(directory, errno);
	}
	rc = probe(endpoint, fd, directory, timeout_ms);
	close(fd);
	return rc;
}

void
sode_endpoint_release(struct sode_endpoint *endpoint)
{
	if (endpoint->lock >= 0) {
		close(endpoint->lock);
	}
}

/* The lock means that this process has just one socket whose peer is the endpoint. */
void
sode_endpoint_find_socket(struct sode_endpoint *endpoint)
{
	DIR *descriptors = endpoint->lock >= 0 ? opendir("/proc/self/fd") : NULL;
	struct dirent *entry;

	if (descriptors == NULL) {
		return;
	}
	while ((entry = readdir(descriptors)) != NULL) {
		struct sockaddr_un peer = {};
		socklen_t len = sizeof(peer);
		int fd = (int)spdk_strtol(entry->d_name, 10);
		struct sode_endpoint candidate = {.socket = fd};

		if (getpeername(fd, (struct sockaddr *)&peer, &len) == 0 &&
		    memcmp(&peer, &endpoint->peer, sizeof(peer)) == 0 &&
		    !sode_endpoint_has_hung_up(&candidate)) {
			endpoint->socket = fd;
		}
	}
	closedir(descriptors);
}

bool
sode_endpoint_has_hung_up(const struct sode_endpoint *endpoint)
{
	struct pollfd hangup = {.fd = endpoint->socket, .events = POLLRDHUP};

	return endpoint->socket >= 0 && poll(&hangup, 1, 0) > 0;
}

void
sode_endpoint_cut(const struct sode_endpoint *endpoint)
{
	if (endpoint->socket >= 0) {
		shutdown(endpoint->socket, SHUT_RDWR);
	}
}
