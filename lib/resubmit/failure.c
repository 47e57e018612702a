/* SPDX-License-Identifier: BSD-3-Clause */

#include "resubmit/failure.h"

#include <inttypes.h>
#include <stdio.h>

#include "util/error.h"

struct sode_failure
sode_failure_of(const struct sode_outcome *outcome, uint32_t fuel, uint32_t size)
{
	static const uint16_t causes[] = {
		[SODE_EXIT_BAD_READ] = SODE_CAUSE_BAD_READ,
		[SODE_EXIT_BAD_WRITE] = SODE_CAUSE_BAD_WRITE,
		[SODE_EXIT_BAD_CALL] = SODE_CAUSE_BAD_CALL,
		[SODE_EXIT_NO_HELPER] = SODE_CAUSE_NO_HELPER,
	};

	if (outcome->exit == SODE_EXIT_NO_FUEL) {
		return (struct sode_failure){
			.cause = SODE_CAUSE_NO_FUEL, .insn = outcome->insn, .limit = fuel};
	}
	return (struct sode_failure){.cause = causes[outcome->exit],
				     .insn = outcome->insn,
				     .value = outcome->value,
				     .length = outcome->width,
				     .limit = SODE_ARENA_ORIGIN + size};
}

static int
describe_fault(const char *place, const struct sode_failure *failure)
{
	const char *verb = failure->cause == SODE_CAUSE_BAD_READ    ? "read"
			   : failure->cause == SODE_CAUSE_BAD_WRITE ? "wrote"
								    : "gave a helper";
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

uint32_t
sode_failure_insn(const struct sode_failure *failure)
{
	return (failure->cause >= SODE_CAUSE_BAD_READ && failure->cause <= SODE_CAUSE_NO_FUEL) ||
			       (failure->cause >= SODE_CAUSE_NO_ZONE &&
				failure->cause <= SODE_CAUSE_RETURN_FULL)
		       ? failure->insn
		       : SODE_NO_INSN;
}

int
sode_failure_describe(const struct sode_failure *failure,
		      const struct sode_failure_setting *setting)
{
	const char *what = setting->pull ? "pull" : "chain";
	char place[SODE_ERROR_MAX / 2];

	if (failure->cause <= SODE_CAUSE_NO_FUEL && failure->job > 0) {
		snprintf(place, sizeof(place), "%s in job %u,", setting->place, failure->job - 1U);
	} else {
		snprintf(place, sizeof(place), "%s", setting->place);
	}
	switch (failure->cause) {
	case SODE_CAUSE_RETURNED:
		return sode_fail(-ECANCELED, "%s the program returned %" PRId64 " at hop %u", place,
				 (int64_t)failure->value, setting->hops - 1);
	case SODE_CAUSE_BAD_READ:
	case SODE_CAUSE_BAD_WRITE:
	case SODE_CAUSE_BAD_CALL:
		return describe_fault(place, failure);
	case SODE_CAUSE_NO_HELPER:
		return sode_fail(-ENOSYS, "%s calls helper %" PRIu64 " on a side that lacks it",
				 place, failure->value);
	case SODE_CAUSE_NO_FUEL:
		return sode_fail(-EDQUOT,
				 "%s spent all of the hop's %" PRIu64
				 " units of fuel: look for an endless loop, or raise the fuel",
				 place, failure->limit);
	case SODE_CAUSE_OUTSIDE_FILE:
		return sode_fail(-ERANGE,
				 "%s hop %u reads %" PRIu64 " bytes at offset %" PRIu64
				 ", past the end of %s, which has %" PRIu64 " bytes",
				 place, setting->hops, failure->length, failure->value,
				 setting->file, failure->limit);
	case SODE_CAUSE_NO_FILE:
		return sode_fail(-EBADF,
				 "%s hop %u reads file %u, but the request has only %" PRIu64,
				 place, setting->hops, failure->file, failure->limit);
	case SODE_CAUSE_DATA_FULL:
		return sode_fail(-EMSGSIZE,
				 "%s hop %u reads %" PRIu64 " bytes, but the limit is %" PRIu64,
				 place, setting->hops, failure->length, failure->limit);
	case SODE_CAUSE_TRAIL_FULL:
		return sode_fail(-ENOBUFS, "%s the trail outgrew its %" PRIu64 " bytes at hop %u",
				 place, failure->limit, setting->hops);
	case SODE_CAUSE_HOP_LIMIT:
		return sode_fail(-ELOOP,
				 "%s the %s passed its hop limit of %" PRIu64
				 ": look for an endless %s, or raise the limit",
				 place, what, failure->limit,
				 setting->pull ? "loop of reads" : "chain that never sets done");
	case SODE_CAUSE_DEADLINE:
		return sode_fail(-ETIMEDOUT, "%s the %s passed its deadline of %u ms", place, what,
				 setting->timeout_ms);
	case SODE_CAUSE_NO_ZONE:
		return sode_fail(-EBADF,
				 "%s names zone %" PRIu64 ", but the request has only %" PRIu64,
				 place, failure->value, failure->limit);
	case SODE_CAUSE_LONG_READ:
		return sode_fail(-EMSGSIZE,
				 "%s reads %" PRIu64
				 " bytes at once, but the working memory has %" PRIu64
				 ": read less, or raise its size",
				 place, failure->length, failure->limit);
	case SODE_CAUSE_RETURN_FULL:
		return sode_fail(-ENOBUFS,
				 "%s brings the output to %" PRIu64
				 " bytes, but its capacity is %" PRIu64,
				 place, failure->length, failure->limit);
	default:
		return sode_fail(-EPROTO,
				 "%s the chain failed for a reason, %u, that this libsode is "
				 "too old to know",
				 place, failure->cause);
	}
}
