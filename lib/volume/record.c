/* SPDX-License-Identifier: BSD-3-Clause */

#include "volume/record.h"

#include "spdk/util.h"

#define XATTR_SIZE "size"
#define XATTR_NAME "name"
#define XATTR_LINK "link"
#define XATTR_MOVE "move"

static char *g_link_keys[] = {XATTR_SIZE, XATTR_NAME, XATTR_LINK};
static char *g_move_keys[] = {XATTR_SIZE, XATTR_NAME, XATTR_MOVE};
/* A file has only the first ones. */
#define FILE_KEYS 2

static size_t
name_len(const struct sode_xattrs *xattrs)
{
	return sizeof(xattrs->name.generation) + strlen(xattrs->name.text);
}

static void
encode(const struct sode_record *record, struct sode_xattrs *xattrs)
{
	xattrs->size = record->size;
	xattrs->name.generation = record->generation;
	snprintf(xattrs->name.text, sizeof(xattrs->name.text), "%s", record->name);
}

static void
get_value(void *arg, const char *key, const void **value, size_t *len)
{
	const struct sode_xattrs *xattrs = arg;

	if (strcmp(key, XATTR_SIZE) == 0) {
		*value = &xattrs->size;
		*len = sizeof(xattrs->size);
	} else if (strcmp(key, XATTR_LINK) == 0) {
		*value = &xattrs->link;
		*len = sizeof(xattrs->link);
	} else if (strcmp(key, XATTR_MOVE) == 0) {
		*value = xattrs->move_to;
		*len = strlen(xattrs->move_to);
	} else {
		*value = &xattrs->name;
		*len = name_len(xattrs);
	}
}

void
sode_record_prepare(const struct sode_record *record, struct sode_xattrs *xattrs,
		    struct spdk_blob_xattr_opts *opts)
{
	encode(record, xattrs);
	xattrs->link = record->link;
	snprintf(xattrs->move_to, sizeof(xattrs->move_to), "%s", record->move_to ?: "");
	opts->count = FILE_KEYS + (record->link != 0 || record->move_to != NULL);
	opts->names = record->link != 0 ? g_link_keys : g_move_keys;
	opts->ctx = xattrs;
	opts->get_value = get_value;
}

int
sode_record_set(const struct sode_record *record, struct spdk_blob *blob)
{
	struct sode_xattrs xattrs;
	int rc = spdk_blob_set_xattr(blob, XATTR_SIZE, &record->size, sizeof(record->size));

	if (rc != 0) {
		return rc;
	}
	if (record->name == NULL) {
		rc = spdk_blob_remove_xattr(blob, XATTR_NAME);
		return rc == -ENOENT ? 0 : rc;
	}
	encode(record, &xattrs);
	return spdk_blob_set_xattr(blob, XATTR_NAME, &xattrs.name, name_len(&xattrs));
}

struct iovec *
sode_attributes_find(struct sode_attributes *attributes, const char *key, size_t len)
{
	static const char *const keys[] = {XATTR_SIZE, XATTR_NAME, XATTR_LINK, XATTR_MOVE};
	struct iovec *values[] = {&attributes->size, &attributes->name, &attributes->link,
				  &attributes->move};

	for (size_t i = 0; i < SPDK_COUNTOF(keys); i++) {
		if (len == strlen(keys[i]) && memcmp(key, keys[i], len) == 0) {
			return values[i];
		}
	}
	return NULL;
}

static bool
decode_role(struct sode_record *record, struct sode_xattrs *xattrs,
	    const struct sode_attributes *attributes)
{
	const struct iovec *link = &attributes->link, *move = &attributes->move;

	if (link->iov_base != NULL) {
		if (link->iov_len != sizeof(record->link)) {
			return false;
		}
		memcpy(&record->link, link->iov_base, link->iov_len);
		return record->link != 0;
	}
	if (move->iov_base != NULL) {
		if (move->iov_len == 0 || move->iov_len > SODE_MAX_NAME ||
		    memchr(move->iov_base, '\0', move->iov_len) != NULL) {
			return false;
		}
		*(char *)mempcpy(xattrs->move_to, move->iov_base, move->iov_len) = '\0';
		record->move_to = xattrs->move_to;
	}
	return true;
}

bool
sode_record_decode(struct sode_record *record, struct sode_xattrs *xattrs,
		   const struct sode_attributes *attributes)
{
	const struct iovec *size = &attributes->size, *name = &attributes->name;

	*record = (struct sode_record){0};
	if (size->iov_len != sizeof(record->size)) {
		return false;
	}
	memcpy(&record->size, size->iov_base, size->iov_len);

	if (name->iov_base == NULL) {
		return true;
	}
	if (name->iov_len <= sizeof(xattrs->name.generation) ||
	    name->iov_len >= sizeof(xattrs->name)) {
		return false;
	}
	memset(&xattrs->name, 0, sizeof(xattrs->name));
	memcpy(&xattrs->name, name->iov_base, name->iov_len);
	record->name = xattrs->name.text;
	record->generation = xattrs->name.generation;
	/* The next generation must not wrap around. */
	return name_len(xattrs) == name->iov_len && record->generation <= INT64_MAX &&
	       decode_role(record, xattrs, attributes);
}
