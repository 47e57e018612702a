/* SPDX-License-Identifier: BSD-3-Clause */

#include "fault.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "app/sode/process.h"
#include "asan.h"

#define TEXT_SIZE 256

static const struct sode_code *g_code;

/* A leak check cannot run under a debugger, and helpers need the locals on the real stack. */
const char *
__asan_default_options(void)
{
	return "detect_leaks=0:detect_stack_use_after_return=0:print_legend=0:handle_sigill=1";
}

void
__asan_on_error(void)
{
	if (g_code != NULL) {
		cli_watch_end_line(g_code->watch);
		fflush(stderr);
	}
}

static void
conclude(const char *what)
{
	char task[sizeof(", job 4294967295,")] = "";

	if (g_code->job < g_code->request->job_count) {
		snprintf(task, sizeof(task), ", job %u,", g_code->job);
	}
	cli_say("%s: hop %u%s %s", g_code->library.name, g_code->hop, task, what);
	/* A debugger stops at a signal even if it is ignored. */
	signal(SIGTRAP, SIG_IGN);
	raise(SIGTRAP);
}

/* Says how an address lies to the pen that it is near. Returns false if there is none. */
static bool
describe(const char *verb, const uint8_t *address, char text[TEXT_SIZE])
{
	for (int part = 0; part < NATIVE_PARTS; part++) {
		const struct native_pen *pen = &g_code->pens[part];
		ptrdiff_t offset = (intptr_t)address - (intptr_t)pen->span.start;
		bool in_padding = part == NATIVE_DATA && !g_code->library.pulls &&
				  offset >= (ptrdiff_t)pen->span.size && offset < SODE_PAGE_SIZE;

		if (native_pen_is_near(pen, address)) {
			snprintf(text, TEXT_SIZE, "%s offset %td of %s, which has %zu bytes%s",
				 verb, offset, pen->name, pen->span.size,
				 in_padding ? " (--padded allows 4096)" : "");
			return true;
		}
	}
	return false;
}

static void
on_asan_death(void)
{
	char text[TEXT_SIZE];

	if (g_code->stack_top == NULL) {
		return;
	}
	conclude(describe(__asan_get_report_access_type() == 1 ? "wrote at" : "read at",
			  __asan_get_report_address(), text)
			 ? text
			 : "made the error above");
}

void
native_fault_watch(const struct sode_code *code)
{
	g_code = code;
	__sanitizer_set_death_callback(on_asan_death);
}

static _Noreturn void
die(const char *what)
{
	__asan_on_error();
	__sanitizer_print_stack_trace();
	conclude(what);
	_exit(CLI_FAILURE);
}

void
native_fault_no_helper(uint32_t number)
{
	char text[TEXT_SIZE];

	snprintf(text, sizeof(text), "calls helper %u, which no --extension has added", number);
	die(text);
}

void
native_fault_in_helper(uint32_t number, const struct sode_call *call)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): a native program's pointers are addresses. */
	const uint8_t *address = (const uint8_t *)(uintptr_t)call->bad_pointer;
	char verb[TEXT_SIZE / 2], text[TEXT_SIZE];

	snprintf(verb, sizeof(verb), "gave helper %u %" PRIu64 " bytes at", number,
		 call->bad_length);
	if (call->exit == SODE_EXIT_NO_FUEL) {
		snprintf(text, sizeof(text), "gave helper %u more work than any fuel allows",
			 number);
	} else if (!describe(verb, address, text)) {
		snprintf(text, sizeof(text), "%s %#" PRIx64 ", which are not all its own", verb,
			 call->bad_pointer);
	}
	die(text);
}
