/* SPDX-License-Identifier: BSD-3-Clause */

#include "script.h"

#include "sode/bpf.h"

static void
name_reads(struct bpf_sode *ctx, const struct script_step *step)
{
	for (unsigned int i = 0; i <= step->more; i++) {
		ctx->next_addr[i] = step->value + i * step->stride;
		ctx->size[i] = step->size;
		ctx->next_file[i] = step->file;
	}
}

int
obey(struct bpf_sode *ctx)
{
	struct script *script = (struct script *)ctx->scratch;
	const struct script_step *step = &script->steps[script->position];
	volatile unsigned long long *accumulator = &script->accumulator;

	switch (step->op) {
	case SCRIPT_READ:
		script->position++;
		name_reads(ctx, step);
		return 0;
	case SCRIPT_READ_FOR_EVER:
		name_reads(ctx, step);
		return 0;
	case SCRIPT_RETURN:
		return (int)step->value;
	case SCRIPT_LOAD:
		*accumulator = *(unsigned long long *)(ctx->scratch + step->value);
		break;
	case SCRIPT_STORE:
		*(unsigned long long *)(ctx->scratch + step->value) = 1;
		break;
	case SCRIPT_LOOP:
		while (*accumulator != step->value) {
			++*accumulator;
		}
		break;
	case SCRIPT_DONE:
		break;
	}
	ctx->done = 1;
	return 0;
}
