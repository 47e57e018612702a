/* SPDX-License-Identifier: BSD-3-Clause */

/* Who a connection says it is, the keys that prove it, and why a target turned it away. */

#ifndef SODE_CLIENT_CREDENTIALS_H
#define SODE_CLIENT_CREDENTIALS_H

#include "sode/sode.h"
#include "spdk/nvme.h"

enum sode_key {
	SODE_KEY_HOST,
	SODE_KEY_TARGET,
	SODE_KEY_TLS,
	SODE_KEY_COUNT
};

/* Constant once loaded. A zeroed one may be released. */
struct sode_credentials {
	char hostnqn[SPDK_NVMF_NQN_MAX_LEN + 1];
	struct spdk_key *keys[SODE_KEY_COUNT];
};

/* Reads the key files that `opts` and the parameters of `target` name. Returns 0 or -EINVAL. */
int sode_credentials_load(struct sode_credentials *credentials, const char *target,
			  const struct sode_connect_opts *opts);

/* Only after the last controller is detached: each new queue pair uses the keys. */
void sode_credentials_release(struct sode_credentials *credentials);

/*
 * spdk_nvme_connect() with the credentials added to `nvme`. The controller is always a new one,
 * whatever else is attached. `name` starts the message. One thread at a time.
 *
 * Returns 0, -ETIMEDOUT, -ECONNREFUSED, -ENOKEY or -EKEYREJECTED.
 */
int sode_credentials_attach(const struct sode_credentials *credentials, const char *name,
			    const struct spdk_nvme_transport_id *trid,
			    const struct spdk_nvme_ctrlr_opts *nvme,
			    struct spdk_nvme_ctrlr **ctrlr);

#endif
