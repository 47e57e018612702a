/* SPDX-License-Identifier: BSD-3-Clause */

#include "util/spdk/secret.h"

#include "spdk/base64.h"
#include "spdk/crc32.h"
#include "spdk/endian.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/text_file.h"

#define CHECKSUM_LEN 4

static const struct {
	const char *prefix;
	const char *description;
	/* The last of the hashes that a key may name: SHA-256 is 1, SHA-384 2 and SHA-512 3. */
	int last_hash;
} g_kinds[] = {
	[SODE_SECRET_DHCHAP] = {"DHHC-1:", "a DH-HMAC-CHAP key", 3},
	[SODE_SECRET_TLS] = {"NVMeTLSkey-1:", "a TLS key", 2},
};

const char *
sode_secret_find(const char *text)
{
	const char *found = strcasestr(text, g_kinds[SODE_SECRET_DHCHAP].prefix);

	return found != NULL ? found : strcasestr(text, g_kinds[SODE_SECRET_TLS].prefix);
}

/* `body` is "0H:BASE64:", which encodes the key and its CRC-32. Returns NULL or what is wrong. */
static const char *
check_body(enum sode_secret_kind kind, const char *body)
{
	char encoded[SPDK_SIZEOF_MEMBER(struct sode_secret, text)] = {};
	uint8_t bytes[sizeof(encoded)];
	size_t len = strlen(body), size = 0;
	const char *fault = NULL;
	int hash, fit;

	if (len < 4 || body[len - 1] != ':') {
		return "does not end in a colon: it may have been cut short";
	}
	hash = body[1] - '0';
	if (body[0] != '0' || hash < 0 || hash > g_kinds[kind].last_hash || body[2] != ':') {
		return "names an unknown hash";
	}
	memcpy(encoded, body + 3, len - 4);
	if (spdk_base64_decode(bytes, &size, encoded) != 0 || size < CHECKSUM_LEN) {
		fault = "is not valid base64: copy it again";
	} else {
		size -= CHECKSUM_LEN;
		fit = (int)size / 16 - 1;
		if (size % 16 != 0 || fit < 1 || fit > g_kinds[kind].last_hash ||
		    (kind == SODE_SECRET_TLS && hash != 0 && hash != fit)) {
			fault = "has the wrong length: copy it again";
		} else if (~spdk_crc32_ieee_update(bytes, size, ~0U) != from_le32(bytes + size)) {
			fault = "does not match its checksum: copy it again";
		}
	}
	explicit_bzero(encoded, sizeof(encoded));
	explicit_bzero(bytes, sizeof(bytes));
	return fault;
}

static bool
starts_as(const char *key, enum sode_secret_kind kind)
{
	return strncmp(key, g_kinds[kind].prefix, strlen(g_kinds[kind].prefix)) == 0;
}

static int
parse(const char *path, const char *text, size_t len, enum sode_secret_kind kind,
      struct sode_secret *secret)
{
	enum sode_secret_kind other =
		kind == SODE_SECRET_TLS ? SODE_SECRET_DHCHAP : SODE_SECRET_TLS;
	const char *key = text + strspn(text, SODE_SECRET_BLANKS), *fault;
	size_t key_len = strcspn(key, SODE_SECRET_BLANKS);

	if (key == text + len) {
		return sode_fail(-EINVAL, "%s: the key file is empty", path);
	}
	if (starts_as(key, other)) {
		return sode_fail(-EINVAL, "%s holds %s, not %s", path, g_kinds[other].description,
				 g_kinds[kind].description);
	}
	if (!starts_as(key, kind)) {
		return sode_fail(-EINVAL, "%s: the file of %s must start with %s", path,
				 g_kinds[kind].description, g_kinds[kind].prefix);
	}
	snprintf(secret->text, sizeof(secret->text), "%.*s", (int)key_len, key);
	if (key + key_len + strspn(key + key_len, SODE_SECRET_BLANKS) != text + len) {
		fault = "must be alone in the file, on one line";
	} else if (key_len >= sizeof(secret->text)) {
		fault = "is too long";
	} else {
		fault = check_body(kind, secret->text + strlen(g_kinds[kind].prefix));
	}
	return fault != NULL ? sode_fail(-EINVAL, "%s: the key %s", path, fault) : 0;
}

int
sode_secret_read(const char *path, enum sode_secret_kind kind, struct sode_secret *secret)
{
	struct stat status;
	char *text;
	size_t len;
	int rc;

	if (sode_secret_find(path) != NULL) {
		return sode_fail(-EINVAL, "give the path of a key's file, and not the key itself");
	}
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 077) != 0) {
		return sode_fail(-EINVAL, "%s: others can use this key file: run chmod 600 on it",
				 path);
	}
	if (sode_text_file_read(path, SODE_SECRET_MAX_FILE, &text, &len) != 0) {
		return -EINVAL;
	}
	rc = parse(path, text, len, kind, secret);
	explicit_bzero(text, len);
	free(text);
	return rc;
}
