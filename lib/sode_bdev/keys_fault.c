/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A fault on one of our keys has two causes. A task has hit the wall, which sets both of a key's
 * bits. Or the kernel has run a signal handler with its default rights, which set only the lower:
 * those also outlast a handler that leaves by longjmp, as DPDK's does when hugepages run out.
 */

#include "sode_bdev/keys.h"

#ifdef __x86_64__

#include <cpuid.h>

#include "sode_bdev/pkru.h"
#include "spdk/stdinc.h"

#define CPUID_XSAVE 0xd
#define XSAVE_PKRU 9

static struct sigaction g_previous;
/* Where a signal frame's XSAVE area has the interrupted code's rights. */
static unsigned int g_pkru_offset;

static void
end_process(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

/* Whatever got this far may have damaged memory that has no key, so nothing can be trusted. */
static void
report_violation(int key)
{
	const char *message =
		key == g_sode_keys.heap
			? "sode: a protection key stopped a task from reaching SPDK's heap\n"
			: "sode: a protection key stopped a task from reaching another request\n";
	ssize_t written = write(STDERR_FILENO, message, strlen(message));

	(void)written;
	end_process(SIGSEGV);
}

static void
pass_on(int number, siginfo_t *info, void *context)
{
	if (g_previous.sa_handler == SIG_DFL || g_previous.sa_handler == SIG_IGN) {
		end_process(number);
	} else if (g_previous.sa_flags & SA_SIGINFO) {
		g_previous.sa_sigaction(number, info, context);
	} else {
		g_previous.sa_handler(number);
	}
}

static void
on_fault(int number, siginfo_t *info, void *arg)
{
	ucontext_t *context = arg;
	uint32_t *pkru, walled;

	if (info->si_code != SEGV_PKUERR || !(g_sode_keys.bits & SODE_PKRU_BITS(info->si_pkey))) {
		pass_on(number, info, context);
		return;
	}
	pkru = (uint32_t *)((uint8_t *)context->uc_mcontext.fpregs + g_pkru_offset);
	walled = (*pkru >> 1 & SODE_PKRU_ACCESS_BITS) * 3;
	if (walled & SODE_PKRU_BITS(info->si_pkey)) {
		report_violation((int)info->si_pkey);
	} else {
		*pkru &= ~g_sode_keys.bits | walled;
	}
}

void
sode_keys_handle_faults(void)
{
	struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
	unsigned int size, ecx, edx;

	__get_cpuid_count(CPUID_XSAVE, XSAVE_PKRU, &size, &g_pkru_offset, &ecx, &edx);
	sigaction(SIGSEGV, &action, &g_previous);
}

#else

/* There are no keys to fault on. */
void
sode_keys_handle_faults(void)
{
}

#endif
