/* SPDX-License-Identifier: BSD-3-Clause */

/* NVMe's secret keys, in the text form that nvme-cli writes. No message ever quotes one. */

#ifndef SODE_UTIL_SECRET_H
#define SODE_UTIL_SECRET_H

#include <stdbool.h>

enum sode_secret_kind {
	SODE_SECRET_DHCHAP,
	SODE_SECRET_TLS
};

struct sode_secret {
	enum sode_secret_kind kind;
	/* Terminated, and with nothing around it. The holder wipes it. */
	char text[128];
};

/* Whether a text that should be a path or an address holds a key, and so must not be shown. */
bool sode_secret_within(const char *text);

/* "a DH-HMAC-CHAP key" or "a TLS key". */
const char *sode_secret_describe(enum sode_secret_kind kind);

/* Reads and checks the one key in a file that only its owner can use. Returns 0 or -EINVAL. */
int sode_secret_read(const char *path, struct sode_secret *secret);

#endif
