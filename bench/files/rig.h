/* SPDX-License-Identifier: BSD-3-Clause */

/* A directory, and a target on its own core that reads the directory's disk with O_DIRECT. */

#ifndef SODE_BENCH_FILES_RIG_H
#define SODE_BENCH_FILES_RIG_H

#include "bench/files/disk.h"
#include "bench/rig.h"
#include "sode/fd.h"

struct bench_files_rig {
	struct bench_disk disk;
	/* Connected, with no volume: for bench_rig_load_program() and bench_rig_emulate(). */
	struct bench_rig target;
	/* For a plug-in's own connection. */
	const char *spare_address;
};

/* With room for files of `bytes` in all. Stop the rig even if this fails. */
int bench_files_rig_start(struct bench_files_rig *rig, const struct bench_context *context,
			  uint64_t bytes);

/* The same, with programs kept in uBPF's JIT on both sides. */
int bench_files_rig_start_jit(struct bench_files_rig *rig, const struct bench_context *context,
			      uint64_t bytes);

/* As bench_rig_stop(). It removes the files too. */
int bench_files_rig_stop(struct bench_files_rig *rig, int rc);

/* open(2) of a name in the directory. Returns the descriptor, or a negative errno. */
int bench_files_open(const struct bench_files_rig *rig, const char *name, int flags);

/* Makes `len` bytes of a file, from `offset`. They are a MiB, or the file's last. */
typedef void bench_files_fill_fn(void *arg, void *bytes, size_t len, uint64_t offset);

/* Writes a file, and leaves it on the disk and out of the page cache. */
int bench_files_create(const struct bench_files_rig *rig, const char *name, uint64_t size,
		       bench_files_fill_fn *fill, void *arg);

/*
 * sode_open_fd() of a name, with open(2)'s `flags` and with SODE_FD_*. It fails unless the device
 * may have the file, so that no figure is the host's by mistake.
 */
int bench_files_open_guarded(const struct bench_files_rig *rig, const char *name, int flags,
			     uint64_t fd_flags, struct sode_file **file);

#endif
