/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The host reads a descriptor through the kernel, where a target's profile cannot delay it. The
 * benchmark does that through this hook, which libsode.so does not export.
 */

#ifndef SODE_CLIENT_SCAN_HOLD_H
#define SODE_CLIENT_SCAN_HOLD_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Is called on a poller's thread, whenever a read scan gives a side a chunk of a descriptor.
 * Returns the nanoseconds until the host may run the chunk, or take the device's reply.
 */
typedef uint64_t (*sode_hold_fn)(int fd, uint64_t offset, uint32_t length, bool on_device);

/* For the whole process, while it runs no scan. NULL holds nothing. */
void sode_scan_set_hold(sode_hold_fn hold);

#endif
