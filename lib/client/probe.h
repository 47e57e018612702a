/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Checks that a target will answer, before SPDK's driver is let near it. The driver would wait far
 * longer than the caller asked, holding a lock that every other connection needs.
 */

#ifndef SODE_CLIENT_PROBE_H
#define SODE_CLIENT_PROBE_H

#include "spdk/nvme.h"

/* `peer` receives the address that the endpoint's socket is bound to. */
int sode_probe_vfio(const char *directory, uint32_t timeout_ms, struct sockaddr_un *peer);
int sode_probe_tcp(const char *name, const struct spdk_nvme_transport_id *trid,
		   uint32_t timeout_ms);

enum sode_welcome {
	SODE_WELCOME_GONE,
	/* It accepts the connection but not NVMe/TCP's greeting, as a TLS listener does. */
	SODE_WELCOME_NOT_PLAIN,
	SODE_WELCOME_UNLISTED,
	SODE_WELCOME_OTHER,
};

/* Asks a TCP target why the driver failed, which does not tell. NULL stops after the greeting. */
enum sode_welcome sode_probe_welcome(const struct spdk_nvme_transport_id *trid, const char *hostnqn,
				     uint32_t timeout_ms);

/* Fails as sode_connect() does for a target that gave this positive errno. */
int sode_probe_fail(const char *name, int error);

#endif
