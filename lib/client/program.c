/* SPDX-License-Identifier: BSD-3-Clause */

#include "client/conn.h"
#include "client/handles.h"
#include "client/sized.h"
#include "client/stats.h"
#include "client/transfer.h"
#include "resubmit/digest.h"
#include "spdk/env.h"
#include "spdk/stdinc.h"
#include "spdk/string.h"
#include "util/error.h"

/* Until a program's replies have been seen, ask for what fits in a link's small buffer. */
#define FIRST_BLOCKS_HINT (7U << 10)

#define MAX_UPLOADS 4

#define KNOWN_FLAGS (SODE_PROGRAM_SCAN | SODE_PROGRAM_NO_OPTIMISER | SODE_PROGRAM_INTERPRET)

static int
fail_at(const struct sode_program *program, int rc, uint32_t insn, const char *text,
	const char *where)
{
	char place[SODE_ERROR_MAX / 2];

	sode_object_locate(program->object, insn, place, sizeof(place));
	return sode_fail(rc, "%s %.500s%s", place, text, where);
}

static void
prepare_upload(struct sode_transfer *transfer, struct sode_wire_verdict *verdict, uint8_t action)
{
	const struct sode_wire_cmd cmd = {.opcode = SODE_OP_LOAD_PROGRAM, .action = action};

	sode_transfer_command(transfer, &cmd, verdict, sizeof(*verdict));
}

void
sode_program_prepare_upload(struct sode_transfer *transfer, struct sode_wire_verdict *verdict)
{
	prepare_upload(transfer, verdict, 0);
}

int
sode_program_check_verdict(const struct sode_program *program,
			   const struct sode_wire_verdict *verdict)
{
	if (verdict->error == 0) {
		return 0;
	}
	return fail_at(program, verdict->error < 4096 ? -(int)verdict->error : -EPROTO,
		       verdict->insn, verdict->text,
		       verdict->error == ENOSYS ? "" : " (on the target)");
}

static int
upload(struct sode_program *program, const void *bytecode, size_t len, uint8_t action)
{
	struct sode_wire_verdict verdict = {};
	struct sode_transfer transfer;
	int rc;

	/* A busy target gives up on a proof that has waited long, or that holds up a pause. */
	for (int tries = 1;; tries++) {
		prepare_upload(&transfer, &verdict, action);
		rc = sode_pool_transfer_message(program->conn, &transfer, bytecode, (uint32_t)len);
		if (transfer.status != SODE_STATUS_EXPIRED || tries == MAX_UPLOADS) {
			break;
		}
	}
	return rc != 0 ? rc : sode_program_check_verdict(program, &verdict);
}

/* Keeps the message, which says what the other side lacks. */
static int
keep_to(struct sode_program *program, enum sode_side side)
{
	program->sole_side = side;
	program->lack = strdup(sode_last_error());
	return program->lack != NULL ? 0 : sode_fail_nomem();
}

int
sode_program_check_host_can_run(const struct sode_program *program)
{
	return program->lack != NULL && program->sole_side == SODE_SIDE_DEVICE
		       ? sode_fail(-ENOSYS, "%s, and the target's pushdown is off", program->lack)
		       : 0;
}

static bool
has_target(const struct sode_program *program)
{
	return program->conn != NULL && program->conn->has_target;
}

/* Uploads the program, and finds out which sides have its helpers. */
static int
find_sides(struct sode_program *program, const void *bytecode, size_t len)
{
	uint32_t insn;
	int rc = sode_code_check_helpers(program->code, "this process", &insn);

	if (rc != 0) {
		fail_at(program, rc, insn, sode_last_error(), "");
		if (!has_target(program)) {
			return -ENOEXEC;
		}
		if ((rc = keep_to(program, SODE_SIDE_DEVICE)) != 0) {
			return rc;
		}
	}
	if (!has_target(program)) {
		return 0;
	}
	if (program->pulls && !(program->conn->hello.flags & SODE_HELLO_PULLS)) {
		rc = fail_at(program, -ENOSYS, SODE_NO_INSN,
			     "the target is too old for pull programs", "");
	} else {
		rc = upload(program, bytecode, len, 0);
	}
	if (rc != -ENOSYS) {
		return rc;
	}
	if (program->lack != NULL) {
		return sode_fail(-ENOEXEC, "neither side can run the program: %s; %s",
				 program->lack, sode_last_error());
	}
	return keep_to(program, SODE_SIDE_HOST);
}

static int
compile(struct sode_program *program, uint64_t flags)
{
	uint8_t digest[SODE_DIGEST_SIZE];
	uint32_t insn = SODE_NO_INSN;
	size_t len;
	const void *bytecode = sode_object_bytecode(program->object, &len);
	uint64_t start = spdk_get_ticks();
	int rc = sode_code_compile(bytecode, len, &program->code, &insn);

	program->compile_ticks = spdk_get_ticks() - start;
	if (rc != 0) {
		return fail_at(program, rc, insn, sode_last_error(), "");
	}
	if (flags & (SODE_PROGRAM_NO_OPTIMISER | SODE_PROGRAM_INTERPRET)) {
		sode_code_restrict(program->code, flags & SODE_PROGRAM_INTERPRET
							  ? SODE_COMPILER_NONE
							  : SODE_COMPILER_JIT);
	}
	program->pulls = sode_code_layout(program->code)->entry_count > 0;
	if (program->pulls && program->kind == SODE_KIND_SCAN) {
		return fail_at(program, -ENOEXEC, SODE_NO_INSN,
			       "the program calls helpers of sode/bpf_pull.h, so it can only run "
			       "as a pull",
			       "");
	}
	program->id = sode_wire_program_id(bytecode, len, digest);
	program->blocks_hint = FIRST_BLOCKS_HINT;
	rc = find_sides(program, bytecode, len);
	return rc != 0 || program->conn == NULL ? rc : sode_program_open_account(program);
}

static int
load(struct sode_conn *conn, const void *object, size_t len,
     const struct sode_program_opts *user_opts, const char *name, struct sode_program **_program)
{
	struct sode_program_opts opts;
	struct sode_program *program;
	int rc;

	if (object == NULL || _program == NULL) {
		return sode_fail_null();
	}
	if ((rc = sode_sized_in(&opts, sizeof(opts), user_opts)) != 0 ||
	    (rc = sode_check_flags(opts.flags, KNOWN_FLAGS)) != 0) {
		return rc;
	}
	program = calloc(1, sizeof(*program));
	if (program == NULL) {
		return sode_fail_nomem();
	}
	program->conn = conn;
	program->kind = opts.flags & SODE_PROGRAM_SCAN ? SODE_KIND_SCAN : SODE_KIND_CHAIN;
	rc = sode_object_parse(opts.name != NULL ? opts.name : name, object, len, opts.entry,
			       program->kind, &program->object);
	if (rc != 0 || (rc = compile(program, opts.flags)) != 0) {
		sode_program_free(program);
		return rc;
	}
	*_program = program;
	return 0;
}

int
sode_program_load(struct sode_conn *conn, const void *object, size_t len,
		  const struct sode_program_opts *opts, struct sode_program **program)
{
	return load(conn, object, len, opts, "program", program);
}

int
sode_program_load_file(struct sode_conn *conn, const char *path,
		       const struct sode_program_opts *opts, struct sode_program **program)
{
	void *object = NULL;
	FILE *file = NULL;
	size_t len = 0;
	int rc;

	if (path == NULL) {
		return sode_fail_null();
	}
	/* One byte over the limit is enough to refuse. Only the pages that are read are touched. */
	if ((file = fopen(path, "rbe")) != NULL && (object = malloc(SODE_MAX_OBJECT + 1)) != NULL) {
		len = fread(object, 1, SODE_MAX_OBJECT + 1, file);
	}
	if (object == NULL || ferror(file)) {
		rc = -errno;
		sode_set_error("%s: %s", path, spdk_strerror(-rc));
	} else {
		rc = load(conn, object, len, opts, path, program);
	}
	free(object);
	if (file != NULL) {
		fclose(file);
	}
	return rc;
}

int
sode_program_get_hash(const struct sode_program *program, char hash[SODE_PROGRAM_HASH_SIZE])
{
	uint8_t digest[SODE_DIGEST_SIZE];
	const void *bytecode;
	size_t len;

	if (program == NULL || hash == NULL) {
		return sode_fail_null();
	}
	bytecode = sode_object_bytecode(program->object, &len);
	sode_wire_program_id(bytecode, len, digest);
	sode_digest_text(digest, hash);
	return 0;
}

int
sode_program_optimise(struct sode_program *program)
{
	const void *bytecode;
	size_t len;
	int rc;

	if (program == NULL) {
		return sode_fail_null();
	}
	/* If the target cannot be asked, it still optimises the program once that is hot there. */
	if (has_target(program)) {
		bytecode = sode_object_bytecode(program->object, &len);
		upload(program, bytecode, len, SODE_LOAD_OPTIMISE);
	}
	rc = sode_code_await_optimised(program->code);
	return rc != 0 ? fail_at(program, rc, SODE_NO_INSN, sode_last_error(), "") : 0;
}

int
sode_program_get_info(const struct sode_program *program, struct sode_program_info *info)
{
	struct sode_code_report report;
	struct sode_program_info ours;

	if (program == NULL || info == NULL) {
		return sode_fail_null();
	}
	report = sode_code_report(program->code);
	ours = (struct sode_program_info){
		.instructions = report.insn_count,
		.confined_instructions = report.confined_count,
		.prove_ns = report.prove_ns,
		.jit_ns = report.jit_ns,
		.optimise_ns = report.optimise_ns,
		.unchecked_loops = report.unchecked_loops,
	};
	return sode_sized_out(info, &ours, sizeof(ours));
}

void
sode_program_free(struct sode_program *program)
{
	if (program == NULL) {
		return;
	}
	sode_account_close(program->account);
	if (program->code != NULL) {
		sode_code_free(program->code);
	}
	if (program->object != NULL) {
		sode_object_free(program->object);
	}
	free(program->lack);
	free(program);
}
