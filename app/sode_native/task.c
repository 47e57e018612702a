/* SPDX-License-Identifier: BSD-3-Clause */

#include "task.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "app/sode/process.h"
#include "asan.h"
#include "fault.h"
#include "program/helper.h"
#include "pull.h"

static struct sode_code *g_code;

/* memcpy() would report the poison that ASan keeps between the variables. */
__attribute__((no_sanitize_address)) static void
copy_variables(volatile uint8_t *to, const uint8_t *from)
{
	for (size_t i = 0; i < g_code->library.variables.size; i++) {
		to[i] = from[i];
	}
}

int
native_code_prepare(struct sode_code *code)
{
	size_t size = code->library.variables.size;
	struct native_pen *pens = code->pens;
	bool pulls = code->library.pulls;
	uint8_t *image;
	int status;

	if (size > SODE_MAX_ARENA / 2 || (image = malloc(size + 1)) == NULL) {
		return cli_fail("%s: its variables take %zu bytes, which is too many",
				code->library.name, size);
	}
	/* They live in the arena between tasks, as real ones do, and so each job has its own. */
	g_code = code;
	copy_variables(image, code->library.variables.start);
	code->layout = (struct sode_code_layout){
		.image = image,
		.image_size = size,
		.prefix_size = roundup(SODE_CONTEXT_SIZE + size, 64),
	};
	native_pull_prepare(code);
	if ((status = native_pen_create(&pens[NATIVE_CONTEXT], "the context", SODE_CONTEXT_SIZE)) ||
	    (status = native_pen_create(&pens[NATIVE_SCRATCH],
					pulls ? "the parameters" : "the scratch",
					SODE_MAX_SCRATCH)) ||
	    (status = native_pen_create(&pens[NATIVE_DATA], pulls ? "the working memory" : "data",
					SODE_MAX_DATA))) {
		return status;
	}
	native_fault_watch(code);
	return 0;
}

const struct sode_code_layout *
sode_code_layout(const struct sode_code *code)
{
	return &code->layout;
}

static void *
reach_span(struct native_span span, uint64_t pointer, uint64_t length)
{
	uint64_t offset = pointer - (uintptr_t)span.start;

	if (offset > span.size || length > span.size - offset ||
	    __asan_region_is_poisoned(span.start + offset, length) != NULL) {
		return NULL;
	}
	return span.start + offset;
}

/* Here a pointer is an address. `call->arena` is the program's part of the stack. */
static void *
reach(const struct sode_call *call, uint64_t pointer, uint64_t length)
{
	void *bytes =
		reach_span((struct native_span){call->arena, call->arena_size}, pointer, length);

	for (int part = 0; part < NATIVE_PARTS && bytes == NULL; part++) {
		bytes = reach_span(g_code->pens[part].span, pointer, length);
	}
	return bytes != NULL ? bytes : reach_span(g_code->library.whole, pointer, length);
}

static void
pass_on_print(uint32_t from)
{
	struct sode_trace_event event = {
		.size = sizeof(event),
		.kind = SODE_EVENT_PRINT,
		.hop = g_code->hop,
		.job = g_code->job,
		.bytes = g_code->console.text + from,
		.length = g_code->console.len - from,
		.truncated = g_code->console.truncated,
	};

	g_code->request->trace(&event, g_code->request->trace_arg);
}

static sode_word_
call_helper(unsigned int number, const sode_word_ words[5])
{
	const struct sode_helper *helper = sode_helper_find(number);
	uint8_t *stack = __builtin_frame_address(0);
	struct sode_call call = {
		.reach = reach,
		.arena = stack,
		.arena_size = g_code->stack_top - stack,
		.fuel = UINT64_MAX,
		.console = g_code->console.truncated ? NULL : &g_code->console,
	};
	uint32_t printed = g_code->console.len;
	uint64_t args[5], result;

	if (helper == NULL && !(g_code->library.pulls && sode_helper_is_service(number))) {
		native_fault_no_helper(number);
	}
	memcpy(args, words, sizeof(args));
	result = helper != NULL ? helper->fn(&call, args, helper->arg)
				: native_pull_serve(&call, number, args);
	if (call.exit != SODE_EXIT_RETURN) {
		native_fault_in_helper(number, &call);
	}
	if (number == SODE_HELPER_PRINTF && call.console != NULL) {
		pass_on_print(printed);
	}
	return result;
}

sode_word_ (*const sode_native_call_)(unsigned int number, const sode_word_ args[5]) = call_helper;

/* Moves the arena's parts into their pens, runs the program there, and moves them back. */
void
sode_code_run_printing(const struct sode_code *unused, void *memory, uint32_t size, uint32_t fuel,
		       struct sode_console *console, struct sode_outcome *outcome)
{
	const struct bpf_sode *given = memory;
	struct native_pen *pens = g_code->pens;
	struct bpf_sode *ctx = (struct bpf_sode *)pens[NATIVE_CONTEXT].span.start;
	uint8_t *arena = memory;
	uint32_t scratch_at = (uintptr_t)given->scratch - SODE_ARENA_ORIGIN;
	uint32_t data_at = (uintptr_t)given->data - SODE_ARENA_ORIGIN;
	const struct native_span parts[NATIVE_PARTS] = {
		[NATIVE_CONTEXT] = {arena, SODE_CONTEXT_SIZE},
		[NATIVE_SCRATCH] = {arena + scratch_at, given->scratch_len},
		[NATIVE_DATA] = {arena + data_at,
				 g_code->padded ? size - data_at : given->data_len},
	};
	int status;

	for (int part = 0; part < NATIVE_PARTS; part++) {
		native_pen_fill(&pens[part], parts[part].start, parts[part].size);
	}
	copy_variables(g_code->library.variables.start, arena + SODE_CONTEXT_SIZE);
	ctx->scratch = (char *)pens[NATIVE_SCRATCH].span.start;
	ctx->data = (char *)pens[NATIVE_DATA].span.start;
	g_code->hop = ctx->hop;
	g_code->job = ctx->job;
	g_code->console.len = 0;
	g_code->console.truncated = false;

	g_code->stack_top = __builtin_frame_address(0);
	status = g_code->library.entry(ctx);
	g_code->stack_top = NULL;

	*outcome = (struct sode_outcome){.exit = SODE_EXIT_RETURN, .value = (uint64_t)status};
	copy_variables(arena + SODE_CONTEXT_SIZE, g_code->library.variables.start);
	for (int part = 0; part < NATIVE_PARTS; part++) {
		memcpy(parts[part].start, pens[part].span.start, parts[part].size);
	}
}
