/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/probe.h"

#include "spdk/nvmf_spec.h"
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

/* Returns a socket whose calls time out, or a negative errno. */
static int
dial(const struct sockaddr *address, socklen_t len, uint32_t timeout_ms)
{
	struct timeval timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000};
	int fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0), error;

	if (fd < 0) {
		return -errno;
	}
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
	if (TEMP_FAILURE_RETRY(connect(fd, address, len)) == 0) {
		return fd;
	}
	error = errno == EAGAIN || errno == EINPROGRESS || errno == EALREADY ? ETIMEDOUT : errno;
	close(fd);
	return -error;
}

/*
 * A target that is serving accepts a connection, and closes it once the client has. `peer` is NULL
 * for TCP. Returns 0 or a positive errno.
 */
static int
knock(const struct sockaddr *address, socklen_t len, uint32_t timeout_ms, struct sockaddr_un *peer)
{
	int fd = dial(address, len, timeout_ms), error;
	struct pollfd closed = {.fd = fd, .events = POLLRDHUP};
	socklen_t peer_len = sizeof(*peer);

	if (fd < 0) {
		return -fd;
	}
	if (peer != NULL) {
		getpeername(fd, (struct sockaddr *)peer, &peer_len);
		send_vfio_version(fd);
	}
	shutdown(fd, SHUT_WR);
	error = TEMP_FAILURE_RETRY(poll(&closed, 1, (int)timeout_ms)) == 1 ? 0 : ETIMEDOUT;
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

static int
resolve(const struct spdk_nvme_transport_id *trid, struct addrinfo **found)
{
	struct addrinfo hints = {
		.ai_family = trid->adrfam == SPDK_NVMF_ADRFAM_IPV6 ? AF_INET6 : AF_INET,
		.ai_socktype = SOCK_STREAM,
	};

	return getaddrinfo(trid->traddr, trid->trsvcid, &hints, found);
}

int
sode_probe_tcp(const char *name, const struct spdk_nvme_transport_id *trid, uint32_t timeout_ms)
{
	struct addrinfo *found;
	int error = resolve(trid, &found);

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

static bool
exchange(int fd, const void *request, size_t request_len, void *reply, size_t reply_len)
{
	return send(fd, request, request_len, MSG_NOSIGNAL) == (ssize_t)request_len &&
	       TEMP_FAILURE_RETRY(recv(fd, reply, reply_len, MSG_WAITALL)) == (ssize_t)reply_len;
}

static bool
greets(int fd)
{
	struct spdk_nvme_tcp_ic_req request = {
		.common = {.pdu_type = SPDK_NVME_TCP_PDU_TYPE_IC_REQ,
			   .hlen = sizeof(request),
			   .plen = sizeof(request)},
	};
	struct spdk_nvme_tcp_ic_resp reply;

	return exchange(fd, &request, sizeof(request), &reply, sizeof(reply)) &&
	       reply.common.pdu_type == SPDK_NVME_TCP_PDU_TYPE_IC_RESP;
}

static bool
refuses_host(int fd, const char *subnqn, const char *hostnqn)
{
	struct {
		struct spdk_nvme_tcp_common_pdu_hdr header;
		struct spdk_nvmf_fabric_connect_cmd command;
		struct spdk_nvmf_fabric_connect_data data;
	} request = {
		.header = {.pdu_type = SPDK_NVME_TCP_PDU_TYPE_CAPSULE_CMD,
			   .hlen = sizeof(struct spdk_nvme_tcp_cmd),
			   .pdo = sizeof(struct spdk_nvme_tcp_cmd),
			   .plen = sizeof(request)},
		.command = {.opcode = SPDK_NVME_OPC_FABRIC,
			    .fctype = SPDK_NVMF_FABRIC_COMMAND_CONNECT,
			    .sgl1.unkeyed = {.length = sizeof(request.data),
					     .subtype = SPDK_NVME_SGL_SUBTYPE_OFFSET},
			    .sqsize = SPDK_NVMF_MIN_ADMIN_MAX_SQ_SIZE - 1},
		.data.cntlid = UINT16_MAX,
	};
	struct spdk_nvme_tcp_rsp reply;

	snprintf((char *)request.data.subnqn, sizeof(request.data.subnqn), "%s", subnqn);
	snprintf((char *)request.data.hostnqn, sizeof(request.data.hostnqn), "%s", hostnqn);
	return exchange(fd, &request, sizeof(request), &reply, sizeof(reply)) &&
	       reply.rccqe.status.sct == SPDK_NVME_SCT_COMMAND_SPECIFIC &&
	       reply.rccqe.status.sc == SPDK_NVMF_FABRIC_SC_INVALID_HOST;
}

enum sode_welcome
sode_probe_welcome(const struct spdk_nvme_transport_id *trid, const char *hostnqn,
		   uint32_t timeout_ms)
{
	enum sode_welcome welcome = SODE_WELCOME_OTHER;
	struct addrinfo *found;
	int fd;

	if (resolve(trid, &found) != 0) {
		return SODE_WELCOME_GONE;
	}
	fd = dial(found->ai_addr, found->ai_addrlen, timeout_ms);
	freeaddrinfo(found);
	if (fd < 0) {
		return SODE_WELCOME_GONE;
	}
	if (!greets(fd)) {
		welcome = SODE_WELCOME_NOT_PLAIN;
	} else if (hostnqn != NULL && refuses_host(fd, trid->subnqn, hostnqn)) {
		welcome = SODE_WELCOME_UNLISTED;
	}
	close(fd);
	return welcome;
}
