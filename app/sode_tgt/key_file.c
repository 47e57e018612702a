/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The linker sends SPDK's reads of a key here. SPDK takes a key file's bytes as they are, and so
 * refuses a TLS key that ends in a newline, as one from nvme-cli or an editor does.
 */

#include "spdk/keyring.h"
#include "util/spdk/secret.h"

int real_get_key(struct spdk_key *key, void *buf, int size) __asm__("__real_spdk_key_get_key");
int get_bare_key(struct spdk_key *key, void *buf, int size) __asm__("__wrap_spdk_key_get_key");

int
get_bare_key(struct spdk_key *key, void *buf, int size)
{
	char text[SODE_SECRET_MAX_FILE + 1] = {};
	int len = real_get_key(key, text, sizeof(text) - 1);
	const char *start = sode_secret_find(text);

	if (len > 0 && start != NULL) {
		len = (int)strcspn(start, SODE_SECRET_BLANKS);
	}
	if (len > size) {
		len = -ENOBUFS;
	} else if (len > 0) {
		memcpy(buf, start != NULL ? start : text, len);
	}
	explicit_bzero(text, sizeof(text));
	return len;
}
