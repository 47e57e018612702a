/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/probe.h"

#include "spdk/string.h"
#include "spdk/vfio_user_spec.h"
#include "util/error.h"

int
sode_probe_fail(const char *name, int error)
{
	return sode_fail(error == EACCES ? -EACCES : -ECONNREFUSED,
			 "%s: cannot reach a target there: %s", name, spdk_strerror(error));
}

/* An endpoint logs errors about a client that leaves without this. */
static void
send_vfio_version(int fd)
{
	struct {
		struct vfio_user_header header;
		uint16_t major, minor;
	} greeting = {{.cmd = VFIO_USER_VERSION, .msg_size = sizeof(greeting)}, 0, 1};

	send(fd, &greeting, sizeof(greeting), MSG_NOSIGNAL);
}

/*
 * A target that is serving accepts a connection, and closes it once the client has. `peer` is NULL
 * for TCP. Returns 0 or a positive errno.
 */
static int
knock(const struct sockaddr *address, socklen_t len, uint32_t timeout_ms, struct sockaddr_un *peer)
{
	struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000};
	int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), error = 0;
	struct pollfd closed = {.fd = fd, .events = POLLRDHUP};
	socklen_t peer_len = sizeof(*peer);

	if (fd < 0) {
		return errno;
	}
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	if (TEMP_FAILURE_RETRY(connect(fd, address, len)) != 0) {
		error = errno == EAGAIN || errno == EINPROGRESS || errno == EALREADY ? ETIMEDOUT
										     : errno;
	} else {
		if (peer != NULL) {
			getpeername(fd, (struct sockaddr *)peer, &peer_len);
			send_vfio_version(fd);
		}
		shutdown(fd, SHUT_WR);
		error = TEMP_FAILURE_RETRY(poll(&closed, 1, (int)timeout_ms)) == 1 ? 0 : ETIMEDOUT;
	}
	close(fd);
	return error;
}

int
sode_probe_vfio(const char *directory, uint32_t timeout_ms, struct sockaddr_un *peer)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	int error;

	if ((size_t)snprintf(address.sun_path, sizeof(address.sun_path), "%s/cntrl", directory) >=
	    sizeof(address.sun_path)) {
		return sode_fail(-EINVAL, "%s: the path is too long for a socket", directory);
	}
	error = knock((struct sockaddr *)&address, sizeof(address), timeout_ms, peer);
	if (error == ETIMEDOUT) {
		return sode_fail(-ETIMEDOUT,
				 "%s: the target did not answer in %u ms: it has stalled, or the "
				 "endpoint is busy with another client",
				 directory, timeout_ms);
	}
	return error != 0 ? sode_probe_fail(directory, error) : 0;
}

int
sode_probe_tcp(const char *name, const struct spdk_nvme_transport_id *trid, uint32_t timeout_ms)
{
	struct addrinfo *found,
		hints = {
			.ai_family = trid->adrfam == SPDK_NVMF_ADRFAM_IPV6 ? AF_INET6 : AF_INET,
			.ai_socktype = SOCK_STREAM,
		};
	int error = getaddrinfo(trid->traddr, trid->trsvcid, &hints, &found);

	if (error != 0) {
		return sode_fail(-ECONNREFUSED, "%s: cannot reach a target there: %s", name,
				 gai_strerror(error));
	}
	error = knock(found->ai_addr, found->ai_addrlen, timeout_ms, NULL);
	freeaddrinfo(found);
	if (error == ETIMEDOUT) {
		return sode_fail(-ETIMEDOUT, "%s: the target did not answer in %u ms", name,
				 timeout_ms);
	}
	return error != 0 ? sode_probe_fail(name, error) : 0;
}
