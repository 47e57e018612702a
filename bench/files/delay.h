/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A profile's media and link, for reads that go through the kernel and so past the target's model.
 * The process has one such device, which any thread may book. Times are bench_seconds().
 */

#ifndef SODE_BENCH_FILES_DELAY_H
#define SODE_BENCH_FILES_DELAY_H

#include <stdint.h>

#include "model/profile.h"

/*
 * Models the profile from now on, or with NULL nothing. No scan may be running. libsode's read
 * scans on descriptors then book the model by themselves. So do their chunks on the device, which
 * share the media with the host's.
 */
void bench_delay_set(const struct sode_profile *profile);

/*
 * Call this just before a read. It books what of the range is not in the page cache, or with
 * O_DIRECT all of it, and returns when the bytes would have arrived.
 */
double bench_delay_read(int fd, uint64_t offset, uint64_t len);

#endif
