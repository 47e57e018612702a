/* SPDX-License-Identifier: BSD-3-Clause */

#include "util/json/parse.h"

#include <string.h>
#include <sys/param.h>

#include "util/error.h"
#include "util/text_file.h"

/* The end of the string or comment at `at`, in text that has parsed, or else the next byte. */
static const char *
skip(const char *at)
{
	const char *end;

	if (*at == '"' || *at == '\'') {
		for (end = at + 1; *end != *at && *end != '\0'; end++) {
			end += end[0] == '\\' && end[1] != '\0';
		}
		return end + (*end != '\0');
	}
	if (strncmp(at, "/*", 2) == 0) {
		end = strstr(at + 2, "*/");
		return end != NULL ? end + 2 : strchr(at, '\0');
	}
	return *at == '/' ? strchrnul(at, '\n') : at + 1;
}

/* json-c takes NaN and the last of two members with one name, and cannot be asked to object. */
static int
check_text(const char *path, const char *text)
{
	struct json_object *seen[JSON_TOKENER_DEFAULT_DEPTH + 1] = {};
	const char *quoted = text, *next;
	int depth = 0, len = 0, rc = 0;
	char name[128];

	for (const char *at = text; *at != '\0' && rc == 0; at = next) {
		next = skip(at);
		if (*at == '"' || *at == '\'') {
			quoted = at + 1;
			len = (int)(next - at) - 2;
		} else if (strncasecmp(at, "nan", 3) == 0 || strncasecmp(at, "infinity", 8) == 0) {
			rc = sode_fail(-EINVAL, "%s:%zu: JSON has no NaN or Infinity", path,
				       sode_text_line(text, at - text));
		} else if (*at == '{' && depth < JSON_TOKENER_DEFAULT_DEPTH) {
			seen[++depth] = json_object_new_object();
		} else if (*at == '}' && depth > 0) {
			json_object_put(seen[depth--]);
		} else if (*at == ':' && seen[depth] != NULL && len < (int)sizeof(name)) {
			memcpy(name, quoted, len);
			name[len] = '\0';
			if (json_object_object_get_ex(seen[depth], name, NULL)) {
				rc = sode_fail(-EINVAL, "%s:%zu: \"%s\" is given twice", path,
					       sode_text_line(text, quoted - text), name);
			}
			json_object_object_add(seen[depth], name, NULL);
		}
	}
	while (depth > 0) {
		json_object_put(seen[depth--]);
	}
	return rc;
}

int
sode_json_file_parse(const char *path, const char *text, size_t len, struct json_object **root)
{
	struct json_tokener *tokener = json_tokener_new();
	const char *problem = NULL;
	size_t end;

	if (tokener == NULL) {
		return sode_fail_nomem();
	}
	/* The terminator tells the tokener that no more is coming. */
	*root = json_tokener_parse_ex(tokener, text, (int)len + 1);
	end = MIN(json_tokener_get_parse_end(tokener), len);
	if (json_tokener_get_error(tokener) != json_tokener_success) {
		problem = json_tokener_error_desc(json_tokener_get_error(tokener));
	} else if (end < len) {
		problem = "text after the end";
	}
	json_tokener_free(tokener);
	return problem != NULL ? sode_fail(-EINVAL, "%s:%zu: not valid JSON in UTF-8: %s", path,
					   sode_text_line(text, end), problem)
			       : check_text(path, text);
}
