/* SPDX-License-Identifier: BSD-3-Clause */

/* Databases that are loaded once, locally, and then copied wherever they are needed. */

#ifndef SODE_BENCH_STORES_IMAGE_H
#define SODE_BENCH_STORES_IMAGE_H

#include "bench/machine.h"
#include "bench/stores/store.h"
#include "sode/sode.h"

#define BENCH_IMAGE_MAX_FILES 32

/* Its files are open and have no names, so nothing is left behind. */
struct bench_image {
	const struct bench_layout *layout;
	uint64_t bytes;
	uint32_t count;
	struct {
		char name[NAME_MAX + 1];
		int fd;
	} files[BENCH_IMAGE_MAX_FILES];
};

/* Builds those that have a `layout`, in $TMPDIR and on both CPUs. Free each even if this fails. */
int bench_images_build(struct bench_image *images, uint32_t count,
		       const struct bench_records *records, const struct bench_cpus *cpus);
void bench_image_free(struct bench_image *image);

int bench_image_copy(const struct bench_image *image, struct sode_volume *volume);
/* Makes the directory. Its files are left on the disk, and out of the page cache. */
int bench_image_save(const struct bench_image *image, const char *dir);

#endif
