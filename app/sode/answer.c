/* SPDX-License-Identifier: BSD-3-Clause */

#include "answer.h"

#include "spdk/base64.h"

struct cli_buckets
cli_buckets_of(struct json_object *object, const char *key)
{
	const char *text = text_of(member(object, key), "histogram");
	struct cli_buckets buckets = {};

	if (spdk_base64_get_decoded_len(strlen(text)) > sizeof(buckets) ||
	    spdk_base64_decode(buckets.counts, NULL, text) != 0) {
		return (struct cli_buckets){};
	}
	return buckets;
}
