/* SPDX-License-Identifier: BSD-3-Clause */

/* One frame of `sode top`, as plain text. */

#ifndef SODE_APP_TOP_FRAME_H
#define SODE_APP_TOP_FRAME_H

#include <json-c/json.h>
#include <stdio.h>

/* `before` and `now` are results of bdev_sode_get_stats. Any part of them may be missing. */
void cli_top_frame(FILE *out, struct json_object *before, struct json_object *now, double seconds);

#endif
