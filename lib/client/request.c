/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/conn.h"
#include "client/env.h"
#include "client/pull.h"
#include "client/queue.h"
#include "client/sized.h"
#include "spdk/util.h"
#include "util/check.h"

#define FIRST_OUTPUT offsetof(struct sode_request, data_len)
#define FIRST_RELEASE_SIZE (offsetof(struct sode_request, lag_ns) + sizeof(uint64_t))

_Static_assert(
	sizeof(struct sode_request) == FIRST_RELEASE_SIZE,
	"all from FIRST_OUTPUT on is cleared and copied back, which a new input must not be");

static uint32_t
or_default(uint32_t value, uint32_t fallback)
{
	return value != 0 ? value : fallback;
}

static int
check_handles(const struct sode_conn *conn, const struct sode_request *request,
	      const struct sode_chain_spec *spec)
{
	if (request->program == NULL || request->program->conn != conn) {
		return sode_fail(-EINVAL, "the request needs a program loaded on this connection");
	}
	if (request->program->kind == SODE_KIND_SCAN) {
		return sode_fail(-EINVAL,
				 "the program was loaded with SODE_PROGRAM_SCAN: use sode_scan()");
	}
	if (request->program->pulls != spec->pull) {
		return sode_fail(-EINVAL, spec->pull
						  ? "the program calls no helper of "
						    "sode/bpf_pull.h, so it can only run as a chain"
						  : "the program calls helpers of sode/bpf_pull.h, "
						    "so it can only run as a pull");
	}
	for (uint32_t i = 0; i < spec->file_count; i++) {
		if (request->files == NULL || request->files[i] == NULL ||
		    request->files[i]->conn != conn) {
			return sode_fail(-EINVAL,
					 "the request's file %u is not open on the "
					 "program's connection",
					 i);
		}
		if ((request->files[i]->fd == NULL) != (request->files[0]->fd == NULL)) {
			return sode_fail(-EINVAL,
					 "a request's files must all be descriptors, or none");
		}
	}
	return 0;
}

static int
check_buffers(const struct sode_request *request, uint32_t scratch_size)
{
	if (SODE_CHECK_BUFFER(request, input, input_len) != 0 ||
	    SODE_CHECK_BUFFER(request, result, result_len) != 0 ||
	    SODE_CHECK_BUFFER(request, data, data_size) != 0 ||
	    SODE_CHECK_BUFFER(request, trail, trail_size) != 0) {
		return -EINVAL;
	}
	if (request->input_len > scratch_size) {
		return sode_fail(-EINVAL, "input_len is %u, but the scratch has %u bytes",
				 request->input_len, scratch_size);
	}
	return 0;
}

/* The scratch starts as zeros, so those at the end of the input need not travel. */
static uint32_t
without_trailing_zeros(const uint8_t *input, uint32_t len)
{
	static const uint8_t zeros[64];

	while (len >= sizeof(zeros) && !memcmp(input + len - sizeof(zeros), zeros, sizeof(zeros))) {
		len -= sizeof(zeros);
	}
	while (len > sizeof(uint64_t) && input[len - 1] == 0) {
		len--;
	}
	return len;
}

static enum sode_tracing
tracing_of(const struct sode_request *request)
{
	if (request->trace == NULL || request->program == NULL) {
		return SODE_TRACING_NONE;
	}
	if (!(request->trace_flags & SODE_TRACE_ONLY_PRINTS)) {
		return SODE_TRACING_ALL;
	}
	return sode_code_prints(request->program->code) ? SODE_TRACING_PRINTS : SODE_TRACING_NONE;
}

/* Only one side has the program's helpers. That overrules any policy but the other side's own. */
static int
keep_to_sole_side(const struct sode_conn *conn, struct sode_request *request, int policy)
{
	bool on_host = request->program->sole_side == SODE_SIDE_HOST;
	const char *other = on_host ? "device" : "host";

	if (conn->pushdown_off) {
		return sode_program_check_host_can_run(request->program) ?: policy;
	}
	if (strcmp(conn->hello.policies[policy], other) == 0 &&
	    !(on_host && request->files[0]->fd != NULL)) {
		return sode_fail(-ENOSYS, "%s, so the placement '%s' cannot run it: use 'auto'",
				 request->program->lack, other);
	}
	request->placement = on_host ? "host" : "device";
	return sode_conn_find_policy(conn, request->placement);
}

int
sode_op_prepare(struct sode_op *op, struct sode_request *user_request, struct sode_pull_run *pull)
{
	const struct sode_conn *conn = op->queue->conn;
	struct sode_request *request = &op->request;
	struct sode_chain_spec *spec = &op->chain.spec;
	int rc = sode_sized_in(request, sizeof(*request), user_request);
	uint32_t scratch_size;

	if (rc != 0) {
		return rc;
	}
	if (user_request->size < FIRST_RELEASE_SIZE) {
		return sode_fail(-EINVAL, "the request's size field is %zu: set it to its sizeof",
				 user_request->size);
	}
	if ((rc = SODE_CHECK_LIMIT(request, job_count, SODE_MAX_JOBS)) != 0) {
		return rc;
	}
	scratch_size = or_default(request->scratch_size,
				  spdk_max(request->input_len, request->result_len));
	*spec = (struct sode_chain_spec){
		.file_count = or_default(request->file_count, 1),
		.scratch_size = spdk_max(SODE_PAGE_SIZE, scratch_size),
		.result_len = request->result_len,
		.data_size = spdk_min(request->data_size, SODE_MAX_DATA),
		.trail_size = request->trail_size,
		.fuel = or_default(request->fuel, SODE_DEFAULT_FUEL),
		.max_hops = or_default(request->max_hops, SODE_DEFAULT_HOPS),
		.timeout_ms = or_default(request->timeout_ms, SODE_DEFAULT_TIMEOUT_MS),
		.job_count = (uint32_t)request->job_count,
		.trace = tracing_of(request),
	};
	if (pull != NULL) {
		spec->pull = 1;
		spec->data_size = pull->pull.memory_size;
		op->transfer.bytes_moved = 0;
	}
	if ((rc = sode_chain_spec_check(spec)) != 0 ||
	    (rc = sode_check_flags(request->trace_flags, SODE_TRACE_ONLY_PRINTS)) != 0 ||
	    (rc = check_handles(conn, request, spec)) != 0 ||
	    (rc = check_buffers(request, spec->scratch_size)) != 0) {
		return rc;
	}
	rc = request->placement != NULL ? sode_conn_find_policy(conn, request->placement)
					: (int)conn->default_policy;
	if (rc >= 0 && request->program->lack != NULL) {
		rc = keep_to_sole_side(conn, request, rc);
	}
	if (rc < 0) {
		return rc;
	}
	op->policy = (uint32_t)rc;
	op->user_request = user_request;
	op->pull = pull;
	op->on_descriptors = request->files[0]->fd != NULL;
	op->chain.code = request->program->code;
	op->tally_key = request->program->account->key;
	op->sent_at = op->submitted_at = spdk_get_ticks();
	op->deadline = op->sent_at + sode_ticks_from_ms(spec->timeout_ms);
	request->length = or_default(request->length, SODE_DEFAULT_LENGTH);
	request->input_len = without_trailing_zeros(request->input, request->input_len);
	memset((uint8_t *)request + FIRST_OUTPUT, 0, sizeof(*request) - FIRST_OUTPUT);
	return 0;
}

void
sode_op_report(struct sode_op *op)
{
	size_t size = spdk_min(op->user_request->size, sizeof(op->request));

	memcpy((uint8_t *)op->user_request + FIRST_OUTPUT, (uint8_t *)&op->request + FIRST_OUTPUT,
	       size - FIRST_OUTPUT);
	if (op->status != 0) {
		sode_set_error("%s", op->error);
	}
}
