/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/conn.h"
#include "client/queue.h"
#include "client/scan/scanner.h"

int
sode_scan_submit(struct sode_queue *queue, struct sode_scan *scan, sode_scan_done_fn done,
		 void *arg)
{
	struct sode_pass *pass;
	int rc;

	if (queue == NULL || scan == NULL || done == NULL) {
		return sode_fail_null();
	}
	if ((rc = sode_pass_create(queue->conn, scan, &pass)) != 0) {
		return rc;
	}
	pass->done = done;
	pass->done_arg = arg;
	if ((rc = sode_scanner_submit(queue, pass)) != 0) {
		sode_pass_put(pass);
	}
	return rc;
}

int
sode_scan(struct sode_scan *scan)
{
	struct sode_pass *pass;
	int rc;

	if (scan == NULL) {
		return sode_fail_null();
	}
	if ((rc = sode_pass_create(NULL, scan, &pass)) != 0) {
		return rc;
	}
	if (sode_pass_writes(pass)) {
		sode_write_run(pass);
	} else {
		struct sode_conn *conn = scan->program->conn;
		struct sode_queue *queue;

		if ((rc = sode_pool_borrow(conn, NULL, &queue)) == 0) {
			sode_scanner_run(queue, pass);
			sode_pool_return(conn, queue);
		} else {
			sode_pass_set_status(pass, rc);
		}
	}
	rc = sode_pass_report(pass);
	sode_pass_put(pass);
	return rc;
}

int
sode_load_lambda(struct sode_conn *conn, const char *path, struct sode_program **program)
{
	const struct sode_program_opts opts = {.size = sizeof(opts), .flags = SODE_PROGRAM_SCAN};

	return sode_program_load_file(conn, path, &opts, program);
}

static ssize_t
scan_one_chunk(struct sode_scan *scan, size_t capacity)
{
	int rc;

	if (scan->length > SODE_MAX_CHUNK || capacity > SODE_MAX_CHUNK) {
		return sode_fail(-E2BIG,
				 "length is %" PRIu64 " and capacity is %zu, but the limit is %u: "
				 "sode_scan() takes longer ranges",
				 scan->length, capacity, SODE_MAX_CHUNK);
	}
	scan->size = sizeof(*scan);
	scan->chunk_size = (uint32_t)scan->length;
	scan->capacity = (uint32_t)capacity;
	rc = sode_scan(scan);
	return rc != 0 ? rc : (ssize_t)scan->output_len;
}

ssize_t
sode_pread_lambda(struct sode_file *file, void *buf, size_t length, uint64_t offset,
		  struct sode_program *program, size_t capacity)
{
	return scan_one_chunk(&(struct sode_scan){.program = program,
						  .file = file,
						  .offset = offset,
						  .length = length,
						  .output = buf,
						  .output_size = capacity ?: length},
			      capacity);
}

ssize_t
sode_pwrite_lambda(struct sode_file *file, const void *buf, size_t length, uint64_t offset,
		   struct sode_program *program, size_t capacity)
{
	return scan_one_chunk(&(struct sode_scan){.program = program,
						  .file = file,
						  .flags = SODE_SCAN_WRITE,
						  .offset = offset,
						  .length = length,
						  .input = buf},
			      capacity);
}
