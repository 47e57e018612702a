/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench/files/lambda/app.h"

#include "bench/scan/optimise.h"
#include "bench/shipped.h"
#include "program/program.h"
#include "sode/scan.h"
#include "spdk/stdinc.h"
#include "spdk/util.h"
#include "util/error.h"

/* So that no pass's output is that of the last few. */
#define SHIFTS 11
#define PAGE 4096
#define LARGEST_CHUNK (4 * BENCH_MIB)

static _Alignas(PAGE) uint8_t g_bytes[LARGEST_CHUNK], g_expected[BENCH_MIB];

static void
close_file(struct lambda_app *app)
{
	sode_close(app->file);
	close(app->fd);
	close(app->direct_fd);
	free(app->input);
	app->file = NULL;
	app->input = NULL;
	app->fd = app->direct_fd = -1;
}

void
lambda_app_close(struct lambda_app *app)
{
	if (app->rig != NULL) {
		close_file(app);
		sode_program_free(app->loaded);
		free(app->outputs);
		free(app->buffers);
		*app = (struct lambda_app){};
	}
}

static void
fill_file(void *arg, void *bytes, size_t len, uint64_t offset)
{
	const struct lambda_app *app = arg;

	if (app->program->writes) {
		memset(bytes, 0, len);
	} else {
		app->program->fill(bytes, len, offset / BENCH_MIB);
	}
}

static int
make_input(struct lambda_app *app)
{
	size_t len = app->program->chunk_size, count = app->size / BENCH_MIB + SHIFTS;

	if ((app->input = calloc(count, len)) == NULL) {
		return sode_fail_nomem();
	}
	for (size_t i = 0; i < count; i++) {
		app->program->fill(app->input + i * len, len, i);
	}
	return 0;
}

/* A writer vouches for its file, which the native ways change only between its scans. */
static int
make_file(struct lambda_app *app, uint64_t size)
{
	const char *name = app->program->name;
	bool writes = app->program->writes;
	int flags = writes ? O_RDWR : O_RDONLY, rc;

	close_file(app);
	app->size = size;
	if ((rc = bench_files_create(app->rig, name, size, fill_file, app)) != 0 ||
	    (rc = app->fd = bench_files_open(app->rig, name, flags)) < 0 ||
	    (rc = app->direct_fd = bench_files_open(app->rig, name, flags | O_DIRECT)) < 0) {
		return rc;
	}
	return bench_files_open_guarded(app->rig, name, flags, writes ? SODE_FD_VOUCHED : 0,
					&app->file)
		       ?: writes ? make_input(app)
				 : 0;
}

static int
read_disk(const struct lambda_app *app, size_t len, uint64_t offset)
{
	errno = ENODATA;
	return pread(app->direct_fd, g_bytes, len, (off_t)offset) == (ssize_t)len
		       ? 0
		       : sode_fail(-EIO, "cannot read the file of %s: %m", app->program->name);
}

static int
make_outputs(struct lambda_app *app)
{
	uint64_t count = app->size / app->chunk;
	int rc = 0;

	free(app->outputs);
	if ((app->outputs = calloc(count, app->output_len)) == NULL) {
		return sode_fail_nomem();
	}
	for (uint64_t i = 0; i < count && (rc = read_disk(app, app->chunk, i * app->chunk)) == 0;
	     i++) {
		lambda_app_compute(app, app->outputs + i * app->output_len, g_bytes);
	}
	return rc;
}

int
lambda_app_shape(struct lambda_app *app, uint64_t size, uint32_t chunk)
{
	const struct bench_scan_program *program = app->program;
	bool summarises = program->capacity == sizeof(struct sode_stats_result);
	int rc;

	assert(chunk <= LARGEST_CHUNK);
	if (size == app->size && chunk == app->chunk) {
		return 0;
	}
	free(app->buffers);
	if ((app->buffers = aligned_alloc(PAGE, 2UL * LAMBDA_MAX_THREADS * chunk)) == NULL) {
		return sode_fail_nomem();
	}
	app->chunk = chunk;
	app->input_len = (uint64_t)program->chunk_size * chunk / BENCH_MIB;
	app->output_len =
		summarises ? program->capacity : (uint64_t)program->capacity * chunk / BENCH_MIB;
	rc = size != app->size ? make_file(app, size) : 0;
	return rc != 0 || program->writes ? rc : make_outputs(app);
}

static int
probe(void *arg)
{
	const struct lambda_app *app = arg;
	struct sode_scan scan = {
		.size = sizeof(scan),
		.program = app->loaded,
		.file = app->file,
		.length = app->chunk,
		.params = app->program->params,
		.params_len = app->program->params_len,
		.capacity = app->output_len,
		.output = g_expected,
		.output_size = sizeof(g_expected),
		.placement = "device",
	};

	if (app->program->writes) {
		scan.flags = SODE_SCAN_WRITE;
		scan.input = app->input;
		scan.length = scan.chunk_size = app->input_len;
		scan.output = NULL;
		scan.output_size = 0;
	}
	return sode_scan(&scan) ?: scan.optimised_chunks > 0;
}

int
lambda_app_open(struct lambda_app *app, struct bench_files_rig *rig, enum lambda_app_id id)
{
	const struct bench_scan_program *program = &bench_scan_programs[id];
	bool optimises = sode_has_optimiser() && !rig->target.no_optimiser;
	uint64_t flags = SODE_PROGRAM_SCAN | (optimises ? 0 : SODE_PROGRAM_NO_OPTIMISER);
	int rc;

	*app = (struct lambda_app){.rig = rig,
				   .program = program,
				   .compiler = bench_scan_faster_compiler(program),
				   .fd = -1,
				   .direct_fd = -1};
	rc = bench_shipped_program(rig->target.conn, program->name, flags, &app->loaded)
		     ?: lambda_app_shape(app, BENCH_MIB, BENCH_MIB);
	return rc == 0 && optimises ? bench_scan_optimise(app->loaded, program->name, probe, app)
				    : rc;
}

long
lambda_app_compute(const struct lambda_app *app, void *output, void *input)
{
	return bench_scan_run_native_into(app->program, app->compiler, output, app->output_len,
					  input, app->input_len);
}

uint8_t *
lambda_app_input(const struct lambda_app *app)
{
	return app->input + (size_t)(app->passes % SHIFTS) * app->program->chunk_size;
}

int
lambda_app_check_output(const struct lambda_app *app, uint64_t index, const void *output,
			size_t len)
{
	if (index >= app->size / app->chunk || len != app->output_len ||
	    memcmp(output, app->outputs + index * len, len) != 0) {
		return sode_fail(-EBADMSG, "a wrong output for chunk %" PRIu64 " of %s", index,
				 app->program->name);
	}
	return 0;
}

int
lambda_app_check_file(struct lambda_app *app)
{
	uint32_t len = app->program->chunk_size;
	int rc = 0;

	for (uint64_t i = 0; rc == 0 && i < app->size / BENCH_MIB; i++) {
		bench_scan_run_native(app->program, app->compiler, g_expected,
				      lambda_app_input(app) + i * len, len);
		rc = read_disk(app, BENCH_MIB, i * BENCH_MIB);
		if (rc == 0 && memcmp(g_bytes, g_expected, BENCH_MIB) != 0) {
			rc = sode_fail(-EBADMSG, "a wrong output in MiB %" PRIu64 " of %s", i,
				       app->program->name);
		}
	}
	app->passes++;
	return rc;
}
