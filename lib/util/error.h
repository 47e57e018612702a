/* SPDX-License-Identifier: BSD-3-Clause */

/* The calling thread's error message, which sode_last_error() returns. */

#ifndef SODE_UTIL_ERROR_H
#define SODE_UTIL_ERROR_H

#include <errno.h>

#include "sode/sode.h"

#define SODE_ERROR_MAX 1536

/* Sets the message. The arguments may include sode_last_error(), to add context to it. */
void sode_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Sets the message and yields `rc`: `return sode_fail(-ENOENT, "%s: no such file", name);` */
#define sode_fail(rc, ...) (sode_set_error(__VA_ARGS__), (rc))

#define sode_fail_nomem() sode_fail(-ENOMEM, "out of memory")
#define sode_fail_null() sode_fail(-EINVAL, "%s: an argument is NULL", __func__)

#endif
