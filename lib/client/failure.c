/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/failure.h"

#include "client/op.h"

int
sode_op_describe(const struct sode_op *op, const struct sode_failure *failure)
{
	char place[SODE_ERROR_MAX / 3];
	struct sode_failure_setting setting = {
		.place = place,
		.file = failure->file < op->map_count ? op->request.files[failure->file]->name
						      : "a file",
		.hops = op->hops,
		.timeout_ms = op->chain.spec.timeout_ms,
		.pull = op->chain.spec.pull,
	};

	sode_object_locate(op->request.program->object, sode_failure_insn(failure), place,
			   sizeof(place));
	return sode_failure_describe(failure, &setting);
}
