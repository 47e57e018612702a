/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "client/op.h"

static int
describe_fault(const char *place, const struct sode_failure *failure)
{
	const char *verb = failure->cause == SODE_CAUSE_BAD_READ ? "read" : "wrote";
	const char *plural = failure->length == 1 ? "" : "s";

	if (failure->value < SODE_ARENA_ORIGIN / 2) {
		return sode_fail(-EFAULT, "%s %s %" PRIu64 " byte%s through a null pointer", place,
				 verb, failure->length, plural);
	}
	/* The data is the last thing in the arena. */
	return sode_fail(-EFAULT,
			 "%s %s %" PRIu64 " byte%s %s, at %#" PRIx64
			 ", outside its arena of %#x to "
			 "%#" PRIx64,
			 place, verb, failure->length, plural,
			 (int64_t)failure->value < SODE_ARENA_ORIGIN ? "before the context"
								     : "past the end of data",
			 failure->value, SODE_ARENA_ORIGIN, failure->limit);
}

int
sode_op_describe(const struct sode_op *op, const struct sode_failure *failure)
{
	bool has_insn =
		failure->cause >= SODE_CAUSE_BAD_READ && failure->cause <= SODE_CAUSE_NO_FUEL;
	char place[SODE_ERROR_MAX / 3];

	sode_object_locate(op->request.program->object, has_insn ? failure->insn : SODE_NO_INSN,
			   place, sizeof(place));
	if (failure->cause <= SODE_CAUSE_NO_FUEL && failure->job > 0) {
		size_t len = strlen(place);

		snprintf(place + len, sizeof(place) - len, " in job %u,", failure->job - 1U);
	}
	switch (failure->cause) {
	case SODE_CAUSE_RETURNED:
		return sode_fail(-ECANCELED, "%s the program returned %" PRId64 " at hop %u", place,
				 (int64_t)failure->value, op->hops - 1);
	case SODE_CAUSE_BAD_READ:
	case SODE_CAUSE_BAD_WRITE:
		return describe_fault(place, failure);
	case SODE_CAUSE_NO_FUEL:
		return sode_fail(-EDQUOT,
				 "%s spent all of the hop's %" PRIu64
				 " units of fuel: look for an endless loop, or raise the fuel",
				 place, failure->limit);
	case SODE_CAUSE_OUTSIDE_FILE:
		return sode_fail(-ERANGE,
				 "%s hop %u reads %" PRIu64 " bytes at offset %" PRIu64
				 ", past the end of %s, which has %" PRIu64 " bytes",
				 place, op->hops, failure->length, failure->value,
				 failure->file < op->map_count
					 ? op->request.files[failure->file]->name
					 : "a file",
				 failure->limit);
	case SODE_CAUSE_NO_FILE:
		return sode_fail(-EBADF,
				 "%s hop %u reads file %u, but the request has only %" PRIu64,
				 place, op->hops, failure->file, failure->limit);
	case SODE_CAUSE_DATA_FULL:
		return sode_fail(-EMSGSIZE,
				 "%s hop %u reads %" PRIu64 " bytes, but the limit is %" PRIu64,
				 place, op->hops, failure->length, failure->limit);
	case SODE_CAUSE_TRAIL_FULL:
		return sode_fail(-ENOBUFS, "%s the trail outgrew its %" PRIu64 " bytes at hop %u",
				 place, failure->limit, op->hops);
	case SODE_CAUSE_HOP_LIMIT:
		return sode_fail(
			-ELOOP,
			"%s the chain passed its hop limit of %" PRIu64
			": look for an endless chain that never sets done, or raise the limit",
			place, failure->limit);
	case SODE_CAUSE_DEADLINE:
		return sode_fail(-ETIMEDOUT, "%s the chain passed its deadline of %u ms", place,
				 op->chain.spec.timeout_ms);
	default:
		return sode_fail(-EPROTO,
				 "%s the chain failed for a reason, %u, that this libsode is "
				 "too old to know",
				 place, failure->cause);
	}
}
