/* SPDX-License-Identifier: BSD-3-Clause */

/* sode_printf(). An input is the values, and then the arena, which starts with the format. */

#include "fuzz.h"
#include "program/helper.h"
#include "sode/bpf.h"

#define VALUES_SIZE (SODE_MAX_PRINTF_ARGS * sizeof(uint64_t))

static void *
reach(const struct sode_call *call, uint64_t pointer, uint64_t length)
{
	return pointer <= call->arena_size && length <= call->arena_size - pointer
		       ? call->arena + pointer
		       : NULL;
}

void
fuzz_start(void)
{
	static const char format[] = "%-8s %#hhx %+.3lld %*c %p 100%%\n";
	const uint64_t values[SODE_MAX_PRINTF_ARGS] = {VALUES_SIZE, 300, -5, 4};

	fuzz_seed(values, sizeof(values), format, sizeof(format));
}

bool
fuzz_one(struct fuzz_input input)
{
	static struct sode_console console;
	const uint64_t args[5] = {VALUES_SIZE, 0, SODE_MAX_PRINTF_ARGS};
	struct sode_call call = {
		.reach = reach,
		.arena = (uint8_t *)input.next,
		.arena_size = input.left,
		.fuel = 100,
		.console = &console,
	};

	console.len = console.truncated = 0;
	FUZZ_CHECK(sode_helper_printf(&call, args, NULL) == 0 && call.exit == SODE_EXIT_RETURN);
	FUZZ_CHECK(console.len <= SODE_CONSOLE_SIZE);
	return console.len > 0;
}
