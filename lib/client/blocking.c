/* SPDX-License-Identifier: BSD-3-Clause */

/* The blocking calls that run a chain: thin wrappers over a borrowed queue. */

#include "client/env.h"
#include "client/handles.h"
#include "client/pool.h"
#include "client/pull.h"
#include "client/queue.h"
#include "util/error.h"

static void
note_status(struct sode_request *request, int status, void *out)
{
	*(int *)out = status;
}

static int
fail_unsent(const struct sode_patience *patience)
{
	return sode_fail(-ETIMEDOUT,
			 "the chain passed its deadline of %u ms while it waited for earlier calls",
			 patience->ms);
}

int
sode_pool_run(struct sode_request *request, struct sode_pull_run *run)
{
	struct sode_patience patience = {.ms = SODE_DEFAULT_TIMEOUT_MS};
	struct sode_waiter waiter = {};
	struct sode_op *op;
	struct sode_queue *queue;
	struct sode_conn *conn;
	int rc, status = 0;

	if (request == NULL || request->size < offsetof(struct sode_request, files) ||
	    request->program == NULL || request->program->conn == NULL) {
		return sode_fail(-EINVAL, "a request needs its size, and a program that was loaded "
					  "on a connection");
	}
	conn = request->program->conn;
	if (request->size >= offsetof(struct sode_request, placement) && request->timeout_ms != 0) {
		patience.ms = request->timeout_ms;
	}
	if ((rc = sode_pool_borrow(conn, &patience, &queue)) != 0) {
		return rc == -ETIMEDOUT ? fail_unsent(&patience) : rc;
	}
	while ((rc = sode_queue_submit(queue, request, run, note_status, &status)) == -EAGAIN) {
		if (sode_patience_is_spent(&patience)) {
			rc = fail_unsent(&patience);
			break;
		}
		sode_poll(queue);
		sode_waiter_pause(&waiter);
	}
	/* The waits so far count towards its deadline. */
	if (patience.end != 0 && (op = TAILQ_FIRST(&queue->running)) != NULL) {
		op->deadline = patience.end;
	}
	sode_wait(queue);
	sode_pool_return(conn, queue);
	return rc != 0 ? rc : status;
}

int
sode_run(struct sode_request *request)
{
	return sode_pool_run(request, NULL);
}

static ssize_t
read_chain(struct sode_file *file, void *data, size_t count, uint64_t offset,
	   struct sode_program *program, void *scratch, uint32_t job_count)
{
	struct sode_request request = {
		.size = sizeof(request),
		.program = program,
		.files = &file,
		.offset = offset,
		.length = (uint32_t)count,
		.input = scratch,
		.input_len = SODE_PAGE_SIZE,
		.result = scratch,
		.result_len = SODE_PAGE_SIZE,
		.data = data,
		.data_size = (uint32_t)count,
		.job_count = job_count,
	};
	int rc;

	if (count == 0 || count > SODE_MAX_DATA) {
		return sode_fail(count == 0 ? -EINVAL : -EMSGSIZE,
				 "count is %zu, but must be from 1 to %u", count, SODE_MAX_DATA);
	}
	rc = sode_run(&request);
	return rc != 0 ? rc : (ssize_t)request.data_len;
}

ssize_t
sode_read_xrp(struct sode_file *file, void *data, size_t count, uint64_t offset,
	      struct sode_program *program, void *scratch)
{
	return read_chain(file, data, count, offset, program, scratch, 0);
}

ssize_t
sode_read_parallel(struct sode_file *file, void *data, size_t count, uint64_t offset,
		   struct sode_program *program, void *scratch, uint32_t job_count)
{
	if (job_count == 0) {
		return sode_fail(-EINVAL, "job_count is 0, but must be from 1 to %u",
				 SODE_MAX_JOBS);
	}
	return read_chain(file, data, count, offset, program, scratch, job_count);
}
