/* SPDX-License-Identifier: BSD-3-Clause */

/* Extent maps from FIEMAP. `base` is where on the namespace the file system starts. */

#ifndef SODE_CLIENT_FD_FIEMAP_H
#define SODE_CLIENT_FD_FIEMAP_H

#include "resubmit/extent_map.h"

/* The most extents that are worth asking for again after each request. */
#define SODE_FIEMAP_MAX_COMPARED 256U

/* Writes dirty pages out, and maps `size` bytes. Returns 0, or a negative errno with the reason. */
int sode_fiemap_read(int fd, uint64_t base, uint64_t size, struct sode_extent_map **map);

/* Whether the file's extents are still the map's. It neither writes nor allocates. */
bool sode_fiemap_agrees(int fd, uint64_t base, const struct sode_extent_map *map);

#endif
