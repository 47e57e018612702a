/* SPDX-License-Identifier: BSD-3-Clause */

/* One of λ-IO's five applications, with its file and the outputs that it must give. */

#ifndef SODE_BENCH_FILES_LAMBDA_APP_H
#define SODE_BENCH_FILES_LAMBDA_APP_H

#include "bench/files/rig.h"
#include "bench/scan/native.h"

#define LAMBDA_MAX_THREADS 8

/* As indexes into bench_scan_programs. */
enum lambda_app_id {
	LAMBDA_STATS64,
	LAMBDA_STATS32,
	LAMBDA_KNN,
	LAMBDA_GREP,
	LAMBDA_BITMAP,
	LAMBDA_APPS,
};

/* Zeros mean not open. */
struct lambda_app {
	struct bench_files_rig *rig;
	const struct bench_scan_program *program;
	enum bench_scan_compiler compiler;
	struct sode_program *loaded;

	uint64_t size;
	/* The file: for libsode, through the page cache, and with O_DIRECT. */
	struct sode_file *file;
	int fd;
	int direct_fd;

	/* What a chunk reads from the file or writes to it, and the program's input and output. */
	uint32_t chunk;
	uint32_t input_len;
	uint32_t output_len;
	/* For a read: every chunk's output. */
	uint8_t *outputs;
	/* For a write: the input, which each pass enters at another MiB of output. */
	uint8_t *input;
	uint32_t passes;
	/* Two chunks for each native thread, kept so that no pass pays for fresh memory. */
	uint8_t *buffers;
};

/* Loads the program and, if the rig allows, optimises it on both sides. Always close the app. */
int lambda_app_open(struct lambda_app *app, struct bench_files_rig *rig, enum lambda_app_id id);
void lambda_app_close(struct lambda_app *app);

/* Gives the file that size, in whole MiB and whole chunks. */
int lambda_app_shape(struct lambda_app *app, uint64_t size, uint32_t chunk);

/* Runs one chunk in the faster native build. Returns the output's length. */
long lambda_app_compute(const struct lambda_app *app, void *output, void *input);

/* For a write: the input of the pass under way. */
uint8_t *lambda_app_input(const struct lambda_app *app);

/* For a read: fails unless that is the output of chunk `index`. */
int lambda_app_check_output(const struct lambda_app *app, uint64_t index, const void *output,
			    size_t len);

/* For a write: fails unless the disk has the output of the pass that has ended. */
int lambda_app_check_file(struct lambda_app *app);

#endif
