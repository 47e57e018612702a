/* SPDX-License-Identifier: BSD-3-Clause */

/* Reading a target's answers to RPCs. What is missing, as from another release, reads as nothing.
 */

#ifndef SODE_APP_ANSWER_H
#define SODE_APP_ANSWER_H

#include <json-c/json.h>

#include "stats/histogram.h"

static inline struct json_object *
member(struct json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static inline const char *
text_of(struct json_object *object, const char *key)
{
	return json_object_get_string(member(object, key)) ?: "";
}

/* True is 1. */
static inline double
number_of(struct json_object *object, const char *key)
{
	return json_object_get_double(member(object, key));
}

static inline size_t
length_of(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

#define FOR_EACH_ELEMENT(element, array)                                                           \
	for (size_t element##_index = 0;                                                           \
	     element##_index < length_of(array) &&                                                 \
	     ((element) = json_object_array_get_idx(array, element##_index), 1);                   \
	     element##_index++)

/* With room for the empty range at the end, and for the decoder's rounding. */
struct cli_buckets {
	uint64_t counts[SODE_HISTOGRAM_BUCKETS + SODE_HISTOGRAM_RANGE + 1];
};

/* One of bdev_sode_get_stats' histograms. */
struct cli_buckets cli_buckets_of(struct json_object *object, const char *key);

#endif
