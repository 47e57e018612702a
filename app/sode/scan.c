/* SPDX-License-Identifier: BSD-3-Clause */

/* scan: the user's own scan program, as a file is read or written. */

#include "sode/scan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "directory.h"
#include "local.h"
#include "ordinary.h"
#include "process.h"
#include "program.h"
#include "pump.h"
#include "util/monotonic.h"

struct job {
	const struct cli_args *args;
	struct cli_session session;
	struct sode_scan scan;
	uint64_t elapsed_ns;
	/* For a read: where the output goes, and whether that has failed and said why. */
	const struct cli_sink *sink;
	bool sink_failed;
};

static int
check_options(const struct cli_args *args, struct sode_scan *scan)
{
	const char *const *given = args->text;

	if (given[OPT_WRITE] && given[OPT_APPEND]) {
		return cli_misuse("give --write or --append, but not both");
	}
	if (given[OPT_APPEND] && given[OPT_OFFSET]) {
		return cli_misuse("--append writes at the end: use --write with --offset");
	}
	if ((given[OPT_WRITE] || given[OPT_APPEND]) &&
	    (given[OPT_OUT] || !(given[OPT_TARGET] || cli_by_descriptor(args)))) {
		return cli_misuse(
			"a write's output goes to FILE: it needs --target or --local, and "
			"takes no --out");
	}
	if (given[OPT_PROFILE_PERIOD] || given[OPT_PROFILE_LENGTH]) {
		if (scan->placement && strcmp(scan->placement, "periodic") != 0) {
			return cli_misuse("--profile-period and --profile-length are for "
					  "--placement periodic");
		}
		scan->placement = "periodic";
	}
	return 0;
}

/* Sets the length, of the `size` bytes of the file `name` that follow `offset`. */
static int
choose_length(struct job *job, const char *name, uint64_t size, uint64_t offset)
{
	uint64_t length = job->args->number[OPT_LENGTH];

	if (offset > size || length > size - offset) {
		return cli_fail("%s: the range reaches past the end of the file, which has %" PRIu64
				" bytes",
				name, size);
	}
	job->scan.length = job->args->text[OPT_LENGTH] ? length : size - offset;
	return 0;
}

static int
run(struct job *job, struct sode_file *file)
{
	uint64_t start;
	int rc;

	job->scan.program = job->session.program;
	job->scan.file = file;
	/* This leaves out the program's proof, which is no part of the result. */
	cli_lag_start(&job->session.lag, job->session.conn);
	start = sode_monotonic_ns();
	rc = sode_scan(&job->scan);
	job->elapsed_ns = sode_monotonic_ns() - start;
	return job->sink_failed ? CLI_FAILURE : cli_check(rc);
}

static int
pass_on(const void *output, size_t len, void *arg)
{
	struct job *job = arg;

	job->sink_failed = cli_interrupted() || job->sink->write(job->sink, output, len, 0) != 0;
	return job->sink_failed ? -EIO : 0;
}

static int
pour_read(const struct cli_source *source, const struct cli_sink *sink)
{
	struct job *job = source->arg;

	job->sink = sink;
	job->scan.consume = pass_on;
	job->scan.consume_arg = job;
	return run(job, job->session.file);
}

static int
scan_read(struct job *job)
{
	const struct cli_args *args = job->args;
	const char *name = args->operands[1], *out = args->text[OPT_OUT] ?: "-";
	int status;

	if ((status = cli_check_out(args, out)) || (status = cli_open(&job->session, args, name)) ||
	    (status = choose_length(job, name, sode_file_size(job->session.file),
				    job->scan.offset)) ||
	    (status = cli_load_program(&job->session, args, CLI_KIND_SCAN))) {
		return status;
	}
	return cli_copy_to_local(&(struct cli_source){.pour = pour_read, .arg = job}, out, true);
}

static int
pour_write(const struct cli_source *source, const struct cli_sink *sink)
{
	return run(source->arg, sink->file);
}

/* A file that is replaced or created gets its name only once the scan has succeeded. */
static int
write_file(struct job *job)
{
	struct cli_session *session = &job->session;
	const char *name = job->args->operands[1];
	int rc = session->file != NULL ? 0 : -ENOENT;

	if (rc != 0 && (job->args->text[OPT_APPEND] || job->args->text[OPT_OFFSET])) {
		rc = sode_open(session->volume, cli_file_name(session->volume, name), 0,
			       &session->file);
	}
	if (rc == -ENOENT) {
		return cli_put_file(&(struct cli_source){.pour = pour_write, .arg = job},
				    session->volume, name, true);
	}
	return cli_check(rc) ?: run(job, session->file) ?: cli_check(sode_sync(session->file));
}

static int
pour_ordinary(const struct cli_source *source, const struct cli_sink *sink)
{
	struct job *job = source->arg;
	struct cli_session *session = &job->session;

	return cli_ordinary_adopt(session, job->args, sink->fd, sink->name)
		       ?: run(job, session->file);
}

/* As write_file() does in a volume. */
static int
write_ordinary(struct job *job)
{
	const struct cli_args *args = job->args;
	const char *path = args->operands[1];
	struct cli_session *session = &job->session;
	struct stat st;
	bool exists = stat(path, &st) == 0;
	int fd, status;

	if (strcmp(path, "-") == 0 || (exists && !S_ISREG(st.st_mode))) {
		return cli_fail("%s: not a regular file", path);
	}
	if (!exists || !(args->text[OPT_APPEND] || args->text[OPT_OFFSET])) {
		return cli_copy_to_local(&(struct cli_source){.pour = pour_ordinary, .arg = job},
					 path, true);
	}
	if (args->text[OPT_WRITE] && cli_would_overwrite(path, args->text[OPT_WRITE])) {
		return cli_misuse("the output would overwrite %s as it is read: use a copy", path);
	}
	if ((fd = open(path, O_RDWR | O_CLOEXEC)) < 0) {
		return cli_fail_errno(path);
	}
	status = cli_ordinary_adopt(session, args, fd, path);
	close(fd);
	return status ?: run(job, session->file) ?: cli_check(sode_sync(session->file));
}

static int
open_and_write(struct job *job)
{
	const struct cli_args *args = job->args;
	bool ordinary = cli_by_descriptor(args);
	int status = ordinary ? cli_ordinary_connect(&job->session, args)
			      : cli_mount_to_run(&job->session, args, args->operands[1], 0);

	if (status != 0 || (status = cli_load_program(&job->session, args, CLI_KIND_SCAN)) != 0) {
		return status;
	}
	return ordinary ? write_ordinary(job) : write_file(job);
}

/* One scan takes all the input, so that it succeeds or fails as a whole. */
static int
scan_write(struct job *job, const char *path)
{
	struct sode_scan *scan = &job->scan;
	void *input = NULL;
	uint64_t size;
	int fd, status = cli_open_local(path, &fd, &size);

	if (status != 0) {
		return status;
	}
	if ((status = choose_length(job, path, size, 0)) == 0 && scan->length > 0 &&
	    (input = mmap(NULL, scan->length, PROT_READ, MAP_PRIVATE, fd, 0)) == MAP_FAILED) {
		status = cli_fail_errno(path);
	}
	close(fd);
	if (status != 0) {
		return status;
	}
	scan->input = input ?: "";
	scan->flags = SODE_SCAN_WRITE | (job->args->text[OPT_APPEND] ? SODE_SCAN_APPEND : 0);
	status = open_and_write(job);
	if (input) {
		munmap(input, scan->length);
	}
	return status;
}

static void
show_stats(const struct sode_scan *scan, uint64_t elapsed_ns)
{
	fprintf(stderr, "chunks: %" PRIu64 ", on the device: %" PRIu64 ", optimised: %" PRIu64 "\n",
		scan->chunks, scan->device_chunks, scan->optimised_chunks);
	fprintf(stderr, "bytes in: %" PRIu64 ", out: %" PRIu64 ", over the link: %" PRIu64 "\n",
		scan->length, scan->output_len, scan->bytes_moved);
	if (scan->flags & SODE_SCAN_WRITE) {
		fprintf(stderr, "written at: %" PRIu64 "\n", scan->written_at);
	}
	fprintf(stderr,
		"time: %.3f ms (%.2f GB/s of input), in the program: %.3f ms, fuel: %" PRIu64 "\n",
		(double)elapsed_ns / 1e6, (double)scan->length / (double)(elapsed_ns ?: 1),
		(double)scan->compute_ns / 1e6, scan->fuel_used);
}

int
cli_scan(const struct cli_args *args)
{
	static char params[SODE_MAX_PARAMS];
	const char *input = args->text[OPT_WRITE] ?: args->text[OPT_APPEND];
	struct job job = {.args = args};
	int status;

	job.scan = (struct sode_scan){
		.size = sizeof(job.scan),
		.offset = args->number[OPT_OFFSET],
		.params = params,
		.chunk_size = args->number[OPT_CHUNK],
		.capacity = args->number[OPT_CAPACITY],
		.fuel = args->number[OPT_FUEL],
		.timeout_ms = args->number[OPT_TIMEOUT],
		.placement = args->text[OPT_PLACEMENT],
		.profile_period = args->number[OPT_PROFILE_PERIOD],
		.profile_length = args->number[OPT_PROFILE_LENGTH],
	};
	if ((status = check_options(args, &job.scan)) ||
	    (status = cli_expect_kind(args, CLI_KIND_SCAN)) ||
	    (args->text[OPT_PARAMS] &&
	     (status = cli_read_small(args->text[OPT_PARAMS], "the limit for parameters", params,
				      sizeof(params), &job.scan.params_len)))) {
		return status;
	}
	status = input ? scan_write(&job, input) : scan_read(&job);
	if (status == 0 && args->text[OPT_STATS]) {
		show_stats(&job.scan, job.elapsed_ns);
	}
	return cli_close(&job.session, status);
}
