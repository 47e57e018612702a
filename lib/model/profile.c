/* SPDX-License-Identifier: BSD-3-Clause */

#include "model/profile.h"

#include "model/json_text.h"
#include "spdk/json.h"
#include "spdk/util.h"
#include "util/error.h"
#include "util/text_file.h"

#define MAX_FILE (1U << 20)
#define MAX_TIME_NS 100000000
#define MAX_MB_PER_S 1000000
#define MAX_SLOWDOWN 1000

enum kind {
	OBJECT,
	WHOLE,
	REAL,
	TEXT,
};

struct key {
	const char *name;
	enum kind kind;
	/* In its object's struct. */
	size_t offset;
	uint32_t least;
	uint32_t most;
	/* An object's keys, up to one with no name. */
	const struct key *members;
};

#define AT(member) offsetof(struct sode_profile, member)
#define TIME(name) {#name, WHOLE, offsetof(struct sode_media_times, name), 0, MAX_TIME_NS, NULL}

static const struct key g_times[] = {TIME(delay_ns), TIME(chunk_ns), TIME(trailing_ns), {}};

static const struct key g_media[] = {
	{"units", WHOLE, AT(media.units), 1, SODE_MAX_UNITS, NULL},
	{"read", OBJECT, AT(media.read), .members = g_times},
	{"write", OBJECT, AT(media.write), .members = g_times},
	{},
};

static const struct key g_link[] = {
	{"latency_ns", WHOLE, AT(link.latency_ns), 0, MAX_TIME_NS, NULL},
	{"mb_per_s", WHOLE, AT(link.mb_per_s), 1, MAX_MB_PER_S, NULL},
	{},
};

static const struct key g_processors[] = {
	{"count", WHOLE, AT(processors.count), 1, SODE_MAX_PROCESSORS, NULL},
	{"slowdown", REAL, AT(processors.slowdown), 1, MAX_SLOWDOWN, NULL},
	{},
};

static const struct key g_profile[] = {
	{"description", TEXT, AT(description), .most = SODE_DESCRIPTION_SIZE - 1},
	{"media", OBJECT, .members = g_media},
	{"link", OBJECT, .members = g_link},
	{"processors", OBJECT, .members = g_processors},
	{},
};

static int decode_object(const struct spdk_json_val *json, const struct key *keys, const char *path,
			 uint8_t *out);

static int
decode_number(const struct spdk_json_val *json, const struct key *key, const char *path, void *out)
{
	const char *kind = key->kind == WHOLE ? "a whole number" : "a number";
	char text[64];
	double value;

	if (json->type != SPDK_JSON_VAL_NUMBER || json->len >= sizeof(text)) {
		return sode_fail(-EINVAL, "%s must be %s from %u to %u", path, kind, key->least,
				 key->most);
	}
	snprintf(text, sizeof(text), "%.*s", (int)json->len, (const char *)json->start);
	value = strtod(text, NULL);
	if (value < key->least || value > key->most ||
	    (key->kind == WHOLE && value != (uint32_t)value)) {
		return sode_fail(-EINVAL, "%s is %s, but must be %s from %u to %u", path, text,
				 kind, key->least, key->most);
	}
	if (key->kind == WHOLE) {
		*(uint32_t *)out = (uint32_t)value;
	} else {
		*(double *)out = value;
	}
	return 0;
}

static int
decode_value(const struct spdk_json_val *json, const struct key *key, const char *path, void *out)
{
	if (key->kind == OBJECT) {
		return decode_object(json, key->members, path, out);
	}
	if (key->kind != TEXT) {
		return decode_number(json, key, path, out);
	}
	if (json->type != SPDK_JSON_VAL_STRING || json->len > key->most) {
		return sode_fail(-EINVAL, "%s must be a string of at most %u bytes", path,
				 key->most);
	}
	memcpy(out, json->start, json->len);
	return 0;
}

static int
fail_unknown(const char *path, const struct key *keys)
{
	sode_set_error("unknown key '%s' in the profile: use %s", path, keys->name);
	for (const struct key *key = keys + 1; key->name != NULL; key++) {
		sode_set_error("%s%s %s", sode_last_error(), key[1].name != NULL ? "," : " or",
			       key->name);
	}
	return -EINVAL;
}

static int
decode_object(const struct spdk_json_val *json, const struct key *keys, const char *path,
	      uint8_t *out)
{
	uint32_t seen = 0;
	int rc = 0;

	if (json->type != SPDK_JSON_VAL_OBJECT_BEGIN) {
		return sode_fail(-EINVAL, "%s must be an object", path[0] ? path : "a profile");
	}
	for (struct spdk_json_val *name = spdk_json_object_first((struct spdk_json_val *)json);
	     name != NULL && rc == 0; name = spdk_json_next(name)) {
		const struct key *key = keys;
		char inner[128];

		snprintf(inner, sizeof(inner), "%.32s%s%.*s", path, path[0] ? "." : "",
			 (int)spdk_min(name->len, 64), (const char *)name->start);
		while (key->name != NULL && !spdk_json_strequal(name, key->name)) {
			key++;
		}
		if (key->name == NULL) {
			return fail_unknown(inner, keys);
		}
		if (seen & 1U << (key - keys)) {
			return sode_fail(-EINVAL, "%s is given twice", inner);
		}
		seen |= 1U << (key - keys);
		rc = decode_value(name + 1, key, inner, out + key->offset);
	}
	return rc;
}

int
sode_profile_decode(const struct spdk_json_val *json, struct sode_profile *out)
{
	struct sode_profile profile = {.processors.slowdown = 1};
	int rc = decode_object(json, g_profile, "", (uint8_t *)&profile);

	if (rc == 0 && profile.processors.count == 0) {
		rc = sode_fail(-EINVAL, "processors.count is missing");
	}
	if (rc == 0) {
		*out = profile;
	}
	return rc;
}

static int
parse(const char *path, char *text, size_t len, struct sode_profile *profile)
{
	void *end = text;
	/* Counting the values leaves the text as it is, for the number of a bad line. */
	ssize_t count =
		spdk_json_parse(text, len, NULL, 0, &end, SPDK_JSON_PARSE_FLAG_ALLOW_COMMENTS);
	struct spdk_json_val *values;
	int rc;

	if (count <= 0 || end != text + len) {
		return sode_fail(-EINVAL, "%s:%zu: not valid JSON in UTF-8", path,
				 sode_text_line(text, (size_t)((char *)end - text)));
	}
	values = calloc((size_t)count, sizeof(*values));
	if (values == NULL) {
		return sode_fail_nomem();
	}
	spdk_json_parse(text, len, values, (size_t)count, NULL,
			SPDK_JSON_PARSE_FLAG_ALLOW_COMMENTS | SPDK_JSON_PARSE_FLAG_DECODE_IN_PLACE);
	rc = sode_profile_decode(values, profile);
	free(values);
	return rc != 0 ? sode_fail(rc, "%s: %s", path, sode_last_error()) : 0;
}

int
sode_profile_load(const char *path, struct sode_profile *profile)
{
	char *text = NULL;
	size_t len = 0;
	int rc = sode_text_file_read(path, MAX_FILE, &text, &len);

	if (rc == 0) {
		rc = parse(path, text, len, profile);
	}
	free(text);
	return rc;
}

static void
write_object(const struct key *keys, const uint8_t *in, struct spdk_json_write_ctx *w)
{
	spdk_json_write_object_begin(w);
	for (const struct key *key = keys; key->name != NULL; key++) {
		const void *value = in + key->offset;
		char text[32];

		if (key->kind == OBJECT) {
			spdk_json_write_name(w, key->name);
			write_object(key->members, value, w);
		} else if (key->kind == WHOLE && *(const uint32_t *)value >= key->least) {
			spdk_json_write_named_uint32(w, key->name, *(const uint32_t *)value);
		} else if (key->kind == REAL) {
			snprintf(text, sizeof(text), "%.15g", *(const double *)value);
			spdk_json_write_name(w, key->name);
			spdk_json_write_val_raw(w, text, strlen(text));
		} else if (key->kind == TEXT && *(const char *)value != '\0') {
			spdk_json_write_named_string(w, key->name, value);
		}
	}
	spdk_json_write_object_end(w);
}

void
sode_profile_write(const struct sode_profile *profile, struct spdk_json_write_ctx *w)
{
	write_object(g_profile, (const uint8_t *)profile, w);
}

static void
write_profile(const void *profile, struct spdk_json_write_ctx *w)
{
	sode_profile_write(profile, w);
}

char *
sode_profile_text(const struct sode_profile *profile)
{
	return sode_json_text(write_profile, profile);
}
