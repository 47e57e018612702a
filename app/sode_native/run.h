/* SPDX-License-Identifier: BSD-3-Clause */

/* Running a chain on a local file, with the hop logic that the device and the host share. */

#ifndef SODE_NATIVE_RUN_H
#define SODE_NATIVE_RUN_H

#include "task.h"

/*
 * As sode_run(), for a request with a trace callback, no defaults left to choose and a 4 KiB
 * result. Returns the exit status.
 */
int native_run(const struct sode_code *code, const char *path, struct sode_request *request);

#endif
