/* SPDX-License-Identifier: BSD-3-Clause */

#include "sode_bdev/allowed.h"

#include <openssl/crypto.h>

#include "resubmit/digest.h"
#include "util/error.h"

#define MAX_LISTED 4096
#define HEX_LEN (2 * (size_t)SODE_DIGEST_SIZE)
#define SEPARATORS " \t\r\n,"
#define PREFIX "sha256:"
#define FORMS "\"all\", \"none\" or the hashes that `sode verify --hash` prints"

void
sode_allowed_init(struct sode_allowed *allowed)
{
	pthread_mutex_init(&allowed->lock, NULL);
}

void
sode_allowed_fini(struct sode_allowed *allowed)
{
	pthread_mutex_destroy(&allowed->lock);
	free(allowed->digests);
}

static int
compare_digests(const void *a, const void *b)
{
	return memcmp(a, b, SODE_DIGEST_SIZE);
}

/* A list as it is being read. */
struct list {
	uint8_t (*digests)[SODE_DIGEST_SIZE];
	uint32_t count;
	uint32_t words;
	bool has_all;
};

static int
add_word(struct list *list, const char *word)
{
	const char *hex =
		word + (strncasecmp(word, PREFIX, strlen(PREFIX)) == 0 ? strlen(PREFIX) : 0);

	list->words++;
	list->has_all |= strcasecmp(word, "all") == 0;
	if (strcasecmp(word, "all") == 0 || strcasecmp(word, "none") == 0) {
		return 0;
	}
	if (list->count == MAX_LISTED) {
		return sode_fail(-EINVAL, "allowed_programs has more than %d hashes", MAX_LISTED);
	}
	if (strlen(hex) != HEX_LEN || OPENSSL_hexstr2buf_ex(list->digests[list->count],
							    SODE_DIGEST_SIZE, NULL, hex, 0) != 1) {
		return sode_fail(
			-EINVAL,
			"allowed_programs has '%.80s', which is not %zu hex digits: use " FORMS,
			word, HEX_LEN);
	}
	list->count++;
	return 0;
}

static int
add_string(struct list *list, const struct spdk_json_val *json)
{
	char *text = spdk_json_strdup(json), *rest = text, *word;
	int rc = 0;

	if (text == NULL) {
		return sode_fail(-EINVAL, "allowed_programs must be strings: " FORMS);
	}
	while (rc == 0 && (word = strtok_r(rest, SEPARATORS, &rest)) != NULL) {
		rc = add_word(list, word);
	}
	free(text);
	return rc;
}

/* A run names its program by the id alone, so that must stand for one of the list. */
static int
sort(struct list *list)
{
	uint32_t kept = 0;

	qsort(list->digests, list->count, SODE_DIGEST_SIZE, compare_digests);
	for (uint32_t i = 0; i < list->count; i++) {
		if (kept == 0 ||
		    memcmp(list->digests[kept - 1], list->digests[i], sizeof(uint64_t)) != 0) {
			memmove(list->digests[kept++], list->digests[i], SODE_DIGEST_SIZE);
		} else if (compare_digests(list->digests[kept - 1], list->digests[i]) != 0) {
			return sode_fail(-EINVAL,
					 "allowed_programs has two hashes with the same first "
					 "16 digits, which are a program's id");
		}
	}
	list->count = kept;
	return 0;
}

static int
read_list(struct list *list, const struct spdk_json_val *json)
{
	int rc = 0;

	if (json->type != SPDK_JSON_VAL_ARRAY_BEGIN) {
		rc = add_string(list, json);
	} else {
		for (uint32_t i = 1; rc == 0 && i <= json->len; i++) {
			rc = add_string(list, json + i);
		}
	}
	if (rc == 0 && list->words > 1 && list->count < list->words) {
		return sode_fail(-EINVAL, "in allowed_programs, all or none must stand alone");
	}
	return rc != 0 ? rc : sort(list);
}

int
sode_allowed_set(struct sode_allowed *allowed, const struct spdk_json_val *json)
{
	struct list list = {.digests = calloc(MAX_LISTED, SODE_DIGEST_SIZE),
			    .has_all = json == NULL};
	int rc = 0;

	if (list.digests == NULL) {
		return sode_fail_nomem();
	}
	if (json != NULL && (rc = read_list(&list, json)) != 0) {
		free(list.digests);
		return rc;
	}
	free(allowed->digests);
	allowed->digests = list.digests;
	allowed->count = list.count;
	allowed->restricted = !list.has_all;
	return 0;
}

void
sode_allowed_write(const struct sode_allowed *allowed, struct spdk_json_write_ctx *w)
{
	char hex[SODE_DIGEST_TEXT_SIZE];

	spdk_json_write_name(w, "allowed_programs");
	if (allowed->count == 0) {
		spdk_json_write_string(w, allowed->restricted ? "none" : "all");
		return;
	}
	spdk_json_write_array_begin(w);
	for (uint32_t i = 0; i < allowed->count; i++) {
		spdk_json_write_string(w, sode_digest_text(allowed->digests[i], hex));
	}
	spdk_json_write_array_end(w);
}

int
sode_allowed_check(const struct sode_allowed *allowed, const uint8_t *digest)
{
	char hex[SODE_DIGEST_TEXT_SIZE];

	if (!allowed->restricted || bsearch(digest, allowed->digests, allowed->count,
					    SODE_DIGEST_SIZE, compare_digests) != NULL) {
		return 0;
	}
	if (allowed->count == 0) {
		return sode_fail(-ENOSYS, "may not run on the target, whose operator has turned "
					  "programs off");
	}
	return sode_fail(-ENOSYS,
			 "may not run on the target, whose allowed_programs lacks its hash, %s",
			 sode_digest_text(digest, hex));
}
