/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Guards a connection to a vfio-user endpoint. SPDK's driver talks to one with blocking calls that
 * never time out, holding a lock that every other connection needs, and it does not notice a
 * target that has died.
 */

#ifndef SODE_CLIENT_ENDPOINT_H
#define SODE_CLIENT_ENDPOINT_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/un.h>

/* Both descriptors start as -1, and stay so on other transports. */
struct sode_endpoint {
	/* The endpoint's directory, locked against other users of libsode. */
	int lock;
	/* The driver's socket. The driver owns it. */
	int socket;
	struct sockaddr_un peer;
};

/* Makes sure that a target is there and will answer. Release the endpoint even if this fails. */
int sode_endpoint_reserve(struct sode_endpoint *endpoint, const char *directory,
			  uint32_t timeout_ms);
void sode_endpoint_release(struct sode_endpoint *endpoint);

/* Call once the driver has connected. */
void sode_endpoint_find_socket(struct sode_endpoint *endpoint);

bool sode_endpoint_has_hung_up(const struct sode_endpoint *endpoint);

/* Makes the driver's calls fail rather than wait. */
void sode_endpoint_cut(const struct sode_endpoint *endpoint);

#endif
