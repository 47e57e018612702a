/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/credentials.h"

#include <stdatomic.h>

#include "client/address.h"
#include "client/probe.h"
#include "spdk/env.h"
#include "spdk/keyring_module.h"
#include "spdk/util.h"
#include "spdk/uuid.h"
#include "util/error.h"
#include "util/spdk/secret.h"
#include "util/spdk/tls.h"

/* What `dhchap_key` and the others are called in an address, after the host's NQN. */
static const char *const g_parameters[] = {
	[SODE_KEY_HOST] = "dhchap_key",
	[SODE_KEY_TARGET] = "dhchap_ctrlr_key",
	[SODE_KEY_TLS] = "tls_psk",
	[SODE_KEY_COUNT] = "hostnqn",
};

/*
 * A key in SPDK's keyring. It is kept in memory, so a connection outlives its key files. The driver
 * does not say why it could not connect, but it asks for the host's key only when the target sends
 * a challenge. So a connection with no such key has an empty one, which notes being asked for.
 */
struct held_key {
	struct sode_secret secret;
	atomic_bool asked;
};

static atomic_uint g_serial;

static struct held_key *
held(struct spdk_key *key)
{
	return spdk_key_get_ctx(key);
}

static int
held_add(struct spdk_key *key, void *secret)
{
	held(key)->secret = *(struct sode_secret *)secret;
	return 0;
}

static void
held_remove(struct spdk_key *key)
{
	explicit_bzero(&held(key)->secret, sizeof(struct sode_secret));
}

static int
held_get(struct spdk_key *key, void *buf, int size)
{
	int len = (int)strlen(held(key)->secret.text);

	held(key)->asked = true;
	if (len == 0 || len > size) {
		return -ENOKEY;
	}
	memcpy(buf, held(key)->secret.text, len);
	return len;
}

static size_t
held_size(void)
{
	return sizeof(struct held_key);
}

static struct spdk_keyring_module g_module = {
	.name = "libsode",
	.add_key = held_add,
	.remove_key = held_remove,
	.get_key = held_get,
	.get_ctx_size = held_size,
};

static int
load_key(struct sode_credentials *credentials, enum sode_key which, const char *path)
{
	enum sode_secret_kind kind = which == SODE_KEY_TLS ? SODE_SECRET_TLS : SODE_SECRET_DHCHAP;
	struct sode_secret secret = {};
	char name[32];
	struct spdk_key_opts opts = {sizeof(opts), name, &g_module, &secret};
	int rc = 0;

	snprintf(name, sizeof(name), "libsode_%u", atomic_fetch_add(&g_serial, 1));
	if (path != NULL && sode_secret_read(path, kind, &secret) != 0) {
		rc = sode_fail(-EINVAL, "%s: %s", g_parameters[which], sode_last_error());
	} else if (spdk_keyring_add_key(&opts) != 0) {
		rc = sode_fail_nomem();
	} else {
		credentials->keys[which] = spdk_keyring_get_key(name);
	}
	explicit_bzero(&secret, sizeof(secret));
	return rc;
}

static int
name_host(struct sode_credentials *credentials, const char *hostnqn)
{
	char random[SPDK_UUID_STRING_LEN];
	struct spdk_uuid uuid;

	if (hostnqn == NULL) {
		spdk_uuid_generate(&uuid);
		spdk_uuid_fmt_lower(random, sizeof(random), &uuid);
		snprintf(credentials->hostnqn, sizeof(credentials->hostnqn),
			 "nqn.2014-08.org.nvmexpress:uuid:%s", random);
	} else if (sode_secret_find(hostnqn) != NULL) {
		return sode_fail(-EINVAL, "hostnqn is a key, and should be the host's name");
	} else if ((size_t)snprintf(credentials->hostnqn, sizeof(credentials->hostnqn), "%s",
				    hostnqn) >= sizeof(credentials->hostnqn)) {
		return sode_fail(-EINVAL, "the host NQN is longer than %d bytes",
				 SPDK_NVMF_NQN_MAX_LEN);
	}
	return 0;
}

/* `values` is in the order of g_parameters. */
static int
load(struct sode_credentials *credentials, const char *target, const char *const *values)
{
	const char *hostnqn = values[SODE_KEY_COUNT];
	struct spdk_nvme_transport_id trid;
	int rc;

	if ((rc = sode_address_parse(target, &trid)) != 0 ||
	    (rc = name_host(credentials, hostnqn)) != 0) {
		return rc;
	}
	if (values[SODE_KEY_TARGET] != NULL && values[SODE_KEY_HOST] == NULL) {
		return sode_fail(-EINVAL, "dhchap_ctrlr_key needs dhchap_key too");
	}
	if (values[SODE_KEY_TLS] != NULL) {
		sode_tls_prepare();
	}
	for (enum sode_key i = 0; i < SODE_KEY_COUNT && rc == 0; i++) {
		if (values[i] != NULL && trid.trtype != SPDK_NVME_TRANSPORT_TCP) {
			rc = sode_fail(-EINVAL, "%s works only over TCP", g_parameters[i]);
		} else if (values[i] != NULL && hostnqn == NULL) {
			rc = sode_fail(-EINVAL, "%s needs hostnqn too: a target keeps keys by host",
				       g_parameters[i]);
		} else if (values[i] != NULL || i == SODE_KEY_HOST) {
			rc = load_key(credentials, i, values[i]);
		}
	}
	return rc;
}

int
sode_credentials_load(struct sode_credentials *credentials, const char *target,
		      const struct sode_connect_opts *opts)
{
	const char *values[] = {opts->dhchap_key, opts->dhchap_ctrlr_key, opts->tls_psk,
				opts->hostnqn};
	char *copy = strdup(target);
	int rc;

	if (copy == NULL) {
		return sode_fail_nomem();
	}
	rc = sode_address_parameters(copy, g_parameters, values, SPDK_COUNTOF(values));
	if (rc == 0) {
		rc = load(credentials, target, values);
	}
	free(copy);
	return rc;
}

void
sode_credentials_release(struct sode_credentials *credentials)
{
	for (int i = 0; i < SODE_KEY_COUNT; i++) {
		if (credentials->keys[i] != NULL) {
			spdk_keyring_remove_key(spdk_key_get_name(credentials->keys[i]), &g_module);
			spdk_keyring_put_key(credentials->keys[i]);
			credentials->keys[i] = NULL;
		}
	}
}

/*
 * The driver hands back a controller that it already has, even a failed one, when the host NQN and
 * the transport ID match. A listed host has only one NQN, so the ID must differ. The driver
 * compares ports as text but reads them with strtol(), which skips blanks: so each attach spells
 * a serial number in blanks before the port. vfio-user ignores the port.
 */
static struct spdk_nvme_ctrlr *
attach_anew(const struct spdk_nvme_transport_id *trid, const struct spdk_nvme_ctrlr_opts *nvme)
{
	struct spdk_nvme_transport_id unique = *trid;
	size_t at = 0, len = strlen(trid->trsvcid);

	for (unsigned int serial = atomic_fetch_add(&g_serial, 1);
	     serial != 0 && at + len < SPDK_NVMF_TRSVCID_MAX_LEN; serial /= 2) {
		unique.trsvcid[at++] = serial % 2 != 0 ? ' ' : '\t';
	}
	memcpy(unique.trsvcid + at, trid->trsvcid, len + 1);
	return spdk_nvme_connect(&unique, nvme, sizeof(*nvme));
}

/* Whether the target lets the host in when it is not asked to prove itself. */
static bool
admits_one_way(const struct spdk_nvme_transport_id *trid, struct spdk_nvme_ctrlr_opts nvme)
{
	struct spdk_nvme_ctrlr *ctrlr;

	nvme.dhchap_ctrlr_key = NULL;
	ctrlr = attach_anew(trid, &nvme);
	if (ctrlr != NULL) {
		spdk_nvme_detach(ctrlr);
	}
	return ctrlr != NULL;
}

static int
explain(const char *name, const struct spdk_nvme_transport_id *trid,
	const struct spdk_nvme_ctrlr_opts *nvme, uint32_t timeout_ms)
{
	const struct held_key *key = held(nvme->dhchap_key);
	const char *host = nvme->hostnqn;
	enum sode_welcome welcome;

	if (key->asked && key->secret.text[0] == '\0') {
		return sode_fail(-ENOKEY, "%s: the target asks host %s for a key: give dhchap_key",
				 name, host);
	}
	if (nvme->dhchap_ctrlr_key != NULL && admits_one_way(trid, *nvme)) {
		return sode_fail(-EKEYREJECTED,
				 "%s: the target did not prove that it holds dhchap_ctrlr_key",
				 name);
	}
	if (key->asked) {
		return sode_fail(-EKEYREJECTED, "%s: the target refused the dhchap_key of host %s",
				 name, host);
	}
	/* A host that was given TLS does not say its name in the clear. */
	welcome =
		trid->trtype == SPDK_NVME_TRANSPORT_TCP
			? sode_probe_welcome(trid, nvme->tls_psk == NULL ? host : NULL, timeout_ms)
			: SODE_WELCOME_OTHER;
	if (nvme->tls_psk != NULL && welcome == SODE_WELCOME_NOT_PLAIN) {
		return sode_fail(-EKEYREJECTED,
				 "%s: the target refused TLS: tls_psk is wrong, or %s does not "
				 "list host %s",
				 name, trid->subnqn, host);
	}
	if (nvme->tls_psk != NULL && welcome != SODE_WELCOME_GONE) {
		return sode_fail(-ECONNREFUSED,
				 "%s: tls_psk was given, but the target does not use TLS there",
				 name);
	}
	if (welcome == SODE_WELCOME_NOT_PLAIN) {
		return sode_fail(-ECONNREFUSED,
				 "%s: that port does not speak plain NVMe/TCP: if it uses TLS, "
				 "give tls_psk",
				 name);
	}
	if (welcome == SODE_WELCOME_UNLISTED) {
		return sode_fail(
			-ECONNREFUSED,
			"%s: %s does not admit host %s there: give a hostnqn that it lists", name,
			trid->subnqn, host);
	}
	return sode_fail(-ECONNREFUSED, "%s: cannot reach a target there%s%s", name,
			 trid->subnqn[0] != '\0' ? " that lets this host connect to " : "",
			 trid->subnqn);
}

int
sode_credentials_attach(const struct sode_credentials *credentials, const char *name,
			const struct spdk_nvme_transport_id *trid,
			const struct spdk_nvme_ctrlr_opts *defaults, struct spdk_nvme_ctrlr **ctrlr)
{
	uint32_t timeout_ms = (uint32_t)(defaults->fabrics_connect_timeout_us / 1000);
	struct spdk_nvme_ctrlr_opts nvme = *defaults;
	uint64_t start = spdk_get_ticks();

	memcpy(nvme.hostnqn, credentials->hostnqn, sizeof(nvme.hostnqn));
	nvme.dhchap_key = credentials->keys[SODE_KEY_HOST];
	nvme.dhchap_ctrlr_key = credentials->keys[SODE_KEY_TARGET];
	nvme.tls_psk = credentials->keys[SODE_KEY_TLS];
	held(nvme.dhchap_key)->asked = false;

	*ctrlr = attach_anew(trid, &nvme);
	if (*ctrlr != NULL) {
		return 0;
	}
	if (spdk_get_ticks() - start >= spdk_get_ticks_hz() / 1000 * timeout_ms) {
		return sode_fail(-ETIMEDOUT, "%s: the target did not answer in %u ms", name,
				 timeout_ms);
	}
	return explain(name, trid, &nvme, timeout_ms);
}
