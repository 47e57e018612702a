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

/* Fails as sode_connect() does for a target that gave this positive errno. */
int sode_probe_fail(const char *name, int error);

#endif
