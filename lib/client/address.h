/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_CLIENT_ADDRESS_H
#define SODE_CLIENT_ADDRESS_H

#include "spdk/nvme.h"

/* Parses a target as sode_connect() takes it. Returns 0 or -EINVAL. */
int sode_address_parse(const char *target, struct spdk_nvme_transport_id *trid);

#endif
