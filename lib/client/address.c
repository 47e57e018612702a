/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/address.h"

#include "spdk/string.h"
#include "util/error.h"
#include "util/spdk/secret.h"

#define TCP_SCHEME "tcp://"
#define DEFAULT_PORT "4420"
#define DEFAULT_NQN "nqn.2016-06.io.spdk:sode"

#define COPY(field, text) ((size_t)snprintf(field, sizeof(field), "%s", text) < sizeof(field))

static bool
is_tcp(const char *target)
{
	return strncasecmp(target, TCP_SCHEME, strlen(TCP_SCHEME)) == 0;
}

static bool
parse_tcp(const char *text, struct spdk_nvme_transport_id *trid)
{
	char copy[512], *nqn = copy, *host, *port;
	int len = (int)strcspn(text, "?");
	long number;

	if ((size_t)snprintf(copy, sizeof(copy), "%.*s", len, text) >= sizeof(copy) ||
	    spdk_parse_ip_addr(strsep(&nqn, "/"), &host, &port) != 0) {
		return false;
	}
	number = spdk_strtol(port != NULL ? port : DEFAULT_PORT, 10);
	spdk_nvme_trid_populate_transport(trid, SPDK_NVME_TRANSPORT_TCP);
	trid->adrfam = text[0] == '[' ? SPDK_NVMF_ADRFAM_IPV6 : SPDK_NVMF_ADRFAM_IPV4;
	snprintf(trid->trsvcid, sizeof(trid->trsvcid), "%ld", number);
	return number > 0 && number <= UINT16_MAX && host != NULL && host[0] != '\0' &&
	       COPY(trid->traddr, host) && COPY(trid->subnqn, nqn != NULL ? nqn : "");
}

int
sode_address_parse(const char *target, struct spdk_nvme_transport_id *trid)
{
	bool valid;

	memset(trid, 0, sizeof(*trid));
	if (sode_secret_find(target) != NULL) {
		return sode_fail(-EINVAL, "the target's address holds a key: give the path of the "
					  "key's file there");
	}
	if (is_tcp(target)) {
		valid = parse_tcp(target + strlen(TCP_SCHEME), trid);
	} else if (strcasestr(target, "trtype") != NULL && strpbrk(target, ":=") != NULL) {
		valid = spdk_nvme_transport_id_parse(trid, target) == 0 &&
			trid->traddr[0] != '\0' &&
			spdk_nvme_transport_available_by_name(trid->trstring);
	} else {
		spdk_nvme_trid_populate_transport(trid, SPDK_NVME_TRANSPORT_VFIOUSER);
		valid = target[0] != '\0' && strstr(target, "://") == NULL &&
			COPY(trid->traddr, target);
	}
	if (!valid) {
		return sode_fail(-EINVAL,
				 "'%.300s' is not a target: give a vfio-user endpoint's directory, "
				 "tcp://HOST:PORT[/NQN] or an SPDK transport ID",
				 target);
	}
	if (spdk_nvme_trtype_is_fabrics(trid->trtype)) {
		if (trid->adrfam == 0) {
			trid->adrfam = SPDK_NVMF_ADRFAM_IPV4;
		}
		if (trid->subnqn[0] == '\0') {
			memcpy(trid->subnqn, DEFAULT_NQN, sizeof(DEFAULT_NQN));
		}
	}
	return 0;
}

int
sode_address_parameters(char *target, const char *const *names, const char **values, size_t count)
{
	char *rest = is_tcp(target) ? strchr(target, '?') : NULL, *value;

	for (rest = rest != NULL ? rest + 1 : NULL; (value = strsep(&rest, "&")) != NULL;) {
		/* A colon will do, since RocksDB takes an equals sign in a URI for its own. */
		const char *name = strsep(&value, "=:");
		size_t i = 0;

		if (name[0] == '\0' && value == NULL) {
			continue;
		}
		while (i < count && strcmp(names[i], name) != 0) {
			i++;
		}
		if (i == count) {
			sode_set_error("the address has no parameter '%.40s'; there are:", name);
			for (i = 0; i < count; i++) {
				sode_set_error("%s %s", sode_last_error(), names[i]);
			}
			return -EINVAL;
		}
		if (value == NULL || value[0] == '\0') {
			return sode_fail(-EINVAL, "%s has no value in the address", name);
		}
		if (values[i] != NULL) {
			return sode_fail(-EINVAL, "%s is given twice", name);
		}
		values[i] = value;
	}
	return 0;
}
