/* SPDX-License-Identifier: BSD-3-Clause */

/* Mistakes in a config that SPDK would let pass, leaving a door open or shut without a word. */

#ifndef SODE_TGT_DOOR_H
#define SODE_TGT_DOOR_H

#include <json-c/json.h>

/*
 * `calls` is an array of all the config's calls. Returns 0 or -EINVAL. An endpoint that could admit
 * no one is taken out, with a warning.
 */
int sode_door_check(struct json_object *calls);

#endif
