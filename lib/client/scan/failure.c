/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/failure.h"

#include "client/conn.h"
#include "client/fd/fd.h"
#include "client/scan/pass.h"
#include "client/transfer.h"

static int
describe_cause(struct sode_pass *pass, const struct sode_failure *failure, const char *place)
{
	const struct sode_failure_setting setting = {.place = place, .file = pass->scan.file->name};

	switch (failure->cause) {
	case SODE_CAUSE_RETURNED:
		pass->scan.program_status = (int64_t)failure->value;
		return sode_fail(-ECANCELED, "%s the program returned %" PRId64, place,
				 pass->scan.program_status);
	case SODE_CAUSE_NO_FUEL:
		return sode_fail(-EDQUOT,
				 "%s spent all of its %" PRIu64
				 " units of fuel, so look for an endless loop or raise the fuel",
				 place, failure->limit);
	case SODE_CAUSE_OUTPUT_FULL:
		return sode_fail(-ENOBUFS,
				 "%s the output needs at least %" PRIu64
				 " bytes, but its capacity is %" PRIu64,
				 place, failure->length, failure->limit);
	default:
		return sode_failure_describe(failure, &setting);
	}
}

int
sode_part_describe(struct sode_pass *pass, const struct sode_part *part)
{
	const struct sode_failure *failure = &part->chunk.failure;
	const struct sode_file *file = pass->scan.file;
	char place[SODE_ERROR_MAX / 3];
	int rc;

	switch (part->status) {
	case 0:
		break;
	case -ENOMEM:
		return sode_fail_nomem();
	case -EPROTO:
		return sode_fail(-EPROTO, "%s: the target sent a malformed reply",
				 file->conn->name);
	default:
		return file->fd != NULL && part->side == SODE_SIDE_HOST
			       ? sode_fd_fail(file->fd, part->transfer.status, "read")
			       : sode_transfer_error(&part->transfer, file->conn);
	}
	sode_object_locate(pass->scan.program->object,
			   failure->cause == SODE_CAUSE_OUTPUT_FULL ? failure->insn
								    : sode_failure_insn(failure),
			   place, sizeof(place));
	rc = describe_cause(pass, failure, place);
	return sode_fail(rc, "%s, in the chunk at offset %" PRIu64 " of %s", sode_last_error(),
			 part->range.offset, sode_pass_writes(pass) ? "the input" : file->name);
}

int
sode_pass_fail_late(const struct sode_pass *pass)
{
	struct sode_conn *conn = pass->scan.file->conn;
	struct sode_session *session = sode_conn_get_session(conn);

	if (session == NULL && pass->scan.file->fd == NULL) {
		return sode_conn_fail_lost(conn);
	}
	sode_session_put(session);
	return sode_fail(-ETIMEDOUT, "the scan of %s finished no chunk within its timeout of %u ms",
			 pass->scan.file->name, pass->scan.timeout_ms);
}
