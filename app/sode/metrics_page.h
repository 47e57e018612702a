/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SODE_APP_METRICS_PAGE_H
#define SODE_APP_METRICS_PAGE_H

#include <json-c/json.h>
#include <stdio.h>

/* Writes the result of bdev_sode_get_stats for Prometheus. NULL means that there was no answer. */
void cli_metrics_page(FILE *out, struct json_object *bdevs);

#endif
