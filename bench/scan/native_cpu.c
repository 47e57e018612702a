/* SPDX-License-Identifier: BSD-3-Clause */

/* The native builds suit one CPU, but sode_bench can be installed on any. This says why it died. */

#include <signal.h>
#include <unistd.h>

static void
explain(int number)
{
	static const char text[] =
		"sode_bench: illegal instruction. Its native baselines are for the CPU that built "
		"it: build it on this machine\n";

	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
	raise(number);
}

__attribute__((constructor)) static void
explain_illegal_instructions(void)
{
	sigaction(SIGILL, &(struct sigaction){.sa_handler = explain, .sa_flags = SA_RESETHAND},
		  NULL);
}
