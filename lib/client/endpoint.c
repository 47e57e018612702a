/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/endpoint.h"

#include <sys/file.h>

#include "client/probe.h"
#include "spdk/stdinc.h"
#include "spdk/string.h"
#include "util/error.h"

int
sode_endpoint_reserve(struct sode_endpoint *endpoint, const char *directory, uint32_t timeout_ms)
{
	endpoint->lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (endpoint->lock < 0) {
		return sode_probe_fail(directory, errno);
	}
	if (flock(endpoint->lock, LOCK_EX | LOCK_NB) != 0) {
		return sode_fail(
			-EBUSY,
			"%s: the endpoint is busy with another client. A vfio-user endpoint "
			"serves one, so use another endpoint, or TCP",
			directory);
	}
	return sode_probe_vfio(directory, timeout_ms, &endpoint->peer);
}

void
sode_endpoint_release(struct sode_endpoint *endpoint)
{
	if (endpoint->lock >= 0) {
		/* Closing would not unlock it while a fork has the descriptor. */
		flock(endpoint->lock, LOCK_UN);
		close(endpoint->lock);
		endpoint->lock = -1;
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
