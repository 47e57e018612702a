/* SPDX-License-Identifier: BSD-3-Clause */

#include "process.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sode/sode.h"
#include "text.h"

static volatile sig_atomic_t g_signal;
static volatile sig_atomic_t g_may_abandon;

void
cli_start(void)
{
	setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
}

void
cli_say(const char *format, ...)
{
	va_list args;
	char *text;
	int len;

	if (g_signal) {
		return;
	}
	va_start(args, format);
	len = vasprintf(&text, format, args);
	va_end(args);
	if (len < 0) {
		fputs("sode: out of memory\n", stderr);
		return;
	}
	/* It may quote the names inside an object. */
	fputs("sode: ", stderr);
	cli_put_text(stderr, text, len);
	fputc('\n', stderr);
	free(text);
}

int
cli_check(int64_t rc)
{
	if (rc >= 0) {
		return 0;
	}
	cli_say("%s", sode_last_error());
	return rc == -EINVAL ? CLI_MISUSE : CLI_FAILURE;
}

/* Dying of the signal, rather than exiting, tells a calling shell to stop too. */
static void
die_of_signal(void)
{
	signal(g_signal, SIG_DFL);
	raise(g_signal);
}

static void
on_signal(int signo)
{
	if (!g_signal) {
		g_signal = signo;
		alarm(1);
	}
}

/* It repeats, to interrupt a system call that began just after the signal. */
static void
on_alarm(int signo)
{
	if (g_signal && g_may_abandon) {
		die_of_signal();
	}
	alarm(1);
}

void
cli_catch_signals(void)
{
	struct sigaction note = {.sa_handler = on_signal}, tick = {.sa_handler = on_alarm}, hangup;

	sigaction(SIGALRM, &tick, NULL);
	sigaction(SIGINT, &note, NULL);
	sigaction(SIGTERM, &note, NULL);
	/* Respect nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
		sigaction(SIGHUP, &note, NULL);
	}
	/* A write that fails must reach the clean-up. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* If it were inherited as ignored, no child's status could be read. */
	signal(SIGCHLD, SIG_DFL);
}

bool
cli_interrupted(void)
{
	return g_signal != 0;
}

void
cli_allow_abandon(bool allow)
{
	g_may_abandon = allow;
}

int
cli_finish(int status)
{
	if (fflush(stdout) != 0 || ferror(stdout)) {
		status = cli_fail("cannot write to standard output");
	}
	if (g_signal) {
		die_of_signal();
	}
	return status;
}
