/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_CLIENT_ADDRESS_H
#define SODE_CLIENT_ADDRESS_H

#include "spdk/nvme.h"

/* Parses a target as sode_connect() takes it. Returns 0 or -EINVAL. */
int sode_address_parse(const char *target, struct spdk_nvme_transport_id *trid);

/*
 * Cuts up the `?NAME=VALUE&...` of a target that parses, and points `values[i]` at the value of
 * `names[i]`. Returns 0, or -EINVAL for another name or one that already has a value.
 */
int sode_address_parameters(char *target, const char *const *names, const char **values,
			    size_t count);

#endif
