/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_UTIL_JSON_PARSE_H
#define SODE_UTIL_JSON_PARSE_H

#include <json-c/json.h>

/*
 * Parses what sode_text_file_read() gave for `path`. Comments and trailing commas are allowed, but
 * not a name twice in one object. The caller puts `*root`, also after -EINVAL.
 */
int sode_json_file_parse(const char *path, const char *text, size_t len, struct json_object **root);

#endif
