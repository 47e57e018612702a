/* SPDX-License-Identifier: BSD-3-Clause */

/* NVMe's secret keys, in the text form that nvme-cli writes. No message ever quotes one. */

#ifndef SODE_UTIL_SECRET_H
#define SODE_UTIL_SECRET_H

/* What may stand around a key in its file. */
#define SODE_SECRET_BLANKS " \t\r\n"

#define SODE_SECRET_MAX_FILE 4096

enum sode_secret_kind {
	SODE_SECRET_DHCHAP,
	SODE_SECRET_TLS
};

struct sode_secret {
	/* Terminated, and with nothing around it. The holder wipes it. */
	char text[128];
};

/* Where a key starts in `text`, or NULL. A path or an address that holds one must not be shown. */
const char *sode_secret_find(const char *text);

/* Reads and checks the one key in a file that only its owner can use. Returns 0 or -EINVAL. */
int sode_secret_read(const char *path, enum sode_secret_kind kind, struct sode_secret *secret);

#endif
