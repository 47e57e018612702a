/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/conn.h"
#include "client/scan/pass.h"
#include "client/sized.h"
#include "spdk/util.h"
#include "util/check.h"

#define FIRST_OUTPUT offsetof(struct sode_scan, output_len)
#define FIRST_RELEASE_SIZE (offsetof(struct sode_scan, lag_ns) + sizeof(uint64_t))

_Static_assert(
	sizeof(struct sode_scan) == FIRST_RELEASE_SIZE,
	"all from FIRST_OUTPUT on is cleared and copied back, which a new input must not be");

#define DEFAULT_DEPTH 16
#define BYTES_IN_FLIGHT (64U << 20)
#define FUEL_PER_BYTE 256
/* λ-IO's. */
#define DEFAULT_PERIOD 200
#define DEFAULT_PROFILE_LENGTH 5

static const char *const g_policies[SODE_SCAN_POLICIES] = {
	[SODE_SCAN_AUTO] = "auto", [SODE_SCAN_DEVICE] = "device",     [SODE_SCAN_HOST] = "host",
	[SODE_SCAN_IDLE] = "idle", [SODE_SCAN_PERIODIC] = "periodic",
};

static int
check_handles(const struct sode_conn *conn, const struct sode_scan *scan)
{
	if (scan->program == NULL || scan->program->conn == NULL ||
	    (conn != NULL && scan->program->conn != conn)) {
		return sode_fail(-EINVAL, "the scan needs a program loaded on this connection");
	}
	if (scan->program->kind != SODE_KIND_SCAN) {
		return sode_fail(-EINVAL,
				 "the program is a chain's: load it with SODE_PROGRAM_SCAN");
	}
	if (scan->file == NULL || scan->file->conn != scan->program->conn) {
		return sode_fail(-EINVAL,
				 "the scan's file is not open on the program's connection");
	}
	return 0;
}

static int
check_buffers(const struct sode_scan *scan)
{
	if (SODE_CHECK_BUFFER(scan, params, params_len) != 0) {
		return -EINVAL;
	}
	if (scan->flags & SODE_SCAN_WRITE) {
		if (SODE_CHECK_BUFFER(scan, input, length) != 0) {
			return -EINVAL;
		}
		return scan->output == NULL && scan->consume == NULL
			       ? 0
			       : sode_fail(-EINVAL,
					   "a write's output goes to the file, so it takes "
					   "neither output nor consume");
	}
	if (scan->input != NULL || (scan->flags & SODE_SCAN_APPEND)) {
		return sode_fail(-EINVAL, "input and SODE_SCAN_APPEND need SODE_SCAN_WRITE");
	}
	if (SODE_CHECK_BUFFER(scan, output, output_size) != 0) {
		return -EINVAL;
	}
	return scan->output == NULL || scan->consume == NULL
		       ? 0
		       : sode_fail(-EINVAL, "a scan takes either output or consume, and not both");
}

static int
fill_defaults(struct sode_scan *scan)
{
	uint64_t larger, chunks;

	scan->chunk_size = scan->chunk_size ?: SODE_DEFAULT_CHUNK;
	scan->capacity = scan->capacity ?: scan->chunk_size;
	scan->timeout_ms = scan->timeout_ms ?: SODE_DEFAULT_TIMEOUT_MS;
	scan->profile_period = scan->profile_period ?: DEFAULT_PERIOD;
	scan->profile_length =
		scan->profile_length ?: spdk_min(DEFAULT_PROFILE_LENGTH, scan->profile_period);
	larger = spdk_max(scan->chunk_size, scan->capacity);
	scan->fuel = scan->fuel ?: spdk_min(SODE_DEFAULT_FUEL + FUEL_PER_BYTE * larger, UINT32_MAX);
	if (SODE_CHECK_LIMIT(scan, depth, SODE_MAX_SCAN_DEPTH) != 0) {
		return -E2BIG;
	}
	if (scan->profile_length > scan->profile_period) {
		return sode_fail(-EINVAL, "profile_length is %u, but profile_period is only %u",
				 scan->profile_length, scan->profile_period);
	}
	scan->depth = scan->depth ?: spdk_max(spdk_min(BYTES_IN_FLIGHT / larger, DEFAULT_DEPTH), 2);
	/* "periodic" may run each twice. */
	chunks = scan->length / scan->chunk_size + 1;
	scan->depth = chunks < scan->depth / 2 ? 2 * chunks : scan->depth;
	return sode_chunk_spec_check(&(struct sode_chunk_spec){.length = scan->chunk_size,
							       .capacity = scan->capacity,
							       .params_len = scan->params_len,
							       .fuel = scan->fuel,
							       .timeout_ms = scan->timeout_ms});
}

static const char *
policy_name_at(const void *ctx, uint32_t index)
{
	return g_policies[index];
}

/* A bdev's default may be a policy for hops alone. */
static int
find_policy(const struct sode_conn *conn, const char *name)
{
	for (int i = 0; i < SODE_SCAN_POLICIES; i++) {
		if (strcmp(g_policies[i], name ?: conn->hello.policies[conn->default_policy]) ==
		    0) {
			return i;
		}
	}
	return name == NULL
		       ? SODE_SCAN_AUTO
		       : sode_policy_fail_unknown(name, SODE_SCAN_POLICIES, policy_name_at, NULL);
}

/* If only one side can run it, that overrules any policy but the other side's own. */
static int
choose_policy(const struct sode_scan *scan)
{
	const struct sode_program *program = scan->program;
	const char *lack = program->lack;
	bool on_host = program->sole_side == SODE_SIDE_HOST;
	int policy = find_policy(program->conn, scan->placement);

	if (lack == NULL && !(program->conn->hello.flags & SODE_HELLO_SCANS)) {
		lack = "the target is of a release without scans";
		on_host = true;
	}
	/* The host stores a descriptor's outputs, so the device would only add two crossings. */
	if (policy == SODE_SCAN_AUTO && lack == NULL && scan->file->fd != NULL &&
	    (scan->flags & SODE_SCAN_WRITE)) {
		return SODE_SCAN_HOST;
	}
	if (policy >= 0 && program->conn->pushdown_off) {
		return sode_program_check_host_can_run(program) ?: SODE_SCAN_HOST;
	}
	if (policy < 0 || lack == NULL) {
		return policy;
	}
	if (policy == (on_host ? SODE_SCAN_DEVICE : SODE_SCAN_HOST) &&
	    !(on_host && scan->file->fd != NULL)) {
		return sode_fail(-ENOSYS, "%s, so the placement '%s' cannot run it: use 'auto'",
				 lack, g_policies[policy]);
	}
	return on_host ? SODE_SCAN_HOST : SODE_SCAN_DEVICE;
}

static int
deliver_to_user(struct sode_pass *pass, struct sode_part *part)
{
	const struct sode_scan *scan = &pass->scan;
	uint32_t len = part->chunk.output_len;
	int rc;

	if (part->shadow) {
		return 0;
	}
	if (scan->consume != NULL) {
		rc = scan->consume(part->output, len, scan->consume_arg);
		return rc == 0 ? 0
			       : sode_fail(rc < 0 ? rc : -EINVAL, "consume ended the scan with %d",
					   rc);
	}
	if (len > scan->output_size - scan->output_len) {
		return sode_fail(-EMSGSIZE,
				 "the outputs need at least %" PRIu64
				 " bytes, but output_size is %" PRIu64,
				 scan->output_len + len, scan->output_size);
	}
	if (len > 0) {
		memcpy((uint8_t *)scan->output + scan->output_len, part->output, len);
	}
	return 0;
}

static struct sode_chunk_view
view_of(const struct sode_scan *scan, enum sode_scan_policy policy)
{
	bool writes = scan->flags & SODE_SCAN_WRITE;
	/* "periodic" waits for its key's chunks to end, which another policy's may never all do. */
	uint64_t variant = writes + 2U * (policy == SODE_SCAN_PERIODIC);
	uint64_t program = (scan->program->id + variant) * 2 + 1;

	return (struct sode_chunk_view){
		.key = program + 2 * (uintptr_t)scan->file->source,
		.program = program,
		.policy = policy,
		.writes = writes,
		.alone = scan->length <= scan->chunk_size || scan->depth == 1,
		.descriptor = scan->file->fd != NULL && !writes && policy == SODE_SCAN_AUTO,
		.period = scan->profile_period,
		.profile_length = scan->profile_length,
	};
}

int
sode_pass_create(const struct sode_conn *conn, struct sode_scan *user_scan,
		 struct sode_pass **_pass)
{
	struct sode_pass *pass;
	struct sode_scan scan;
	int rc, policy;

	if ((rc = sode_sized_in(&scan, sizeof(scan), user_scan)) != 0) {
		return rc;
	}
	if (user_scan->size < FIRST_RELEASE_SIZE) {
		return sode_fail(-EINVAL, "the scan's size field is %zu: set it to its sizeof",
				 user_scan->size);
	}
	memset((uint8_t *)&scan + FIRST_OUTPUT, 0, sizeof(scan) - FIRST_OUTPUT);
	if ((rc = sode_check_flags(scan.flags, SODE_SCAN_WRITE | SODE_SCAN_APPEND)) != 0 ||
	    (rc = check_handles(conn, &scan)) != 0 || (rc = check_buffers(&scan)) != 0 ||
	    (rc = fill_defaults(&scan)) != 0 || (rc = policy = choose_policy(&scan)) < 0) {
		return rc;
	}
	pass = malloc(sizeof(*pass) + scan.depth * sizeof(pass->parts[0]));
	if (pass == NULL) {
		return sode_fail_nomem();
	}
	*pass = (struct sode_pass){
		.refs = 1,
		.user_scan = user_scan,
		.scan = scan,
		.view = view_of(&scan, policy),
		.deliver = scan.flags & SODE_SCAN_WRITE ? NULL : deliver_to_user,
	};
	*_pass = pass;
	return 0;
}

void
sode_pass_set_status(struct sode_pass *pass, int status)
{
	pass->status = status;
	if (status != 0) {
		snprintf(pass->error, sizeof(pass->error), "%s", sode_last_error());
	}
}

int
sode_pass_report(struct sode_pass *pass)
{
	memcpy((uint8_t *)pass->user_scan + FIRST_OUTPUT, (uint8_t *)&pass->scan + FIRST_OUTPUT,
	       sizeof(pass->scan) - FIRST_OUTPUT);
	return pass->status != 0 ? sode_fail(pass->status, "%s", pass->error) : 0;
}

void
sode_pass_put(struct sode_pass *pass)
{
	if (atomic_fetch_sub(&pass->refs, 1) == 1) {
		free(pass);
	}
}
