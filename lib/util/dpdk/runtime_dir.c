/* SPDX-License-Identifier: BSD-3-Clause */

/* The linker sends DPDK's making of its runtime directory here. */

#include "util/dpdk/runtime_dir.h"

#include <stdbool.h>

/* Weak, for a program that links all of libsode.a and wraps nothing. */
__attribute__((weak)) int make_dir(void) __asm__("__real_eal_create_runtime_dir");
int make_dir_if_needed(void) __asm__("__wrap_eal_create_runtime_dir");

static bool g_skip;

void
sode_runtime_dir_skip(void)
{
	g_skip = true;
}

int
make_dir_if_needed(void)
{
	return g_skip ? 0 : make_dir();
}
