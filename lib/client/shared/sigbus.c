/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * One of SPDK's constructors takes over SIGBUS, for PCI hot removal. libsode.so uses no PCI, so it
 * puts the application's handler back. This object is linked after SPDK's, so that its constructor
 * with no priority is the last to run.
 */

#include <signal.h>
#include <stddef.h>

static struct sigaction g_applications;

__attribute__((constructor(101))) static void
save_sigbus(void)
{
	sigaction(SIGBUS, NULL, &g_applications);
}

__attribute__((constructor)) static void
restore_sigbus(void)
{
	sigaction(SIGBUS, &g_applications, NULL);
}
